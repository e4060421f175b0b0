{{- if .Values.extender.enabled }}
{{- if .Values.nodeScheduler.enabled }}
{{- fail "turn nodeScheduler off to use the extender: two schedulers cannot safely share GPU cards" }}
{{- end }}
{{- $extender := dict "root" . "component" "extender" "values" .Values.extender "tls" true "flags" (list "--tls-dir=/etc/credentials") }}
{{- $name := include "member.name" $extender }}
{{- include "member.component" (set $extender "secret" $name) }}
---
# kube-scheduler's `tlsConfig` takes ca.crt, client.crt and client.key from here.
apiVersion: v1
kind: Secret
metadata: {{- include "member.metadata" $extender | nindent 2 }}
{{- with (lookup "v1" "Secret" .Release.Namespace $name).data }}
data: {{ toJson . }}
{{- else }}
{{- $ca := genCA "karmada-py-extender" 3650 }}
{{- $server := genSignedCert $name (list "127.0.0.1") (list (printf "%s.%s.svc" $name .Release.Namespace)) 3650 $ca }}
{{- $client := genSignedCert "kube-scheduler" nil nil 3650 $ca }}
data:
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $server.Cert }}
  tls.key: {{ b64enc $server.Key }}
  client.crt: {{ b64enc $client.Cert }}
  client.key: {{ b64enc $client.Key }}
{{- end }}
{{- end }}
