{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $peers := dict }}
{{- range list "etcd" "apiserver" "controller-manager" "hub" "shard" "snapshot" }}
{{- $_ := set $peers . (dict "podSelector" (dict "matchLabels" (include "hub.labels" (list $ .) | fromYaml))) }}
{{- end }}
{{- /* For each component, who may reach each port. An empty list means anyone. */}}
{{- $rules := dict "hub" (dict "8080" $policy.hubFrom "8443" list) }}
{{- if not .Values.externalHub.kubeconfigSecret }}
{{- $_ := set $rules.hub "8443" (list $peers.apiserver) }}
{{- $clients := $policy.apiServerFrom }}
{{- if $clients }}{{ $clients = concat $clients (list $peers.hub $peers.shard (get $peers "controller-manager")) }}{{ end }}
{{- $_ := set $rules "apiserver" (dict "5443" $clients) }}
{{- $_ := set $rules "controller-manager" dict }}
{{- end }}
{{- if .Values.hub.shards }}{{ $_ := set $rules "shard" $rules.hub }}{{ end }}
{{- if include "hub.ownEtcd" . }}
{{- $_ := set $rules "etcd" (dict "2379" (list $peers.apiserver $peers.snapshot) "2380" (list $peers.etcd) "2381" $policy.hubFrom) }}
{{- end }}
{{- range $component, $ports := $rules }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "hub.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector: {{ (get $peers $component).podSelector | toJson }}
  policyTypes: [Ingress]
  {{- with $ports }}
  ingress:
    {{- range $port, $from := . }}
    - ports: [{port: {{ $port }}}]
      {{- with $from }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
