# Six replicas that each need a quarter of a GPU. Only clusters that can share a card get any.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inference
spec:
  replicas: 6
  selector:
    matchLabels: {app: inference}
  template:
    metadata:
      labels: {app: inference}
    spec:
      containers:
        - name: server
          image: nvcr.io/nvidia/tritonserver:24.12-py3
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {nvidia.com/gpu: 1, nvidia.com/gpucores: 25, nvidia.com/gpumem: 3500}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: inference
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: inference}
  placement:
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Weighted
      weightPreference: {dynamicWeight: AvailableReplicas}
