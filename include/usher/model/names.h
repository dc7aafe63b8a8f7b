/* names.h: the labels, annotations, gates and finalizers that users and other tools rely on. */
#pragma once

#define KUEUE_GROUP "kueue.x-k8s.io"
#define KUEUE_VERSION "v1beta2"
#define KUEUE_API_VERSION KUEUE_GROUP "/" KUEUE_VERSION

#define POLICY_GROUP "policy.usher"
#define POLICY_VERSION "v1"
#define POLICY_API_VERSION POLICY_GROUP "/" POLICY_VERSION

/* Set by users, on jobs. */
#define LABEL_QUEUE_NAME KUEUE_GROUP "/queue-name"
#define LABEL_PRIORITY_CLASS KUEUE_GROUP "/priority-class"
#define LABEL_MAX_EXEC_TIME KUEUE_GROUP "/max-exec-time-seconds"
#define LABEL_PREBUILT_WORKLOAD KUEUE_GROUP "/prebuilt-workload-name"
#define ANNOTATION_MIN_PARALLELISM KUEUE_GROUP "/job-min-parallelism"
#define ANNOTATION_COMPLETIONS_EQUAL KUEUE_GROUP "/job-completions-equal-parallelism"
#define ANNOTATION_ELASTIC KUEUE_GROUP "/elastic-job"
#define ANNOTATION_GATED_BY KUEUE_GROUP "/admission-gated-by"
#define ANNOTATION_HOLD "usher/hold"
#define ANNOTATION_EXPECTED_RUNTIME "usher/expected-runtime"
#define ANNOTATION_AFTER "usher/after"
#define ANNOTATION_SWEEP "usher/sweep"
#define ANNOTATION_SWEEP_LIMIT "usher/sweep-limit"
#define ANNOTATION_TOP "usher/top"

/* Set by users, on pod templates. */
#define ANNOTATION_REQUIRED_TOPOLOGY KUEUE_GROUP "/podset-required-topology"
#define ANNOTATION_PREFERRED_TOPOLOGY KUEUE_GROUP "/podset-preferred-topology"
#define ANNOTATION_UNCONSTRAINED_TOPOLOGY KUEUE_GROUP "/podset-unconstrained-topology"
#define ANNOTATION_SLICE_TOPOLOGY KUEUE_GROUP "/podset-slice-required-topology"
#define ANNOTATION_SLICE_SIZE KUEUE_GROUP "/podset-slice-size"
#define ANNOTATION_SLICE_CONSTRAINTS KUEUE_GROUP "/podset-slice-required-topology-constraints"
#define ANNOTATION_GROUP_NAME KUEUE_GROUP "/podset-group-name"
#define ANNOTATION_POD_INDEX_OFFSET KUEUE_GROUP "/pod-index-offset"

/* Set by admins, on ClusterQueues and Cohorts. */
#define ANNOTATION_PREEMPTION_FENCE "usher/preemption-fence"
#define ANNOTATION_MIN_RUNTIME "usher/min-runtime"
#define ANNOTATION_BACKFILL "usher/backfill"
#define ANNOTATION_DEFAULT_RUNTIME "usher/default-runtime"
#define ANNOTATION_MAX_RUNTIME "usher/max-runtime"

/* Set by admins, on ResourceFlavors. */
#define ANNOTATION_QUOTA_FROM_NODES "usher/quota-from-nodes"

/* Set by Usher, on queues and cohorts. */
#define ANNOTATION_EFFECTIVE_WEIGHT "usher/effective-weight"
#define ANNOTATION_PAST_USAGE "usher/past-usage"
#define ANNOTATION_USAGE_WARNING "usher/usage-warning"

/* Set by Usher, on jobs and Workloads. */
#define LABEL_JOB_UID KUEUE_GROUP "/job-uid"
#define ANNOTATION_STOPPING KUEUE_GROUP "/stopping"
#define ANNOTATION_USER "usher/user"
#define ANNOTATION_QUEUED_AT "usher/queued-at"
#define ANNOTATION_MET "usher/met"
#define ANNOTATION_PLACE "usher/place"
#define ANNOTATION_CLASS_VALUE "usher/class-value"
#define ANNOTATION_CLAIM "usher/claim"
#define ANNOTATION_RECORDED "usher/recorded"
#define FINALIZER_IN_USE KUEUE_GROUP "/resource-in-use"

/* Set by Usher, on the pod templates of a job that it starts. */
#define LABEL_POD_SET KUEUE_GROUP "/podset"
#define LABEL_LOCAL_QUEUE KUEUE_GROUP "/local-queue-name"
#define LABEL_CLUSTER_QUEUE KUEUE_GROUP "/cluster-queue-name"
#define ANNOTATION_WORKLOAD KUEUE_GROUP "/workload"
#define ANNOTATION_ADDED "usher/added"
#define GATE_TOPOLOGY KUEUE_GROUP "/topology"

/* Controllers of Kueue's that Usher lacks. */
#define CONTROLLER_MULTIKUEUE KUEUE_GROUP "/multikueue"
#define CONTROLLER_PROVISIONING KUEUE_GROUP "/provisioning-request"

#define LABEL_HOSTNAME "kubernetes.io/hostname"
#define DEFAULT_LOCAL_QUEUE "default"

/* What is shown for a job that has no ANNOTATION_USER. */
#define UNKNOWN_USER "(unknown)"
