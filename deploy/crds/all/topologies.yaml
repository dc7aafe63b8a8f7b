apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topologies.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: Topology
    listKind: TopologyList
    plural: topologies
    singular: topology
    shortNames: [topo]
  versions:
  - name: v1beta2
    served: true
    storage: true
    schema: &schema
      openAPIV3Schema:
        description: >-
          A Topology says which node labels tell how close two nodes are, for example block, rack
          and host. A ResourceFlavor names it in topologyName, and jobs on that flavor can then ask
          to have their pods placed together.
        type: object
        properties:
          apiVersion: {type: string, description: The API group and version.}
          kind: {type: string, description: The name of this kind.}
          metadata: {type: object}
          spec:
            description: The hierarchy.
            type: object
            required: [levels]
            properties:
              levels:
                description: >-
                  The levels, widest first. Only nodes that carry every level's label are used.
                  The list cannot be changed.
                type: array
                minItems: 1
                maxItems: 16
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - rule: self == oldSelf
                  message: levels is immutable
                - rule: self.all(a, self.exists_one(b, b.nodeLabel == a.nodeLabel))
                  message: levels must be unique
                - rule: >-
                    self.all(l, l.nodeLabel != 'kubernetes.io/hostname') ||
                    self[self.size() - 1].nodeLabel == 'kubernetes.io/hostname'
                  message: kubernetes.io/hostname can only be the last level
                items:
                  type: object
                  required: [nodeLabel]
                  properties:
                    nodeLabel:
                      description: The label whose value names a node's domain at this level.
                      type: string
                      minLength: 1
                      maxLength: 316
                      pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$'
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    schema: *schema
