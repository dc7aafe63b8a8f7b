apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservations.policy.usher
spec:
  group: policy.usher
  scope: Cluster
  names:
    kind: Reservation
    listKind: ReservationList
    plural: reservations
    singular: reservation
    shortNames: [resv]
    categories: [usher-policies]
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    # Times are strings here, because a date column prints <invalid> for the future.
    additionalPrinterColumns:
    - {name: Kind, type: string, jsonPath: .spec.target.kind}
    - {name: Target, type: string, jsonPath: .spec.target.name}
    - {name: In Force, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
    - {name: Status, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Active")].reason'}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Start, type: string, jsonPath: .status.start}
    - {name: End, type: string, jsonPath: .status.end}
    - {name: In The Way, type: integer, jsonPath: .status.inTheWayCount}
    - {name: Resources, type: string, priority: 1, jsonPath: .spec.resources}
    - {name: For, type: string, priority: 1, jsonPath: .spec.for}
    - {name: Reason, type: string, priority: 1, jsonPath: .spec.reason}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          A Reservation keeps quota free for a time, for some queues or for maintenance. It makes no
          new quota. A job of another queue starts before it only if its time limit ends by the
          start, or if enough is left without it.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string, description: The API group and version.}
          kind: {type: string, description: The name of this kind.}
          metadata: {type: object}
          spec:
            description: What is kept, when, and for whom.
            type: object
            required: [target, start, duration]
            properties:
              target:
                description: Whose quota is kept.
                type: object
                required: [kind, name]
                properties:
                  kind:
                    description: A Cohort stands for every ClusterQueue under it.
                    type: string
                    enum: [ClusterQueue, Cohort]
                  name:
                    description: The name of the ClusterQueue or Cohort.
                    type: string
                    minLength: 1
                    maxLength: 253
              start:
                description: >-
                  When it begins, with an offset, such as 2027-01-05T08:00:00Z or
                  2027-01-05T09:00:00+01:00.
                type: string
                maxLength: 64
                x-kubernetes-validations:
                - rule: self.matches('^[0-9-]+[T ][0-9:.]+ ?(Z|[+-][0-9:]+)$')
                  message: >-
                    must be a time with its offset, like 2027-01-05T08:00:00Z or
                    2027-01-05T09:00:00+01:00
              duration:
                description: How long it lasts, such as 90m, 36h, 2d or 1w.
                type: string
                maxLength: 64
                x-kubernetes-validations:
                - rule: self.matches('^[+]?([0-9.]+(ns|us|µs|ms|s|m|h|d|w))+$')
                  message: must be a duration of at least 1s, like 90m, 36h, 2d or 1w
              flavor:
                description: Only quota of this ResourceFlavor is kept. Of all if left out.
                type: string
                maxLength: 253
              resources:
                description: >-
                  The amounts that are kept, each above 0, such as {nvidia.com/gpu: 64}. Everything
                  if left out.
                minProperties: 1
                type: object
                maxProperties: 64
                additionalProperties:
                  # No type, since int-or-string would refuse a number like 0.5.
                  x-kubernetes-preserve-unknown-fields: true
                  minimum: 0
                  pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
              for:
                description: >-
                  The ClusterQueues under the target that may use what is kept, even beyond their
                  own limits. If left out, nobody may, as for maintenance.
                type: array
                maxItems: 256
                x-kubernetes-list-type: set
                items: {type: string, maxLength: 253}
              reason:
                description: Shown to those whose jobs it holds back.
                type: string
                maxLength: 256
              evict:
                description: >-
                  Whether jobs that are still in the way at the start are evicted. Otherwise they
                  run on, and the status names them.
                type: boolean
                default: false
          status:
            description: How far it is, and what is in its way. Usher writes it.
            type: object
            properties:
              phase:
                description: Where the present time is, against start and end.
                type: string
                enum: [Upcoming, Begun, Ended]
              start:
                description: The start, in UTC.
                type: string
                format: date-time
              end:
                description: The start plus the duration, in UTC.
                type: string
                format: date-time
              inTheWay:
                description: Running jobs that hold what is to be kept; at most 50 of them.
                type: array
                maxItems: 50
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  properties:
                    namespace: {type: string, description: The job's namespace.}
                    name: {type: string, description: The job's name.}
                    kind: {type: string, description: The job's kind.}
              inTheWayCount:
                description: How many such jobs there are in all.
                type: integer
              conditions:
                description: >-
                  Active is True while the Reservation is in force, also before its start. Otherwise
                  its reason says why not, such as TargetNotFound, Invalid or Ended.
                type: array
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  x-kubernetes-map-type: atomic
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string, description: What the condition is about.}
                    status: {type: string, enum: ["True", "False", Unknown], description: Whether it holds.}
                    reason: {type: string, description: "The cause in one word, for programs."}
                    message: {type: string, maxLength: 32768, description: "The cause in full, for people."}
                    lastTransitionTime:
                      description: When status took its present value.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The object's generation when the condition was written.
                      type: integer
                      format: int64
