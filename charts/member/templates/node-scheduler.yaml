{{- if .Values.nodeScheduler.enabled }}
{{- include "member.component" (dict "root" . "component" "node-scheduler" "values" .Values.nodeScheduler "tls" false
  "flags" (list "--install-crds") "leases" (list "karmada-py-node-scheduler")) }}
{{- end }}
