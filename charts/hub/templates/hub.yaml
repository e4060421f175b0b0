{{- $name := include "hub.name" . }}
{{- $hub := list . "hub" }}
{{- $external := .Values.externalHub }}
{{- $image := include "hub.image" . }}
{{- $tls := .Values.hub.tls }}
{{- $scheme := ternary "https" "http" $tls }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "hub.metadata" $hub | nindent 2 }}
data:
  profile.yaml: {{ toYaml .Values.hub.profile | quote }}
{{- range $component, $replicas := include "hub.processes" . | fromYaml }}
{{- $hub := list $ $component }}
{{- with $ }}
---
apiVersion: v1
kind: Service
metadata: {{- include "hub.metadata" $hub | nindent 2 }}
spec:
  selector: {{- include "hub.labels" $hub | nindent 4 }}
  ports: [{name: {{ $scheme }}, port: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "hub.metadata" $hub | nindent 2 }}
spec:
  replicas: {{ $replicas }}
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
            {{- if .Values.hub.shards }}
            - --controllers={{ eq $component "shard" | ternary "members" "propagation,clusters" }}
            {{- end }}
            {{- if not $external.kubeconfigSecret }}
            - --relay-listen=$(POD_IP):8443
            {{- end }}
            {{- if $tls }}
            - --tls-dir=/etc/tls
            {{- end }}
            {{- range .Values.hub.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          ports: [{name: {{ $scheme }}, containerPort: 8080}, {name: relay, containerPort: 8443}]
          readinessProbe: {httpGet: {path: /readyz, port: 8080, scheme: {{ upper $scheme }}}, timeoutSeconds: 5}
          {{- include "hub.liveness" (dict "path" "/healthz" "port" 8080 "scheme" (upper $scheme)) | nindent 10 }}
          resources: {{ toJson .Values.hub.resources }}
          {{- include "hub.lockedDown" . | nindent 10 }}
          volumeMounts:
            - {name: credentials, mountPath: /etc/credentials, readOnly: true}
            - {name: profile, mountPath: /etc/profile, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            {{- if $tls }}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            {{- end }}
            {{- range .Values.hub.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- if $external.kubeconfigSecret }}
        - {name: admin, secret: {secretName: {{ $external.initKubeconfigSecret | default $external.kubeconfigSecret | quote }}}}
        - {name: credentials, secret: {secretName: {{ quote $external.kubeconfigSecret }}}}
        {{- else }}
        - name: admin
          {{ include "hub.kubeconfigVolume" (list . "admin") }}
        - name: credentials
          {{ include "hub.kubeconfigVolume" (list . "hub") }}
        {{- end }}
        - {name: profile, configMap: {name: {{ $name }}-hub}}
        - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
        {{- if $tls }}
        # The dashboard's key, and every certificate without its key: the hub exports when each expires.
        - name: tls
          projected:
            sources:
              - secret: {name: {{ include "hub.secret" (list . "dashboard") | quote }}}
              {{- $others := omit (include "hub.certificates" . | fromYaml) "dashboard" }}
              {{- if not $external.kubeconfigSecret }}{{ $_ := set $others "etcd" true }}{{ end }}
              {{- range $leaf, $_ := $others }}
              - secret:
                  name: {{ include "hub.secret" (list $ $leaf) | quote }}
                  items:
                    - {key: tls.crt, path: {{ $leaf }}.crt}
                    {{- if has $leaf (list "apiserver" "etcd" "front-proxy") }}
                    - {key: ca.crt, path: {{ $leaf }}-ca.crt}
                    {{- end }}
              {{- end }}
        {{- end }}
        {{- range .Values.hub.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
{{ include "hub.budget" $hub }}
{{- end }}
{{- end }}
