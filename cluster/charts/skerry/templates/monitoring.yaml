{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: provider-skerry
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: provider-skerry}
  podMetricsEndpoints:
    # A sample's namespace is its team's, not the provider's.
    - {port: metrics, honorLabels: true}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: skerry
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: skerry-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson (merge (dict "grafana_dashboard" "1") .Values.monitoring.labels) }}
data:
  skerry.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
