{{- define "machina.config" -}}
{{- toYaml .Values.config -}}
{{- end -}}

{{/* The name changes with the content, which rolls the pods. */}}
{{- define "machina.configName" -}}
machina-config-{{ include "machina.config" . | sha256sum | trunc 10 }}
{{- end -}}

{{/* The port of a listen address, or nothing if it cannot be reached from outside the pod. */}}
{{- define "machina.port" -}}
{{- if regexMatch `^(0\.0\.0\.0|\[::\])?:[1-9][0-9]*$` (toString .) }}{{ regexFind "[0-9]+$" . }}{{ end -}}
{{- end -}}
