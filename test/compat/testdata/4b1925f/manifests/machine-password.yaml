# A host that takes a password, for the login and for sudo. The host's key is pinned, so that the password
# goes to no other. `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` prints it on the host. First:
#   kubectl -n unbounded-kube create secret generic login --from-file=password=FILE
apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata:
  name: office-1
spec:
  ssh:
    host: 192.0.2.31
    username: admin
    passwordRef: {name: login}
    sudoPasswordRef: {name: login}
    hostKeys: ["SHA256:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU"]
  kubernetes: {}
