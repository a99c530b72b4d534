# A bootstrap token may ask for a certificate, and machina approves it for one node's name.
# The role certificatesigningrequests:nodeclient is left unbound on purpose: with it, any
# token would get a certificate for any name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machina-node-bootstrap
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-bootstrapper"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:bootstrappers"}
