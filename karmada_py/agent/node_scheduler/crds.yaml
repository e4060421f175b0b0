# The kinds that the node scheduler reads, for clusters that do not run the projects that define them.
# Unknown fields are kept, so objects written for any release of those projects apply unchanged.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups, singular: podgroup, shortNames: [pg]}
  versions:
    - name: v1beta1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: .status.phase}
        - {name: MinMember, type: integer, jsonPath: .spec.minMember}
        - {name: Running, type: integer, jsonPath: .status.running}
        - {name: Queue, type: string, jsonPath: .spec.queue}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Pods that start together. A pod joins with the annotation scheduling.k8s.io/group-name.
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                minMember:
                  description: No pod is bound until this many can be.
                  type: integer
                  minimum: 0
                minTaskMember:
                  description: The minimum of each role. A pod's role is its annotation volcano.sh/task-spec.
                  type: object
                  additionalProperties: {type: integer, minimum: 0}
                queue:
                  description: The Queue whose share the group uses.
                  type: string
                  default: default
                priorityClassName:
                  description: The group's priority. Without it, the highest priority of its pods counts.
                  type: string
                minResources:
                  description: What the queue must be able to give before the group is admitted.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  scope: Cluster
  names: {kind: Queue, plural: queues, singular: queue, shortNames: [q]}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Weight, type: integer, jsonPath: .spec.weight}
        - {name: Pending, type: integer, jsonPath: .status.pending}
        - {name: Inqueue, type: integer, jsonPath: .status.inqueue}
        - {name: Running, type: integer, jsonPath: .status.running}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A share of the cluster, used by the PodGroups and pods that name it.
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                weight:
                  description: Queues that compete divide the cluster in proportion to their weights.
                  type: integer
                  minimum: 1
                  default: 1
                capability:
                  description: The most that the queue may hold. A resource that is not listed is unlimited.
                  type: object
                  additionalProperties: &quantity
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                guarantee:
                  type: object
                  properties:
                    resource:
                      description: Kept for this queue even while it is idle.
                      type: object
                      additionalProperties: *quantity
                reclaimable:
                  description: Whether other queues may evict what this one holds above its share.
                  type: boolean
                  default: true
                priority:
                  description: Queues of higher priority are served first.
                  type: integer
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: customnoderesources.node.katalyst.kubewharf.io
spec:
  group: node.katalyst.kubewharf.io
  scope: Cluster
  names: {kind: CustomNodeResource, plural: customnoderesources, singular: customnoderesource, shortNames: [kcnr]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          description: The sockets and NUMA zones of the node of the same name, as Katalyst's agent reports them.
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: noderesourcetopologies.topology.node.k8s.io
  annotations:
    # The API server demands this annotation of any group under k8s.io.
    api-approved.kubernetes.io: unapproved, a copy of the schema of the noderesourcetopology-api project
spec:
  group: topology.node.k8s.io
  scope: Cluster
  names:
    kind: NodeResourceTopology
    plural: noderesourcetopologies
    singular: noderesourcetopology
    shortNames: [node-res-topo]
  versions:
    - name: v1alpha2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: The NUMA zones of the node of the same name, and its kubelet's Topology Manager policy.
          type: object
          properties:
            topologyPolicies: {type: array, items: {type: string}}
            attributes:
              type: array
              items: {type: object, x-kubernetes-preserve-unknown-fields: true}
            zones:
              type: array
              items: {type: object, x-kubernetes-preserve-unknown-fields: true}
