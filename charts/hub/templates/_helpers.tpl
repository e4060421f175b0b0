{{- define "hub.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}
{{- end }}

{{/* Each of these takes (list $ "component"). */}}
{{- define "hub.labels" -}}
app.kubernetes.io/name: karmada-py
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "hub.metadata" -}}
name: {{ include "hub.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "hub.labels" . | nindent 2 }}
{{- end }}

{{- define "hub.pod" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "hub.labels" . | nindent 8 }}
{{- end }}

{{- define "hub.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "hub.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "hub.labels" . | nindent 6 }}
{{- end }}

{{- define "hub.lockedDown" -}}
securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}

{{/* Takes (list $ ca token). */}}
{{- define "hub.kubeconfig" -}}
{{- $root := first . -}}
apiVersion: v1
kind: Config
current-context: hub
contexts: [{name: hub, context: {cluster: hub, user: hub}}]
clusters:
  - name: hub
    cluster:
      server: https://{{ include "hub.name" $root }}-apiserver.{{ $root.Release.Namespace }}.svc:5443
      certificate-authority-data: {{ index . 1 | b64enc }}
users: [{name: hub, user: {token: {{ index . 2 | quote }}}}]
{{- end }}
