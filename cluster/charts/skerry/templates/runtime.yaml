apiVersion: v1
kind: ServiceAccount
metadata:
  name: provider-skerry
  namespace: {{ .Release.Namespace }}
---
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: skerry-provider
spec:
  deploymentTemplate:
    spec:
      replicas: {{ .Values.provider.replicas }}
      selector: {}
      template:
        metadata:
          labels: {app.kubernetes.io/name: provider-skerry}
        spec:
          serviceAccountName: provider-skerry
          {{- include "skerry.pod" .Values.provider | nindent 10 }}
          containers:
            - name: package-runtime
              args: {{ toJson .Values.provider.args }}
              env: {{ toJson .Values.provider.env }}
              {{- include "skerry.container" .Values.provider | nindent 14 }}
              livenessProbe:
                httpGet: {path: /healthz, port: 8081}
                timeoutSeconds: 5
                failureThreshold: 6
              readinessProbe:
                httpGet: {path: /readyz, port: 8081}
                timeoutSeconds: 5
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: tmp, emptyDir: {}}
---
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: skerry-functions
spec:
  deploymentTemplate:
    spec:
      replicas: {{ .Values.functions.replicas }}
      selector: {}
      template:
        spec:
          automountServiceAccountToken: false
          {{- include "skerry.pod" .Values.functions | nindent 10 }}
          containers:
            - name: package-runtime
              {{- include "skerry.container" .Values.functions | nindent 14 }}
              readinessProbe:
                tcpSocket: {port: 9443}
---
{{ include "skerry.imageConfig" (dict "name" "skerry-provider" "prefix" (print .Values.registry "/provider-skerry")) }}
---
{{ include "skerry.imageConfig" (dict "name" "skerry-functions" "prefix" (print .Values.registry "/function-skerry-")) }}
{{- with .Values.pullSecret }}
---
apiVersion: pkg.crossplane.io/v1beta1
kind: ImageConfig
metadata:
  name: skerry-registry
spec:
  matchImages:
    - type: Prefix
      prefix: {{ print $.Values.registry "/" | quote }}
  registry:
    authentication:
      pullSecretRef:
        name: {{ . | quote }}
{{- end }}
---
# The provider starts safely: it has no pod, and its kinds no CRD, until a
# policy names them. That goes for the Catalog too.
apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata:
  name: skerry
spec:
  activate:
    - "*.infra.m.skerry.dev"
    - "*.infra.skerry.dev"
    - clusteraccesses.skerry.dev
    - clusterbackups.skerry.dev
    - clusterrestores.skerry.dev
