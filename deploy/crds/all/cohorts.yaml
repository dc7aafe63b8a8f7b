apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cohorts.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: Cohort
    listKind: CohortList
    plural: cohorts
    singular: cohort
    shortNames: [co]
  versions:
  - name: v1beta2
    served: true
    storage: true
    subresources:
      status: {}
    schema: &schema
      openAPIV3Schema:
        description: >-
          A Cohort is a group of ClusterQueues and other Cohorts that lend each other idle quota.
          The object is needed only to give the group a parent, quota of its own or a weight.
        type: object
        properties:
          apiVersion: {type: string, description: The API group and version.}
          kind: {type: string, description: The name of this kind.}
          metadata: {type: object}
          spec:
            description: The cohort's place in the tree, and its own quota.
            type: object
            properties:
              parentName:
                description: >-
                  The cohort above this one; a root has none. If parents form a cycle, the queues
                  below admit nothing until it is broken.
                type: string
                maxLength: 253
                pattern: &subdomain '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
              fairSharing:
                description: This cohort's standing among its siblings, when fair sharing is on.
                type: object
                properties:
                  weight:
                    description: >-
                      A weight of 2 earns twice the share of a weight of 1. With 0, every
                      other contender comes first.
                    x-kubernetes-int-or-string: true
                    pattern: &quantity '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                    default: 1
              resourceGroups:
                description: >-
                  Quota that the members share on top of their own, and limits on what the whole
                  subtree borrows and lends. A member can use a flavor and resource only if it
                  lists them itself, if only with a quota of 0.
                type: array
                maxItems: 16
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  required: [coveredResources, flavors]
                  x-kubernetes-validations:
                  - rule: self.flavors.all(f, f.resources.size() == self.coveredResources.size())
                    message: each flavor must list as many resources as coveredResources does
                  properties:
                    coveredResources:
                      description: >-
                        The resources of this group, such as cpu, memory and nvidia.com/gpu.
                        The name pods counts one for each pod.
                      type: array
                      minItems: 1
                      maxItems: 64
                      x-kubernetes-list-type: atomic
                      items: {type: string}
                    flavors:
                      description: The flavors that offer these resources, in the order to try them.
                      type: array
                      minItems: 1
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name, resources]
                        properties:
                          name:
                            description: The name of a ResourceFlavor.
                            type: string
                            maxLength: 253
                            pattern: *subdomain
                          resources:
                            description: A quota for each covered resource, in the same order.
                            type: array
                            minItems: 1
                            maxItems: 64
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys: [name]
                            items:
                              type: object
                              required: [name, nominalQuota]
                              properties:
                                name:
                                  description: The resource.
                                  type: string
                                nominalQuota:
                                  description: The amount that this cohort owns, such as 4 or 8Gi.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
                                borrowingLimit:
                                  description: >-
                                    The most that it may use beyond its own quota. No limit if
                                    left out. Needs parentName.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
                                lendingLimit:
                                  description: >-
                                    The most of its own quota that others may use while it is
                                    idle. No limit if left out. Needs parentName.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
          status:
            description: The cohort's present standing. Usher writes it.
            type: object
            properties:
              fairSharing:
                description: Present while fair sharing is on.
                type: object
                required: [weightedShare]
                properties:
                  weightedShare:
                    description: >-
                      The largest part of any one resource of the cohort that is borrowed here,
                      in thousandths, divided by the weight. 0 when nothing is borrowed.
                    type: integer
                    format: int64
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    subresources:
      status: {}
    schema: *schema
