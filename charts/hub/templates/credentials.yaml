{{- if not .Values.externalHub.kubeconfigSecret }}
{{- $name := include "hub.name" . }}
{{- $plane := .Values.controlPlane }}
{{- /* The authorities, keys and tokens are made once. An upgrade finds them in this Secret, which outlives the release. */}}
{{- $root := dict }}
{{- range $key, $value := (lookup "v1" "Secret" .Release.Namespace (print $name "-root")).data }}
{{- $_ := set $root $key (b64dec $value) }}
{{- end }}
{{- if not $root }}
{{- $ca := genCA "karmada-py" 3650 }}
{{- $etcdCa := genCA "karmada-py-etcd" 3650 }}
{{- $root = dict "ca.crt" $ca.Cert "ca.key" $ca.Key "etcd-ca.crt" $etcdCa.Cert "etcd-ca.key" $etcdCa.Key "sa.key" (genPrivateKey "rsa") }}
{{- range list "admin" "hub" "manager" }}{{ $_ := set $root . (randAlphaNum 48) }}{{ end }}
{{- end }}
{{- $ca := buildCustomCert (get $root "ca.crt" | b64enc) (get $root "ca.key" | b64enc) }}
{{- $etcdCa := buildCustomCert (get $root "etcd-ca.crt" | b64enc) (get $root "etcd-ca.key" | b64enc) }}
{{- $names := concat (list "localhost" (printf "%s-apiserver.%s.svc" $name .Release.Namespace)) $plane.extraNames }}
{{- $addresses := prepend $plane.extraAddresses "127.0.0.1" }}
{{- if ne (get $root "names") (toJson (list $names $addresses)) }}
{{- $serving := genSignedCert "kube-apiserver" $addresses $names 3650 $ca }}
{{- $_ := mergeOverwrite $root (dict "names" (toJson (list $names $addresses)) "tls.crt" $serving.Cert "tls.key" $serving.Key) }}
{{- end }}
{{- if not (hasKey $root "etcd.crt") }}
{{- $etcd := genSignedCert "etcd" (list "127.0.0.1") (list (printf "%s-etcd.%s.svc" $name .Release.Namespace)) 3650 $etcdCa }}
{{- $_ := mergeOverwrite $root (dict "etcd.crt" $etcd.Cert "etcd.key" $etcd.Key) }}
{{- end }}
{{- $tokens := printf "%s,admin,admin,system:masters\n%s,manager,manager,system:masters\n%s,karmada-py-hub,hub\n" $root.admin $root.manager $root.hub }}
{{- $secrets := dict
  "root" $root
  "etcd" (pick $root "etcd-ca.crt" "etcd.crt" "etcd.key")
  "apiserver" (set (pick $root "ca.crt" "tls.crt" "tls.key" "sa.key" "etcd-ca.crt" "etcd.crt" "etcd.key") "tokens.csv" $tokens)
  "controller-manager" (set (pick $root "ca.crt" "sa.key") "kubeconfig" (include "hub.kubeconfig" (list . $ca.Cert $root.manager)))
  "admin" (dict "kubeconfig" (include "hub.kubeconfig" (list . $ca.Cert $root.admin)))
  "hub" (dict "kubeconfig" (include "hub.kubeconfig" (list . $ca.Cert $root.hub))) }}
{{- range $component, $files := $secrets }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "hub.metadata" (list $ $component) | nindent 2 }}
  {{- if eq $component "root" }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
data:
  {{- range $file, $content := $files }}
  {{ $file }}: {{ b64enc $content }}
  {{- end }}
{{- end }}
{{- end }}
