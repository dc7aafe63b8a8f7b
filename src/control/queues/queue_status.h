/* queue_status.h: the status that a ClusterQueue, LocalQueue or Cohort should have. */
#pragma once

#include "usher/sched/view.h"

/* The objects that describe quota.  Only the first three have a status and usage annotations. */
enum queue_kind {
    KIND_CLUSTER_QUEUE,
    KIND_LOCAL_QUEUE,
    KIND_COHORT,
    KIND_FLAVOR,
    KIND_TOPOLOGY,
    KIND_CHECK,
    N_QUEUE_KINDS,
};

/* A merge patch of what differs from the status 'stored'.  NULL if nothing, or the kind has
 * none. */
cJSON *queue_status_plan(struct sched *sched, enum queue_kind kind, const struct meta *object,
                         const char *stored);
