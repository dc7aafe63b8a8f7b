apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ClusterQueue
    listKind: ClusterQueueList
    plural: clusterqueues
    singular: clusterqueue
    shortNames: [cq]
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
    additionalPrinterColumns:
    - {name: Cohort, type: string, jsonPath: .spec.cohortName}
    - {name: Strategy, type: string, jsonPath: .spec.queueingStrategy, priority: 1}
    - {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
    - {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads, priority: 1}
    schema:
      openAPIV3Schema:
        description: >-
          A ClusterQueue is a quota and the line of Workloads that wait for it. Jobs reach it
          through a LocalQueue in their own namespace.
        type: object
        properties:
          apiVersion: &api-version {type: string, description: The API group and version.}
          kind: &kind {type: string, description: The name of this kind.}
          metadata: {type: object}
          spec:
            description: The quota, who may use it, and in what order.
            type: object
            x-kubernetes-validations:
            - rule: >-
                has(self.cohortName) || !has(self.resourceGroups) ||
                self.resourceGroups.all(g, g.flavors.all(f,
                f.resources.all(r, !has(r.borrowingLimit))))
              message: a borrowingLimit needs a cohortName
            properties:
              cohortName: &cohort-name
                description: >-
                  The cohort to join. Its members borrow each other's idle quota. No Cohort
                  object need exist.
                type: string
                maxLength: 253
                pattern: &subdomain '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
              fairSharing: &fair-sharing
                description: This queue's standing in its cohort, when fair sharing is on.
                type: object
                properties:
                  weight:
                    description: >-
                      A weight of 2 earns twice the share of a weight of 1. With 0, every
                      other contender comes first.
                    x-kubernetes-int-or-string: true
                    pattern: &quantity '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                    default: 1
              resourceGroups: &resource-groups
                description: >-
                  The quota. A pod set takes all resources of one group from the same flavor. A
                  resource or a flavor may appear in one group only, and a Workload that asks for a
                  resource which no group covers is not admitted.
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
                                  description: The amount that this queue owns, such as 4 or 8Gi.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
                                borrowingLimit:
                                  description: >-
                                    The most that it may use beyond its own quota. No limit if
                                    left out. Needs cohortName.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
                                lendingLimit:
                                  description: >-
                                    The most of its own quota that others may use while it is
                                    idle. No limit if left out. Needs cohortName.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
              namespaceSelector: &namespace-selector
                description: >-
                  The namespaces whose Workloads may be admitted. Write {} for all of them: if
                  the field is left out, none may.
                type: object
                x-kubernetes-map-type: atomic
                properties:
                  matchLabels:
                    description: Labels that a namespace must all have.
                    type: object
                    additionalProperties: {type: string}
                  matchExpressions:
                    description: Tests that a namespace's labels must all pass.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key:
                          description: The label to test.
                          type: string
                        operator:
                          description: One of In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: The values for In and NotIn.
                          type: array
                          x-kubernetes-list-type: atomic
                          items: {type: string}
              queueingStrategy: &queueing-strategy
                description: >-
                  Workloads line up by priority, then by arrival. Under StrictFIFO one that does
                  not fit holds up all behind it; under BestEffortFIFO they may pass it.
                type: string
                enum: [StrictFIFO, BestEffortFIFO]
                default: BestEffortFIFO
              flavorFungibility:
                description: Whether to settle for a flavor that needs borrowing or preemption.
                type: object
                default: {}
                x-kubernetes-validations: &fungibility-rules
                - rule: >-
                    !has(self.preference) ||
                    (self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor')
                  message: preference needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor
                properties:
                  whenCanBorrow:
                    description: >-
                      For a flavor that fits by borrowing. MayStopSearch takes it; TryNextFlavor
                      first looks for a better one.
                    type: string
                    enum: [MayStopSearch, TryNextFlavor]
                    default: MayStopSearch
                  whenCanPreempt:
                    description: >-
                      For a flavor that fits after preemption. MayStopSearch takes it;
                      TryNextFlavor first looks for a better one.
                    type: string
                    enum: [MayStopSearch, TryNextFlavor]
                    default: TryNextFlavor
                  preference: &preference
                    description: >-
                      Which to choose when one flavor needs borrowing and another preemption.
                      Borrowing, if left out.
                    type: string
                    enum: [BorrowingOverPreemption, PreemptionOverBorrowing]
              preemption: &preemption
                description: Whom a waiting Workload of this queue may evict to make room.
                type: object
                default: {}
                x-kubernetes-validations:
                - rule: >-
                    self.reclaimWithinCohort != 'Never' || !has(self.borrowWithinCohort) ||
                    self.borrowWithinCohort.policy == 'Never'
                  message: borrowWithinCohort needs a reclaimWithinCohort other than Never
                properties:
                  withinClusterQueue:
                    description: >-
                      Workloads of this queue: none, those of lower priority, or also those of
                      equal priority that arrived later.
                    type: string
                    enum: [Never, LowerPriority, LowerOrNewerEqualPriority]
                    default: Never
                  reclaimWithinCohort:
                    description: >-
                      Workloads of other queues in the cohort that are borrowing: none, those of
                      lower priority, or any.
                    type: string
                    enum: [Never, LowerPriority, Any]
                    default: Never
                  borrowWithinCohort:
                    description: >-
                      Whether a Workload that must itself borrow may evict other borrowers. Fair
                      sharing has its own rules and ignores this.
                    type: object
                    default: {}
                    properties:
                      policy:
                        description: Evict none of them, or those of lower priority.
                        type: string
                        enum: [Never, LowerPriority]
                        default: Never
                      maxPriorityThreshold:
                        description: Workloads above this priority are spared.
                        type: integer
                        format: int32
              admissionChecksStrategy: &admission-checks-strategy
                description: Approvals that a Workload needs between reserving quota and starting.
                type: object
                required: [admissionChecks]
                properties:
                  admissionChecks:
                    description: The checks, all of which must turn Ready.
                    type: array
                    minItems: 1
                    maxItems: 64
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items:
                      type: object
                      required: [name]
                      properties:
                        name:
                          description: The name of an AdmissionCheck.
                          type: string
                          minLength: 1
                          maxLength: 316
                        onFlavors:
                          description: >-
                            Limits the check to Workloads that were given one of these flavors.
                          type: array
                          maxItems: 64
                          x-kubernetes-list-type: set
                          items: {type: string, maxLength: 253, pattern: *subdomain}
              stopPolicy: &stop-policy
                description: >-
                  Hold admits nothing more and cancels reservations that have not become
                  admissions. HoldAndDrain also evicts what runs. None lets the queue work.
                type: string
                enum: [None, Hold, HoldAndDrain]
                default: None
              admissionScope: &admission-scope
                description: How the LocalQueues that feed this queue take turns.
                type: object
                required: [admissionMode]
                properties:
                  admissionMode:
                    description: >-
                      UsageBasedAdmissionFairSharing serves first the LocalQueue that has used
                      least. NoAdmissionFairSharing keeps one line for all.
                    type: string
                    enum: [UsageBasedAdmissionFairSharing, NoAdmissionFairSharing]
              concurrentAdmissionPolicy: &concurrent-admission-policy
                description: Stored so that Kueue's manifests apply. Usher does not act on it.
                type: object
                required: [migration]
                properties:
                  migration:
                    description: Whether a running Workload would move to an earlier flavor.
                    type: object
                    required: [mode]
                    properties:
                      mode:
                        description: Move when an earlier flavor frees up, or stay.
                        type: string
                        enum: [TryPreferredFlavors, RetainFirstAdmission]
                      constraints:
                        description: Bounds on such a move.
                        type: object
                        properties:
                          lastAcceptableFlavorName:
                            description: The last flavor in the list that is worth moving to.
                            type: string
                            maxLength: 253
                            pattern: *subdomain
          status: &status
            description: What waits and what is in use. Usher writes it.
            type: object
            properties:
              pendingWorkloads:
                description: How many Workloads wait for quota.
                type: integer
                format: int32
              pendingWorkloadsStatus:
                description: The front of the line, while anything waits.
                type: object
                properties:
                  clusterQueuePendingWorkload:
                    description: The first Workloads that wait, in the order in which they are tried.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required: [name, namespace]
                      properties:
                        name:
                          description: The Workload's name.
                          type: string
                        namespace:
                          description: The Workload's namespace.
                          type: string
                        estimatedStart:
                          description: Roughly when it should start. Absent if that is unknown.
                          type: string
                          format: date-time
                  lastChangeTime:
                    description: When the list last changed.
                    type: string
                    format: date-time
              reservingWorkloads:
                description: How many unfinished Workloads hold quota, admitted or not.
                type: integer
                format: int32
              admittedWorkloads:
                description: How many unfinished Workloads are admitted.
                type: integer
                format: int32
              flavorsReservation:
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
                          borrowed:
                            description: The part of total that exceeds the nominal quota.
                            x-kubernetes-int-or-string: true
                            pattern: *quantity
              flavorsUsage:
                description: The quota that admitted Workloads hold.
                type: array
                maxItems: 64
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: *flavor-usage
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
              conditions:
                description: >-
                  Active is True while the queue can admit. When False, its message gives every
                  cause, such as a missing flavor.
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
    additionalPrinterColumns:
    - {name: Cohort, type: string, jsonPath: .spec.cohort}
    - {name: Strategy, type: string, jsonPath: .spec.queueingStrategy, priority: 1}
    - {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
    - {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads, priority: 1}
    schema:
      openAPIV3Schema:
        description: The older form of a ClusterQueue, which Usher converts to and from v1beta2.
        type: object
        properties:
          apiVersion: *api-version
          kind: *kind
          metadata: {type: object}
          spec:
            description: The quota, who may use it, and in what order.
            type: object
            x-kubernetes-validations:
            - rule: >-
                has(self.cohort) || !has(self.resourceGroups) ||
                self.resourceGroups.all(g, g.flavors.all(f,
                f.resources.all(r, !has(r.borrowingLimit))))
              message: a borrowingLimit needs a cohort
            properties:
              cohort: *cohort-name
              fairSharing: *fair-sharing
              resourceGroups: *resource-groups
              namespaceSelector: *namespace-selector
              queueingStrategy: *queueing-strategy
              preemption: *preemption
              admissionChecksStrategy: *admission-checks-strategy
              stopPolicy: *stop-policy
              admissionScope: *admission-scope
              concurrentAdmissionPolicy: *concurrent-admission-policy
              admissionChecks:
                description: >-
                  AdmissionChecks for all flavors. Unless it is empty, this list replaces
                  admissionChecksStrategy.
                type: array
                maxItems: 64
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - rule: self.all(a, self.exists_one(b, a == b))
                  message: each check may be named once
                items: {type: string, minLength: 1, maxLength: 316}
              flavorFungibility:
                description: Whether to settle for a flavor that needs borrowing or preemption.
                type: object
                default: {}
                x-kubernetes-validations: *fungibility-rules
                properties:
                  whenCanBorrow:
                    description: As in v1beta2. Borrow is an older word for MayStopSearch.
                    type: string
                    enum: [MayStopSearch, TryNextFlavor, Borrow]
                    default: MayStopSearch
                  whenCanPreempt:
                    description: As in v1beta2. Preempt is an older word for MayStopSearch.
                    type: string
                    enum: [MayStopSearch, TryNextFlavor, Preempt]
                    default: TryNextFlavor
                  preference: *preference
          status: *status
