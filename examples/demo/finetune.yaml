# This job waits. Its policy allows only eu-west, where enough GPUs are free but no node has four.
# The dashboard and `karmada-py why job/finetune` say so; ../next/finetune-anywhere.yaml fixes it.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
spec:
  template:
    metadata:
      labels: {app: finetune}
      annotations:
        karmada-py.io/run-seconds: "3600"  # Read only by the local fleet's simulated kubelet.
    spec:
      restartPolicy: Never
      containers:
        - name: trainer
          image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
          resources:
            limits: {cpu: "8", memory: 64Gi, nvidia.com/gpu: 4}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: finetune
spec:
  resourceSelectors:
    - {apiVersion: batch/v1, kind: Job, name: finetune}
  placement:
    clusterAffinity:
      fieldSelector:
        matchExpressions:
          - {key: region, operator: In, values: [eu-west]}
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Aggregated
