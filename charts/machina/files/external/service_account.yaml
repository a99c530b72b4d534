apiVersion: v1
kind: ServiceAccount
metadata:
  name: machina
  namespace: unbounded-kube
