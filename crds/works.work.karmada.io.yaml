# Generated from karmada_py/api by `python -m karmada_py.api.crds crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: works.work.karmada.io
spec:
  group: work.karmada.io
  names:
    categories:
    - karmada-io
    kind: Work
    listKind: WorkList
    plural: works
    shortNames:
    - wk
    singular: work
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.workload.manifests[0].kind
      name: Workload-Kind
      type: string
    - jsonPath: .status.conditions[?(@.type=="Applied")].status
      name: Applied
      type: string
    - jsonPath: .status.manifestStatuses[0].health
      name: Health
      type: string
    - jsonPath: .status.conditions[?(@.type=="Applied")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What one cluster is to run. The hub creates it, in the namespace karmada-es-<cluster>.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to apply, and how.
            properties:
              preserveResourcesOnDeletion:
                description: Leave the objects in the member when the Work is deleted.
                type: boolean
              suspendDispatching:
                description: Leave the member as it is for now.
                type: boolean
              workload:
                description: What the member is to hold.
                properties:
                  manifests:
                    description: Whole objects, with replicas divided and overrides applied.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
            type: object
          status:
            description: What the member has done.
            properties:
              conditions:
                description: Dispatching and Applied.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The object's generation that this describes.
                      type: integer
                    reason:
                      description: The cause, in CamelCase, for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    type:
                      description: The aspect, in CamelCase.
                      minLength: 1
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              manifestStatuses:
                description: One entry for each manifest.
                items:
                  description: The state of one object in the member.
                  properties:
                    health:
                      description: Whether the object works.
                      enum:
                      - Healthy
                      - Unhealthy
                      - Unknown
                      type: string
                    identifier:
                      description: Names a manifest and the object made from it.
                      properties:
                        group:
                          description: Its API group.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Its namespace.
                          type: string
                        ordinal:
                          description: Its position among the manifests.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        resource:
                          description: Its kind's plural. It may be empty.
                          type: string
                        version:
                          description: Its API version.
                          type: string
                      required:
                      - ordinal
                      - version
                      - kind
                      - resource
                      - name
                      type: object
                    status:
                      description: The part of its status that is sent back.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - identifier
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
