# Build the image with the Dockerfile at the top of the repository, and push it where your nodes can pull it.
image:
  repository: karmada-py
  tag: ""  # Default: the chart's appVersion.
imagePullSecrets: []
nodeSelector: {}
tolerations: []

hub:
  replicas: 2
  # More replicas, which only serve Push members and cache only their own members' Works. With 0, the others serve them.
  shards: 0
  # The content of a SchedulerProfile file, without apiVersion and kind.
  profile: {base: default}
  # HTTPS for the dashboard and the metrics. Without it, the dashboard works only through a port-forward.
  tls: true
  extraNames: []  # For the dashboard's certificate.
  extraArgs: []
  extraVolumes: []
  extraVolumeMounts: []
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 2Gi}

certificates:
  # chart: made at the first install, and found again by Helm's `lookup`, which Argo CD lacks.
  # cert-manager: Certificates, from authorities of the release's own. secrets: yours, made beforehand.
  source: chart
  generation: 1  # With `chart`, raise it to issue each certificate again, from the same authorities.
  duration: 2160h  # With `cert-manager`.
  # Other names for the Secrets, which are RELEASE-KEY-tls by default. The keys are apiserver, etcd, dashboard,
  # front-proxy, service-account, admin, controller-manager and hub.
  secretNames: {}

networkPolicy:
  enabled: true
  # NetworkPolicy peers. An empty list admits anyone.
  apiServerFrom: []
  hubFrom: []  # The dashboard, and the metrics of the hub and of etcd.

externalHub:
  # A Secret whose key `kubeconfig` reaches your own API server. If it is set, no control plane is installed.
  kubeconfigSecret: ""
  # The same for `init`, which needs an administrator. Default: kubeconfigSecret.
  initKubeconfigSecret: ""

controlPlane:
  # Further names and addresses by which kubectl and Pull agents reach the API server.
  extraNames: []
  extraAddresses: []
  serviceType: ClusterIP
  apiServer:
    image: registry.k8s.io/kube-apiserver:v1.34.3
    replicas: 2
    # A Secret whose key `encryption.yaml` holds an EncryptionConfiguration.
    encryptionSecret: ""
    oidc: []  # The `jwt` list of an AuthenticationConfiguration.
    auditRules: []  # The `rules` of an audit Policy. The log goes to standard output.
    extraArgs: []
    extraVolumes: []
    extraVolumeMounts: []
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      limits: {memory: 4Gi}
  controllerManager:
    image: registry.k8s.io/kube-controller-manager:v1.34.3
    resources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 1Gi}
  etcd:
    image: registry.k8s.io/etcd:3.6.5-0
    replicas: 1  # Or 3, on three nodes. Once installed, it changes only as part of a restore.
    storage: 10Gi
    storageClassName: ""
    resources:
      requests: {cpu: 200m, memory: 256Mi}
      limits: {memory: 2Gi}
    # Your own etcd, in place of the chart's.
    external:
      endpoints: []  # https://HOST:PORT
      secretName: ""  # With ca.crt, and the client's tls.crt and tls.key.
      prefix: /karmada-py
    snapshots:
      # A PersistentVolumeClaim of yours that each of etcd's nodes can mount. Setting it turns snapshots on.
      claimName: ""
      schedule: "0 * * * *"
      keep: 48
      resources:
        requests: {cpu: 50m, memory: 64Mi}
        limits: {memory: 512Mi}
    restore:
      snapshot: ""  # A file on that claim. See "Restore" in docs/tasks/backup.md before you set it.
      attempt: 1  # Raise it for each further restore.
      image: gcr.io/etcd-development/etcd:v3.6.5  # It must have etcdutl.

monitoring:
  serviceMonitor: false
  alerts: false  # A PrometheusRule.
  grafanaDashboard: false  # A ConfigMap for Grafana's sidecar.
