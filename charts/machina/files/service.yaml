apiVersion: v1
kind: Service
metadata:
  name: machina-metrics
  namespace: unbounded-kube
  labels:
    app.kubernetes.io/name: machina
spec:
  selector:
    app.kubernetes.io/name: machina
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
