# Generated from karmada_py/api by `python -m karmada_py.api.crds crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: capacityreports.karmada-py.io
spec:
  group: karmada-py.io
  names:
    categories:
    - karmada-io
    kind: CapacityReport
    listKind: CapacityReportList
    plural: capacityreports
    singular: capacityreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.format
      name: Format
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The free room on one member's nodes. It has the cluster's name and lives beside the cluster's Works.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The report is one string, since the API server handles that many times quicker than a long list.
            properties:
              data:
                description: The encoded nodes. `karmada-py top` shows them.
                type: string
              format:
                description: The version of the encoding. A hub that does not know it falls back on the cluster's resource
                  summary.
                maximum: 2147483647
                minimum: 0
                type: integer
            required:
            - format
            - data
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
