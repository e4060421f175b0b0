# Generated from karmada_py/api by `python -m karmada_py.api.crds crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustertaintpolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterTaintPolicy
    listKind: ClusterTaintPolicyList
    plural: clustertaintpolicies
    singular: clustertaintpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.taints[0].key
      name: Taint
      type: string
    - jsonPath: .spec.taints[0].effect
      name: Effect
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Taints clusters according to their conditions.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which taints to keep on which clusters, and when.
            properties:
              addOnConditions:
                description: Set the taints when all of these pass.
                items:
                  description: A test of one of a cluster's conditions.
                  properties:
                    conditionType:
                      description: The condition, such as Ready.
                      minLength: 1
                      type: string
                    operator:
                      description: Whether its status must be among statusValues or not.
                      enum:
                      - In
                      - NotIn
                      type: string
                    statusValues:
                      description: Any of "True", "False" and "Unknown".
                      items:
                        type: string
                      type: array
                  required:
                  - conditionType
                  - operator
                  - statusValues
                  type: object
                type: array
              removeOnConditions:
                description: Clear the taints when all of these pass.
                items:
                  description: A test of one of a cluster's conditions.
                  properties:
                    conditionType:
                      description: The condition, such as Ready.
                      minLength: 1
                      type: string
                    operator:
                      description: Whether its status must be among statusValues or not.
                      enum:
                      - In
                      - NotIn
                      type: string
                    statusValues:
                      description: Any of "True", "False" and "Unknown".
                      items:
                        type: string
                      type: array
                  required:
                  - conditionType
                  - operator
                  - statusValues
                  type: object
                type: array
              taints:
                description: The taints.
                items:
                  description: A taint that the policy sets and clears.
                  properties:
                    effect:
                      description: NoSchedule keeps new work away. NoExecute also evicts what is there.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: What tolerations refer to.
                      minLength: 1
                      type: string
                    value:
                      description: A detail that a toleration may demand.
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                minItems: 1
                type: array
              targetClusters:
                description: Matches the clusters that pass every part that is set.
                properties:
                  clusterNames:
                    description: Only these clusters.
                    items:
                      type: string
                    type: array
                  exclude:
                    description: Never these clusters.
                    items:
                      type: string
                    type: array
                  fieldSelector:
                    description: Matches clusters by provider, region and zone.
                    properties:
                      matchExpressions:
                        description: Tests that must all pass.
                        items:
                          description: A test of where a cluster is.
                          properties:
                            key:
                              description: The field. A cluster is in a zone if any of its zones is that one.
                              enum:
                              - provider
                              - region
                              - zone
                              type: string
                            operator:
                              description: NotIn also passes when the cluster does not state the field.
                              enum:
                              - In
                              - NotIn
                              type: string
                            values:
                              description: What to compare with.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                    type: object
                  labelSelector:
                    description: Matches labels that pass every test. An empty selector matches everything.
                    properties:
                      matchExpressions:
                        description: Further tests.
                        items:
                          description: A test of one label.
                          properties:
                            key:
                              description: The label's key.
                              minLength: 1
                              type: string
                            operator:
                              description: NotIn also passes when the label is absent.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: The values for In and NotIn.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values)
                              > 0)
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must be present with these values.
                        type: object
                    type: object
                type: object
            required:
            - taints
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
