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
  {{- range $key := list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - maxSkew: 1
    topologyKey: {{ $key }}
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "hub.labels" $ | nindent 8 }}
  {{- end }}
{{- end }}

{{- define "hub.host" -}}
{{ include "hub.name" (first .) }}-{{ last . }}.{{ (first .).Release.Namespace }}.svc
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

{{- define "hub.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Takes an httpGet. A process has ten minutes to start, and is restarted after a minute of failures. */}}
{{- define "hub.liveness" -}}
startupProbe: {httpGet: {{ toJson . }}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 120}
livenessProbe: {httpGet: {{ toJson . }}, timeoutSeconds: 5, failureThreshold: 6}
{{- end }}

{{/* The Deployments of `karmada-py hub`, with their replicas. */}}
{{- define "hub.processes" -}}
hub: {{ .Values.hub.replicas }}
{{- with .Values.hub.shards }}
shard: {{ . }}
{{- end }}
{{- end }}

{{/* Not empty if the chart runs an etcd. */}}
{{- define "hub.ownEtcd" -}}
{{ if not (or .Values.externalHub.kubeconfigSecret .Values.controlPlane.etcd.external.endpoints) }}true{{ end }}
{{- end }}

{{/* The host of one of etcd's members. Takes (list $ "pod"). */}}
{{- define "hub.etcdHost" -}}
{{ last . }}.{{ include "hub.host" (list (first .) "etcd") }}
{{- end }}
