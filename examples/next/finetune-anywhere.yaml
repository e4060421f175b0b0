# Replaces the policy of ../demo/finetune.yaml with one that allows every region, so the job starts.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: finetune
spec:
  resourceSelectors:
    - {apiVersion: batch/v1, kind: Job, name: finetune}
  placement:
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Aggregated
