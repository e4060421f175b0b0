# Generated from karmada_py/api by `python -m karmada_py.api.crds crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadrebalancers.apps.karmada.io
spec:
  group: apps.karmada.io
  names:
    categories:
    - karmada-io
    kind: WorkloadRebalancer
    listKind: WorkloadRebalancerList
    plural: workloadrebalancers
    singular: workloadrebalancer
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.finishTime
      name: Finished
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Divides workloads afresh, as after a cluster has recovered. Replicas never move back by themselves.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to rebalance.
            properties:
              ttlSecondsAfterFinished:
                description: Delete the rebalancer this long after it has finished. Unset keeps it.
                maximum: 2147483647
                minimum: 0
                type: integer
              workloads:
                description: The workloads on the hub.
                items:
                  description: Names an object on the hub.
                  properties:
                    apiVersion:
                      description: Its group and version, such as apps/v1.
                      minLength: 1
                      type: string
                    kind:
                      description: Its kind, such as Deployment.
                      minLength: 1
                      type: string
                    name:
                      description: Its name.
                      minLength: 1
                      type: string
                    namespace:
                      description: Its namespace, unless it is cluster-scoped.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                minItems: 1
                type: array
            required:
            - workloads
            type: object
          status:
            description: How far the rebalancing has got.
            properties:
              finishTime:
                description: When the last workload was handled.
                format: date-time
                type: string
              observedGeneration:
                description: The generation that this describes.
                type: integer
              observedWorkloads:
                description: One entry for each workload.
                items:
                  description: The outcome for one workload.
                  properties:
                    reason:
                      description: Why it failed.
                      type: string
                    result:
                      description: Successful or Failed.
                      type: string
                    workload:
                      description: Names an object on the hub.
                      properties:
                        apiVersion:
                          description: Its group and version, such as apps/v1.
                          minLength: 1
                          type: string
                        kind:
                          description: Its kind, such as Deployment.
                          minLength: 1
                          type: string
                        name:
                          description: Its name.
                          minLength: 1
                          type: string
                        namespace:
                          description: Its namespace, unless it is cluster-scoped.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                  required:
                  - workload
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
