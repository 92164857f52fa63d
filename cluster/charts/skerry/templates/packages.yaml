{{- if .Values.version }}
{{- $packages := list "provider-skerry" "function-skerry-cluster" "configuration-skerry" }}
{{- $functions := dict "cozystack" "cluster" "ml" "ml" "nova" "ml" "ovh" "ovh" }}
{{- range .Values.extras }}
{{- $packages = concat $packages (list (print "function-skerry-" (get $functions .)) (print "configuration-skerry-" .)) | uniq }}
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
