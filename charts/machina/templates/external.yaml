{{- /*
`make generate` copies files/ from config/. An uninstall keeps the CRDs (and so the Machines), the namespace
(and so the SSH Secrets) and the binding by which joined nodes renew their certificates.
Helm cannot manage the namespace that holds the release itself.
*/ -}}
{{- range $path, $_ := .Files.Glob "files/external/*.yaml" }}
{{- range regexSplit "(?m)^---\r?$" ($.Files.Get $path) -1 }}
{{- $object := fromYaml . }}
{{- if and $object (not (and (eq $object.kind "Namespace") (eq $object.metadata.name $.Release.Namespace))) }}
{{- if or (has $object.kind (list "CustomResourceDefinition" "Namespace")) (eq $object.metadata.name "machina-node-renewal") }}
{{- $_ := merge $object.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
