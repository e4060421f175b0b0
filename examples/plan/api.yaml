apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 8
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: api
          image: nginx:1.27
          resources:
            requests: {cpu: "1", memory: 1Gi}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: api
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: api}
  placement:
    replicaScheduling:
      replicaDivisionPreference: Aggregated
