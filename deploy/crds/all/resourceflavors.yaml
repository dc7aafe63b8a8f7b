apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceflavors.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ResourceFlavor
    listKind: ResourceFlavorList
    plural: resourceflavors
    singular: resourceflavor
    shortNames: [flavor, flavors, rf]
  versions:
  - name: v1beta2
    served: true
    storage: true
    schema: &schema
      openAPIV3Schema:
        description: >-
          A ResourceFlavor names one kind of node, such as a GPU model or spot machines.
          ClusterQueues give quota per flavor, and a job admitted on a flavor is steered to its
          nodes. A flavor without a spec stands for any node.
        type: object
        properties:
          apiVersion: {type: string, description: The API group and version.}
          kind: {type: string, description: The name of this kind.}
          metadata: {type: object}
          spec:
            description: Which nodes the flavor stands for.
            type: object
            x-kubernetes-validations:
            - rule: "!has(self.topologyName) || (has(self.nodeLabels) && self.nodeLabels.size() > 0)"
              message: a flavor with a topologyName needs at least one entry in nodeLabels
            - rule: >-
                !has(oldSelf.topologyName) ||
                (has(self.topologyName) && self.topologyName == oldSelf.topologyName)
              message: topologyName is immutable once set
            - rule: >-
                !has(oldSelf.topologyName) ||
                (has(self.nodeLabels) && self.nodeLabels == oldSelf.nodeLabels)
              message: nodeLabels is immutable in a flavor with a topologyName
            - rule: >-
                !has(oldSelf.topologyName) || (has(oldSelf.tolerations)
                ? has(self.tolerations) && self.tolerations == oldSelf.tolerations
                : !has(self.tolerations))
              message: tolerations is immutable in a flavor with a topologyName
            properties:
              nodeLabels:
                description: >-
                  Labels that the flavor's nodes carry. A job gets the flavor only if its
                  selector and affinity agree with them, and they join its nodeSelector when it
                  starts.
                type: object
                maxProperties: 8
                x-kubernetes-map-type: atomic
                additionalProperties: {type: string}
              nodeTaints:
                description: >-
                  Taints that the flavor's nodes carry. A job gets the flavor only if it
                  tolerates those with the effect NoSchedule or NoExecute.
                type: array
                maxItems: 8
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  required: [key, effect]
                  properties:
                    key:
                      description: The taint's key.
                      type: string
                    value:
                      description: The taint's value.
                      type: string
                    effect:
                      description: What the taint does to pods that do not tolerate it.
                      type: string
                      enum: [NoSchedule, PreferNoSchedule, NoExecute]
                    timeAdded:
                      description: Accepted so that a node's taint can be pasted in. Not used.
                      type: string
                      format: date-time
              tolerations:
                description: Tolerations that a job's pods are given when it starts on this flavor.
                type: array
                maxItems: 8
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  x-kubernetes-validations:
                  - rule: has(self.key) || (has(self.operator) && self.operator == 'Exists')
                    message: a toleration without a key needs the operator Exists
                  - rule: "!has(self.value) || !has(self.operator) || self.operator != 'Exists'"
                    message: the operator Exists takes no value
                  - rule: "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')"
                    message: tolerationSeconds needs the effect NoExecute
                  properties:
                    key:
                      description: The taint's key. Leave it out to tolerate every taint.
                      type: string
                    operator:
                      description: Equal, the default, compares the value; Exists takes any value.
                      type: string
                      enum: [Equal, Exists]
                    value:
                      description: The taint's value.
                      type: string
                    effect:
                      description: The taint's effect. Leave it out to tolerate all three.
                      type: string
                      enum: [NoSchedule, PreferNoSchedule, NoExecute]
                    tolerationSeconds:
                      description: How long a pod stays on a node after a NoExecute taint appears.
                      type: integer
                      format: int64
              topologyName:
                description: >-
                  The Topology by which pods are placed on the flavor's nodes. Setting it freezes
                  this field, nodeLabels and tolerations.
                type: string
                maxLength: 253
                pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    schema: *schema
