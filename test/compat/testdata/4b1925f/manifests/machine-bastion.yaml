# A host behind a bastion, which has a user and a key of its own.
apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata:
  name: edge-1
spec:
  ssh:
    host: 192.0.2.21
    privateKeyRef: {name: ssh}
    bastion:
      host: jump.example.com:2222
      username: jump
      privateKeyRef: {name: bastion}
  kubernetes: {}
