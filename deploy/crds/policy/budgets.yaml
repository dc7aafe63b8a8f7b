apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: budgets.policy.usher
spec:
  group: policy.usher
  scope: Cluster
  names:
    kind: Budget
    listKind: BudgetList
    plural: budgets
    singular: budget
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
    - {name: Target Namespace, type: string, priority: 1, jsonPath: .spec.target.namespace}
    - {name: In Force, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
    - {name: Status, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Active")].reason'}
    - {name: Spent, type: string, jsonPath: .status.summary.spent}
    - {name: Remaining, type: string, jsonPath: .status.summary.remaining}
    - {name: Resets, type: string, jsonPath: .status.resetsAt}
    - {name: Period, type: string, priority: 1, jsonPath: .spec.period}
    - {name: When Spent, type: string, priority: 1, jsonPath: .spec.whenSpent}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          A Budget gives a queue, a cohort or a user so many resource-hours in each period. Once
          they are spent, new jobs wait or are demoted. It stops no running job.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string, description: The API group and version.}
          kind: {type: string, description: The name of this kind.}
          metadata: {type: object}
          spec:
            description: Who may spend how much, and what happens then.
            type: object
            required: [target, hours]
            properties:
              target:
                description: Whose jobs spend the hours.
                type: object
                required: [kind, name]
                x-kubernetes-validations:
                - rule: self.kind != 'LocalQueue' || has(self.__namespace__)
                  fieldPath: .namespace
                  reason: FieldValueRequired
                  message: a LocalQueue is named together with its namespace
                - rule: self.kind == 'LocalQueue' || !has(self.__namespace__)
                  fieldPath: .namespace
                  reason: FieldValueForbidden
                  message: only a LocalQueue has a namespace
                properties:
                  kind:
                    description: >-
                      A Cohort stands for every ClusterQueue under it, and a User for that user's
                      jobs in all queues.
                    type: string
                    enum: [ClusterQueue, Cohort, LocalQueue, User]
                  name:
                    description: >-
                      The object's name. For a User, the name as in the annotation usher/user, or
                      (unknown) for jobs without it.
                    type: string
                    minLength: 1
                  namespace:
                    description: The namespace of a LocalQueue. The other kinds have none.
                    type: string
                    maxLength: 63
              hours:
                description: >-
                  By resource, quota held times hours, in whole cores, bytes or devices, such as
                  {nvidia.com/gpu: 5000}. Each resource runs out by itself, and then concerns only
                  jobs that ask for it.
                minProperties: 1
                type: object
                maxProperties: 64
                additionalProperties:
                  # No type, since int-or-string would refuse a number like 0.5.
                  x-kubernetes-preserve-unknown-fields: true
                  minimum: 0
                  pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
              flavors:
                description: Only these ResourceFlavors are counted and held back. All if left out.
                type: array
                maxItems: 64
                x-kubernetes-list-type: set
                items: {type: string, maxLength: 253}
              period:
                description: >-
                  When spending starts again from 0: at the start of each calendar period in UTC,
                  where a week starts on Monday. None counts from the Budget's creation.
                type: string
                enum: [Month, Week, Quarter, Year, None]
                default: Month
              whenSpent:
                description: >-
                  With Hold, nothing new starts until the period turns or the hours are raised. With
                  Demote, new jobs start only on what nobody else wants, and are preempted first.
                type: string
                enum: [Hold, Demote]
                default: Hold
          status:
            description: What is spent in this period. Usher writes it.
            type: object
            properties:
              spent:
                description: Hours by resource, like "12.5". Running jobs can take it past spec.hours.
                type: object
                additionalProperties: {type: string}
              remaining:
                description: Hours by resource. Never below 0.
                type: object
                additionalProperties: {type: string}
              spentAt:
                description: When each resource that has run out did so.
                type: object
                additionalProperties: {type: string, format: date-time}
              periodStart:
                description: When this period began.
                type: string
                format: date-time
              resetsAt:
                description: When the next period begins. Absent with the period None.
                type: string
                format: date-time
              observedAt:
                description: The time up to which spent is counted.
                type: string
                format: date-time
              countedFor:
                description: A hash of what spent counts, with which Usher resumes after a restart.
                type: string
              warned:
                description: By resource, the last event of this period, at 80 or 100 percent.
                type: object
                additionalProperties: {type: integer}
              summary:
                description: The amounts as text, for kubectl get.
                type: object
                properties:
                  spent: {type: string, description: What is spent.}
                  remaining: {type: string, description: What remains.}
              conditions:
                description: >-
                  Active is True while the Budget is in force. Otherwise its reason says why not,
                  such as TargetNotFound or Invalid. Spent is True once a resource has run out.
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
