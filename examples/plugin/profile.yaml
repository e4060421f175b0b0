apiVersion: karmada-py.io/v1alpha1
kind: SchedulerProfile
plugins:
  - name: RegionAllowed
    args: {regions: [eu-west, us-east]}
  - name: LowCarbon
    weight: 3
