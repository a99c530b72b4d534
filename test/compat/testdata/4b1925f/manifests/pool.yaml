# A pool that keeps one node, and two spares for it to choose from: Machines without `kubernetes`.
apiVersion: unbounded-kube.io/v1alpha3
kind: MachinePool
metadata:
  name: gpu
spec:
  selector:
    matchLabels: {class: gpu}
  replicas: 1
  template:
    registerWithTaints: ["gpu=true:NoSchedule"]
  copyLabels: [topology.kubernetes.io/zone]
  spreadBy: topology.kubernetes.io/zone
  remediation: {after: 10m}
---
apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata:
  name: gpu-1
  labels: {class: gpu, topology.kubernetes.io/zone: a}
spec:
  ssh:
    host: 192.0.2.51
    privateKeyRef: {name: ssh}
---
apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata:
  name: gpu-2
  labels: {class: gpu, topology.kubernetes.io/zone: b}
spec:
  ssh:
    host: 192.0.2.52
    privateKeyRef: {name: ssh}
