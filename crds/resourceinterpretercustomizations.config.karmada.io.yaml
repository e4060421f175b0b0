# Generated from karmada_py/api by `python -m karmada_py.api.crds crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceinterpretercustomizations.config.karmada.io
spec:
  group: config.karmada.io
  names:
    categories:
    - karmada-io
    kind: ResourceInterpreterCustomization
    listKind: ResourceInterpreterCustomizationList
    plural: resourceinterpretercustomizations
    shortNames:
    - ric
    singular: resourceinterpretercustomization
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.target.apiVersion
      name: Target-API-Version
      type: string
    - jsonPath: .spec.target.kind
      name: Target-Kind
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: 'Teaches the hub a kind: its replicas, health, status and dependencies.'
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: A kind and its scripts.
            properties:
              customizations:
                description: The operations. One that is left out keeps its built-in behaviour.
                properties:
                  componentResource:
                    description: GetComponents(obj) returns the roles of a workload that has several.
                    properties:
                      luaScript:
                        description: Lua 5.1 that defines the operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  dependencyInterpretation:
                    description: GetDependencies(obj) returns the objects that must follow it.
                    properties:
                      luaScript:
                        description: Lua 5.1 that defines the operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  healthInterpretation:
                    description: InterpretHealth(observed) returns whether the copy works.
                    properties:
                      luaScript:
                        description: Lua 5.1 that defines the operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  replicaResource:
                    description: GetReplicas(obj) returns the replica count and what one replica needs.
                    properties:
                      luaScript:
                        description: Lua 5.1 that defines the operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  replicaRevision:
                    description: ReviseReplica(obj, n) returns the object with its count set to n.
                    properties:
                      luaScript:
                        description: Lua 5.1 that defines the operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  retention:
                    description: Retain(desired, observed) returns the desired object with what the member filled in.
                    properties:
                      luaScript:
                        description: Lua 5.1 that defines the operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  statusAggregation:
                    description: AggregateStatus(desired, items) returns the hub's object with the members' statuses combined.
                    properties:
                      luaScript:
                        description: Lua 5.1 that defines the operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  statusReflection:
                    description: ReflectStatus(observed) returns the status to send back.
                    properties:
                      luaScript:
                        description: Lua 5.1 that defines the operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                type: object
              target:
                description: The kind that the scripts are for.
                properties:
                  apiVersion:
                    description: Its group and version.
                    minLength: 1
                    type: string
                  kind:
                    description: Its kind.
                    minLength: 1
                    type: string
                required:
                - apiVersion
                - kind
                type: object
            required:
            - target
            - customizations
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
