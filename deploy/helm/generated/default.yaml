# Written by 'make chart' from deploy/default. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/name: kueue
    pod-security.kubernetes.io/enforce: restricted
  name: kueue-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: admissionchecks.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: AdmissionCheck
    listKind: AdmissionCheckList
    plural: admissionchecks
    shortNames:
    - ac
    singular: admissioncheck
  scope: Cluster
  versions:
  - name: v1beta2
    schema:
      openAPIV3Schema:
        description: An AdmissionCheck lets another controller approve Workloads after
          they reserve quota and before they start. That controller gives its verdict
          in each Workload's status.admissionChecks.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: Who decides, and with what settings.
            properties:
              controllerName:
                description: The name that the deciding controller answers to. It
                  cannot be changed.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: controllerName is immutable
                  rule: self == oldSelf
              parameters:
                description: An object that holds settings for the controller. For
                  kueue.x-k8s.io/provisioning-request it is a ProvisioningRequestConfig.
                properties:
                  apiGroup:
                    description: The object's API group.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  kind:
                    description: The object's kind.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$
                    type: string
                  name:
                    description: The object's name.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - apiGroup
                - kind
                - name
                type: object
              retryDelayMinutes:
                description: Stored so that v1beta1 manifests apply. It has no effect.
                format: int64
                type: integer
            required:
            - controllerName
            type: object
          status:
            description: Whether the check works. Its controller writes this.
            properties:
              conditions:
                description: A ClusterQueue that uses the check admits nothing until
                  Active is True.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's generation when the condition was
                        written.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: An AdmissionCheck lets another controller approve Workloads after
          they reserve quota and before they start. That controller gives its verdict
          in each Workload's status.admissionChecks.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: Who decides, and with what settings.
            properties:
              controllerName:
                description: The name that the deciding controller answers to. It
                  cannot be changed.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: controllerName is immutable
                  rule: self == oldSelf
              parameters:
                description: An object that holds settings for the controller. For
                  kueue.x-k8s.io/provisioning-request it is a ProvisioningRequestConfig.
                properties:
                  apiGroup:
                    description: The object's API group.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  kind:
                    description: The object's kind.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$
                    type: string
                  name:
                    description: The object's name.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - apiGroup
                - kind
                - name
                type: object
              retryDelayMinutes:
                description: Stored so that v1beta1 manifests apply. It has no effect.
                format: int64
                type: integer
            required:
            - controllerName
            type: object
          status:
            description: Whether the check works. Its controller writes this.
            properties:
              conditions:
                description: A ClusterQueue that uses the check admits nothing until
                  Active is True.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's generation when the condition was
                        written.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: budgets.policy.usher
spec:
  group: policy.usher
  names:
    categories:
    - usher-policies
    kind: Budget
    listKind: BudgetList
    plural: budgets
    singular: budget
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.target.kind
      name: Kind
      type: string
    - jsonPath: .spec.target.name
      name: Target
      type: string
    - jsonPath: .spec.target.namespace
      name: Target Namespace
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Active")].status
      name: In Force
      type: string
    - jsonPath: .status.conditions[?(@.type=="Active")].reason
      name: Status
      priority: 1
      type: string
    - jsonPath: .status.summary.spent
      name: Spent
      type: string
    - jsonPath: .status.summary.remaining
      name: Remaining
      type: string
    - jsonPath: .status.resetsAt
      name: Resets
      type: string
    - jsonPath: .spec.period
      name: Period
      priority: 1
      type: string
    - jsonPath: .spec.whenSpent
      name: When Spent
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: A Budget gives a queue, a cohort or a user so many resource-hours
          in each period. Once they are spent, new jobs wait or are demoted. It stops
          no running job.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: Who may spend how much, and what happens then.
            properties:
              flavors:
                description: Only these ResourceFlavors are counted and held back.
                  All if left out.
                items:
                  maxLength: 253
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              hours:
                additionalProperties:
                  minimum: 0
                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-preserve-unknown-fields: true
                description: 'By resource, quota held times hours, in whole cores,
                  bytes or devices, such as {nvidia.com/gpu: 5000}. Each resource
                  runs out by itself, and then concerns only jobs that ask for it.'
                maxProperties: 64
                minProperties: 1
                type: object
              period:
                default: Month
                description: 'When spending starts again from 0: at the start of each
                  calendar period in UTC, where a week starts on Monday. None counts
                  from the Budget''s creation.'
                enum:
                - Month
                - Week
                - Quarter
                - Year
                - None
                type: string
              target:
                description: Whose jobs spend the hours.
                properties:
                  kind:
                    description: A Cohort stands for every ClusterQueue under it,
                      and a User for that user's jobs in all queues.
                    enum:
                    - ClusterQueue
                    - Cohort
                    - LocalQueue
                    - User
                    type: string
                  name:
                    description: The object's name. For a User, the name as in the
                      annotation usher/user, or (unknown) for jobs without it.
                    minLength: 1
                    type: string
                  namespace:
                    description: The namespace of a LocalQueue. The other kinds have
                      none.
                    maxLength: 63
                    type: string
                required:
                - kind
                - name
                type: object
                x-kubernetes-validations:
                - fieldPath: .namespace
                  message: a LocalQueue is named together with its namespace
                  reason: FieldValueRequired
                  rule: self.kind != 'LocalQueue' || has(self.__namespace__)
                - fieldPath: .namespace
                  message: only a LocalQueue has a namespace
                  reason: FieldValueForbidden
                  rule: self.kind == 'LocalQueue' || !has(self.__namespace__)
              whenSpent:
                default: Hold
                description: With Hold, nothing new starts until the period turns
                  or the hours are raised. With Demote, new jobs start only on what
                  nobody else wants, and are preempted first.
                enum:
                - Hold
                - Demote
                type: string
            required:
            - target
            - hours
            type: object
          status:
            description: What is spent in this period. Usher writes it.
            properties:
              conditions:
                description: Active is True while the Budget is in force. Otherwise
                  its reason says why not, such as TargetNotFound or Invalid. Spent
                  is True once a resource has run out.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's generation when the condition was
                        written.
                      format: int64
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              countedFor:
                description: A hash of what spent counts, with which Usher resumes
                  after a restart.
                type: string
              observedAt:
                description: The time up to which spent is counted.
                format: date-time
                type: string
              periodStart:
                description: When this period began.
                format: date-time
                type: string
              remaining:
                additionalProperties:
                  type: string
                description: Hours by resource. Never below 0.
                type: object
              resetsAt:
                description: When the next period begins. Absent with the period None.
                format: date-time
                type: string
              spent:
                additionalProperties:
                  type: string
                description: Hours by resource, like "12.5". Running jobs can take
                  it past spec.hours.
                type: object
              spentAt:
                additionalProperties:
                  format: date-time
                  type: string
                description: When each resource that has run out did so.
                type: object
              summary:
                description: The amounts as text, for kubectl get.
                properties:
                  remaining:
                    description: What remains.
                    type: string
                  spent:
                    description: What is spent.
                    type: string
                type: object
              warned:
                additionalProperties:
                  type: integer
                description: By resource, the last event of this period, at 80 or
                  100 percent.
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: clusterqueues.kueue.x-k8s.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: kueue-webhook-service
          namespace: kueue-system
          path: /convert
      conversionReviewVersions:
      - v1
  group: kueue.x-k8s.io
  names:
    kind: ClusterQueue
    listKind: ClusterQueueList
    plural: clusterqueues
    shortNames:
    - cq
    singular: clusterqueue
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cohortName
      name: Cohort
      type: string
    - jsonPath: .spec.queueingStrategy
      name: Strategy
      priority: 1
      type: string
    - jsonPath: .status.pendingWorkloads
      name: Pending Workloads
      type: integer
    - jsonPath: .status.admittedWorkloads
      name: Admitted Workloads
      priority: 1
      type: integer
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A ClusterQueue is a quota and the line of Workloads that wait
          for it. Jobs reach it through a LocalQueue in their own namespace.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: The quota, who may use it, and in what order.
            properties:
              admissionChecksStrategy:
                description: Approvals that a Workload needs between reserving quota
                  and starting.
                properties:
                  admissionChecks:
                    description: The checks, all of which must turn Ready.
                    items:
                      properties:
                        name:
                          description: The name of an AdmissionCheck.
                          maxLength: 316
                          minLength: 1
                          type: string
                        onFlavors:
                          description: Limits the check to Workloads that were given
                            one of these flavors.
                          items:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - name
                      type: object
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - admissionChecks
                type: object
              admissionScope:
                description: How the LocalQueues that feed this queue take turns.
                properties:
                  admissionMode:
                    description: UsageBasedAdmissionFairSharing serves first the LocalQueue
                      that has used least. NoAdmissionFairSharing keeps one line for
                      all.
                    enum:
                    - UsageBasedAdmissionFairSharing
                    - NoAdmissionFairSharing
                    type: string
                required:
                - admissionMode
                type: object
              cohortName:
                description: The cohort to join. Its members borrow each other's idle
                  quota. No Cohort object need exist.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              concurrentAdmissionPolicy:
                description: Stored so that Kueue's manifests apply. Usher does not
                  act on it.
                properties:
                  migration:
                    description: Whether a running Workload would move to an earlier
                      flavor.
                    properties:
                      constraints:
                        description: Bounds on such a move.
                        properties:
                          lastAcceptableFlavorName:
                            description: The last flavor in the list that is worth
                              moving to.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        type: object
                      mode:
                        description: Move when an earlier flavor frees up, or stay.
                        enum:
                        - TryPreferredFlavors
                        - RetainFirstAdmission
                        type: string
                    required:
                    - mode
                    type: object
                required:
                - migration
                type: object
              fairSharing:
                description: This queue's standing in its cohort, when fair sharing
                  is on.
                properties:
                  weight:
                    default: 1
                    description: A weight of 2 earns twice the share of a weight of
                      1. With 0, every other contender comes first.
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              flavorFungibility:
                default: {}
                description: Whether to settle for a flavor that needs borrowing or
                  preemption.
                properties:
                  preference:
                    description: Which to choose when one flavor needs borrowing and
                      another preemption. Borrowing, if left out.
                    enum:
                    - BorrowingOverPreemption
                    - PreemptionOverBorrowing
                    type: string
                  whenCanBorrow:
                    default: MayStopSearch
                    description: For a flavor that fits by borrowing. MayStopSearch
                      takes it; TryNextFlavor first looks for a better one.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    type: string
                  whenCanPreempt:
                    default: TryNextFlavor
                    description: For a flavor that fits after preemption. MayStopSearch
                      takes it; TryNextFlavor first looks for a better one.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    type: string
                type: object
                x-kubernetes-validations:
                - message: preference needs both whenCanBorrow and whenCanPreempt
                    to be TryNextFlavor
                  rule: '!has(self.preference) || (self.whenCanBorrow == ''TryNextFlavor''
                    && self.whenCanPreempt == ''TryNextFlavor'')'
              namespaceSelector:
                description: 'The namespaces whose Workloads may be admitted. Write
                  {} for all of them: if the field is left out, none may.'
                properties:
                  matchExpressions:
                    description: Tests that a namespace's labels must all pass.
                    items:
                      properties:
                        key:
                          description: The label to test.
                          type: string
                        operator:
                          description: One of In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: The values for In and NotIn.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that a namespace must all have.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              preemption:
                default: {}
                description: Whom a waiting Workload of this queue may evict to make
                  room.
                properties:
                  borrowWithinCohort:
                    default: {}
                    description: Whether a Workload that must itself borrow may evict
                      other borrowers. Fair sharing has its own rules and ignores
                      this.
                    properties:
                      maxPriorityThreshold:
                        description: Workloads above this priority are spared.
                        format: int32
                        type: integer
                      policy:
                        default: Never
                        description: Evict none of them, or those of lower priority.
                        enum:
                        - Never
                        - LowerPriority
                        type: string
                    type: object
                  reclaimWithinCohort:
                    default: Never
                    description: 'Workloads of other queues in the cohort that are
                      borrowing: none, those of lower priority, or any.'
                    enum:
                    - Never
                    - LowerPriority
                    - Any
                    type: string
                  withinClusterQueue:
                    default: Never
                    description: 'Workloads of this queue: none, those of lower priority,
                      or also those of equal priority that arrived later.'
                    enum:
                    - Never
                    - LowerPriority
                    - LowerOrNewerEqualPriority
                    type: string
                type: object
                x-kubernetes-validations:
                - message: borrowWithinCohort needs a reclaimWithinCohort other than
                    Never
                  rule: self.reclaimWithinCohort != 'Never' || !has(self.borrowWithinCohort)
                    || self.borrowWithinCohort.policy == 'Never'
              queueingStrategy:
                default: BestEffortFIFO
                description: Workloads line up by priority, then by arrival. Under
                  StrictFIFO one that does not fit holds up all behind it; under BestEffortFIFO
                  they may pass it.
                enum:
                - StrictFIFO
                - BestEffortFIFO
                type: string
              resourceGroups:
                description: The quota. A pod set takes all resources of one group
                  from the same flavor. A resource or a flavor may appear in one group
                  only, and a Workload that asks for a resource which no group covers
                  is not admitted.
                items:
                  properties:
                    coveredResources:
                      description: The resources of this group, such as cpu, memory
                        and nvidia.com/gpu. The name pods counts one for each pod.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    flavors:
                      description: The flavors that offer these resources, in the
                        order to try them.
                      items:
                        properties:
                          name:
                            description: The name of a ResourceFlavor.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            description: A quota for each covered resource, in the
                              same order.
                            items:
                              properties:
                                borrowingLimit:
                                  description: The most that it may use beyond its
                                    own quota. No limit if left out. Needs cohortName.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  description: The most of its own quota that others
                                    may use while it is idle. No limit if left out.
                                    Needs cohortName.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                name:
                                  description: The resource.
                                  type: string
                                nominalQuota:
                                  description: The amount that this queue owns, such
                                    as 4 or 8Gi.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                  x-kubernetes-validations:
                  - message: each flavor must list as many resources as coveredResources
                      does
                    rule: self.flavors.all(f, f.resources.size() == self.coveredResources.size())
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              stopPolicy:
                default: None
                description: Hold admits nothing more and cancels reservations that
                  have not become admissions. HoldAndDrain also evicts what runs.
                  None lets the queue work.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
            type: object
            x-kubernetes-validations:
            - message: a borrowingLimit needs a cohortName
              rule: has(self.cohortName) || !has(self.resourceGroups) || self.resourceGroups.all(g,
                g.flavors.all(f, f.resources.all(r, !has(r.borrowingLimit))))
          status:
            description: What waits and what is in use. Usher writes it.
            properties:
              admittedWorkloads:
                description: How many unfinished Workloads are admitted.
                format: int32
                type: integer
              conditions:
                description: Active is True while the queue can admit. When False,
                  its message gives every cause, such as a missing flavor.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's generation when the condition was
                        written.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              fairSharing:
                description: Present while fair sharing is on.
                properties:
                  weightedShare:
                    description: The largest part of any one resource of the cohort
                      that is borrowed here, in thousandths, divided by the weight.
                      0 when nothing is borrowed.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
              flavorsReservation:
                description: The quota that reserving Workloads hold.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: The amount of each resource of the flavor.
                      items:
                        properties:
                          borrowed:
                            description: The part of total that exceeds the nominal
                              quota.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: The resource.
                            type: string
                          total:
                            description: All that is held, borrowed or not.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsUsage:
                description: The quota that admitted Workloads hold.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: The amount of each resource of the flavor.
                      items:
                        properties:
                          borrowed:
                            description: The part of total that exceeds the nominal
                              quota.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: The resource.
                            type: string
                          total:
                            description: All that is held, borrowed or not.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pendingWorkloads:
                description: How many Workloads wait for quota.
                format: int32
                type: integer
              pendingWorkloadsStatus:
                description: The front of the line, while anything waits.
                properties:
                  clusterQueuePendingWorkload:
                    description: The first Workloads that wait, in the order in which
                      they are tried.
                    items:
                      properties:
                        estimatedStart:
                          description: Roughly when it should start. Absent if that
                            is unknown.
                          format: date-time
                          type: string
                        name:
                          description: The Workload's name.
                          type: string
                        namespace:
                          description: The Workload's namespace.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  lastChangeTime:
                    description: When the list last changed.
                    format: date-time
                    type: string
                type: object
              reservingWorkloads:
                description: How many unfinished Workloads hold quota, admitted or
                  not.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.cohort
      name: Cohort
      type: string
    - jsonPath: .spec.queueingStrategy
      name: Strategy
      priority: 1
      type: string
    - jsonPath: .status.pendingWorkloads
      name: Pending Workloads
      type: integer
    - jsonPath: .status.admittedWorkloads
      name: Admitted Workloads
      priority: 1
      type: integer
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The older form of a ClusterQueue, which Usher converts to and
          from v1beta2.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: The quota, who may use it, and in what order.
            properties:
              admissionChecks:
                description: AdmissionChecks for all flavors. Unless it is empty,
                  this list replaces admissionChecksStrategy.
                items:
                  maxLength: 316
                  minLength: 1
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: each check may be named once
                  rule: self.all(a, self.exists_one(b, a == b))
              admissionChecksStrategy:
                description: Approvals that a Workload needs between reserving quota
                  and starting.
                properties:
                  admissionChecks:
                    description: The checks, all of which must turn Ready.
                    items:
                      properties:
                        name:
                          description: The name of an AdmissionCheck.
                          maxLength: 316
                          minLength: 1
                          type: string
                        onFlavors:
                          description: Limits the check to Workloads that were given
                            one of these flavors.
                          items:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - name
                      type: object
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - admissionChecks
                type: object
              admissionScope:
                description: How the LocalQueues that feed this queue take turns.
                properties:
                  admissionMode:
                    description: UsageBasedAdmissionFairSharing serves first the LocalQueue
                      that has used least. NoAdmissionFairSharing keeps one line for
                      all.
                    enum:
                    - UsageBasedAdmissionFairSharing
                    - NoAdmissionFairSharing
                    type: string
                required:
                - admissionMode
                type: object
              cohort:
                description: The cohort to join. Its members borrow each other's idle
                  quota. No Cohort object need exist.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              concurrentAdmissionPolicy:
                description: Stored so that Kueue's manifests apply. Usher does not
                  act on it.
                properties:
                  migration:
                    description: Whether a running Workload would move to an earlier
                      flavor.
                    properties:
                      constraints:
                        description: Bounds on such a move.
                        properties:
                          lastAcceptableFlavorName:
                            description: The last flavor in the list that is worth
                              moving to.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        type: object
                      mode:
                        description: Move when an earlier flavor frees up, or stay.
                        enum:
                        - TryPreferredFlavors
                        - RetainFirstAdmission
                        type: string
                    required:
                    - mode
                    type: object
                required:
                - migration
                type: object
              fairSharing:
                description: This queue's standing in its cohort, when fair sharing
                  is on.
                properties:
                  weight:
                    default: 1
                    description: A weight of 2 earns twice the share of a weight of
                      1. With 0, every other contender comes first.
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              flavorFungibility:
                default: {}
                description: Whether to settle for a flavor that needs borrowing or
                  preemption.
                properties:
                  preference:
                    description: Which to choose when one flavor needs borrowing and
                      another preemption. Borrowing, if left out.
                    enum:
                    - BorrowingOverPreemption
                    - PreemptionOverBorrowing
                    type: string
                  whenCanBorrow:
                    default: MayStopSearch
                    description: As in v1beta2. Borrow is an older word for MayStopSearch.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    - Borrow
                    type: string
                  whenCanPreempt:
                    default: TryNextFlavor
                    description: As in v1beta2. Preempt is an older word for MayStopSearch.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    - Preempt
                    type: string
                type: object
                x-kubernetes-validations:
                - message: preference needs both whenCanBorrow and whenCanPreempt
                    to be TryNextFlavor
                  rule: '!has(self.preference) || (self.whenCanBorrow == ''TryNextFlavor''
                    && self.whenCanPreempt == ''TryNextFlavor'')'
              namespaceSelector:
                description: 'The namespaces whose Workloads may be admitted. Write
                  {} for all of them: if the field is left out, none may.'
                properties:
                  matchExpressions:
                    description: Tests that a namespace's labels must all pass.
                    items:
                      properties:
                        key:
                          description: The label to test.
                          type: string
                        operator:
                          description: One of In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: The values for In and NotIn.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that a namespace must all have.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              preemption:
                default: {}
                description: Whom a waiting Workload of this queue may evict to make
                  room.
                properties:
                  borrowWithinCohort:
                    default: {}
                    description: Whether a Workload that must itself borrow may evict
                      other borrowers. Fair sharing has its own rules and ignores
                      this.
                    properties:
                      maxPriorityThreshold:
                        description: Workloads above this priority are spared.
                        format: int32
                        type: integer
                      policy:
                        default: Never
                        description: Evict none of them, or those of lower priority.
                        enum:
                        - Never
                        - LowerPriority
                        type: string
                    type: object
                  reclaimWithinCohort:
                    default: Never
                    description: 'Workloads of other queues in the cohort that are
                      borrowing: none, those of lower priority, or any.'
                    enum:
                    - Never
                    - LowerPriority
                    - Any
                    type: string
                  withinClusterQueue:
                    default: Never
                    description: 'Workloads of this queue: none, those of lower priority,
                      or also those of equal priority that arrived later.'
                    enum:
                    - Never
                    - LowerPriority
                    - LowerOrNewerEqualPriority
                    type: string
                type: object
                x-kubernetes-validations:
                - message: borrowWithinCohort needs a reclaimWithinCohort other than
                    Never
                  rule: self.reclaimWithinCohort != 'Never' || !has(self.borrowWithinCohort)
                    || self.borrowWithinCohort.policy == 'Never'
              queueingStrategy:
                default: BestEffortFIFO
                description: Workloads line up by priority, then by arrival. Under
                  StrictFIFO one that does not fit holds up all behind it; under BestEffortFIFO
                  they may pass it.
                enum:
                - StrictFIFO
                - BestEffortFIFO
                type: string
              resourceGroups:
                description: The quota. A pod set takes all resources of one group
                  from the same flavor. A resource or a flavor may appear in one group
                  only, and a Workload that asks for a resource which no group covers
                  is not admitted.
                items:
                  properties:
                    coveredResources:
                      description: The resources of this group, such as cpu, memory
                        and nvidia.com/gpu. The name pods counts one for each pod.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    flavors:
                      description: The flavors that offer these resources, in the
                        order to try them.
                      items:
                        properties:
                          name:
                            description: The name of a ResourceFlavor.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            description: A quota for each covered resource, in the
                              same order.
                            items:
                              properties:
                                borrowingLimit:
                                  description: The most that it may use beyond its
                                    own quota. No limit if left out. Needs cohortName.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  description: The most of its own quota that others
                                    may use while it is idle. No limit if left out.
                                    Needs cohortName.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                name:
                                  description: The resource.
                                  type: string
                                nominalQuota:
                                  description: The amount that this queue owns, such
                                    as 4 or 8Gi.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                  x-kubernetes-validations:
                  - message: each flavor must list as many resources as coveredResources
                      does
                    rule: self.flavors.all(f, f.resources.size() == self.coveredResources.size())
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              stopPolicy:
                default: None
                description: Hold admits nothing more and cancels reservations that
                  have not become admissions. HoldAndDrain also evicts what runs.
                  None lets the queue work.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
            type: object
            x-kubernetes-validations:
            - message: a borrowingLimit needs a cohort
              rule: has(self.cohort) || !has(self.resourceGroups) || self.resourceGroups.all(g,
                g.flavors.all(f, f.resources.all(r, !has(r.borrowingLimit))))
          status:
            description: What waits and what is in use. Usher writes it.
            properties:
              admittedWorkloads:
                description: How many unfinished Workloads are admitted.
                format: int32
                type: integer
              conditions:
                description: Active is True while the queue can admit. When False,
                  its message gives every cause, such as a missing flavor.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's generation when the condition was
                        written.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              fairSharing:
                description: Present while fair sharing is on.
                properties:
                  weightedShare:
                    description: The largest part of any one resource of the cohort
                      that is borrowed here, in thousandths, divided by the weight.
                      0 when nothing is borrowed.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
              flavorsReservation:
                description: The quota that reserving Workloads hold.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: The amount of each resource of the flavor.
                      items:
                        properties:
                          borrowed:
                            description: The part of total that exceeds the nominal
                              quota.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: The resource.
                            type: string
                          total:
                            description: All that is held, borrowed or not.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsUsage:
                description: The quota that admitted Workloads hold.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: The amount of each resource of the flavor.
                      items:
                        properties:
                          borrowed:
                            description: The part of total that exceeds the nominal
                              quota.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: The resource.
                            type: string
                          total:
                            description: All that is held, borrowed or not.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pendingWorkloads:
                description: How many Workloads wait for quota.
                format: int32
                type: integer
              pendingWorkloadsStatus:
                description: The front of the line, while anything waits.
                properties:
                  clusterQueuePendingWorkload:
                    description: The first Workloads that wait, in the order in which
                      they are tried.
                    items:
                      properties:
                        estimatedStart:
                          description: Roughly when it should start. Absent if that
                            is unknown.
                          format: date-time
                          type: string
                        name:
                          description: The Workload's name.
                          type: string
                        namespace:
                          description: The Workload's namespace.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  lastChangeTime:
                    description: When the list last changed.
                    format: date-time
                    type: string
                type: object
              reservingWorkloads:
                description: How many unfinished Workloads hold quota, admitted or
                  not.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: cohorts.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: Cohort
    listKind: CohortList
    plural: cohorts
    shortNames:
    - co
    singular: cohort
  scope: Cluster
  versions:
  - name: v1beta2
    schema:
      openAPIV3Schema:
        description: A Cohort is a group of ClusterQueues and other Cohorts that lend
          each other idle quota. The object is needed only to give the group a parent,
          quota of its own or a weight.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: The cohort's place in the tree, and its own quota.
            properties:
              fairSharing:
                description: This cohort's standing among its siblings, when fair
                  sharing is on.
                properties:
                  weight:
                    default: 1
                    description: A weight of 2 earns twice the share of a weight of
                      1. With 0, every other contender comes first.
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              parentName:
                description: The cohort above this one; a root has none. If parents
                  form a cycle, the queues below admit nothing until it is broken.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              resourceGroups:
                description: Quota that the members share on top of their own, and
                  limits on what the whole subtree borrows and lends. A member can
                  use a flavor and resource only if it lists them itself, if only
                  with a quota of 0.
                items:
                  properties:
                    coveredResources:
                      description: The resources of this group, such as cpu, memory
                        and nvidia.com/gpu. The name pods counts one for each pod.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    flavors:
                      description: The flavors that offer these resources, in the
                        order to try them.
                      items:
                        properties:
                          name:
                            description: The name of a ResourceFlavor.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            description: A quota for each covered resource, in the
                              same order.
                            items:
                              properties:
                                borrowingLimit:
                                  description: The most that it may use beyond its
                                    own quota. No limit if left out. Needs parentName.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  description: The most of its own quota that others
                                    may use while it is idle. No limit if left out.
                                    Needs parentName.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                name:
                                  description: The resource.
                                  type: string
                                nominalQuota:
                                  description: The amount that this cohort owns, such
                                    as 4 or 8Gi.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                  x-kubernetes-validations:
                  - message: each flavor must list as many resources as coveredResources
                      does
                    rule: self.flavors.all(f, f.resources.size() == self.coveredResources.size())
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            description: The cohort's present standing. Usher writes it.
            properties:
              fairSharing:
                description: Present while fair sharing is on.
                properties:
                  weightedShare:
                    description: The largest part of any one resource of the cohort
                      that is borrowed here, in thousandths, divided by the weight.
                      0 when nothing is borrowed.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A Cohort is a group of ClusterQueues and other Cohorts that lend
          each other idle quota. The object is needed only to give the group a parent,
          quota of its own or a weight.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: The cohort's place in the tree, and its own quota.
            properties:
              fairSharing:
                description: This cohort's standing among its siblings, when fair
                  sharing is on.
                properties:
                  weight:
                    default: 1
                    description: A weight of 2 earns twice the share of a weight of
                      1. With 0, every other contender comes first.
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              parentName:
                description: The cohort above this one; a root has none. If parents
                  form a cycle, the queues below admit nothing until it is broken.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              resourceGroups:
                description: Quota that the members share on top of their own, and
                  limits on what the whole subtree borrows and lends. A member can
                  use a flavor and resource only if it lists them itself, if only
                  with a quota of 0.
                items:
                  properties:
                    coveredResources:
                      description: The resources of this group, such as cpu, memory
                        and nvidia.com/gpu. The name pods counts one for each pod.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    flavors:
                      description: The flavors that offer these resources, in the
                        order to try them.
                      items:
                        properties:
                          name:
                            description: The name of a ResourceFlavor.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            description: A quota for each covered resource, in the
                              same order.
                            items:
                              properties:
                                borrowingLimit:
                                  description: The most that it may use beyond its
                                    own quota. No limit if left out. Needs parentName.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  description: The most of its own quota that others
                                    may use while it is idle. No limit if left out.
                                    Needs parentName.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                name:
                                  description: The resource.
                                  type: string
                                nominalQuota:
                                  description: The amount that this cohort owns, such
                                    as 4 or 8Gi.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                  x-kubernetes-validations:
                  - message: each flavor must list as many resources as coveredResources
                      does
                    rule: self.flavors.all(f, f.resources.size() == self.coveredResources.size())
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            description: The cohort's present standing. Usher writes it.
            properties:
              fairSharing:
                description: Present while fair sharing is on.
                properties:
                  weightedShare:
                    description: The largest part of any one resource of the cohort
                      that is borrowed here, in thousandths, divided by the weight.
                      0 when nothing is borrowed.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: localqueues.kueue.x-k8s.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: kueue-webhook-service
          namespace: kueue-system
          path: /convert
      conversionReviewVersions:
      - v1
  group: kueue.x-k8s.io
  names:
    kind: LocalQueue
    listKind: LocalQueueList
    plural: localqueues
    shortNames:
    - queue
    - queues
    - lq
    singular: localqueue
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterQueue
      name: ClusterQueue
      type: string
    - jsonPath: .status.pendingWorkloads
      name: Pending Workloads
      type: integer
    - jsonPath: .status.admittedWorkloads
      name: Admitted Workloads
      type: integer
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A LocalQueue is a namespace's door to a ClusterQueue. A job names
          it in the label kueue.x-k8s.io/queue-name. One called default takes the
          jobs that have no such label.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: Where the queue leads.
            properties:
              clusterQueue:
                description: The ClusterQueue whose quota the jobs use. It cannot
                  be changed.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                x-kubernetes-validations:
                - message: clusterQueue is immutable
                  rule: self == oldSelf
              fairSharing:
                description: This queue's standing in a ClusterQueue that orders by
                  past usage.
                properties:
                  weight:
                    default: 1
                    description: A weight of 2 earns twice the share of a weight of
                      1. With 0, every other contender comes first.
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              stopPolicy:
                default: None
                description: Hold admits nothing more and cancels reservations that
                  have not become admissions. HoldAndDrain also evicts what runs.
                  None lets the queue work.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
            type: object
          status:
            description: This queue's part of the ClusterQueue's figures. Usher writes
              it.
            properties:
              admittedWorkloads:
                description: How many unfinished Workloads are admitted.
                format: int32
                type: integer
              conditions:
                description: Active is True while the queue can admit, and False when
                  it is stopped or its ClusterQueue is missing or inactive.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's generation when the condition was
                        written.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              fairSharing:
                description: Present while the ClusterQueue orders its LocalQueues
                  by past usage.
                properties:
                  admissionFairSharingStatus:
                    description: The usage on record.
                    properties:
                      consumedResources:
                        additionalProperties:
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        description: Usage per resource, averaged so that older use
                          counts less.
                        type: object
                      lastUpdate:
                        description: When consumedResources was computed.
                        format: date-time
                        type: string
                    required:
                    - consumedResources
                    - lastUpdate
                    type: object
                  weightedShare:
                    description: The queue's share, divided by its weight.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
              flavorsReservation:
                description: The quota that reserving Workloads hold.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: The amount of each resource of the flavor.
                      items:
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            description: All that is held, borrowed or not.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsUsage:
                description: The quota that admitted Workloads hold.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: The amount of each resource of the flavor.
                      items:
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            description: All that is held, borrowed or not.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pendingWorkloads:
                description: How many Workloads wait for quota.
                format: int32
                type: integer
              reservingWorkloads:
                description: How many unfinished Workloads hold quota, admitted or
                  not.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterQueue
      name: ClusterQueue
      type: string
    - jsonPath: .status.pendingWorkloads
      name: Pending Workloads
      type: integer
    - jsonPath: .status.admittedWorkloads
      name: Admitted Workloads
      type: integer
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The older form of a LocalQueue, which Usher converts to and from
          v1beta2.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: Where the queue leads.
            properties:
              clusterQueue:
                description: The ClusterQueue whose quota the jobs use. It cannot
                  be changed.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                x-kubernetes-validations:
                - message: clusterQueue is immutable
                  rule: self == oldSelf
              fairSharing:
                description: This queue's standing in a ClusterQueue that orders by
                  past usage.
                properties:
                  weight:
                    default: 1
                    description: A weight of 2 earns twice the share of a weight of
                      1. With 0, every other contender comes first.
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              stopPolicy:
                default: None
                description: Hold admits nothing more and cancels reservations that
                  have not become admissions. HoldAndDrain also evicts what runs.
                  None lets the queue work.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
            type: object
          status:
            description: This queue's part of the ClusterQueue's figures. Usher writes
              it.
            properties:
              admittedWorkloads:
                description: How many unfinished Workloads are admitted.
                format: int32
                type: integer
              conditions:
                description: Active is True while the queue can admit, and False when
                  it is stopped or its ClusterQueue is missing or inactive.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's generation when the condition was
                        written.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              fairSharing:
                description: Present while the ClusterQueue orders its LocalQueues
                  by past usage.
                properties:
                  admissionFairSharingStatus:
                    description: The usage on record.
                    properties:
                      consumedResources:
                        additionalProperties:
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        description: Usage per resource, averaged so that older use
                          counts less.
                        type: object
                      lastUpdate:
                        description: When consumedResources was computed.
                        format: date-time
                        type: string
                    required:
                    - consumedResources
                    - lastUpdate
                    type: object
                  weightedShare:
                    description: The queue's share, divided by its weight.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
              flavorUsage:
                description: The quota that admitted Workloads hold.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: The amount of each resource of the flavor.
                      items:
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            description: All that is held, borrowed or not.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsReservation:
                description: The quota that reserving Workloads hold.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: The amount of each resource of the flavor.
                      items:
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            description: All that is held, borrowed or not.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pendingWorkloads:
                description: How many Workloads wait for quota.
                format: int32
                type: integer
              reservingWorkloads:
                description: How many unfinished Workloads hold quota, admitted or
                  not.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: provisioningrequestconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ProvisioningRequestConfig
    listKind: ProvisioningRequestConfigList
    plural: provisioningrequestconfigs
    shortNames:
    - prc
    singular: provisioningrequestconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.provisioningClassName
      name: Class
      type: string
    - jsonPath: .spec.retryStrategy.backoffLimitCount
      name: Retries
      type: integer
    - jsonPath: .metadata.annotations.usher/provisioning-timeout
      name: Timeout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A ProvisioningRequestConfig says how to ask an autoscaler for
          a Workload's nodes. An AdmissionCheck of the controller kueue.x-k8s.io/provisioning-request
          names it in its parameters. The annotation usher/provisioning-timeout limits
          how long each attempt may take.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: What each ProvisioningRequest asks for, and what follows
              from its answer.
            properties:
              managedResources:
                description: Nodes are requested only for pod sets that use one of
                  these resources, and a Workload that has no such pod set passes
                  the check at once. If this is empty, they are requested for all
                  pod sets.
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                description: Settings of that class, copied to each request. A job
                  adds or overrides one with the annotation provreq.kueue.x-k8s.io/NAME.
                maxProperties: 100
                type: object
              podSetMergePolicy:
                description: Which pod sets count as one in a request, for providers
                  that accept only one. IdenticalPodTemplates merges those whose whole
                  templates are equal. IdenticalWorkloadSchedulingRequirements compares
                  only requests, node selectors, tolerations, affinity and resource
                  claims. By default none are merged.
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
              podSetUpdates:
                description: What is added to the pods once their nodes are provisioned.
                properties:
                  nodeSelector:
                    description: Node selectors whose values the provider gives.
                    items:
                      properties:
                        key:
                          description: The node label to select by.
                          maxLength: 317
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        valueFromProvisioningClassDetail:
                          description: The entry of the request's status.provisioningClassDetails
                            that has the label's value. If there is no such entry,
                            the selector is left out.
                          maxLength: 32768
                          minLength: 1
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                type: object
              provisioningClassName:
                description: The provider's way of getting nodes, such as best-effort-atomic-scale-up.autoscaling.x-k8s.io.
                  A provider ignores requests of a class that it does not know.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              retryStrategy:
                default:
                  backoffBaseSeconds: 60
                  backoffLimitCount: 3
                  backoffMaxSeconds: 1800
                description: After a failed request the Workload gives up its quota,
                  waits, and queues again.
                properties:
                  backoffBaseSeconds:
                    default: 60
                    description: The wait after the first failure. It doubles with
                      each further one.
                    format: int32
                    type: integer
                  backoffLimitCount:
                    default: 3
                    description: How many attempts may follow the first. When the
                      last fails, the Workload is deactivated.
                    format: int32
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    description: The longest wait between two attempts.
                    format: int32
                    type: integer
                type: object
            required:
            - provisioningClassName
            type: object
        type: object
    served: true
    storage: true
  - additionalPrinterColumns:
    - jsonPath: .spec.provisioningClassName
      name: Class
      type: string
    - jsonPath: .spec.retryStrategy.backoffLimitCount
      name: Retries
      type: integer
    - jsonPath: .metadata.annotations.usher/provisioning-timeout
      name: Timeout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A ProvisioningRequestConfig says how to ask an autoscaler for
          a Workload's nodes. An AdmissionCheck of the controller kueue.x-k8s.io/provisioning-request
          names it in its parameters. The annotation usher/provisioning-timeout limits
          how long each attempt may take.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: What each ProvisioningRequest asks for, and what follows
              from its answer.
            properties:
              managedResources:
                description: Nodes are requested only for pod sets that use one of
                  these resources, and a Workload that has no such pod set passes
                  the check at once. If this is empty, they are requested for all
                  pod sets.
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                description: Settings of that class, copied to each request. A job
                  adds or overrides one with the annotation provreq.kueue.x-k8s.io/NAME.
                maxProperties: 100
                type: object
              podSetMergePolicy:
                description: Which pod sets count as one in a request, for providers
                  that accept only one. IdenticalPodTemplates merges those whose whole
                  templates are equal. IdenticalWorkloadSchedulingRequirements compares
                  only requests, node selectors, tolerations, affinity and resource
                  claims. By default none are merged.
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
              podSetUpdates:
                description: What is added to the pods once their nodes are provisioned.
                properties:
                  nodeSelector:
                    description: Node selectors whose values the provider gives.
                    items:
                      properties:
                        key:
                          description: The node label to select by.
                          maxLength: 317
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        valueFromProvisioningClassDetail:
                          description: The entry of the request's status.provisioningClassDetails
                            that has the label's value. If there is no such entry,
                            the selector is left out.
                          maxLength: 32768
                          minLength: 1
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                type: object
              provisioningClassName:
                description: The provider's way of getting nodes, such as best-effort-atomic-scale-up.autoscaling.x-k8s.io.
                  A provider ignores requests of a class that it does not know.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              retryStrategy:
                default:
                  backoffBaseSeconds: 60
                  backoffLimitCount: 3
                  backoffMaxSeconds: 1800
                description: After a failed request the Workload gives up its quota,
                  waits, and queues again.
                properties:
                  backoffBaseSeconds:
                    default: 60
                    description: The wait after the first failure. It doubles with
                      each further one.
                    format: int32
                    type: integer
                  backoffLimitCount:
                    default: 3
                    description: How many attempts may follow the first. When the
                      last fails, the Workload is deactivated.
                    format: int32
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    description: The longest wait between two attempts.
                    format: int32
                    type: integer
                type: object
            required:
            - provisioningClassName
            type: object
        type: object
    served: true
    storage: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: queuepolicies.policy.usher
spec:
  group: policy.usher
  names:
    categories:
    - usher-policies
    kind: QueuePolicy
    listKind: QueuePolicyList
    plural: queuepolicies
    shortNames:
    - qp
    singular: queuepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.target.kind
      name: Kind
      type: string
    - jsonPath: .spec.target.name
      name: Target
      type: string
    - jsonPath: .status.conditions[?(@.type=="Active")].status
      name: In Force
      type: string
    - jsonPath: .status.conditions[?(@.type=="Active")].reason
      name: Status
      priority: 1
      type: string
    - jsonPath: .spec.perUser.running
      name: Running/User
      type: integer
    - jsonPath: .spec.perUser.pending
      name: Pending/User
      type: integer
    - jsonPath: .spec.priority.max
      name: Max Priority
      type: integer
    - jsonPath: .spec.perUser.resources
      name: Resources/User
      priority: 1
      type: string
    - jsonPath: .spec.aging
      name: Aging
      priority: 1
      type: string
    - jsonPath: .spec.fairBetweenUsers
      name: Fair
      priority: 1
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: A QueuePolicy limits each user of a ClusterQueue or a Cohort,
          and changes the order in which jobs wait there. Where several apply, all
          must be met. It stops no running job.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: The target, and at least one rule.
            properties:
              aging:
                description: Raises a job in the order while it waits. It gains no
                  right to preempt, and its Workload does not change.
                properties:
                  add:
                    description: What each whole period of waiting adds to the priority.
                    format: int32
                    minimum: 1
                    type: integer
                  every:
                    description: The period, such as 90m, 36h, 2d or 1w.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s, like 90m, 36h, 2d
                        or 1w
                      rule: self.matches('^[+]?([0-9.]+(ns|us|µs|ms|s|m|h|d|w))+$')
                  upTo:
                    description: The priority at which aging stops. It lowers no job.
                      No limit if left out.
                    format: int32
                    type: integer
                required:
                - add
                - every
                type: object
              exceptions:
                description: Other limits for some users. What an exception leaves
                  out is as for everybody, field by field and resource by resource.
                items:
                  properties:
                    perUser:
                      description: What one user may have under the target. What is
                        left out has no limit.
                      properties:
                        pending:
                          description: The most jobs that wait. A further one is refused
                            when it is submitted.
                          format: int32
                          minimum: 0
                          type: integer
                        resources:
                          additionalProperties:
                            minimum: 0
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-preserve-unknown-fields: true
                          description: 'The most quota held at once, by resource and
                            over all flavors, such as {nvidia.com/gpu: 32, memory:
                            1Ti}.'
                          maxProperties: 64
                          type: object
                        running:
                          description: The most jobs that hold quota at once. Further
                            ones wait.
                          format: int32
                          minimum: 0
                          type: integer
                      type: object
                    priority:
                      description: A ceiling on priority.
                      properties:
                        max:
                          description: A higher priority, from any source, counts
                            as this one. The submitter gets a warning.
                          format: int32
                          type: integer
                      type: object
                    users:
                      description: Names as in the annotation usher/user, or (unknown)
                        for jobs without it. A user may be in only one exception.
                      items:
                        minLength: 1
                        type: string
                      maxItems: 1024
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - users
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              fairBetweenUsers:
                description: At equal priority, the user with the least recent use
                  goes first.
                type: boolean
              perUser:
                description: What one user may have under the target. What is left
                  out has no limit.
                properties:
                  pending:
                    description: The most jobs that wait. A further one is refused
                      when it is submitted.
                    format: int32
                    minimum: 0
                    type: integer
                  resources:
                    additionalProperties:
                      minimum: 0
                      pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-preserve-unknown-fields: true
                    description: 'The most quota held at once, by resource and over
                      all flavors, such as {nvidia.com/gpu: 32, memory: 1Ti}.'
                    maxProperties: 64
                    type: object
                  running:
                    description: The most jobs that hold quota at once. Further ones
                      wait.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              priority:
                description: A ceiling on priority.
                properties:
                  max:
                    description: A higher priority, from any source, counts as this
                      one. The submitter gets a warning.
                    format: int32
                    type: integer
                type: object
              target:
                description: The queues that this applies to.
                properties:
                  kind:
                    description: A Cohort stands for every ClusterQueue under it.
                    enum:
                    - ClusterQueue
                    - Cohort
                    type: string
                  name:
                    description: The name of the ClusterQueue or Cohort.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - kind
                - name
                type: object
            required:
            - target
            type: object
            x-kubernetes-validations:
            - message: must set perUser, priority, aging, fairBetweenUsers or exceptions
              rule: has(self.perUser) || has(self.exceptions) || has(self.priority)
                || has(self.aging) || has(self.fairBetweenUsers)
          status:
            description: Whether the policy is in force. Usher writes it.
            properties:
              conditions:
                description: Active is True while the policy is in force. Otherwise
                  its reason says why not, such as TargetNotFound or Invalid.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's generation when the condition was
                        written.
                      format: int64
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: reservations.policy.usher
spec:
  group: policy.usher
  names:
    categories:
    - usher-policies
    kind: Reservation
    listKind: ReservationList
    plural: reservations
    shortNames:
    - resv
    singular: reservation
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.target.kind
      name: Kind
      type: string
    - jsonPath: .spec.target.name
      name: Target
      type: string
    - jsonPath: .status.conditions[?(@.type=="Active")].status
      name: In Force
      type: string
    - jsonPath: .status.conditions[?(@.type=="Active")].reason
      name: Status
      priority: 1
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.start
      name: Start
      type: string
    - jsonPath: .status.end
      name: End
      type: string
    - jsonPath: .status.inTheWayCount
      name: In The Way
      type: integer
    - jsonPath: .spec.resources
      name: Resources
      priority: 1
      type: string
    - jsonPath: .spec.for
      name: For
      priority: 1
      type: string
    - jsonPath: .spec.reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: A Reservation keeps quota free for a time, for some queues or
          for maintenance. It makes no new quota. A job of another queue starts before
          it only if its time limit ends by the start, or if enough is left without
          it.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: What is kept, when, and for whom.
            properties:
              duration:
                description: How long it lasts, such as 90m, 36h, 2d or 1w.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, like 90m, 36h, 2d or
                    1w
                  rule: self.matches('^[+]?([0-9.]+(ns|us|µs|ms|s|m|h|d|w))+$')
              evict:
                default: false
                description: Whether jobs that are still in the way at the start are
                  evicted. Otherwise they run on, and the status names them.
                type: boolean
              flavor:
                description: Only quota of this ResourceFlavor is kept. Of all if
                  left out.
                maxLength: 253
                type: string
              for:
                description: The ClusterQueues under the target that may use what
                  is kept, even beyond their own limits. If left out, nobody may,
                  as for maintenance.
                items:
                  maxLength: 253
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: set
              reason:
                description: Shown to those whose jobs it holds back.
                maxLength: 256
                type: string
              resources:
                additionalProperties:
                  minimum: 0
                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-preserve-unknown-fields: true
                description: 'The amounts that are kept, each above 0, such as {nvidia.com/gpu:
                  64}. Everything if left out.'
                maxProperties: 64
                minProperties: 1
                type: object
              start:
                description: When it begins, with an offset, such as 2027-01-05T08:00:00Z
                  or 2027-01-05T09:00:00+01:00.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a time with its offset, like 2027-01-05T08:00:00Z
                    or 2027-01-05T09:00:00+01:00
                  rule: self.matches('^[0-9-]+[T ][0-9:.]+ ?(Z|[+-][0-9:]+)$')
              target:
                description: Whose quota is kept.
                properties:
                  kind:
                    description: A Cohort stands for every ClusterQueue under it.
                    enum:
                    - ClusterQueue
                    - Cohort
                    type: string
                  name:
                    description: The name of the ClusterQueue or Cohort.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - kind
                - name
                type: object
            required:
            - target
            - start
            - duration
            type: object
          status:
            description: How far it is, and what is in its way. Usher writes it.
            properties:
              conditions:
                description: Active is True while the Reservation is in force, also
                  before its start. Otherwise its reason says why not, such as TargetNotFound,
                  Invalid or Ended.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's generation when the condition was
                        written.
                      format: int64
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              end:
                description: The start plus the duration, in UTC.
                format: date-time
                type: string
              inTheWay:
                description: Running jobs that hold what is to be kept; at most 50
                  of them.
                items:
                  properties:
                    kind:
                      description: The job's kind.
                      type: string
                    name:
                      description: The job's name.
                      type: string
                    namespace:
                      description: The job's namespace.
                      type: string
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              inTheWayCount:
                description: How many such jobs there are in all.
                type: integer
              phase:
                description: Where the present time is, against start and end.
                enum:
                - Upcoming
                - Begun
                - Ended
                type: string
              start:
                description: The start, in UTC.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: resourceflavors.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ResourceFlavor
    listKind: ResourceFlavorList
    plural: resourceflavors
    shortNames:
    - flavor
    - flavors
    - rf
    singular: resourceflavor
  scope: Cluster
  versions:
  - name: v1beta2
    schema:
      openAPIV3Schema:
        description: A ResourceFlavor names one kind of node, such as a GPU model
          or spot machines. ClusterQueues give quota per flavor, and a job admitted
          on a flavor is steered to its nodes. A flavor without a spec stands for
          any node.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: Which nodes the flavor stands for.
            properties:
              nodeLabels:
                additionalProperties:
                  type: string
                description: Labels that the flavor's nodes carry. A job gets the
                  flavor only if its selector and affinity agree with them, and they
                  join its nodeSelector when it starts.
                maxProperties: 8
                type: object
                x-kubernetes-map-type: atomic
              nodeTaints:
                description: Taints that the flavor's nodes carry. A job gets the
                  flavor only if it tolerates those with the effect NoSchedule or
                  NoExecute.
                items:
                  properties:
                    effect:
                      description: What the taint does to pods that do not tolerate
                        it.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: The taint's key.
                      type: string
                    timeAdded:
                      description: Accepted so that a node's taint can be pasted in.
                        Not used.
                      format: date-time
                      type: string
                    value:
                      description: The taint's value.
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              tolerations:
                description: Tolerations that a job's pods are given when it starts
                  on this flavor.
                items:
                  properties:
                    effect:
                      description: The taint's effect. Leave it out to tolerate all
                        three.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: The taint's key. Leave it out to tolerate every
                        taint.
                      type: string
                    operator:
                      description: Equal, the default, compares the value; Exists
                        takes any value.
                      enum:
                      - Equal
                      - Exists
                      type: string
                    tolerationSeconds:
                      description: How long a pod stays on a node after a NoExecute
                        taint appears.
                      format: int64
                      type: integer
                    value:
                      description: The taint's value.
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: a toleration without a key needs the operator Exists
                    rule: has(self.key) || (has(self.operator) && self.operator ==
                      'Exists')
                  - message: the operator Exists takes no value
                    rule: '!has(self.value) || !has(self.operator) || self.operator
                      != ''Exists'''
                  - message: tolerationSeconds needs the effect NoExecute
                    rule: '!has(self.tolerationSeconds) || (has(self.effect) && self.effect
                      == ''NoExecute'')'
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              topologyName:
                description: The Topology by which pods are placed on the flavor's
                  nodes. Setting it freezes this field, nodeLabels and tolerations.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: a flavor with a topologyName needs at least one entry in nodeLabels
              rule: '!has(self.topologyName) || (has(self.nodeLabels) && self.nodeLabels.size()
                > 0)'
            - message: topologyName is immutable once set
              rule: '!has(oldSelf.topologyName) || (has(self.topologyName) && self.topologyName
                == oldSelf.topologyName)'
            - message: nodeLabels is immutable in a flavor with a topologyName
              rule: '!has(oldSelf.topologyName) || (has(self.nodeLabels) && self.nodeLabels
                == oldSelf.nodeLabels)'
            - message: tolerations is immutable in a flavor with a topologyName
              rule: '!has(oldSelf.topologyName) || (has(oldSelf.tolerations) ? has(self.tolerations)
                && self.tolerations == oldSelf.tolerations : !has(self.tolerations))'
        type: object
    served: true
    storage: true
  - deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A ResourceFlavor names one kind of node, such as a GPU model
          or spot machines. ClusterQueues give quota per flavor, and a job admitted
          on a flavor is steered to its nodes. A flavor without a spec stands for
          any node.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: Which nodes the flavor stands for.
            properties:
              nodeLabels:
                additionalProperties:
                  type: string
                description: Labels that the flavor's nodes carry. A job gets the
                  flavor only if its selector and affinity agree with them, and they
                  join its nodeSelector when it starts.
                maxProperties: 8
                type: object
                x-kubernetes-map-type: atomic
              nodeTaints:
                description: Taints that the flavor's nodes carry. A job gets the
                  flavor only if it tolerates those with the effect NoSchedule or
                  NoExecute.
                items:
                  properties:
                    effect:
                      description: What the taint does to pods that do not tolerate
                        it.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: The taint's key.
                      type: string
                    timeAdded:
                      description: Accepted so that a node's taint can be pasted in.
                        Not used.
                      format: date-time
                      type: string
                    value:
                      description: The taint's value.
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              tolerations:
                description: Tolerations that a job's pods are given when it starts
                  on this flavor.
                items:
                  properties:
                    effect:
                      description: The taint's effect. Leave it out to tolerate all
                        three.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: The taint's key. Leave it out to tolerate every
                        taint.
                      type: string
                    operator:
                      description: Equal, the default, compares the value; Exists
                        takes any value.
                      enum:
                      - Equal
                      - Exists
                      type: string
                    tolerationSeconds:
                      description: How long a pod stays on a node after a NoExecute
                        taint appears.
                      format: int64
                      type: integer
                    value:
                      description: The taint's value.
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: a toleration without a key needs the operator Exists
                    rule: has(self.key) || (has(self.operator) && self.operator ==
                      'Exists')
                  - message: the operator Exists takes no value
                    rule: '!has(self.value) || !has(self.operator) || self.operator
                      != ''Exists'''
                  - message: tolerationSeconds needs the effect NoExecute
                    rule: '!has(self.tolerationSeconds) || (has(self.effect) && self.effect
                      == ''NoExecute'')'
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              topologyName:
                description: The Topology by which pods are placed on the flavor's
                  nodes. Setting it freezes this field, nodeLabels and tolerations.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: a flavor with a topologyName needs at least one entry in nodeLabels
              rule: '!has(self.topologyName) || (has(self.nodeLabels) && self.nodeLabels.size()
                > 0)'
            - message: topologyName is immutable once set
              rule: '!has(oldSelf.topologyName) || (has(self.topologyName) && self.topologyName
                == oldSelf.topologyName)'
            - message: nodeLabels is immutable in a flavor with a topologyName
              rule: '!has(oldSelf.topologyName) || (has(self.nodeLabels) && self.nodeLabels
                == oldSelf.nodeLabels)'
            - message: tolerations is immutable in a flavor with a topologyName
              rule: '!has(oldSelf.topologyName) || (has(oldSelf.tolerations) ? has(self.tolerations)
                && self.tolerations == oldSelf.tolerations : !has(self.tolerations))'
        type: object
    served: true
    storage: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: topologies.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: Topology
    listKind: TopologyList
    plural: topologies
    shortNames:
    - topo
    singular: topology
  scope: Cluster
  versions:
  - name: v1beta2
    schema:
      openAPIV3Schema:
        description: A Topology says which node labels tell how close two nodes are,
          for example block, rack and host. A ResourceFlavor names it in topologyName,
          and jobs on that flavor can then ask to have their pods placed together.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: The hierarchy.
            properties:
              levels:
                description: The levels, widest first. Only nodes that carry every
                  level's label are used. The list cannot be changed.
                items:
                  properties:
                    nodeLabel:
                      description: The label whose value names a node's domain at
                        this level.
                      maxLength: 316
                      minLength: 1
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - nodeLabel
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: levels is immutable
                  rule: self == oldSelf
                - message: levels must be unique
                  rule: self.all(a, self.exists_one(b, b.nodeLabel == a.nodeLabel))
                - message: kubernetes.io/hostname can only be the last level
                  rule: self.all(l, l.nodeLabel != 'kubernetes.io/hostname') || self[self.size()
                    - 1].nodeLabel == 'kubernetes.io/hostname'
            required:
            - levels
            type: object
        type: object
    served: true
    storage: true
  - deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A Topology says which node labels tell how close two nodes are,
          for example block, rack and host. A ResourceFlavor names it in topologyName,
          and jobs on that flavor can then ask to have their pods placed together.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: The hierarchy.
            properties:
              levels:
                description: The levels, widest first. Only nodes that carry every
                  level's label are used. The list cannot be changed.
                items:
                  properties:
                    nodeLabel:
                      description: The label whose value names a node's domain at
                        this level.
                      maxLength: 316
                      minLength: 1
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - nodeLabel
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: levels is immutable
                  rule: self == oldSelf
                - message: levels must be unique
                  rule: self.all(a, self.exists_one(b, b.nodeLabel == a.nodeLabel))
                - message: kubernetes.io/hostname can only be the last level
                  rule: self.all(l, l.nodeLabel != 'kubernetes.io/hostname') || self[self.size()
                    - 1].nodeLabel == 'kubernetes.io/hostname'
            required:
            - levels
            type: object
        type: object
    served: true
    storage: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: workloadpriorityclasses.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: WorkloadPriorityClass
    listKind: WorkloadPriorityClassList
    plural: workloadpriorityclasses
    shortNames:
    - wpc
    singular: workloadpriorityclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .value
      name: Value
      type: integer
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A WorkloadPriorityClass is a named priority for queueing and
          preemption. A job names it in the label kueue.x-k8s.io/priority-class. The
          priority of the job's pods is not affected.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          description:
            description: Advice to users on when to choose this class.
            maxLength: 2048
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          value:
            description: The priority; higher goes first. A change reaches all Workloads
              of this class, running ones too.
            format: int32
            type: integer
        required:
        - value
        type: object
    served: true
    storage: true
  - additionalPrinterColumns:
    - jsonPath: .value
      name: Value
      type: integer
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A WorkloadPriorityClass is a named priority for queueing and
          preemption. A job names it in the label kueue.x-k8s.io/priority-class. The
          priority of the job's pods is not affected.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          description:
            description: Advice to users on when to choose this class.
            maxLength: 2048
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          value:
            description: The priority; higher goes first. A change reaches all Workloads
              of this class, running ones too.
            format: int32
            type: integer
        required:
        - value
        type: object
    served: true
    storage: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: workloads.kueue.x-k8s.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: kueue-webhook-service
          namespace: kueue-system
          path: /convert
      conversionReviewVersions:
      - v1
  group: kueue.x-k8s.io
  names:
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    shortNames:
    - wl
    - kwl
    - kueueworkload
    - kueueworkloads
    singular: workload
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.queueName
      name: Queue
      type: string
    - jsonPath: .status.admission.clusterQueue
      name: Reserved in
      type: string
    - jsonPath: .status.conditions[?(@.type=="Admitted")].status
      name: Admitted
      type: string
    - jsonPath: .status.conditions[?(@.type=="Finished")].status
      name: Finished
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .status.conditions[?(@.type=="State")].reason
      name: State
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: 'A Workload is a job''s ticket in the queue: what it needs, and
          what it was given or why it waits. Usher makes one for each queued job.'
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: What the job needs, and where it queues.
            properties:
              active:
                default: true
                description: Set this to false to stop the job and take it out of
                  the queue, and to true to queue it again.
                type: boolean
              maximumExecutionTimeSeconds:
                description: The Workload is deactivated once it has been admitted
                  for this long, over all of its runs. Frozen while admitted.
                format: int32
                minimum: 1
                type: integer
              podSets:
                description: The job's pods, in sets of like pods. All sets are admitted
                  together. Frozen while quota is reserved, except that a count may
                  fall.
                items:
                  properties:
                    count:
                      default: 1
                      description: How many pods run at once.
                      format: int32
                      minimum: 0
                      type: integer
                    minCount:
                      description: The fewest pods to start with if count does not
                        fit. Only one set may have it.
                      format: int32
                      minimum: 1
                      type: integer
                    name:
                      default: main
                      description: The name of the set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    template:
                      description: The pod template, as the job had it before it started.
                        For its fields, see kubectl explain podtemplate.template.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    topologyRequest:
                      description: How close together the pods must be. A level is
                        the node label of one of a Topology's levels.
                      properties:
                        podIndexLabel:
                          description: The pod label that holds a pod's rank.
                          maxLength: 317
                          type: string
                        podSetGroupName:
                          description: A leader and its workers share this name to
                            be placed together.
                          maxLength: 256
                          type: string
                        podSetSliceRequiredTopology:
                          description: Each slice must lie within one domain of this
                            level.
                          maxLength: 63
                          type: string
                        podSetSliceSize:
                          description: How many pods make a slice.
                          format: int32
                          type: integer
                        podsetSliceRequiredTopologyConstraints:
                          description: Slices within slices, outermost first.
                          items:
                            properties:
                              size:
                                description: How many pods make a slice at that level.
                                format: int32
                                minimum: 1
                                type: integer
                              topology:
                                description: The level whose domains each hold whole
                                  slices.
                                maxLength: 63
                                minLength: 1
                                type: string
                            required:
                            - topology
                            - size
                            type: object
                          maxItems: 3
                          type: array
                          x-kubernetes-list-type: atomic
                        preferred:
                          description: One domain of this level if possible, else
                            one of a wider level, else several.
                          maxLength: 63
                          type: string
                        required:
                          description: All pods must share one domain of this level.
                          maxLength: 63
                          type: string
                        subGroupCount:
                          description: How many subgroups there are.
                          format: int32
                          type: integer
                        subGroupIndexLabel:
                          description: The pod label that holds the number of a pod's
                            subgroup, such as a JobSet's Job.
                          maxLength: 317
                          type: string
                        unconstrained:
                          description: The pods may go anywhere, and fill gaps first.
                          type: boolean
                      type: object
                      x-kubernetes-map-type: atomic
                  required:
                  - template
                  type: object
                  x-kubernetes-validations:
                  - message: minCount must not exceed count
                    rule: '!has(self.minCount) || self.minCount <= self.count'
                maxItems: 18
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              preemptionGates:
                description: Stored so that Kueue's manifests apply. Usher does not
                  act on it.
                items:
                  properties:
                    name:
                      description: The name of the gate.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              priority:
                description: Higher goes first, and may preempt lower.
                format: int32
                type: integer
              priorityClassRef:
                description: The class that priority came from.
                properties:
                  group:
                    description: The API group of the class.
                    enum:
                    - kueue.x-k8s.io
                    - scheduling.k8s.io
                    type: string
                  kind:
                    description: The kind of the class.
                    enum:
                    - WorkloadPriorityClass
                    - PriorityClass
                    type: string
                  name:
                    description: The name of the class.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - group
                - kind
                - name
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: WorkloadPriorityClass is in the group kueue.x-k8s.io, and
                    PriorityClass in scheduling.k8s.io
                  rule: (self.group == 'kueue.x-k8s.io') == (self.kind == 'WorkloadPriorityClass')
              queueName:
                description: The LocalQueue, in the same namespace. Frozen while quota
                  is reserved.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: priorityClassRef needs priority
              rule: has(self.priority) || !has(self.priorityClassRef)
          status:
            description: What the Workload was given, or why it waits.
            properties:
              accumulatedPastExecutionTimeSeconds:
                description: The time spent admitted in earlier runs.
                format: int32
                type: integer
              admission:
                description: The quota that the Workload holds. It stays on record
                  after the finish.
                properties:
                  clusterQueue:
                    description: The ClusterQueue that is charged.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  podSetAssignments:
                    description: What each pod set was given.
                    items:
                      properties:
                        count:
                          description: How many pods were admitted; with minCount,
                            maybe not all.
                          format: int32
                          minimum: 0
                          type: integer
                        delayedTopologyRequest:
                          description: Pending while placement waits for an admission
                            check.
                          enum:
                          - Pending
                          - Ready
                          type: string
                        flavors:
                          additionalProperties:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          description: The flavor that each resource is taken from.
                          type: object
                        name:
                          default: main
                          description: The pod set.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        resourceUsage:
                          additionalProperties:
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          description: The charge for the whole set, per resource.
                          type: object
                        topologyAssignment:
                          description: How many pods go to each topology domain.
                          properties:
                            levels:
                              description: The node labels that together identify
                                a domain.
                              items:
                                maxLength: 317
                                type: string
                              maxItems: 16
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                            slices:
                              description: The domains in rank order, cut into runs
                                whose names compress well. These are not the slices
                                of a topologyRequest.
                              items:
                                properties:
                                  domainCount:
                                    description: How many domains the run has.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  podCounts:
                                    description: The number of pods in each domain.
                                    properties:
                                      individual:
                                        description: A number per domain.
                                        items:
                                          format: int32
                                          minimum: 1
                                          type: integer
                                        maxItems: 100000
                                        minItems: 1
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      universal:
                                        description: The number, if all domains share
                                          it.
                                        format: int32
                                        minimum: 1
                                        type: integer
                                    type: object
                                  valuesPerLevel:
                                    description: The domains' label values, level
                                      by level.
                                    items:
                                      properties:
                                        individual:
                                          description: 'A value per domain: prefix,
                                            root, suffix.'
                                          properties:
                                            prefix:
                                              description: What all values begin with.
                                              maxLength: 63
                                              type: string
                                            roots:
                                              description: The part that differs.
                                              items:
                                                maxLength: 63
                                                type: string
                                              maxItems: 100000
                                              minItems: 1
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            suffix:
                                              description: What all values end with.
                                              maxLength: 63
                                              type: string
                                          required:
                                          - roots
                                          type: object
                                        universal:
                                          description: The value, if all domains share
                                            it.
                                          maxLength: 63
                                          type: string
                                      type: object
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - domainCount
                                - valuesPerLevel
                                - podCounts
                                type: object
                                x-kubernetes-validations:
                                - message: podCounts needs either universal, or domainCount
                                    individual counts
                                  rule: 'has(self.podCounts.individual) ? !has(self.podCounts.universal)
                                    && self.podCounts.individual.size() == self.domainCount
                                    : has(self.podCounts.universal)'
                                - message: each level needs either universal, or domainCount
                                    individual roots
                                  rule: 'self.valuesPerLevel.all(v, has(v.individual)
                                    ? !has(v.universal) && v.individual.roots.size()
                                    == self.domainCount : has(v.universal))'
                              maxItems: 1000
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - levels
                          - slices
                          type: object
                          x-kubernetes-validations:
                          - message: each slice needs one entry in valuesPerLevel
                              for each level
                            rule: self.slices.all(s, s.valuesPerLevel.size() == self.levels.size())
                      type: object
                    maxItems: 18
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
                x-kubernetes-map-type: atomic
              admissionChecks:
                description: The verdicts of the ClusterQueue's checks. Each check's
                  controller writes its own.
                items:
                  properties:
                    lastTransitionTime:
                      description: When state took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The controller's explanation.
                      maxLength: 32768
                      type: string
                    name:
                      description: The AdmissionCheck.
                      maxLength: 316
                      minLength: 1
                      type: string
                    podSetUpdates:
                      description: Additions to the job's pod templates, made when
                        it starts.
                      items:
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations to add.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels to add.
                            type: object
                          name:
                            description: The pod set.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          nodeSelector:
                            additionalProperties:
                              type: string
                            description: Entries to add to the nodeSelector.
                            type: object
                          tolerations:
                            description: Tolerations to add.
                            items:
                              properties:
                                effect:
                                  description: The taint's effect. Leave it out to
                                    tolerate all three.
                                  enum:
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                                  type: string
                                key:
                                  description: The taint's key. Leave it out to tolerate
                                    every taint.
                                  type: string
                                operator:
                                  description: Equal, the default, compares the value;
                                    Exists takes any value.
                                  enum:
                                  - Equal
                                  - Exists
                                  type: string
                                tolerationSeconds:
                                  description: How long a pod stays on a node after
                                    a NoExecute taint appears.
                                  format: int64
                                  type: integer
                                value:
                                  description: The taint's value.
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: a toleration without a key needs the operator
                                  Exists
                                rule: has(self.key) || (has(self.operator) && self.operator
                                  == 'Exists')
                              - message: the operator Exists takes no value
                                rule: '!has(self.value) || !has(self.operator) ||
                                  self.operator != ''Exists'''
                              - message: tolerationSeconds needs the effect NoExecute
                                rule: '!has(self.tolerationSeconds) || (has(self.effect)
                                  && self.effect == ''NoExecute'')'
                            maxItems: 8
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - name
                        type: object
                      maxItems: 18
                      type: array
                      x-kubernetes-list-type: atomic
                    requeueAfterSeconds:
                      description: With Retry, how long after lastTransitionTime to
                        queue again.
                      format: int32
                      minimum: 0
                      type: integer
                    retryCount:
                      description: How many times in a row the check has said Retry.
                      format: int32
                      minimum: 0
                      type: integer
                    state:
                      description: Pending keeps the quota and waits. Ready approves.
                        Retry gives the quota back and queues again. Rejected deactivates
                        the Workload.
                      enum:
                      - Pending
                      - Ready
                      - Retry
                      - Rejected
                      type: string
                  required:
                  - name
                  - state
                  - message
                  - lastTransitionTime
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              clusterName:
                description: The cluster that MultiKueue chose. Usher does not set
                  it.
                maxLength: 256
                type: string
              conditions:
                description: 'QuotaReserved says whether the Workload holds quota,
                  and if not, why. Admitted lets the job start. PodsReady, Evicted,
                  Preempted, Requeued and Finished follow its life. The reason of
                  State sums them up: Pending, Reserved, Admitted, Evicting, Ending,
                  Inactive or Finished.'
                items:
                  properties:
                    lastTransitionTime:
                      description: When status took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's generation when the condition was
                        written.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              nominatedClusterNames:
                description: The clusters that MultiKueue is trying. Usher does not
                  set it.
                items:
                  maxLength: 256
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              preemptionGates:
                description: Stored so that Kueue's clients work. Usher does not act
                  on it.
                items:
                  properties:
                    lastTransitionTime:
                      description: When position took its present value.
                      format: date-time
                      type: string
                    name:
                      description: The name of the gate.
                      maxLength: 63
                      minLength: 1
                      type: string
                    position:
                      description: The state of the gate.
                      enum:
                      - Closed
                      - Open
                      type: string
                  required:
                  - name
                  - position
                  - lastTransitionTime
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              reclaimablePods:
                description: Pods that are done and will not be replaced, whose quota
                  is given back.
                items:
                  properties:
                    count:
                      description: How many of its pods no longer need quota.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: The pod set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  - count
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              requeueState:
                description: The backoff after an eviction.
                properties:
                  count:
                    description: How often the pods have failed to turn ready in time.
                    format: int32
                    minimum: 0
                    type: integer
                  requeueAt:
                    description: When the Workload joins the queue again.
                    format: date-time
                    type: string
                type: object
              resourceRequests:
                description: What a waiting Workload would be charged, after defaults
                  and overhead.
                items:
                  properties:
                    name:
                      description: The pod set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    resources:
                      additionalProperties:
                        pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                      description: The amount for the whole set, per resource.
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              schedulingStats:
                description: The Workload's history, in numbers.
                properties:
                  evictions:
                    description: Evictions, counted by cause.
                    items:
                      properties:
                        count:
                          description: How often it happened.
                          format: int32
                          minimum: 0
                          type: integer
                        reason:
                          description: The reason of the Evicted condition.
                          maxLength: 316
                          type: string
                        underlyingCause:
                          description: A finer cause, or the empty string.
                          maxLength: 316
                          type: string
                      required:
                      - reason
                      - underlyingCause
                      - count
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-map-keys:
                    - reason
                    - underlyingCause
                    x-kubernetes-list-type: map
                type: object
              unhealthyNodes:
                description: Nodes of the topologyAssignment that have failed and
                  await replacement.
                items:
                  properties:
                    name:
                      description: The node.
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - message: clusterName may be cleared but not changed
              rule: '!has(self.clusterName) || !has(oldSelf.clusterName) || self.clusterName
                == oldSelf.clusterName'
            - message: clusterName and nominatedClusterNames exclude each other
              rule: '!has(self.clusterName) || !has(self.nominatedClusterNames) ||
                self.nominatedClusterNames.size() == 0'
        type: object
        x-kubernetes-validations:
        - message: status.admission must have one podSetAssignment for each pod set
          rule: '!has(self.status) || !has(self.status.admission) || (has(self.status.admission.podSetAssignments)
            && self.status.admission.podSetAssignments.size() == self.spec.podSets.size())
            || !has(self.status.conditions) || !self.status.conditions.exists(c, c.type
            == ''QuotaReserved'' && c.status == ''True'')'
        - message: spec.queueName is immutable while quota is reserved
          rule: '!has(self.spec) || !has(oldSelf.spec) || (has(self.spec.queueName)
            ? self.spec.queueName : '''') == (has(oldSelf.spec.queueName) ? oldSelf.spec.queueName
            : '''') || !has(oldSelf.status) || !has(oldSelf.status.conditions) ||
            !oldSelf.status.conditions.exists(c, c.type == ''QuotaReserved'' && c.status
            == ''True'')'
        - message: spec.priorityClassRef is immutable while quota is reserved, except
            for the name of a WorkloadPriorityClass
          rule: '!has(self.spec) || !has(oldSelf.spec) || (has(oldSelf.spec.priorityClassRef)
            ? has(self.spec.priorityClassRef) && self.spec.priorityClassRef.kind ==
            oldSelf.spec.priorityClassRef.kind && (self.spec.priorityClassRef.kind
            == ''WorkloadPriorityClass'' || self.spec.priorityClassRef.name == oldSelf.spec.priorityClassRef.name)
            : !has(self.spec.priorityClassRef)) || !has(oldSelf.status) || !has(oldSelf.status.conditions)
            || !oldSelf.status.conditions.exists(c, c.type == ''QuotaReserved'' &&
            c.status == ''True'')'
        - message: spec.maximumExecutionTimeSeconds is immutable while the Workload
            is admitted
          rule: '!has(self.spec) || !has(oldSelf.spec) || (has(self.spec.maximumExecutionTimeSeconds)
            ? self.spec.maximumExecutionTimeSeconds : 0) == (has(oldSelf.spec.maximumExecutionTimeSeconds)
            ? oldSelf.spec.maximumExecutionTimeSeconds : 0) || !has(oldSelf.status)
            || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c,
            c.type == ''Admitted'' && c.status == ''True'')'
    selectableFields:
    - jsonPath: .status.admission.clusterQueue
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.queueName
      name: Queue
      type: string
    - jsonPath: .status.admission.clusterQueue
      name: Reserved in
      type: string
    - jsonPath: .status.conditions[?(@.type=="Admitted")].status
      name: Admitted
      type: string
    - jsonPath: .status.conditions[?(@.type=="Finished")].status
      name: Finished
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .status.conditions[?(@.type=="State")].reason
      name: State
      type: string
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The older form of a Workload, which Usher converts to and from
          v1beta2.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: The name of this kind.
            type: string
          metadata:
            type: object
          spec:
            description: What the job needs, and where it queues.
            properties:
              active:
                default: true
                description: Set this to false to stop the job and take it out of
                  the queue, and to true to queue it again.
                type: boolean
              maximumExecutionTimeSeconds:
                description: The Workload is deactivated once it has been admitted
                  for this long, over all of its runs. Frozen while admitted.
                format: int32
                minimum: 1
                type: integer
              podSets:
                description: The job's pods, in sets of like pods. All sets are admitted
                  together. Frozen while quota is reserved, except that a count may
                  fall.
                items:
                  properties:
                    count:
                      default: 1
                      description: How many pods run at once.
                      format: int32
                      minimum: 0
                      type: integer
                    minCount:
                      description: The fewest pods to start with if count does not
                        fit. Only one set may have it.
                      format: int32
                      minimum: 1
                      type: integer
                    name:
                      default: main
                      description: The name of the set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    template:
                      description: The pod template, as the job had it before it started.
                        For its fields, see kubectl explain podtemplate.template.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    topologyRequest:
                      description: How close together the pods must be. A level is
                        the node label of one of a Topology's levels.
                      properties:
                        podIndexLabel:
                          description: The pod label that holds a pod's rank.
                          maxLength: 317
                          type: string
                        podSetGroupName:
                          description: A leader and its workers share this name to
                            be placed together.
                          maxLength: 256
                          type: string
                        podSetSliceRequiredTopology:
                          description: Each slice must lie within one domain of this
                            level.
                          maxLength: 63
                          type: string
                        podSetSliceSize:
                          description: How many pods make a slice.
                          format: int32
                          type: integer
                        podsetSliceRequiredTopologyConstraints:
                          description: Slices within slices, outermost first.
                          items:
                            properties:
                              size:
                                description: How many pods make a slice at that level.
                                format: int32
                                minimum: 1
                                type: integer
                              topology:
                                description: The level whose domains each hold whole
                                  slices.
                                maxLength: 63
                                minLength: 1
                                type: string
                            required:
                            - topology
                            - size
                            type: object
                          maxItems: 3
                          type: array
                          x-kubernetes-list-type: atomic
                        preferred:
                          description: One domain of this level if possible, else
                            one of a wider level, else several.
                          maxLength: 63
                          type: string
                        required:
                          description: All pods must share one domain of this level.
                          maxLength: 63
                          type: string
                        subGroupCount:
                          description: How many subgroups there are.
                          format: int32
                          type: integer
                        subGroupIndexLabel:
                          description: The pod label that holds the number of a pod's
                            subgroup, such as a JobSet's Job.
                          maxLength: 317
                          type: string
                        unconstrained:
                          description: The pods may go anywhere, and fill gaps first.
                          type: boolean
                      type: object
                      x-kubernetes-map-type: atomic
                  required:
                  - template
                  type: object
                  x-kubernetes-validations:
                  - message: minCount must not exceed count
                    rule: '!has(self.minCount) || self.minCount <= self.count'
                maxItems: 18
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              preemptionGates:
                description: Stored so that Kueue's manifests apply. Usher does not
                  act on it.
                items:
                  properties:
                    name:
                      description: The name of the gate.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              priority:
                description: Higher goes first, and may preempt lower.
                format: int32
                type: integer
              priorityClassName:
                description: The class that priority came from.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              priorityClassSource:
                default: ""
                description: The kind of that class. Without this, the name has no
                  effect.
                enum:
                - kueue.x-k8s.io/workloadpriorityclass
                - scheduling.k8s.io/priorityclass
                - ""
                type: string
              queueName:
                description: The LocalQueue, in the same namespace. Frozen while quota
                  is reserved.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: priorityClassName needs priority
              rule: has(self.priority) || !has(self.priorityClassName)
          status:
            description: What the Workload was given, or why it waits.
            properties:
              accumulatedPastExexcutionTimeSeconds:
                description: The time spent admitted in earlier runs.
                format: int32
                type: integer
              admission:
                description: The quota that the Workload holds. It stays on record
                  after the finish.
                properties:
                  clusterQueue:
                    description: The ClusterQueue that is charged.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  podSetAssignments:
                    description: What each pod set was given.
                    items:
                      properties:
                        count:
                          description: How many pods were admitted; with minCount,
                            maybe not all.
                          format: int32
                          minimum: 0
                          type: integer
                        delayedTopologyRequest:
                          description: Pending while placement waits for an admission
                            check.
                          enum:
                          - Pending
                          - Ready
                          type: string
                        flavors:
                          additionalProperties:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          description: The flavor that each resource is taken from.
                          type: object
                        name:
                          default: main
                          description: The pod set.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        resourceUsage:
                          additionalProperties:
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          description: The charge for the whole set, per resource.
                          type: object
                        topologyAssignment:
                          description: How many pods go to each topology domain.
                          properties:
                            domains:
                              description: The domains, in rank order.
                              items:
                                properties:
                                  count:
                                    description: The number of pods.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  values:
                                    description: The domain's label value for each
                                      level.
                                    items:
                                      maxLength: 63
                                      type: string
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - values
                                - count
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            levels:
                              description: The node labels that together identify
                                a domain.
                              items:
                                maxLength: 317
                                type: string
                              maxItems: 16
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - levels
                          - domains
                          type: object
                      type: object
                    maxItems: 18
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
                x-kubernetes-map-type: atomic
              admissionChecks:
                description: The verdicts of the ClusterQueue's checks. Each check's
                  controller writes its own.
                items:
                  properties:
                    lastTransitionTime:
                      description: When state took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The controller's explanation.
                      maxLength: 32768
                      type: string
                    name:
                      description: The AdmissionCheck.
                      maxLength: 316
                      minLength: 1
                      type: string
                    podSetUpdates:
                      description: Additions to the job's pod templates, made when
                        it starts.
                      items:
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations to add.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels to add.
                            type: object
                          name:
                            description: The pod set.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          nodeSelector:
                            additionalProperties:
                              type: string
                            description: Entries to add to the nodeSelector.
                            type: object
                          tolerations:
                            description: Tolerations to add.
                            items:
                              properties:
                                effect:
                                  description: The taint's effect. Leave it out to
                                    tolerate all three.
                                  enum:
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                                  type: string
                                key:
                                  description: The taint's key. Leave it out to tolerate
                                    every taint.
                                  type: string
                                operator:
                                  description: Equal, the default, compares the value;
                                    Exists takes any value.
                                  enum:
                                  - Equal
                                  - Exists
                                  type: string
                                tolerationSeconds:
                                  description: How long a pod stays on a node after
                                    a NoExecute taint appears.
                                  format: int64
                                  type: integer
                                value:
                                  description: The taint's value.
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: a toleration without a key needs the operator
                                  Exists
                                rule: has(self.key) || (has(self.operator) && self.operator
                                  == 'Exists')
                              - message: the operator Exists takes no value
                                rule: '!has(self.value) || !has(self.operator) ||
                                  self.operator != ''Exists'''
                              - message: tolerationSeconds needs the effect NoExecute
                                rule: '!has(self.tolerationSeconds) || (has(self.effect)
                                  && self.effect == ''NoExecute'')'
                            maxItems: 8
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - name
                        type: object
                      maxItems: 18
                      type: array
                      x-kubernetes-list-type: atomic
                    requeueAfterSeconds:
                      description: With Retry, how long after lastTransitionTime to
                        queue again.
                      format: int32
                      minimum: 0
                      type: integer
                    retryCount:
                      description: How many times in a row the check has said Retry.
                      format: int32
                      minimum: 0
                      type: integer
                    state:
                      description: Pending keeps the quota and waits. Ready approves.
                        Retry gives the quota back and queues again. Rejected deactivates
                        the Workload.
                      enum:
                      - Pending
                      - Ready
                      - Retry
                      - Rejected
                      type: string
                  required:
                  - name
                  - state
                  - message
                  - lastTransitionTime
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              clusterName:
                description: The cluster that MultiKueue chose. Usher does not set
                  it.
                maxLength: 256
                type: string
              conditions:
                description: 'QuotaReserved says whether the Workload holds quota,
                  and if not, why. Admitted lets the job start. PodsReady, Evicted,
                  Preempted, Requeued and Finished follow its life. The reason of
                  State sums them up: Pending, Reserved, Admitted, Evicting, Ending,
                  Inactive or Finished.'
                items:
                  properties:
                    lastTransitionTime:
                      description: When status took its present value.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's generation when the condition was
                        written.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              nominatedClusterNames:
                description: The clusters that MultiKueue is trying. Usher does not
                  set it.
                items:
                  maxLength: 256
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              preemptionGates:
                description: Stored so that Kueue's clients work. Usher does not act
                  on it.
                items:
                  properties:
                    lastTransitionTime:
                      description: When position took its present value.
                      format: date-time
                      type: string
                    name:
                      description: The name of the gate.
                      maxLength: 63
                      minLength: 1
                      type: string
                    position:
                      description: The state of the gate.
                      enum:
                      - Closed
                      - Open
                      type: string
                  required:
                  - name
                  - position
                  - lastTransitionTime
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              reclaimablePods:
                description: Pods that are done and will not be replaced, whose quota
                  is given back.
                items:
                  properties:
                    count:
                      description: How many of its pods no longer need quota.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: The pod set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  - count
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              requeueState:
                description: The backoff after an eviction.
                properties:
                  count:
                    description: How often the pods have failed to turn ready in time.
                    format: int32
                    minimum: 0
                    type: integer
                  requeueAt:
                    description: When the Workload joins the queue again.
                    format: date-time
                    type: string
                type: object
              resourceRequests:
                description: What a waiting Workload would be charged, after defaults
                  and overhead.
                items:
                  properties:
                    name:
                      description: The pod set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    resources:
                      additionalProperties:
                        pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                      description: The amount for the whole set, per resource.
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              schedulingStats:
                description: The Workload's history, in numbers.
                properties:
                  evictions:
                    description: Evictions, counted by cause.
                    items:
                      properties:
                        count:
                          description: How often it happened.
                          format: int32
                          minimum: 0
                          type: integer
                        reason:
                          description: The reason of the Evicted condition.
                          maxLength: 316
                          type: string
                        underlyingCause:
                          description: A finer cause, or the empty string.
                          maxLength: 316
                          type: string
                      required:
                      - reason
                      - underlyingCause
                      - count
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-map-keys:
                    - reason
                    - underlyingCause
                    x-kubernetes-list-type: map
                type: object
              unhealthyNodes:
                description: Nodes of the topologyAssignment that have failed and
                  await replacement.
                items:
                  properties:
                    name:
                      description: The node.
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - message: clusterName may be cleared but not changed
              rule: '!has(self.clusterName) || !has(oldSelf.clusterName) || self.clusterName
                == oldSelf.clusterName'
            - message: clusterName and nominatedClusterNames exclude each other
              rule: '!has(self.clusterName) || !has(self.nominatedClusterNames) ||
                self.nominatedClusterNames.size() == 0'
        type: object
        x-kubernetes-validations:
        - message: status.admission must have one podSetAssignment for each pod set
          rule: '!has(self.status) || !has(self.status.admission) || (has(self.status.admission.podSetAssignments)
            && self.status.admission.podSetAssignments.size() == self.spec.podSets.size())
            || !has(self.status.conditions) || !self.status.conditions.exists(c, c.type
            == ''QuotaReserved'' && c.status == ''True'')'
        - message: spec.queueName is immutable while quota is reserved
          rule: '!has(self.spec) || !has(oldSelf.spec) || (has(self.spec.queueName)
            ? self.spec.queueName : '''') == (has(oldSelf.spec.queueName) ? oldSelf.spec.queueName
            : '''') || !has(oldSelf.status) || !has(oldSelf.status.conditions) ||
            !oldSelf.status.conditions.exists(c, c.type == ''QuotaReserved'' && c.status
            == ''True'')'
        - message: spec.maximumExecutionTimeSeconds is immutable while the Workload
            is admitted
          rule: '!has(self.spec) || !has(oldSelf.spec) || (has(self.spec.maximumExecutionTimeSeconds)
            ? self.spec.maximumExecutionTimeSeconds : 0) == (has(oldSelf.spec.maximumExecutionTimeSeconds)
            ? oldSelf.spec.maximumExecutionTimeSeconds : 0) || !has(oldSelf.status)
            || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c,
            c.type == ''Admitted'' && c.status == ''True'')'
        - message: the priority class is immutable while quota is reserved, except
            for the name of a WorkloadPriorityClass
          rule: '!has(self.spec) || !has(oldSelf.spec) || !has(oldSelf.status) ||
            !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c,
            c.type == ''QuotaReserved'' && c.status == ''True'') || (self.spec.priorityClassSource
            == (has(oldSelf.spec.priorityClassSource) ? oldSelf.spec.priorityClassSource
            : '''') && has(self.spec.priorityClassName) == has(oldSelf.spec.priorityClassName)
            && (self.spec.priorityClassSource != ''scheduling.k8s.io/priorityclass''
            || !has(self.spec.priorityClassName) || self.spec.priorityClassName ==
            oldSelf.spec.priorityClassName))'
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-controller-manager
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-leader-election-role
  namespace: kueue-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-manager-history-role
  namespace: kueue-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-manager-secrets-role
  namespace: kueue-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - kueue-webhook-server-cert
  resources:
  - secrets
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - ""
  resourceNames:
  - usher-postgres
  resources:
  - secrets
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-admissioncheck-editor-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - admissionchecks
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-admissioncheck-viewer-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - admissionchecks
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - admissionchecks/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-appwrapper-editor-role
rules:
- apiGroups:
  - workload.codeflare.dev
  resources:
  - appwrappers
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-appwrapper-viewer-role
rules:
- apiGroups:
  - workload.codeflare.dev
  resources:
  - appwrappers
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - workload.codeflare.dev
  resources:
  - appwrappers/status
  verbs:
  - get
---
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.kueue.x-k8s.io/batch-admin: "true"
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-batch-admin-role
---
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.kueue.x-k8s.io/batch-user: "true"
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-batch-user-role
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-capacity-viewer-role
rules:
- apiGroups:
  - ""
  resources:
  - limitranges
  - namespaces
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - deviceclasses
  - resourceclaimtemplates
  - resourceslices
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-clusterqueue-editor-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-clusterqueue-viewer-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-cohort-editor-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - cohorts
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-cohort-viewer-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - cohorts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - cohorts/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-event-viewer-role
rules:
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-jaxjob-editor-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - jaxjobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-jaxjob-viewer-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - jaxjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - jaxjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-job-editor-role
rules:
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-job-viewer-role
rules:
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-jobset-editor-role
rules:
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-jobset-viewer-role
rules:
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-leaderworkerset-editor-role
rules:
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-leaderworkerset-viewer-role
rules:
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-localqueue-editor-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-localqueue-viewer-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-manager-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - admissionchecks
  - clusterqueues
  - cohorts
  - localqueues
  - resourceflavors
  - topologies
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - provisioningrequestconfigs
  - workloadpriorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - admissionchecks/status
  - clusterqueues/status
  - cohorts/status
  - localqueues/status
  - workloads/status
  verbs:
  - patch
- apiGroups:
  - policy.usher
  resources:
  - budgets
  - queuepolicies
  - reservations
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - policy.usher
  resources:
  - budgets/status
  - queuepolicies/status
  - reservations/status
  verbs:
  - patch
- apiGroups:
  - autoscaling.x-k8s.io
  resources:
  - provisioningrequests
  verbs:
  - list
  - watch
  - create
  - delete
- apiGroups:
  - ""
  resources:
  - podtemplates
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads/finalizers
  verbs:
  - update
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - batch
  resources:
  - jobs/status
  verbs:
  - patch
- apiGroups:
  - batch
  resources:
  - jobs/finalizers
  verbs:
  - update
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets/finalizers
  verbs:
  - update
- apiGroups:
  - kubeflow.org
  resources:
  - jaxjobs
  - mpijobs
  - paddlejobs
  - pytorchjobs
  - tfjobs
  - xgboostjobs
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - kubeflow.org
  resources:
  - jaxjobs/finalizers
  - mpijobs/finalizers
  - paddlejobs/finalizers
  - pytorchjobs/finalizers
  - tfjobs/finalizers
  - xgboostjobs/finalizers
  verbs:
  - update
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  - rayjobs
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ray.io
  resources:
  - rayclusters/finalizers
  - rayjobs/finalizers
  verbs:
  - update
- apiGroups:
  - workload.codeflare.dev
  resources:
  - appwrappers
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - workload.codeflare.dev
  resources:
  - appwrappers/finalizers
  verbs:
  - update
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - apps
  resources:
  - replicasets
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - batch
  resources:
  - cronjobs
  verbs:
  - get
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - limitranges
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - deviceclasses
  - resourceclaims
  - resourceclaimtemplates
  - resourceslices
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - pods/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - pods/finalizers
  verbs:
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - list
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - extension-apiserver-authentication
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - kueue-mutating-webhook-configuration
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - kueue-validating-webhook-configuration
  resources:
  - validatingwebhookconfigurations
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - clusterqueues.kueue.x-k8s.io
  - cohorts.kueue.x-k8s.io
  - localqueues.kueue.x-k8s.io
  - multikueueclusters.kueue.x-k8s.io
  - workloads.kueue.x-k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-mpijob-editor-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - mpijobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-mpijob-viewer-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - mpijobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - mpijobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-paddlejob-editor-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - paddlejobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-paddlejob-viewer-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - paddlejobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - paddlejobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-pending-workloads-cq-viewer-role
rules:
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - clusterqueues/pendingworkloads
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-pending-workloads-lq-viewer-role
rules:
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - localqueues/pendingworkloads
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-policy-editor-role
rules:
- apiGroups:
  - policy.usher
  resources:
  - budgets
  - queuepolicies
  - reservations
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-policy-viewer-role
rules:
- apiGroups:
  - policy.usher
  resources:
  - budgets
  - queuepolicies
  - reservations
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - policy.usher
  resources:
  - budgets/status
  - queuepolicies/status
  - reservations/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-provisioningrequest-viewer-role
rules:
- apiGroups:
  - autoscaling.x-k8s.io
  resources:
  - provisioningrequests
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-provisioningrequestconfig-editor-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - provisioningrequestconfigs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-provisioningrequestconfig-viewer-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - provisioningrequestconfigs
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-pytorchjob-editor-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - pytorchjobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-pytorchjob-viewer-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - pytorchjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - pytorchjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-raycluster-editor-role
rules:
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-raycluster-viewer-role
rules:
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ray.io
  resources:
  - rayclusters/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-rayjob-editor-role
rules:
- apiGroups:
  - ray.io
  resources:
  - rayjobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-rayjob-viewer-role
rules:
- apiGroups:
  - ray.io
  resources:
  - rayjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ray.io
  resources:
  - rayjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-resourceflavor-editor-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - resourceflavors
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-resourceflavor-viewer-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - resourceflavors
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-tfjob-editor-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - tfjobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-tfjob-viewer-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - tfjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - tfjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-topology-editor-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - topologies
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-topology-viewer-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - topologies
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-views-viewer-role
rules:
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - views
  verbs:
  - get
- apiGroups:
  - visibility.kueue.x-k8s.io
  resourceNames:
  - submission
  - diff
  resources:
  - views
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-workload-editor-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-workload-viewer-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-workloadpriorityclass-editor-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloadpriorityclasses
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: kueue-workloadpriorityclass-viewer-role
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloadpriorityclasses
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-xgboostjob-editor-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - xgboostjobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: kueue
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: kueue-xgboostjob-viewer-role
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - xgboostjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - xgboostjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-leader-election-rolebinding
  namespace: kueue-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kueue-leader-election-role
subjects:
- kind: ServiceAccount
  name: kueue-controller-manager
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-manager-history-rolebinding
  namespace: kueue-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kueue-manager-history-role
subjects:
- kind: ServiceAccount
  name: kueue-controller-manager
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-manager-secrets-rolebinding
  namespace: kueue-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kueue-manager-secrets-role
subjects:
- kind: ServiceAccount
  name: kueue-controller-manager
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-manager-rolebinding
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueue-manager-role
subjects:
- kind: ServiceAccount
  name: kueue-controller-manager
  namespace: kueue-system
---
apiVersion: v1
data:
  controller_manager_config.yaml: |
    # Usher's configuration, in Kueue's format. It is read once, at start-up, so restart the Deployment
    # after a change. An unknown key is an error. Settings that are commented out show their defaults,
    # unless they are marked as examples.
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration

    # The kinds of job to queue. A kind whose CRD is installed later is picked up without a restart.
    integrations:
      frameworks:
      - batch/job
      - pod
      - deployment
      - statefulset
      - jobset.x-k8s.io/jobset
      - leaderworkerset.x-k8s.io/leaderworkerset
      - kubeflow.org/mpijob
      - ray.io/raycluster
      - ray.io/rayjob
      - workload.codeflare.dev/appwrapper
      # Off, as in Kueue. A job of a kind that is off is refused if it has a queue label.
      # - kubeflow.org/jaxjob
      # - kubeflow.org/paddlejob
      # - kubeflow.org/pytorchjob
      # - kubeflow.org/tfjob
      # - kubeflow.org/xgboostjob
      # Any other kind with a suspend field goes under `kinds`: see docs/kinds.md.
      # Example: job labels to copy to the Workload.
      # labelKeysToCopy: [team]

    # Where jobs are managed. The selector must leave out kube-system and Usher's own namespace.
    # managedJobsNamespaceSelector:
    #   matchExpressions:
    #   - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kueue-system]}

    # If true, a job without a queue label stays suspended until it gets one.
    # manageJobsWithoutQueueName: false

    # Example: portals that may submit jobs for others, by setting the annotation usher/user.
    # users:
    #   trustedSubmitters: ["system:serviceaccount:portal:submitter"]

    # A job whose pods do not all turn ready in time gives up its quota and queues again.
    # waitForPodsReady:
    #   timeout: 30m
    #   recoveryTimeout: 30m        # after a ready job loses a pod; 0s waits for ever
    #   blockAdmission: false       # if true, nothing is admitted while an admitted job is not ready
    #   requeuingStrategy:
    #     timestamp: Eviction       # or Creation, to keep the job's place in the queue
    #     backoffBaseSeconds: 60
    #     backoffMaxSeconds: 3600
    #     backoffLimitCount: 5      # example: deactivate after this many tries; no limit by default

    # Example: resources that need no quota, and resources that are charged as others.
    # resources:
    #   excludeResourcePrefixes: [example.com/]
    #   transformations:
    #   - input: nvidia.com/mig-1g.5gb
    #     strategy: Replace
    #     outputs: {example.org/gpu-memory: 5Gi}

    # Example: clean up after a while. By default nothing is deleted.
    # objectRetentionPolicies:
    #   workloads:
    #     afterFinished: 24h              # deletes the Workload and keeps the job
    #     afterDeactivatedByKueue: 168h   # deletes the job

    # Example: share a cohort's idle quota by weight. Off by default.
    # fairSharing:
    #   preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]

    # Example: pods that do not count against a node's capacity in topology-aware placement.
    # topology:
    #   ignorePods:
    #   - namespace: node-checks
    #     labelSelector:
    #       matchLabels: {app: burn-in}

    # Records of ended jobs, and daily sums of usage, for `kubectl usher history` and `usage`.
    # jobHistory:
    #   enable: true
    #   maxRecords: 100000

    # The rate of requests to the API server. A negative qps lifts the limit.
    # clientConnection:
    #   qps: 300
    #   burst: 500

    leaderElection:
      leaderElect: true
      # resourceName: c1f6bfd2.kueue.x-k8s.io
      # leaseDuration: 15s
      # renewDeadline: 10s
      # retryPeriod: 2s

    # /healthz and /readyz.
    health:
      healthProbeBindAddress: ":8081"

    # /metrics for Prometheus, over TLS. "0" is off.
    metrics:
      bindAddress: ":8443"
      # Quota and usage by ClusterQueue, flavor and resource, which the Grafana dashboard plots.
      enableClusterQueueResources: true
      # localQueueMetrics:
      #   enable: true
      #   localQueueSelector:
      #     matchLabels: {metrics: "true"}

    webhook:
      port: 9443
      # Holds tls.crt and tls.key when internalCertManagement is off. Changes are picked up.
      # certDir: /tmp/k8s-webhook-server/serving-certs

    # Usher makes and renews the webhooks' certificate, and publishes its CA.
    # internalCertManagement:
    #   enable: true
    #   webhookServiceName: kueue-webhook-service
    #   webhookSecretName: kueue-webhook-server-cert
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-manager-config
  namespace: kueue-system
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-webhook-server-cert
  namespace: kueue-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: metrics-service
    app.kubernetes.io/name: kueue
    control-plane: controller-manager
  name: kueue-controller-manager-metrics-service
  namespace: kueue-system
spec:
  ports:
  - name: https
    port: 8443
    targetPort: 8443
  selector:
    app.kubernetes.io/name: kueue
    control-plane: controller-manager
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-visibility-server
  namespace: kueue-system
spec:
  ports:
  - name: https
    port: 443
    targetPort: 8082
  selector:
    app.kubernetes.io/name: kueue
    control-plane: controller-manager
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-webhook-service
  namespace: kueue-system
spec:
  ports:
  - name: https
    port: 443
    targetPort: 9443
  selector:
    app.kubernetes.io/name: kueue
    control-plane: controller-manager
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: kueue
    control-plane: controller-manager
  name: kueue-controller-manager
  namespace: kueue-system
spec:
  minReadySeconds: 5
  replicas: 2
  selector:
    matchLabels:
      control-plane: controller-manager
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kueue
        control-plane: controller-manager
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: kueue
                  control-plane: controller-manager
              topologyKey: kubernetes.io/hostname
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: kueue
                  control-plane: controller-manager
              topologyKey: topology.kubernetes.io/zone
            weight: 50
      containers:
      - args:
        - run
        - --config=/etc/usher/controller_manager_config.yaml
        - --shutdown-delay=5s
        image: usher
        imagePullPolicy: IfNotPresent
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 20
          timeoutSeconds: 5
        name: manager
        ports:
        - containerPort: 9443
          name: webhook-server
        - containerPort: 8082
          name: visibility
        - containerPort: 8443
          name: metrics
        - containerPort: 8081
          name: health
        readinessProbe:
          httpGet:
            path: /readyz?exclude=watches
            port: health
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 200m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/usher
          name: config
          readOnly: true
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: kueue-controller-manager
      terminationGracePeriodSeconds: 30
      volumes:
      - configMap:
          name: kueue-manager-config
        name: config
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-manager-pdb
  namespace: kueue-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kueue
      control-plane: controller-manager
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: v1beta1.visibility.kueue.x-k8s.io
spec:
  group: visibility.kueue.x-k8s.io
  groupPriorityMinimum: 100
  insecureSkipTLSVerify: true
  service:
    name: kueue-visibility-server
    namespace: kueue-system
  version: v1beta1
  versionPriority: 90
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: v1beta2.visibility.kueue.x-k8s.io
spec:
  group: visibility.kueue.x-k8s.io
  groupPriorityMinimum: 100
  insecureSkipTLSVerify: true
  service:
    name: kueue-visibility-server
    namespace: kueue-system
  version: v1beta2
  versionPriority: 100
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: usher
spec:
  distinguisherMethod:
    type: ByUser
  matchingPrecedence: 1000
  priorityLevelConfiguration:
    name: workload-high
  rules:
  - resourceRules:
    - apiGroups:
      - '*'
      clusterScope: true
      namespaces:
      - '*'
      resources:
      - '*'
      verbs:
      - '*'
    subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: kueue-controller-manager
        namespace: kueue-system
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: usher-leader-election
spec:
  distinguisherMethod:
    type: ByUser
  matchingPrecedence: 250
  priorityLevelConfiguration:
    name: leader-election
  rules:
  - resourceRules:
    - apiGroups:
      - coordination.k8s.io
      namespaces:
      - '*'
      resources:
      - leases
      verbs:
      - '*'
    subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: kueue-controller-manager
        namespace: kueue-system
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-mutating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate-job
  failurePolicy: Fail
  matchConditions:
  - expression: request.operation == 'CREATE' || request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager'
      && (object.?spec != oldObject.?spec || object.metadata.?labels[?'kueue.x-k8s.io/queue-name']
      != oldObject.metadata.?labels[?'kueue.x-k8s.io/queue-name'] || object.metadata.?labels[?'usher/user-checked']
      != oldObject.metadata.?labels[?'usher/user-checked'] || ['usher/user', 'usher/top'].exists(k,
      object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]))
    name: new-or-edited-and-not-by-usher
  - expression: 'request.operation != ''CREATE'' || ![object.?spec.?template, object.?spec.?headGroupSpec.?template].exists(t,
      t.?metadata.?annotations[?''kueue.x-k8s.io/workload''].hasValue()) || !object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false) && o.kind in [''AppWrapper'', ''JobSet'', ''MPIJob'',
      ''RayJob''] && authorizer.group({''AppWrapper'': ''workload.codeflare.dev'',
      ''JobSet'': ''jobset.x-k8s.io'', ''MPIJob'': ''kubeflow.org'', ''RayJob'': ''ray.io''}[o.kind]).resource(o.kind.lowerAscii()
      + ''s'') .subresource(''status'') .namespace(object.metadata.?annotations[?''usher/user''].hasValue()
      ? '''' : request.namespace) .check(''update'').allowed())'
    name: no-new-child-of-a-started-job
  name: mjob.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - jobs
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    operations:
    - CREATE
    - UPDATE
    resources:
    - jobsets
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - jaxjobs
    - paddlejobs
    - pytorchjobs
    - tfjobs
    - xgboostjobs
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - mpijobs
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - rayclusters
    - rayjobs
    - rayservices
  - apiGroups:
    - workload.codeflare.dev
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - appwrappers
  - apiGroups:
    - trainer.kubeflow.org
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - trainjobs
  - apiGroups:
    - sparkoperator.k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - sparkapplications
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate-job
  failurePolicy: Ignore
  matchConditions:
  - expression: request.operation == 'CREATE' || request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager'
      && (object.?spec != oldObject.?spec || object.metadata.?labels[?'kueue.x-k8s.io/queue-name']
      != oldObject.metadata.?labels[?'kueue.x-k8s.io/queue-name'] || object.metadata.?labels[?'usher/user-checked']
      != oldObject.metadata.?labels[?'usher/user-checked'] || ['usher/user', 'usher/top'].exists(k,
      object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]))
    name: new-or-edited-and-not-by-usher
  - expression: request.operation != 'CREATE' || !object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false) && o.kind in ['AppWrapper', 'JobSet', 'MPIJob',
      'RayJob']) || ![object.?spec.?template, object.?spec.?headGroupSpec.?template].exists(t,
      t.?metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue())
    name: no-new-child-of-a-started-job
  - expression: 'request.operation == ''CREATE'' ? !object.metadata.?labels[?''kueue.x-k8s.io/queue-name''].hasValue()
      || !object.metadata.?annotations[?''usher/queued-at''].hasValue() : !oldObject.metadata.?labels[?''kueue.x-k8s.io/queue-name''].hasValue()'
    name: not-dealt-with
  name: unlabelled.mjob.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - jobs
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    operations:
    - CREATE
    - UPDATE
    resources:
    - jobsets
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - jaxjobs
    - paddlejobs
    - pytorchjobs
    - tfjobs
    - xgboostjobs
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - mpijobs
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - rayclusters
    - rayjobs
    - rayservices
  - apiGroups:
    - workload.codeflare.dev
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - appwrappers
  - apiGroups:
    - trainer.kubeflow.org
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - trainjobs
  - apiGroups:
    - sparkoperator.k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - sparkapplications
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate--v1-pod
  failurePolicy: Fail
  matchConditions:
  - expression: '!object.metadata.?annotations[?''kueue.x-k8s.io/workload''].hasValue()
      || object.metadata.?labels[?''kueue.x-k8s.io/managed''].hasValue() || !object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false))'
    name: not-of-a-started-job
  name: mpod.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate--v1-pod
  failurePolicy: Ignore
  matchConditions:
  - expression: '!object.metadata.?annotations[?''kueue.x-k8s.io/workload''].hasValue()
      || object.metadata.?labels[?''kueue.x-k8s.io/managed''].hasValue() || !object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false))'
    name: not-of-a-started-job
  - expression: '!object.metadata.?labels[?''kueue.x-k8s.io/queue-name''].hasValue()
      || !object.spec.?schedulingGates.orValue([]).exists(g, g.name == ''kueue.x-k8s.io/admission'')'
    name: not-dealt-with
  name: unlabelled.mpod.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
  sideEffects: None
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate--v1-pod
  failurePolicy: Fail
  matchConditions:
  - expression: object.metadata.?annotations[?'kueue.x-k8s.io/pod-suspending-parent'].hasValue()
    name: of-a-queued-parent
  name: parented.mpod.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: DoesNotExist
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate-job
  failurePolicy: Fail
  matchConditions:
  - expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec ||
      object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations
      != oldObject.metadata.?annotations
    name: new-or-edited
  name: mserving.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - deployments
    - statefulsets
  - apiGroups:
    - leaderworkerset.x-k8s.io
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - leaderworkersets
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate-job
  failurePolicy: Ignore
  matchConditions:
  - expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec ||
      object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations
      != oldObject.metadata.?annotations
    name: new-or-edited
  - expression: '!object.metadata.?labels[?''kueue.x-k8s.io/queue-name''].hasValue()
      || ![object.?spec.?template, object.?spec.?leaderWorkerTemplate.?workerTemplate].exists(t,
      t.?metadata.?annotations[?''kueue.x-k8s.io/pod-suspending-parent''].hasValue()
      && t.?metadata.?labels[?''kueue.x-k8s.io/queue-name''] == object.metadata.?labels[?''kueue.x-k8s.io/queue-name''])'
    name: not-dealt-with
  name: unlabelled.mserving.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - deployments
    - statefulsets
  - apiGroups:
    - leaderworkerset.x-k8s.io
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - leaderworkersets
  sideEffects: None
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate-user
  failurePolicy: Fail
  matchConditions:
  - expression: request.operation == 'CREATE' || ['usher/user', 'usher/top'].exists(k,
      object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]) ||
      ['kueue.x-k8s.io/queue-name', 'kueue.x-k8s.io/managed', 'usher/user-checked'].exists(k,
      object.metadata.?labels[?k].hasValue() != oldObject.metadata.?labels[?k].hasValue())
    name: new-or-user-edited
  name: user.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - pods
    - pods/status
  - apiGroups:
    - batch
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - jobs/status
    - cronjobs
    - cronjobs/status
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - replicasets
    - replicasets/status
    - deployments/status
    - statefulsets/status
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate-user
  failurePolicy: Fail
  matchConditions:
  - expression: request.operation == 'CREATE' || ['usher/user', 'usher/top'].exists(k,
      object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]) ||
      ['kueue.x-k8s.io/queue-name', 'kueue.x-k8s.io/managed', 'usher/user-checked'].exists(k,
      object.metadata.?labels[?k].hasValue() != oldObject.metadata.?labels[?k].hasValue())
    name: new-or-user-edited
  - expression: 'request.operation == ''CREATE'' ? !authorizer.group('''').resource(''users'').check(''impersonate'').allowed()
      : object.metadata.?labels[?''usher/user-checked''].hasValue() || request.kind.kind
      == ''Pod'' || request.?subResource.orValue('''') != '''''
    name: not-restored-or-replaced
  name: checked.user.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: usher/user-checked
      operator: Exists
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - pods
    - pods/status
  - apiGroups:
    - batch
    - apps
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - '*/status'
  - apiGroups:
    - batch
    - apps
    - jobset.x-k8s.io
    - kubeflow.org
    - leaderworkerset.x-k8s.io
    - ray.io
    - workload.codeflare.dev
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - '*'
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate-user
  failurePolicy: Ignore
  matchConditions:
  - expression: 'request.operation == ''CREATE'' ? request.kind.kind == ''CronJob''
      || object.metadata.?annotations[?''usher/user''].hasValue() && (request.kind.kind
      == ''Binding'' || !object.metadata.?labels[?''kueue.x-k8s.io/queue-name''].hasValue())
      : object.spec != oldObject.spec || object.metadata.?labels[?''usher/user-checked'']
      != oldObject.metadata.?labels[?''usher/user-checked''] || object.metadata.?annotations[?''usher/user'']
      != oldObject.metadata.?annotations[?''usher/user'']'
    name: edited-cron-job-or-user
  name: unlabelled.user.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - cronjobs
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - replicasets
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - bindings
    - pods/binding
  sideEffects: None
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate-kueue-x-k8s-io-v1beta2-clusterqueue
  failurePolicy: Fail
  name: mclusterqueue.kb.io
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    resources:
    - clusterqueues
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate-kueue-x-k8s-io-v1beta2-resourceflavor
  failurePolicy: Fail
  name: mresourceflavor.kb.io
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    resources:
    - resourceflavors
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /mutate-kueue-x-k8s-io-v1beta2-workload
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager'
      && (request.operation == 'CREATE' || object.metadata.?annotations[?'usher/user']
      != oldObject.metadata.?annotations[?'usher/user'])
    name: new-or-user-edited-and-not-by-usher
  name: mworkload.kb.io
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - workloads
  sideEffects: None
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-validating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-job
  failurePolicy: Fail
  matchConditions:
  - expression: 'request.operation == ''CREATE'' ? !has(object.metadata.annotations)
      || !(''usher/queued-at'' in object.metadata.annotations) : request.userInfo.username
      != ''system:serviceaccount:kueue-system:kueue-controller-manager'' && (object.metadata.generation
      != oldObject.metadata.generation || object.metadata.?labels != oldObject.metadata.?labels
      || object.metadata.?annotations != oldObject.metadata.?annotations)'
    name: unchecked-and-not-usher
  - expression: request.operation != 'CREATE' || !object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false) && o.kind in ['AppWrapper', 'JobSet', 'MPIJob',
      'RayJob']) || ![object.?spec.?template, object.?spec.?headGroupSpec.?template].exists(t,
      t.?metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue())
    name: no-new-child-of-a-started-job
  name: vjob.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - jobs
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    operations:
    - CREATE
    - UPDATE
    resources:
    - jobsets
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - jaxjobs
    - paddlejobs
    - pytorchjobs
    - tfjobs
    - xgboostjobs
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - mpijobs
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - rayclusters
    - rayjobs
    - rayservices
  - apiGroups:
    - workload.codeflare.dev
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - appwrappers
  - apiGroups:
    - trainer.kubeflow.org
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - trainjobs
  - apiGroups:
    - sparkoperator.k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - sparkapplications
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-job
  failurePolicy: Ignore
  matchConditions:
  - expression: 'request.operation == ''CREATE'' ? !has(object.metadata.annotations)
      || !(''usher/queued-at'' in object.metadata.annotations) : request.userInfo.username
      != ''system:serviceaccount:kueue-system:kueue-controller-manager'' && (object.metadata.generation
      != oldObject.metadata.generation || object.metadata.?labels != oldObject.metadata.?labels
      || object.metadata.?annotations != oldObject.metadata.?annotations)'
    name: unchecked-and-not-usher
  - expression: request.operation != 'CREATE' || !object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false) && o.kind in ['AppWrapper', 'JobSet', 'MPIJob',
      'RayJob']) || ![object.?spec.?template, object.?spec.?headGroupSpec.?template].exists(t,
      t.?metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue())
    name: no-new-child-of-a-started-job
  name: unlabelled.vjob.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: DoesNotExist
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - jobs
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    operations:
    - UPDATE
    resources:
    - jobsets
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - jaxjobs
    - paddlejobs
    - pytorchjobs
    - tfjobs
    - xgboostjobs
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    operations:
    - UPDATE
    resources:
    - mpijobs
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - rayclusters
    - rayjobs
    - rayservices
  - apiGroups:
    - workload.codeflare.dev
    apiVersions:
    - v1beta2
    operations:
    - UPDATE
    resources:
    - appwrappers
  - apiGroups:
    - trainer.kubeflow.org
    apiVersions:
    - v1alpha1
    operations:
    - UPDATE
    resources:
    - trainjobs
  - apiGroups:
    - sparkoperator.k8s.io
    apiVersions:
    - v1beta2
    operations:
    - UPDATE
    resources:
    - sparkapplications
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-job
  failurePolicy: Fail
  matchConditions:
  - expression: 'request.operation == ''CREATE'' ? !object.metadata.?annotations[?''usher/queued-at''].hasValue()
      || request.kind.kind == ''MPIJob'' && request.kind.version != ''v2beta1'' :
      !oldObject.metadata.?labels[?''kueue.x-k8s.io/queue-name''].hasValue()'
    name: unchecked-or-newly-labelled
  - expression: request.operation != 'CREATE' || !object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false) && o.kind in ['AppWrapper', 'JobSet', 'MPIJob',
      'RayJob']) || ![object.?spec.?template, object.?spec.?headGroupSpec.?template].exists(t,
      t.?metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue())
    name: no-new-child-of-a-started-job
  name: version.vjob.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
  rules:
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - jobsets
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - jaxjobs
    - mpijobs
    - paddlejobs
    - pytorchjobs
    - tfjobs
    - xgboostjobs
  - apiGroups:
    - ray.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - rayclusters
    - rayjobs
    - rayservices
  - apiGroups:
    - workload.codeflare.dev
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - appwrappers
  - apiGroups:
    - trainer.kubeflow.org
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - trainjobs
  - apiGroups:
    - sparkoperator.k8s.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - sparkapplications
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-job-scale
  failurePolicy: Ignore
  matchConditions:
  - expression: object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)
    name: raised
  name: scale.vjob.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - jaxjobs/scale
    - paddlejobs/scale
    - pytorchjobs/scale
    - tfjobs/scale
    - xgboostjobs/scale
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - deployments/scale
    - statefulsets/scale
  sideEffects: None
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate--v1-pod
  failurePolicy: Fail
  matchConditions:
  - expression: 'request.operation == ''CREATE'' ? !object.metadata.?annotations[?''usher/queued-at''].hasValue()
      && !object.metadata.?annotations[?''kueue.x-k8s.io/workload''].hasValue() :
      request.userInfo.username != ''system:serviceaccount:kueue-system:kueue-controller-manager''
      && (request.?subResource.orValue('''') == ''resize'' || object.spec.?schedulingGates
      != oldObject.spec.?schedulingGates || [[object.metadata, oldObject.metadata],
      [oldObject.metadata, object.metadata]].exists(m, m[0].?labels.orValue({}).exists(k,
      k.startsWith(''kueue.x-k8s.io/'') && m[0].labels[?k] != m[1].?labels[?k]) ||
      m[0].?annotations.orValue({}).exists(k, (k.startsWith(''kueue.x-k8s.io/'') ||
      k.startsWith(''usher/'')) && m[0].annotations[?k] != m[1].?annotations[?k])))'
    name: unchecked-and-not-usher
  name: vpod.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - pods
    - pods/resize
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate--v1-pod
  failurePolicy: Ignore
  matchConditions:
  - expression: 'request.operation == ''CREATE'' ? !object.metadata.?annotations[?''usher/queued-at''].hasValue()
      && !object.metadata.?annotations[?''kueue.x-k8s.io/workload''].hasValue() :
      request.userInfo.username != ''system:serviceaccount:kueue-system:kueue-controller-manager''
      && (request.?subResource.orValue('''') == ''resize'' || object.spec.?schedulingGates
      != oldObject.spec.?schedulingGates || [[object.metadata, oldObject.metadata],
      [oldObject.metadata, object.metadata]].exists(m, m[0].?labels.orValue({}).exists(k,
      k.startsWith(''kueue.x-k8s.io/'') && m[0].labels[?k] != m[1].?labels[?k]) ||
      m[0].?annotations.orValue({}).exists(k, (k.startsWith(''kueue.x-k8s.io/'') ||
      k.startsWith(''usher/'')) && m[0].annotations[?k] != m[1].?annotations[?k])))'
    name: unchecked-and-not-usher
  name: unlabelled.vpod.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: DoesNotExist
    - key: kueue.x-k8s.io/managed
      operator: Exists
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - pods
  sideEffects: None
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-started-pod
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager'
      && (request.?subResource.orValue('') == 'resize' || object.spec.containers.map(c,
      c.?resources.orValue({})) != oldObject.spec.containers.map(c, c.?resources.orValue({}))
      || object.metadata.?labels[?'kueue.x-k8s.io/podset'] != oldObject.metadata.?labels[?'kueue.x-k8s.io/podset']
      || object.metadata.?annotations[?'kueue.x-k8s.io/workload'] != oldObject.metadata.?annotations[?'kueue.x-k8s.io/workload']
      || oldObject.spec.?schedulingGates.orValue([]).exists(g, g.name == 'kueue.x-k8s.io/topology')
      && !object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'kueue.x-k8s.io/topology'))
    name: resized-or-unmarked-and-not-by-usher
  name: started.vpod.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/podset
      operator: Exists
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - pods
    - pods/resize
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-started-pod
  failurePolicy: Ignore
  matchConditions:
  - expression: object.metadata.?annotations[?'kubernetes.io/limit-ranger'].hasValue()
      || has(object.spec.overhead)
    name: given-defaults-or-overhead
  name: defaulted.vpod.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/podset
      operator: Exists
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
  sideEffects: None
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-job
  failurePolicy: Fail
  matchConditions:
  - expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec ||
      object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations
      != oldObject.metadata.?annotations
    name: new-or-edited
  name: vserving.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - deployments
    - statefulsets
  - apiGroups:
    - leaderworkerset.x-k8s.io
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - leaderworkersets
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-apps-v1-statefulset-scale
  failurePolicy: Ignore
  name: scale.vserving.kb.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - statefulsets/scale
  sideEffects: None
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-kueue-x-k8s-io-v1beta2-clusterqueue
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager'
      && (request.operation == 'CREATE' || object.metadata.generation != oldObject.metadata.generation
      || object.metadata.?annotations != oldObject.metadata.?annotations || object.?status
      != oldObject.?status)
    name: changed-and-not-usher
  name: vclusterqueue.kb.io
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - clusterqueues
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-kueue-x-k8s-io-v1beta2-cohort
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager'
      && (request.operation == 'CREATE' || object.metadata.generation != oldObject.metadata.generation
      || object.metadata.?annotations != oldObject.metadata.?annotations || object.?status
      != oldObject.?status)
    name: changed-and-not-usher
  name: vcohort.kb.io
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - cohorts
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-kueue-x-k8s-io-v1beta2-provisioningrequestconfig
  failurePolicy: Fail
  matchConditions:
  - expression: object.metadata.?annotations[?'usher/provisioning-timeout'].hasValue()
      && (request.operation == 'CREATE' || object.metadata.?annotations[?'usher/provisioning-timeout']
      != oldObject.metadata.?annotations[?'usher/provisioning-timeout'])
    name: new-timeout
  name: vprovisioningrequestconfig.kb.io
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - provisioningrequestconfigs
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-kueue-x-k8s-io-v1beta2-resourceflavor
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager'
      && (request.operation == 'CREATE' || object.metadata.generation != oldObject.metadata.generation
      || object.metadata.?annotations != oldObject.metadata.?annotations || object.?status
      != oldObject.?status)
    name: changed-and-not-usher
  name: vresourceflavor.kb.io
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - resourceflavors
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-kueue-x-k8s-io-v1beta2-workload
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager'
      && (request.operation == 'CREATE' || object.metadata.generation != oldObject.metadata.generation
      || object.metadata.?annotations != oldObject.metadata.?annotations || object.?status
      != oldObject.?status)
    name: changed-and-not-usher
  name: vworkload.kb.io
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - workloads
    - workloads/status
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-policy
  failurePolicy: Fail
  matchConditions:
  - expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec
    name: new-or-edited
  name: vpolicy.kb.io
  rules:
  - apiGroups:
    - policy.usher
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - budgets
    - queuepolicies
    - reservations
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      path: /validate-keys
  failurePolicy: Ignore
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager'
      && (object.metadata.?labels.orValue({}).exists(k, k.matches('^(usher|kueue)')
      && (request.operation == 'CREATE' || !oldObject.metadata.?labels[?k].hasValue()))
      || object.metadata.?annotations.orValue({}).exists(k, k.matches('^(usher|kueue)')
      && (request.operation == 'CREATE' || !oldObject.metadata.?annotations[?k].hasValue())))
    name: new-key-and-not-usher
  name: keys.kb.io
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - admissionchecks
    - clusterqueues
    - cohorts
    - localqueues
    - provisioningrequestconfigs
    - resourceflavors
    - topologies
    - workloadpriorityclasses
  sideEffects: None
  timeoutSeconds: 1
