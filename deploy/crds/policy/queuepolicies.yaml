apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queuepolicies.policy.usher
spec:
  group: policy.usher
  scope: Cluster
  names:
    kind: QueuePolicy
    listKind: QueuePolicyList
    plural: queuepolicies
    singular: queuepolicy
    shortNames: [qp]
    categories: [usher-policies]
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Kind, type: string, jsonPath: .spec.target.kind}
    - {name: Target, type: string, jsonPath: .spec.target.name}
    - {name: In Force, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
    - {name: Status, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Active")].reason'}
    - {name: Running/User, type: integer, jsonPath: .spec.perUser.running}
    - {name: Pending/User, type: integer, jsonPath: .spec.perUser.pending}
    - {name: Max Priority, type: integer, jsonPath: .spec.priority.max}
    - {name: Resources/User, type: string, priority: 1, jsonPath: .spec.perUser.resources}
    - {name: Aging, type: string, priority: 1, jsonPath: .spec.aging}
    - {name: Fair, type: boolean, priority: 1, jsonPath: .spec.fairBetweenUsers}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          A QueuePolicy limits each user of a ClusterQueue or a Cohort, and changes the order in
          which jobs wait there. Where several apply, all must be met. It stops no running job.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string, description: The API group and version.}
          kind: {type: string, description: The name of this kind.}
          metadata: {type: object}
          spec:
            description: The target, and at least one rule.
            type: object
            required: [target]
            x-kubernetes-validations:
            - rule: >-
                has(self.perUser) || has(self.exceptions) || has(self.priority) || has(self.aging) ||
                has(self.fairBetweenUsers)
              message: must set perUser, priority, aging, fairBetweenUsers or exceptions
            properties:
              target:
                description: The queues that this applies to.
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
              perUser: &per-user
                description: What one user may have under the target. What is left out has no limit.
                type: object
                properties:
                  running:
                    description: The most jobs that hold quota at once. Further ones wait.
                    type: integer
                    format: int32
                    minimum: 0
                  pending:
                    description: The most jobs that wait. A further one is refused when it is submitted.
                    type: integer
                    format: int32
                    minimum: 0
                  resources:
                    description: >-
                      The most quota held at once, by resource and over all flavors, such as
                      {nvidia.com/gpu: 32, memory: 1Ti}.
                    type: object
                    maxProperties: 64
                    additionalProperties:
                      # No type, since int-or-string would refuse a number like 0.5.
                      x-kubernetes-preserve-unknown-fields: true
                      minimum: 0
                      pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
              priority: &priority
                description: A ceiling on priority.
                type: object
                properties:
                  max:
                    description: >-
                      A higher priority, from any source, counts as this one. The submitter gets a
                      warning.
                    type: integer
                    format: int32
              exceptions:
                description: >-
                  Other limits for some users. What an exception leaves out is as for everybody,
                  field by field and resource by resource.
                type: array
                maxItems: 256
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  required: [users]
                  properties:
                    users:
                      description: >-
                        Names as in the annotation usher/user, or (unknown) for jobs without it. A
                        user may be in only one exception.
                      type: array
                      minItems: 1
                      maxItems: 1024
                      x-kubernetes-list-type: set
                      items: {type: string, minLength: 1}
                    perUser: *per-user
                    priority: *priority
              aging:
                description: >-
                  Raises a job in the order while it waits. It gains no right to preempt, and its
                  Workload does not change.
                type: object
                required: [add, every]
                properties:
                  add:
                    description: What each whole period of waiting adds to the priority.
                    type: integer
                    format: int32
                    minimum: 1
                  every:
                    description: The period, such as 90m, 36h, 2d or 1w.
                    type: string
                    maxLength: 64
                    x-kubernetes-validations:
                    - rule: self.matches('^[+]?([0-9.]+(ns|us|µs|ms|s|m|h|d|w))+$')
                      message: must be a duration of at least 1s, like 90m, 36h, 2d or 1w
                  upTo:
                    description: >-
                      The priority at which aging stops. It lowers no job. No limit if left out.
                    type: integer
                    format: int32
              fairBetweenUsers:
                description: At equal priority, the user with the least recent use goes first.
                type: boolean
          status:
            description: Whether the policy is in force. Usher writes it.
            type: object
            properties:
              conditions:
                description: >-
                  Active is True while the policy is in force. Otherwise its reason says why not,
                  such as TargetNotFound or Invalid.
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
