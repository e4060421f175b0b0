{{- if not .Values.externalHub.kubeconfigSecret }}
{{- $name := include "hub.name" . }}
{{- $plane := .Values.controlPlane }}
{{- $etcd := list . "etcd" }}
{{- $apiserver := list . "apiserver" }}
{{- $manager := list . "controller-manager" }}
apiVersion: v1
kind: Service
metadata: {{- include "hub.metadata" $etcd | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "hub.labels" $etcd | nindent 4 }}
  ports: [{name: client, port: 2379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "hub.metadata" $etcd | nindent 2 }}
spec:
  serviceName: {{ $name }}-etcd
  replicas: 1
  selector:
    matchLabels: {{- include "hub.labels" $etcd | nindent 6 }}
  template:
    metadata:
      labels: {{- include "hub.labels" $etcd | nindent 8 }}
    spec: {{- include "hub.pod" $etcd | nindent 6 }}
      containers:
        - name: etcd
          image: {{ $plane.etcd.image }}
          command:
            - etcd
            - --data-dir=/var/lib/etcd/data
            - --listen-client-urls=https://0.0.0.0:2379
            - --advertise-client-urls=https://{{ $name }}-etcd.{{ .Release.Namespace }}.svc:2379
            - --listen-peer-urls=http://127.0.0.1:2380
            - --initial-advertise-peer-urls=http://127.0.0.1:2380
            - --initial-cluster=default=http://127.0.0.1:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --client-cert-auth
            - --trusted-ca-file=/etc/credentials/etcd-ca.crt
            - --cert-file=/etc/credentials/etcd.crt
            - --key-file=/etc/credentials/etcd.key
          readinessProbe: {httpGet: {path: /health, port: 2381}}
          livenessProbe: {httpGet: {path: "/health?exclude=NOSPACE&serializable=true", port: 2381}, failureThreshold: 30}
          resources: {{ toJson $plane.etcd.resources }}
          {{- include "hub.lockedDown" . | nindent 10 }}
          volumeMounts:
            - {name: credentials, mountPath: /etc/credentials, readOnly: true}
            - {name: data, mountPath: /var/lib/etcd}
      volumes: [{name: credentials, secret: {secretName: {{ $name }}-etcd}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $plane.etcd.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources: {requests: {storage: {{ quote $plane.etcd.storage }}}}
---
apiVersion: v1
kind: Service
metadata: {{- include "hub.metadata" $apiserver | nindent 2 }}
spec:
  type: {{ $plane.serviceType }}
  selector: {{- include "hub.labels" $apiserver | nindent 4 }}
  ports: [{name: https, port: 5443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "hub.metadata" $apiserver | nindent 2 }}
spec:
  replicas: {{ $plane.apiServer.replicas }}
  selector:
    matchLabels: {{- include "hub.labels" $apiserver | nindent 6 }}
  template:
    metadata:
      labels: {{- include "hub.labels" $apiserver | nindent 8 }}
    spec: {{- include "hub.pod" $apiserver | nindent 6 }}
      containers:
        - name: apiserver
          image: {{ $plane.apiServer.image }}
          command:
            - kube-apiserver
            - --bind-address=0.0.0.0
            - --secure-port=5443
            - --tls-cert-file=/etc/credentials/tls.crt
            - --tls-private-key-file=/etc/credentials/tls.key
            - --client-ca-file=/etc/credentials/ca.crt
            - --token-auth-file=/etc/credentials/tokens.csv
            - --authorization-mode=RBAC
            - --etcd-servers=https://{{ $name }}-etcd.{{ .Release.Namespace }}.svc:2379
            - --etcd-cafile=/etc/credentials/etcd-ca.crt
            - --etcd-certfile=/etc/credentials/etcd.crt
            - --etcd-keyfile=/etc/credentials/etcd.key
            - --service-account-issuer=https://kubernetes.default.svc
            - --service-account-key-file=/etc/credentials/sa.key
            - --service-account-signing-key-file=/etc/credentials/sa.key
            - --service-cluster-ip-range=10.96.0.0/16
            - --allow-privileged=true
            - --endpoint-reconciler-type=none
            - --disable-admission-plugins=ServiceAccount,TaintNodesByCondition
            {{- range $plane.apiServer.extraArgs }}
            - {{ quote . }}
            {{- end }}
          readinessProbe: {httpGet: {path: /readyz, port: 5443, scheme: HTTPS}}
          livenessProbe: {httpGet: {path: "/livez?exclude=etcd", port: 5443, scheme: HTTPS}, failureThreshold: 12}
          resources: {{ toJson $plane.apiServer.resources }}
          {{- include "hub.lockedDown" . | nindent 10 }}
          volumeMounts: [{name: credentials, mountPath: /etc/credentials, readOnly: true}]
      volumes: [{name: credentials, secret: {secretName: {{ $name }}-apiserver}}]
---
{{ include "hub.budget" $apiserver }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "hub.metadata" $manager | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "hub.labels" $manager | nindent 6 }}
  template:
    metadata:
      labels: {{- include "hub.labels" $manager | nindent 8 }}
    spec: {{- include "hub.pod" $manager | nindent 6 }}
      containers:
        - name: controller-manager
          image: {{ $plane.controllerManager.image }}
          command:
            - kube-controller-manager
            - --kubeconfig=/etc/credentials/kubeconfig
            - --bind-address=0.0.0.0
            - --secure-port=10257
            # No workload controller runs: templates must stay templates.
            - --controllers=garbagecollector,namespace,serviceaccount-token,clusterrole-aggregation,pvc-protection,pv-protection,ttl-after-finished
            - --service-account-private-key-file=/etc/credentials/sa.key
            - --root-ca-file=/etc/credentials/ca.crt
            - --kube-api-qps=200
            - --kube-api-burst=400
          livenessProbe: {httpGet: {path: /healthz, port: 10257, scheme: HTTPS}, failureThreshold: 12}
          resources: {{ toJson $plane.controllerManager.resources }}
          {{- include "hub.lockedDown" . | nindent 10 }}
          volumeMounts: [{name: credentials, mountPath: /etc/credentials, readOnly: true}]
      volumes: [{name: credentials, secret: {secretName: {{ $name }}-controller-manager}}]
{{- end }}
