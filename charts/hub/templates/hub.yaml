{{- $name := include "hub.name" . }}
{{- $hub := list . "hub" }}
{{- $external := .Values.externalHub }}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "hub.metadata" $hub | nindent 2 }}
data:
  profile.yaml: {{ toYaml .Values.hub.profile | quote }}
---
apiVersion: v1
kind: Service
metadata: {{- include "hub.metadata" $hub | nindent 2 }}
spec:
  selector: {{- include "hub.labels" $hub | nindent 4 }}
  ports: [{name: http, port: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "hub.metadata" $hub | nindent 2 }}
spec:
  replicas: {{ .Values.hub.replicas }}
  selector:
    matchLabels: {{- include "hub.labels" $hub | nindent 6 }}
  template:
    metadata:
      labels: {{- include "hub.labels" $hub | nindent 8 }}
      annotations: {karmada-py.io/profile-digest: {{ toJson .Values.hub.profile | sha256sum | quote }}}
    spec: {{- include "hub.pod" $hub | nindent 6 }}
      initContainers:
        # Installs or upgrades the CRDs before each new version starts.
        - name: init
          image: {{ $image }}
          command: [karmada-py, init, --kubeconfig=/etc/admin/kubeconfig]
          resources: {{ toJson .Values.hub.resources }}
          {{- include "hub.lockedDown" . | nindent 10 }}
          volumeMounts:
            - {name: admin, mountPath: /etc/admin, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      containers:
        - name: hub
          image: {{ $image }}
          command:
            - karmada-py
            - hub
            - --kubeconfig=/etc/credentials/kubeconfig
            - --profile=/etc/profile/profile.yaml
            - --listen=0.0.0.0:8080
            - --log-format=json
            {{- range .Values.hub.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          resources: {{ toJson .Values.hub.resources }}
          {{- include "hub.lockedDown" . | nindent 10 }}
          volumeMounts:
            - {name: credentials, mountPath: /etc/credentials, readOnly: true}
            - {name: profile, mountPath: /etc/profile, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: admin, secret: {secretName: {{ coalesce $external.initKubeconfigSecret $external.kubeconfigSecret (print $name "-admin") | quote }}}}
        - {name: credentials, secret: {secretName: {{ coalesce $external.kubeconfigSecret (print $name "-hub") | quote }}}}
        - {name: profile, configMap: {name: {{ $name }}-hub}}
        - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
---
{{ include "hub.budget" $hub }}
