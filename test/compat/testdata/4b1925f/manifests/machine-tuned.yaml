# A node with a version, labels, a taint, kubelet settings, a registry mirror and a hook.
apiVersion: v1
kind: ConfigMap
metadata:
  name: hooks
  namespace: unbounded-kube
data:
  inotify.sh: |
    echo 'fs.inotify.max_user_instances = 1024' > /etc/sysctl.d/90-inotify.conf
    sysctl --load /etc/sysctl.d/90-inotify.conf
---
apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata:
  name: build-1
spec:
  ssh:
    host: 192.0.2.41
    privateKeyRef: {name: ssh}
  nodeIP: 192.0.2.0/24
  kubernetes:
    version: v1.34.3
    nodeLabels:
      node-role.kubernetes.io/build: ""
    registerWithTaints: ["dedicated=build:NoSchedule"]
    maxPods: 60
    kubeletConfig:
      imageGCHighThresholdPercent: 90
    runtime:
      registryMirrors:
        docker.io: ["https://mirror.example.com"]
    hooks:
      - {name: inotify, when: BeforeJoin, configMapRef: {name: hooks, key: inotify.sh}}
    drain: {timeout: 30m}
