{{- $hub := list . "hub" }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "hub.metadata" $hub | nindent 2 }}
spec:
  selector:
    matchLabels: {{ omit (include "hub.labels" $hub | fromYaml) "app.kubernetes.io/component" | toJson }}
    matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [hub, shard]}]
  {{- if .Values.hub.tls }}
  endpoints:
    - port: https
      scheme: https
      tlsConfig:
        serverName: {{ include "hub.host" $hub }}
        ca: {secret: {name: {{ include "hub.secret" (list . "dashboard") | quote }}, key: ca.crt}}
  {{- else }}
  endpoints: [{port: http}]
  {{- end }}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "hub.metadata" $hub | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.grafanaDashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "hub.metadata" (list . "grafana") | nindent 2 }}
    grafana_dashboard: "1"
data:
  karmada-py.json: {{ .Files.Get "files/grafana.json" | quote }}
{{- end }}
