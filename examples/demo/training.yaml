# A gang: four workers of four GPUs each start together, in one cluster, or not at all.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: training
spec:
  minMember: 4
---
apiVersion: batch/v1
kind: Job
metadata:
  name: training
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      labels: {app: training}
      annotations:
        scheduling.k8s.io/group-name: training
        karmada-py.io/run-seconds: "86400"  # Read only by the local fleet's simulated kubelet.
    spec:
      restartPolicy: Never
      containers:
        - name: worker
          image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
          resources:
            limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: 4}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: training
spec:
  resourceSelectors:
    - {apiVersion: batch/v1, kind: Job, name: training}
  placement:
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Aggregated
