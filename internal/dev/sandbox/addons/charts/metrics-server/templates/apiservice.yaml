{{- /*
On simulated nodes no program is behind the pod, and an APIService that never
answers would block the deletion of every namespace. Skerry installs this chart
once CoreDNS is ready, so the cluster has a node to go by.
*/}}
{{- $real := false }}
{{- range (lookup "v1" "Node" "" "").items }}
{{- $real = or $real (not (hasKey .metadata.labels "sandbox.skerry.dev/simulated")) }}
{{- end }}
{{- if $real }}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec:
  group: metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {name: metrics-server, namespace: {{ .Release.Namespace }}, port: 443}
{{- end }}
