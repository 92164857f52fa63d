{{- define "corefile" }}
{{- range $server := .Values.servers }}
{{ range .zones }}{{ .zone }}:{{ $server.port }} {{ end }}{
  {{- range .plugins }}
  {{ .name }} {{ .parameters }}
  {{- with .configBlock }} {
    {{- nindent 4 . }}
  }
  {{- end }}
  {{- end }}
}
{{- end }}
{{ end }}
{{- $selector := dict "k8s-app" (.Values.k8sAppLabelOverride | default "coredns") "app.kubernetes.io/name" "coredns" "app.kubernetes.io/instance" .Release.Name }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: coredns}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: coredns}
rules:
  - {apiGroups: [""], resources: [namespaces, pods, services], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: coredns}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: coredns}
subjects: [{kind: ServiceAccount, name: coredns, namespace: {{ .Release.Namespace }}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns}
data:
  Corefile: {{ include "corefile" . | quote }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Values.service.name | default "coredns" | quote }}}
spec:
  {{- with .Values.service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector: {{ toJson $selector }}
  ports: [{name: udp-53, port: 53, protocol: UDP}, {name: tcp-53, port: 53, protocol: TCP}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns}
spec:
  replicas: {{ int .Values.replicaCount }}
  selector: {matchLabels: {{ toJson $selector }}}
  template:
    metadata:
      labels: {{ merge (dict) $selector .Values.podLabels | toJson }}
      annotations: {{ merge (dict "checksum/config" (include "corefile" . | sha256sum)) .Values.podAnnotations | toJson }}
    spec:
      {{- range $key, $value := pick .Values "priorityClassName" "affinity" "nodeSelector" "tolerations" "topologySpreadConstraints" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      serviceAccountName: coredns
      dnsPolicy: Default
      volumes: [{name: config, configMap: {name: coredns}}]
      containers:
        - name: coredns
          image: sandbox.skerry.dev/addons/coredns:built
          args: [-conf, /etc/coredns/Corefile]
          resources: {{ toJson .Values.resources }}
          volumeMounts: [{name: config, mountPath: /etc/coredns}]
          readinessProbe: {httpGet: {port: 8181, path: /ready}, periodSeconds: 2, timeoutSeconds: 5}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
