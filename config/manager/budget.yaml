# Without this, the controller could evict its last replica from the last node that it can run on, and stop there.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: machina
  namespace: unbounded-kube
  labels:
    app.kubernetes.io/name: machina
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: machina
