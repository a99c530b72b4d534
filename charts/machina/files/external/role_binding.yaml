apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machina
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machina}
subjects:
  - {kind: ServiceAccount, name: machina, namespace: unbounded-kube}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machina
  namespace: unbounded-kube
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machina}
subjects:
  - {kind: ServiceAccount, name: machina, namespace: unbounded-kube}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machina
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machina}
subjects:
  - {kind: ServiceAccount, name: machina, namespace: unbounded-kube}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machina
  namespace: kube-public
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machina}
subjects:
  - {kind: ServiceAccount, name: machina, namespace: unbounded-kube}
