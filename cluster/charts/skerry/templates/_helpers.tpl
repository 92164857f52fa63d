{{/* The pod settings that the provider and the functions share. */}}
{{- define "skerry.pod" -}}
nodeSelector: {{ toJson .nodeSelector }}
tolerations: {{ toJson .tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "skerry.container" -}}
resources: {{ toJson .resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Binds a runtime config to packages, also those that arrive as dependencies. */}}
{{- define "skerry.imageConfig" -}}
apiVersion: pkg.crossplane.io/v1beta1
kind: ImageConfig
metadata:
  name: {{ .name }}
spec:
  matchImages:
    - type: Prefix
      prefix: {{ .prefix | quote }}
  runtime:
    configRef:
      name: {{ .name }}
{{- end }}

{{/* The provider as an RBAC subject. */}}
{{- define "skerry.providerSubject" -}}
{kind: ServiceAccount, name: provider-skerry, namespace: {{ .Release.Namespace | quote }}}
{{- end }}

{{/*
Puts an admission policy in force. A policy cannot list clusters across
namespaces, so with inUse it reads the provider's summary of them.
*/}}
{{- define "skerry.policyBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
  {{- if .inUse }}
  paramRef:
    name: skerry-in-use
    parameterNotFoundAction: Allow
  {{- end }}
{{- end }}
