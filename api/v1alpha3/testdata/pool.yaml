apiVersion: unbounded-kube.io/v1alpha3
kind: MachinePool
metadata: {name: gpu}
spec:
  selector: {matchLabels: {class: gpu}}
  replicas: 3
  template: {version: v1.34.3}
  copyLabels: [topology.kubernetes.io/zone]
  spreadBy: topology.kubernetes.io/zone
  strategy: {maxUnavailable: 1, maxSurge: 0, deletePolicy: Oldest}
  remediation: {after: 10m, maxUnhealthy: 40%}
  deletionPolicy: Reset
  paused: false
