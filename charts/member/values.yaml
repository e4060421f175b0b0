# Build the image with the Dockerfile at the top of the repository, and push it where your nodes can pull it.
image:
  repository: karmada-py
  tag: ""  # Default: the chart's appVersion.
imagePullSecrets: []
nodeSelector: {}
tolerations: []

# Actions and plugins in Volcano's format, for the node scheduler and the extender. Empty means everything on.
schedulerConfig: {}

nodeScheduler:
  enabled: true
  replicas: 2
  extraArgs: []
  resources:
    requests: {cpu: 250m, memory: 192Mi}
    limits: {memory: 1Gi}

# For a Pull member.
agent:
  enabled: false
  clusterName: ""
  # A Secret whose key `kubeconfig` holds what `karmada-py register` issued.
  hubKubeconfigSecret: karmada-py-hub-kubeconfig
  replicas: 2
  extraArgs: []
  # The agent applies whatever kinds you propagate. If you know which those are, list only them.
  rules:
    - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}

# For a stock kube-scheduler, in place of the node scheduler. It runs as one replica, since it holds reservations.
extender:
  enabled: false
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}

monitoring:
  serviceMonitor: false
