apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: machina
  namespace: unbounded-kube
  labels:
    app.kubernetes.io/name: machina
spec:
  maxUnavailable: {{ max 1 (sub .Values.replicas 1) }}
  selector:
    matchLabels:
      app.kubernetes.io/name: machina
