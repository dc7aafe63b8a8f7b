apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: localqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names:
    kind: LocalQueue
    listKind: LocalQueueList
    plural: localqueues
    singular: localqueue
    shortNames: [queue, queues, lq]
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {namespace: kueue-system, name: kueue-webhook-service, path: /convert}
  versions:
  - name: v1beta2
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns: &columns
    - {name: ClusterQueue, type: string, jsonPath: .spec.clusterQueue}
    - {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
    - {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads}
    schema:
      openAPIV3Schema:
        description: >-
          A LocalQueue is a namespace's door to a ClusterQueue. A job names it in the label
          kueue.x-k8s.io/queue-name. One called default takes the jobs that have no such label.
        type: object
        properties:
          apiVersion: &api-version {type: string, description: The API group and version.}
          kind: &kind {type: string, description: The name of this kind.}
          metadata: {type: object}
          spec: &spec
            description: Where the queue leads.
            type: object
            properties:
              clusterQueue:
                description: The ClusterQueue whose quota the jobs use. It cannot be changed.
                type: string
                maxLength: 253
                pattern: &subdomain '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                x-kubernetes-validations:
                - rule: self == oldSelf
                  message: clusterQueue is immutable
              fairSharing:
                description: This queue's standing in a ClusterQueue that orders by past usage.
                type: object
                properties:
                  weight:
                    description: >-
                      A weight of 2 earns twice the share of a weight of 1. With 0, every
                      other contender comes first.
                    x-kubernetes-int-or-string: true
                    pattern: &quantity '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                    default: 1
              stopPolicy:
                description: >-
                  Hold admits nothing more and cancels reservations that have not become
                  admissions. HoldAndDrain also evicts what runs. None lets the queue work.
                type: string
                enum: [None, Hold, HoldAndDrain]
                default: None
          status:
            description: This queue's part of the ClusterQueue's figures. Usher writes it.
            type: object
            properties:
              pendingWorkloads: &pending-workloads
                description: How many Workloads wait for quota.
                type: integer
                format: int32
              reservingWorkloads: &reserving-workloads
                description: How many unfinished Workloads hold quota, admitted or not.
                type: integer
                format: int32
              admittedWorkloads: &admitted-workloads
                description: How many unfinished Workloads are admitted.
                type: integer
                format: int32
              flavorsReservation: &flavors-reservation
                description: The quota that reserving Workloads hold.
                type: array
                maxItems: 64
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: &flavor-usage
                  type: object
                  required: [name, resources]
                  properties:
                    name:
                      description: The ResourceFlavor.
                      type: string
                      maxLength: 253
                      pattern: *subdomain
                    resources:
                      description: The amount of each resource of the flavor.
                      type: array
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name]
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            description: All that is held, borrowed or not.
                            x-kubernetes-int-or-string: true
                            pattern: *quantity
              flavorsUsage: &flavors-usage
                description: The quota that admitted Workloads hold.
                type: array
                maxItems: 64
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: *flavor-usage
              fairSharing: &fair-sharing
                description: Present while the ClusterQueue orders its LocalQueues by past usage.
                type: object
                required: [weightedShare]
                properties:
                  weightedShare:
                    description: The queue's share, divided by its weight.
                    type: integer
                    format: int64
                  admissionFairSharingStatus:
                    description: The usage on record.
                    type: object
                    required: [consumedResources, lastUpdate]
                    properties:
                      consumedResources:
                        description: Usage per resource, averaged so that older use counts less.
                        type: object
                        additionalProperties: {x-kubernetes-int-or-string: true, pattern: *quantity}
                      lastUpdate:
                        description: When consumedResources was computed.
                        type: string
                        format: date-time
              conditions: &conditions
                description: >-
                  Active is True while the queue can admit, and False when it is stopped or its
                  ClusterQueue is missing or inactive.
                type: array
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  x-kubernetes-map-type: atomic
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                      maxLength: 316
                      pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$'
                    status:
                      description: Whether it holds.
                      type: string
                      enum: ["True", "False", Unknown]
                    reason:
                      description: The cause in one word, for programs.
                      type: string
                      minLength: 1
                      maxLength: 1024
                      pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'
                    message:
                      description: The cause in full, for people.
                      type: string
                      maxLength: 32768
                    lastTransitionTime:
                      description: When status took its present value.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The object's generation when the condition was written.
                      type: integer
                      format: int64
                      minimum: 0
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    subresources:
      status: {}
    additionalPrinterColumns: *columns
    schema:
      openAPIV3Schema:
        description: The older form of a LocalQueue, which Usher converts to and from v1beta2.
        type: object
        properties:
          apiVersion: *api-version
          kind: *kind
          metadata: {type: object}
          spec: *spec
          status:
            description: This queue's part of the ClusterQueue's figures. Usher writes it.
            type: object
            properties:
              pendingWorkloads: *pending-workloads
              reservingWorkloads: *reserving-workloads
              admittedWorkloads: *admitted-workloads
              flavorsReservation: *flavors-reservation
              flavorUsage: *flavors-usage
              fairSharing: *fair-sharing
              conditions: *conditions
