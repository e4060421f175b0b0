# A latency-sensitive pod whose cores and memory must come from one NUMA zone.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pinned
spec:
  replicas: 1
  selector:
    matchLabels: {app: pinned}
  template:
    metadata:
      labels: {app: pinned}
      annotations:
        katalyst.kubewharf.io/qos_level: dedicated_cores
        katalyst.kubewharf.io/memory_enhancement: '{"numa_binding": "true"}'
    spec:
      containers:
        - name: cache
          image: valkey/valkey:8
          resources:
            limits: {cpu: "12", memory: 32Gi}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: pinned
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: pinned}
  placement:
    clusterAffinity:
      labelSelector:
        matchLabels: {tier: edge}
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Aggregated
