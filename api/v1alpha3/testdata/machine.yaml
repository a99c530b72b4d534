apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata: {name: rack1-07}
spec:
  ssh:
    host: 10.0.0.7
    username: ubuntu
    privateKeyRef: {name: ssh, key: ssh-privatekey}
    passwordRef: {name: login}
    sudoPasswordRef: {name: login}
    hostKeys: ["ssh-ed25519 AAAA…"]
    trustOnFirstUse: false
    bastion:
      host: jump.example.com
      via: []
  nodeIP: 10.0.0.0/24
  kubernetes:
    version: v1.34.3
    nodeRef: {name: other-name}
    bootstrapTokenRef: {name: bootstrap-token-abcdef}
    nodeLabels: {node-role.kubernetes.io/worker: ""}
    registerWithTaints: ["gpu=true:NoSchedule"]
    maxPods: 110
    kubeletConfig: {imageGCHighThresholdPercent: 85}
    runtime:
      useExisting: false
      versions: {containerd: 2.3.7, runc: 1.5.3, cniPlugins: 1.9.1}
      sandboxImage: registry.k8s.io/pause:3.10.1
      registryMirrors: {docker.io: ["https://mirror.example.com"]}
    proxy: {http: "", https: "", noProxy: []}
    hooks: [{name: drivers, when: BeforeJoin, configMapRef: {name: hooks, key: drivers.sh}}]
    ignorePreflight: [ClockSkew]
    drain: {timeout: 10m, force: false, skip: false}
  operations: {rebootCounter: 0, repaveCounter: 0}
  deletionPolicy: Reset
  paused: false
