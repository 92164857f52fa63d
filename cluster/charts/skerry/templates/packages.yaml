{{- if .Values.version }}
{{- $packages := list "provider-skerry" "function-skerry-cluster" "configuration-skerry" }}
{{- if or (has "ml" .Values.extras) (has "nova" .Values.extras) }}
{{- $packages = append $packages "function-skerry-ml" }}
{{- end }}
{{- range .Values.extras }}
{{- $packages = append $packages (print "configuration-skerry-" .) }}
{{- end }}
{{- range $packages }}
{{- $repository := print $.Values.registry "/" . }}
---
apiVersion: pkg.crossplane.io/v1
kind: {{ splitList "-" . | first | title }}
metadata:
  # The name that it would get as a dependency, which the Compositions use.
  name: {{ splitList "/" $repository | rest | join "-" | replace "." "-" | replace "_" "" }}
  annotations:
    # Removing a package deletes its kinds, and every cluster with them.
    helm.sh/resource-policy: keep
spec:
  package: {{ print $repository ":" $.Values.version | quote }}
{{- end }}
{{- end }}
