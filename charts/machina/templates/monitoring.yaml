{{- if .Values.prometheusOperator.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: machina
  namespace: unbounded-kube
  labels: {{ toJson .Values.prometheusOperator.labels }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: machina
  endpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: machina
  namespace: unbounded-kube
  labels: {{ toJson .Values.prometheusOperator.labels }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
