apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "machina.configName" . }}
  namespace: unbounded-kube
  labels:
    app.kubernetes.io/name: machina
    app.kubernetes.io/component: config
immutable: true
data:
  config.yaml: |
    {{- include "machina.config" . | nindent 4 }}
