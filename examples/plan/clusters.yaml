# Two clusters as `kubectl get clusters -o yaml` would show them, cut down to what a plan reads.
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: cheap
  labels: {example.com/price: "3", example.com/carbon: "400"}
spec: {syncMode: Push, region: us-east}
status:
  apiEnablements:
    - groupVersion: apps/v1
      resources: [{name: deployments, kind: Deployment}]
  resourceSummary:
    allocatable: {cpu: "64", memory: 256Gi, pods: "440"}
    allocated: {cpu: "48", memory: 128Gi, pods: "90"}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: empty
  labels: {example.com/price: "5", example.com/carbon: "50"}
spec: {syncMode: Push, region: eu-west}
status:
  apiEnablements:
    - groupVersion: apps/v1
      resources: [{name: deployments, kind: Deployment}]
  resourceSummary:
    allocatable: {cpu: "32", memory: 128Gi, pods: "220"}
