# Build the image with the Dockerfile at the top of the repository, and push it where your nodes can pull it.
image:
  repository: karmada-py
  tag: ""  # Default: the chart's appVersion.
imagePullSecrets: []
nodeSelector: {}
tolerations: []

hub:
  replicas: 2
  # The content of a SchedulerProfile file, without apiVersion and kind.
  profile: {base: default}
  extraArgs: []
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 2Gi}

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
    extraArgs: []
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
    storage: 10Gi
    storageClassName: ""
    resources:
      requests: {cpu: 200m, memory: 256Mi}
      limits: {memory: 2Gi}

monitoring:
  serviceMonitor: false
  alerts: false  # A PrometheusRule.
  grafanaDashboard: false  # A ConfigMap for Grafana's sidecar.
