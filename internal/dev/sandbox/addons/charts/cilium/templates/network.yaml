{{- /* Each container runs the machine's own programs, so kube-proxy has the kubelet's version. */}}
{{- define "onTheMachine" }}
          image: docker.io/library/busybox:stable
          securityContext: {capabilities: {add: [NET_ADMIN]}}
          volumeMounts:
            - {name: machine, mountPath: /machine, mountPropagation: HostToContainer}
            - {name: credentials, mountPath: /machine/run/secrets/kubernetes.io/serviceaccount}
          env:
            - {name: PATH, value: "/opt/kubernetes:/usr/sbin:/usr/bin:/sbin:/bin"}
            - {name: KUBERNETES_SERVICE_HOST, value: {{ quote .Values.k8sServiceHost }}}
            - {name: KUBERNETES_SERVICE_PORT, value: {{ quote .Values.k8sServicePort }}}
            - {name: POD_CIDR, value: {{ first .Values.ipam.operator.clusterPoolIPv4PodCIDRList | quote }}}
            - {name: TUNNEL_PORT, value: {{ int .Values.tunnelPort | default 8472 | quote }}}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: pod-network}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pod-network}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-proxier"}
subjects: [{kind: ServiceAccount, name: pod-network, namespace: {{ .Release.Namespace }}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: pod-network}
spec:
  selector: {matchLabels: {k8s-app: pod-network}}
  template:
    metadata: {labels: {k8s-app: pod-network}}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: sandbox.skerry.dev/simulated, operator: DoesNotExist}]}]
      tolerations: [{operator: Exists}]
      priorityClassName: system-node-critical
      serviceAccountName: pod-network
      hostNetwork: true
      hostPID: true
      terminationGracePeriodSeconds: 1
      volumes:
        - {name: machine, hostPath: {path: /}}
        - name: credentials
          projected:
            sources: [{serviceAccountToken: {path: token}}, {configMap: {name: kube-root-ca.crt}}]
      containers:
        - name: overlay
          # A kubelet expands a single dollar sign itself. Without its path, the shell
          # would be busybox's, whose own ip makes no VXLAN.
          command: [chroot, /machine, /bin/sh, -c, {{ .Files.Get "overlay.sh" | replace "$" "$$" | quote }}]
          {{- template "onTheMachine" . }}
        {{- if .Values.kubeProxyReplacement }}
        - name: kube-proxy
          # The size of the conntrack table belongs to the kernel, which all machines share.
          command: [chroot, /machine, kube-proxy, --hostname-override=$(NODE_NAME), --cluster-cidr=$(POD_CIDR), --conntrack-max-per-core=0]
          readinessProbe: {httpGet: {port: 10256, path: /healthz}, periodSeconds: 2, timeoutSeconds: 5}
          {{- template "onTheMachine" . }}
        {{- end }}
