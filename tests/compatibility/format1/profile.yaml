# Fills the cheapest cluster first. Give LeastAllocated the greater weight, and the emptiest wins instead.
apiVersion: karmada-py.io/v1alpha1
kind: SchedulerProfile
base: default
plugins:
  - name: PreferredLabel
    weight: 2
    args: {label: example.com/price, prefer: lowest}
  - name: LeastAllocated
    weight: 1
