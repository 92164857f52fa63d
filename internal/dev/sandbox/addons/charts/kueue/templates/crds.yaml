{{- /* Kueue does not run. These only let Skerry's queue be stored. */}}
{{- range $kind := list "ResourceFlavor" "ProvisioningRequestConfig" "AdmissionCheck" "ClusterQueue" "LocalQueue" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: {{ lower $kind }}s.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: {{ eq $kind "LocalQueue" | ternary "Namespaced" "Cluster" }}
  names: {kind: {{ $kind }}, plural: {{ lower $kind }}s}
  versions:
    - {name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
{{- end }}
