# The API server's cost per Workload write bounds how fast jobs start, so this schema is kept cheap:
#  - pod templates have no schema;
#  - what one writer always writes whole is atomic, which keeps managedFields short;
#  - a rule on change compares the field first, and searches the conditions only if it differs.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloads.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names:
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    singular: workload
    shortNames: [wl, kwl, kueueworkload, kueueworkloads]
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
    selectableFields:
    - jsonPath: .status.admission.clusterQueue
    additionalPrinterColumns: &columns
    - {name: Queue, type: string, jsonPath: .spec.queueName}
    - {name: Reserved in, type: string, jsonPath: .status.admission.clusterQueue}
    - {name: Admitted, type: string, jsonPath: '.status.conditions[?(@.type=="Admitted")].status'}
    - {name: Finished, type: string, jsonPath: '.status.conditions[?(@.type=="Finished")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Priority, type: integer, jsonPath: .spec.priority}
    - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="State")].reason'}
    schema:
      openAPIV3Schema:
        description: >-
          A Workload is a job's ticket in the queue: what it needs, and what it was given or why it
          waits. Usher makes one for each queued job.
        type: object
        x-kubernetes-validations:
        - &assignments-rule
          rule: >-
            !has(self.status) || !has(self.status.admission) ||
            (has(self.status.admission.podSetAssignments) &&
            self.status.admission.podSetAssignments.size() == self.spec.podSets.size()) ||
            !has(self.status.conditions) ||
            !self.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True')
          message: status.admission must have one podSetAssignment for each pod set
        - &queue-rule
          rule: >-
            !has(self.spec) || !has(oldSelf.spec) ||
            (has(self.spec.queueName) ? self.spec.queueName : '') ==
            (has(oldSelf.spec.queueName) ? oldSelf.spec.queueName : '') ||
            !has(oldSelf.status) || !has(oldSelf.status.conditions) ||
            !oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True')
          message: spec.queueName is immutable while quota is reserved
        - rule: >-
            !has(self.spec) || !has(oldSelf.spec) ||
            (has(oldSelf.spec.priorityClassRef)
            ? has(self.spec.priorityClassRef) &&
            self.spec.priorityClassRef.kind == oldSelf.spec.priorityClassRef.kind &&
            (self.spec.priorityClassRef.kind == 'WorkloadPriorityClass' ||
            self.spec.priorityClassRef.name == oldSelf.spec.priorityClassRef.name)
            : !has(self.spec.priorityClassRef)) ||
            !has(oldSelf.status) || !has(oldSelf.status.conditions) ||
            !oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True')
          message: >-
            spec.priorityClassRef is immutable while quota is reserved, except for the name of a
            WorkloadPriorityClass
        - &time-rule
          rule: >-
            !has(self.spec) || !has(oldSelf.spec) ||
            (has(self.spec.maximumExecutionTimeSeconds) ? self.spec.maximumExecutionTimeSeconds : 0) ==
            (has(oldSelf.spec.maximumExecutionTimeSeconds) ? oldSelf.spec.maximumExecutionTimeSeconds : 0) ||
            !has(oldSelf.status) || !has(oldSelf.status.conditions) ||
            !oldSelf.status.conditions.exists(c, c.type == 'Admitted' && c.status == 'True')
          message: spec.maximumExecutionTimeSeconds is immutable while the Workload is admitted
        properties:
          apiVersion: &api-version {type: string, description: The API group and version.}
          kind: &kind {type: string, description: The name of this kind.}
          metadata: {type: object}
          spec:
            description: What the job needs, and where it queues.
            type: object
            x-kubernetes-validations:
            - rule: has(self.priority) || !has(self.priorityClassRef)
              message: priorityClassRef needs priority
            properties:
              queueName: &queue-name
                description: The LocalQueue, in the same namespace. Frozen while quota is reserved.
                type: string
                maxLength: 253
                pattern: &subdomain '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
              active: &active
                description: >-
                  Set this to false to stop the job and take it out of the queue, and to true to
                  queue it again.
                type: boolean
                default: true
              priority: &priority
                description: Higher goes first, and may preempt lower.
                type: integer
                format: int32
              priorityClassRef:
                description: The class that priority came from.
                type: object
                x-kubernetes-map-type: atomic
                required: [group, kind, name]
                x-kubernetes-validations:
                - rule: (self.group == 'kueue.x-k8s.io') == (self.kind == 'WorkloadPriorityClass')
                  message: >-
                    WorkloadPriorityClass is in the group kueue.x-k8s.io, and PriorityClass in
                    scheduling.k8s.io
                properties:
                  group:
                    description: The API group of the class.
                    type: string
                    enum: [kueue.x-k8s.io, scheduling.k8s.io]
                  kind:
                    description: The kind of the class.
                    type: string
                    enum: [WorkloadPriorityClass, PriorityClass]
                  name:
                    description: The name of the class.
                    type: string
                    minLength: 1
                    maxLength: 253
                    pattern: *subdomain
              maximumExecutionTimeSeconds: &maximum-execution-time-seconds
                description: >-
                  The Workload is deactivated once it has been admitted for this long, over all of
                  its runs. Frozen while admitted.
                type: integer
                format: int32
                minimum: 1
              podSets: &pod-sets
                description: >-
                  The job's pods, in sets of like pods. All sets are admitted together. Frozen
                  while quota is reserved, except that a count may fall.
                type: array
                minItems: 1
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [template]
                  x-kubernetes-validations:
                  - rule: "!has(self.minCount) || self.minCount <= self.count"
                    message: minCount must not exceed count
                  properties:
                    name:
                      description: The name of the set.
                      type: string
                      maxLength: 63
                      pattern: &dns-label '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                      default: main
                    count:
                      description: How many pods run at once.
                      type: integer
                      format: int32
                      minimum: 0
                      default: 1
                    minCount:
                      description: >-
                        The fewest pods to start with if count does not fit. Only one set may have
                        it.
                      type: integer
                      format: int32
                      minimum: 1
                    template:
                      description: >-
                        The pod template, as the job had it before it started. For its fields, see
                        kubectl explain podtemplate.template.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-map-type: atomic
                    topologyRequest:
                      description: >-
                        How close together the pods must be. A level is the node label of one of
                        a Topology's levels.
                      type: object
                      x-kubernetes-map-type: atomic
                      properties:
                        required:
                          description: All pods must share one domain of this level.
                          type: string
                          maxLength: 63
                        preferred:
                          description: >-
                            One domain of this level if possible, else one of a wider level, else
                            several.
                          type: string
                          maxLength: 63
                        unconstrained:
                          description: The pods may go anywhere, and fill gaps first.
                          type: boolean
                        podSetSliceRequiredTopology:
                          description: Each slice must lie within one domain of this level.
                          type: string
                          maxLength: 63
                        podSetSliceSize:
                          description: How many pods make a slice.
                          type: integer
                          format: int32
                        podsetSliceRequiredTopologyConstraints:
                          description: Slices within slices, outermost first.
                          type: array
                          maxItems: 3
                          x-kubernetes-list-type: atomic
                          items:
                            type: object
                            required: [topology, size]
                            properties:
                              topology:
                                description: The level whose domains each hold whole slices.
                                type: string
                                minLength: 1
                                maxLength: 63
                              size:
                                description: How many pods make a slice at that level.
                                type: integer
                                format: int32
                                minimum: 1
                        podSetGroupName:
                          description: A leader and its workers share this name to be placed together.
                          type: string
                          maxLength: 256
                        podIndexLabel:
                          description: The pod label that holds a pod's rank.
                          type: string
                          maxLength: 317
                        subGroupIndexLabel:
                          description: >-
                            The pod label that holds the number of a pod's subgroup, such as a
                            JobSet's Job.
                          type: string
                          maxLength: 317
                        subGroupCount:
                          description: How many subgroups there are.
                          type: integer
                          format: int32
              preemptionGates: &preemption-gates
                description: Stored so that Kueue's manifests apply. Usher does not act on it.
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: &gate-name
                      description: The name of the gate.
                      type: string
                      minLength: 1
                      maxLength: 63
          status:
            description: What the Workload was given, or why it waits.
            type: object
            x-kubernetes-validations: &status-rules
            - rule: >-
                !has(self.clusterName) || !has(oldSelf.clusterName) ||
                self.clusterName == oldSelf.clusterName
              message: clusterName may be cleared but not changed
            - rule: >-
                !has(self.clusterName) || !has(self.nominatedClusterNames) ||
                self.nominatedClusterNames.size() == 0
              message: clusterName and nominatedClusterNames exclude each other
            properties:
              conditions: &conditions
                description: >-
                  QuotaReserved says whether the Workload holds quota, and if not, why. Admitted
                  lets the job start. PodsReady, Evicted, Preempted, Requeued and Finished follow
                  its life. The reason of State sums them up: Pending, Reserved, Admitted,
                  Evicting, Ending, Inactive or Finished.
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
              admission:
                description: The quota that the Workload holds. It stays on record after the finish.
                type: object
                x-kubernetes-map-type: atomic
                properties:
                  clusterQueue: &cluster-queue
                    description: The ClusterQueue that is charged.
                    type: string
                    maxLength: 253
                    pattern: *subdomain
                  podSetAssignments:
                    description: What each pod set was given.
                    type: array
                    maxItems: 18
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items:
                      type: object
                      properties:
                        name: &assigned-name
                          description: The pod set.
                          type: string
                          maxLength: 63
                          pattern: *dns-label
                          default: main
                        count: &assigned-count
                          description: How many pods were admitted; with minCount, maybe not all.
                          type: integer
                          format: int32
                          minimum: 0
                        flavors: &assigned-flavors
                          description: The flavor that each resource is taken from.
                          type: object
                          additionalProperties: {type: string, maxLength: 253, pattern: *subdomain}
                        resourceUsage: &assigned-resource-usage
                          description: The charge for the whole set, per resource.
                          type: object
                          additionalProperties: &quantity
                            x-kubernetes-int-or-string: true
                            pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                        delayedTopologyRequest: &assigned-delayed-topology-request
                          description: Pending while placement waits for an admission check.
                          type: string
                          enum: [Pending, Ready]
                        topologyAssignment:
                          description: How many pods go to each topology domain.
                          type: object
                          required: [levels, slices]
                          x-kubernetes-validations:
                          - rule: self.slices.all(s, s.valuesPerLevel.size() == self.levels.size())
                            message: each slice needs one entry in valuesPerLevel for each level
                          properties:
                            levels: &levels
                              description: The node labels that together identify a domain.
                              type: array
                              minItems: 1
                              maxItems: 16
                              x-kubernetes-list-type: atomic
                              items: {type: string, maxLength: 317}
                            slices:
                              description: >-
                                The domains in rank order, cut into runs whose names compress well.
                                These are not the slices of a topologyRequest.
                              type: array
                              maxItems: 1000
                              x-kubernetes-list-type: atomic
                              items:
                                type: object
                                required: [domainCount, valuesPerLevel, podCounts]
                                x-kubernetes-validations:
                                - rule: >-
                                    has(self.podCounts.individual)
                                    ? !has(self.podCounts.universal) &&
                                    self.podCounts.individual.size() == self.domainCount
                                    : has(self.podCounts.universal)
                                  message: podCounts needs either universal, or domainCount individual counts
                                - rule: >-
                                    self.valuesPerLevel.all(v, has(v.individual)
                                    ? !has(v.universal) && v.individual.roots.size() == self.domainCount
                                    : has(v.universal))
                                  message: each level needs either universal, or domainCount individual roots
                                properties:
                                  domainCount:
                                    description: How many domains the run has.
                                    type: integer
                                    format: int32
                                    minimum: 1
                                  valuesPerLevel:
                                    description: The domains' label values, level by level.
                                    type: array
                                    minItems: 1
                                    maxItems: 16
                                    x-kubernetes-list-type: atomic
                                    items:
                                      type: object
                                      properties:
                                        universal:
                                          description: The value, if all domains share it.
                                          type: string
                                          maxLength: 63
                                        individual:
                                          description: "A value per domain: prefix, root, suffix."
                                          type: object
                                          required: [roots]
                                          properties:
                                            prefix:
                                              description: What all values begin with.
                                              type: string
                                              maxLength: 63
                                            roots:
                                              description: The part that differs.
                                              type: array
                                              minItems: 1
                                              maxItems: 100000
                                              x-kubernetes-list-type: atomic
                                              items: {type: string, maxLength: 63}
                                            suffix:
                                              description: What all values end with.
                                              type: string
                                              maxLength: 63
                                  podCounts:
                                    description: The number of pods in each domain.
                                    type: object
                                    properties:
                                      universal:
                                        description: The number, if all domains share it.
                                        type: integer
                                        format: int32
                                        minimum: 1
                                      individual:
                                        description: A number per domain.
                                        type: array
                                        minItems: 1
                                        maxItems: 100000
                                        x-kubernetes-list-type: atomic
                                        items: {type: integer, format: int32, minimum: 1}
              resourceRequests: &resource-requests
                description: What a waiting Workload would be charged, after defaults and overhead.
                type: array
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  x-kubernetes-map-type: atomic
                  required: [name]
                  properties:
                    name: &pod-set-name
                      description: The pod set.
                      type: string
                      maxLength: 63
                      pattern: *dns-label
                    resources:
                      description: The amount for the whole set, per resource.
                      type: object
                      additionalProperties: *quantity
              reclaimablePods: &reclaimable-pods
                description: Pods that are done and will not be replaced, whose quota is given back.
                type: array
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, count]
                  properties:
                    name: *pod-set-name
                    count:
                      description: How many of its pods no longer need quota.
                      type: integer
                      format: int32
                      minimum: 0
              admissionChecks: &admission-checks
                description: The verdicts of the ClusterQueue's checks. Each check's controller writes its own.
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, state, message, lastTransitionTime]
                  properties:
                    name:
                      description: The AdmissionCheck.
                      type: string
                      minLength: 1
                      maxLength: 316
                    state:
                      description: >-
                        Pending keeps the quota and waits. Ready approves. Retry gives the quota
                        back and queues again. Rejected deactivates the Workload.
                      type: string
                      enum: [Pending, Ready, Retry, Rejected]
                    message:
                      description: The controller's explanation.
                      type: string
                      maxLength: 32768
                    lastTransitionTime:
                      description: When state took its present value.
                      type: string
                      format: date-time
                    requeueAfterSeconds:
                      description: With Retry, how long after lastTransitionTime to queue again.
                      type: integer
                      format: int32
                      minimum: 0
                    retryCount:
                      description: How many times in a row the check has said Retry.
                      type: integer
                      format: int32
                      minimum: 0
                    podSetUpdates:
                      description: Additions to the job's pod templates, made when it starts.
                      type: array
                      maxItems: 18
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: *pod-set-name
                          labels:
                            description: Labels to add.
                            type: object
                            additionalProperties: {type: string}
                          annotations:
                            description: Annotations to add.
                            type: object
                            additionalProperties: {type: string}
                          nodeSelector:
                            description: Entries to add to the nodeSelector.
                            type: object
                            additionalProperties: {type: string}
                          tolerations:
                            description: Tolerations to add.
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
              requeueState: &requeue-state
                description: The backoff after an eviction.
                type: object
                properties:
                  count:
                    description: How often the pods have failed to turn ready in time.
                    type: integer
                    format: int32
                    minimum: 0
                  requeueAt:
                    description: When the Workload joins the queue again.
                    type: string
                    format: date-time
              accumulatedPastExecutionTimeSeconds: &accumulated-past-execution-time-seconds
                description: The time spent admitted in earlier runs.
                type: integer
                format: int32
              schedulingStats: &scheduling-stats
                description: The Workload's history, in numbers.
                type: object
                properties:
                  evictions:
                    description: Evictions, counted by cause.
                    type: array
                    maxItems: 256
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [reason, underlyingCause]
                    items:
                      type: object
                      required: [reason, underlyingCause, count]
                      properties:
                        reason:
                          description: The reason of the Evicted condition.
                          type: string
                          maxLength: 316
                        underlyingCause:
                          description: A finer cause, or the empty string.
                          type: string
                          maxLength: 316
                        count:
                          description: How often it happened.
                          type: integer
                          format: int32
                          minimum: 0
              unhealthyNodes: &unhealthy-nodes
                description: Nodes of the topologyAssignment that have failed and await replacement.
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name:
                      description: The node.
                      type: string
                      maxLength: 63
              preemptionGates: &status-preemption-gates
                description: Stored so that Kueue's clients work. Usher does not act on it.
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, position, lastTransitionTime]
                  properties:
                    name: *gate-name
                    position:
                      description: The state of the gate.
                      type: string
                      enum: [Closed, Open]
                    lastTransitionTime:
                      description: When position took its present value.
                      type: string
                      format: date-time
              clusterName: &cluster-name
                description: The cluster that MultiKueue chose. Usher does not set it.
                type: string
                maxLength: 256
              nominatedClusterNames: &nominated-cluster-names
                description: The clusters that MultiKueue is trying. Usher does not set it.
                type: array
                maxItems: 20
                x-kubernetes-list-type: atomic
                items: {type: string, maxLength: 256}
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    subresources:
      status: {}
    additionalPrinterColumns: *columns
    schema:
      openAPIV3Schema:
        description: The older form of a Workload, which Usher converts to and from v1beta2.
        type: object
        x-kubernetes-validations:
        - *assignments-rule
        - *queue-rule
        - *time-rule
        - rule: >-
            !has(self.spec) || !has(oldSelf.spec) ||
            !has(oldSelf.status) || !has(oldSelf.status.conditions) ||
            !oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True') ||
            (self.spec.priorityClassSource ==
            (has(oldSelf.spec.priorityClassSource) ? oldSelf.spec.priorityClassSource : '') &&
            has(self.spec.priorityClassName) == has(oldSelf.spec.priorityClassName) &&
            (self.spec.priorityClassSource != 'scheduling.k8s.io/priorityclass' ||
            !has(self.spec.priorityClassName) ||
            self.spec.priorityClassName == oldSelf.spec.priorityClassName))
          message: >-
            the priority class is immutable while quota is reserved, except for the name of a
            WorkloadPriorityClass
        properties:
          apiVersion: *api-version
          kind: *kind
          metadata: {type: object}
          spec:
            description: What the job needs, and where it queues.
            type: object
            x-kubernetes-validations:
            - rule: has(self.priority) || !has(self.priorityClassName)
              message: priorityClassName needs priority
            properties:
              queueName: *queue-name
              active: *active
              priority: *priority
              maximumExecutionTimeSeconds: *maximum-execution-time-seconds
              podSets: *pod-sets
              preemptionGates: *preemption-gates
              priorityClassName:
                description: The class that priority came from.
                type: string
                maxLength: 253
                pattern: *subdomain
              priorityClassSource:
                description: The kind of that class. Without this, the name has no effect.
                type: string
                enum: [kueue.x-k8s.io/workloadpriorityclass, scheduling.k8s.io/priorityclass, ""]
                default: ""
          status:
            description: What the Workload was given, or why it waits.
            type: object
            x-kubernetes-validations: *status-rules
            properties:
              conditions: *conditions
              resourceRequests: *resource-requests
              reclaimablePods: *reclaimable-pods
              admissionChecks: *admission-checks
              requeueState: *requeue-state
              accumulatedPastExexcutionTimeSeconds: *accumulated-past-execution-time-seconds
              schedulingStats: *scheduling-stats
              unhealthyNodes: *unhealthy-nodes
              clusterName: *cluster-name
              nominatedClusterNames: *nominated-cluster-names
              preemptionGates: *status-preemption-gates
              admission:
                description: The quota that the Workload holds. It stays on record after the finish.
                type: object
                x-kubernetes-map-type: atomic
                properties:
                  clusterQueue: *cluster-queue
                  podSetAssignments:
                    description: What each pod set was given.
                    type: array
                    maxItems: 18
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items:
                      type: object
                      properties:
                        name: *assigned-name
                        count: *assigned-count
                        flavors: *assigned-flavors
                        resourceUsage: *assigned-resource-usage
                        delayedTopologyRequest: *assigned-delayed-topology-request
                        topologyAssignment:
                          description: How many pods go to each topology domain.
                          type: object
                          required: [levels, domains]
                          properties:
                            levels: *levels
                            domains:
                              description: The domains, in rank order.
                              type: array
                              x-kubernetes-list-type: atomic
                              items:
                                type: object
                                required: [values, count]
                                properties:
                                  values:
                                    description: The domain's label value for each level.
                                    type: array
                                    minItems: 1
                                    maxItems: 16
                                    x-kubernetes-list-type: atomic
                                    items: {type: string, maxLength: 63}
                                  count:
                                    description: The number of pods.
                                    type: integer
                                    format: int32
                                    minimum: 1
