{{- $selector := dict "app.kubernetes.io/name" "metrics-server" "app.kubernetes.io/instance" .Release.Name }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" "metrics-server" "namespace" .Release.Namespace) | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: metrics-server}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: metrics-server}
rules:
  - {apiGroups: [""], resources: [nodes/metrics], verbs: [get]}
  - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
{{- range list "metrics-server" "system:auth-delegator" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "metrics-server:{{ . }}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote . }}}
subjects: {{ $subjects }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: metrics-server-auth-reader, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: {{ $subjects }}
---
apiVersion: v1
kind: Service
metadata: {name: metrics-server}
spec:
  selector: {{ toJson $selector }}
  ports: [{name: https, port: 443, targetPort: 10250}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: metrics-server}
spec:
  replicas: {{ int .Values.replicas }}
  selector: {matchLabels: {{ toJson $selector }}}
  template:
    metadata:
      labels: {{ merge (dict) $selector .Values.podLabels | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- range $key, $value := pick .Values "priorityClassName" "affinity" "nodeSelector" "tolerations" "topologySpreadConstraints" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      serviceAccountName: metrics-server
      volumes: [{{ merge (dict "name" "tmp") .Values.tmpVolume | toJson }}]
      containers:
        - name: metrics-server
          image: sandbox.skerry.dev/addons/metrics-server:built
          args: {{ concat (list "--secure-port=10250") .Values.defaultArgs .Values.args | toJson }}
          resources: {{ toJson .Values.resources }}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
          readinessProbe: {httpGet: {port: 10250, path: /readyz, scheme: HTTPS}, periodSeconds: 2, timeoutSeconds: 5}
          securityContext:
            runAsUser: 1000
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
