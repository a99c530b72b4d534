# The least that joins a host. First:
#   kubectl -n unbounded-kube create secret generic ssh --from-file=ssh-privatekey=$HOME/.ssh/id_ed25519
apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata:
  name: worker-1
spec:
  ssh:
    host: 192.0.2.11
    username: ubuntu
    privateKeyRef: {name: ssh}
  kubernetes: {}
