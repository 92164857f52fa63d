# Traefik stands in for ingress-nginx, whose patched nginx nobody packages. It
# follows the rules of Ingresses, ends TLS, and ignores nginx's annotations.
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: traefik}
rules:
  - apiGroups: ["", discovery.k8s.io, networking.k8s.io]
    resources: [services, secrets, nodes, endpointslices, ingresses, ingressclasses]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: traefik}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: traefik}
subjects: [{kind: ServiceAccount, name: traefik, namespace: {{ .Release.Namespace }}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: traefik}
spec:
  selector: {matchLabels: {app: traefik}}
  template:
    metadata: {labels: {app: traefik}}
    spec:
      serviceAccountName: traefik
      hostNetwork: true
      nodeSelector: {{ toJson .Values.controller.nodeSelector }}
      tolerations: {{ toJson .Values.controller.tolerations }}
      containers:
        - name: traefik
          image: sandbox.skerry.dev/traefik:built
          args:
            - --providers.kubernetesingress
            - --entrypoints.secure.address=:443
            - --entrypoints.secure.http.tls
            - --global.checknewversion=false
          readinessProbe: {tcpSocket: {port: 443}, periodSeconds: 2}
