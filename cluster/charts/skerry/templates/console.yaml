{{- with .Values.console }}
{{- if .enabled }}
{{- $labels := dict "app.kubernetes.io/name" "skerry-console" }}
{{- $host := required "console.host: name the address at which people open the console" .host }}
# The console has no token and no role. It shows each user's own ID token to the host's API.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skerry-console
  namespace: {{ $.Release.Namespace | quote }}
spec:
  replicas: {{ .replicas }}
  selector: {matchLabels: {{ toJson $labels }}}
  template:
    metadata: {labels: {{ toJson $labels }}}
    spec:
      {{- include "skerry.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with $.Values.pullSecret }}
      imagePullSecrets: [{name: {{ quote . }}}]
      {{- end }}
      containers:
        - name: console
          {{- include "skerry.container" . | nindent 10 }}
          image: {{ printf "%s/console:%s" $.Values.registry (required "version: the console's image needs one" $.Values.version) | quote }}
          args:
            - console
            - --port=8080
            - --kubeconfig=/etc/skerry/kubeconfig
            - {{ print "--url=https://" $host | quote }}
            - {{ print "--oidc-issuer=" (required "console.oidc.issuer: name the identity provider that the host's API trusts" .oidc.issuer) | quote }}
            - {{ print "--oidc-client-id=" (required "console.oidc.clientID: name the console's client at the identity provider" .oidc.clientID) | quote }}
            - {{ print "--oidc-scopes=" (join "," .oidc.scopes) | quote }}
            {{- if .oidc.caConfigMap }}
            - --oidc-ca=/etc/skerry/oidc-ca.crt
            {{- end }}
          {{- with .oidc.secretName }}
          env:
            - name: SKERRY_OIDC_CLIENT_SECRET
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: clientSecret}}
          {{- end }}
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /healthz, port: http}}
          volumeMounts: [{name: config, mountPath: /etc/skerry, readOnly: true}]
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: skerry-console}
              - configMap: {name: kube-root-ca.crt}
              {{- with .oidc.caConfigMap }}
              - configMap: {name: {{ quote . }}, items: [{key: ca.crt, path: oidc-ca.crt}]}
              {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: skerry-console
  namespace: {{ $.Release.Namespace | quote }}
data:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    clusters: [{name: host, cluster: {server: "https://kubernetes.default.svc", certificate-authority: ca.crt}}]
    contexts: [{name: host, context: {cluster: host}}]
    current-context: host
---
apiVersion: v1
kind: Service
metadata:
  name: skerry-console
  namespace: {{ $.Release.Namespace | quote }}
spec:
  selector: {{ toJson $labels }}
  ports: [{name: http, port: 80, targetPort: http}]
{{- if .ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: skerry-console
  namespace: {{ $.Release.Namespace | quote }}
  annotations: {{ toJson .ingress.annotations }}
spec:
  {{- with .ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls: [{hosts: [{{ quote $host }}], secretName: {{ quote .ingress.tlsSecretName }}}]
  rules:
    - host: {{ quote $host }}
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: skerry-console, port: {name: http}}}}]
{{- end }}
{{- end }}
{{- end }}
