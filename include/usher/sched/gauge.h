/* gauge.h: tells which workloads could not start even if they had the whole cluster. */
#pragma once

#include "usher/sched/sched.h"

struct gauge;

/* Judges by the queues and nodes that 'model' has now. */
struct gauge *gauge_create(struct sched *model, usec_t now);
void gauge_destroy(struct gauge *gauge);

/* Returns why 'workload' can never start, which lives as long as the gauge; or NULL if it can.
 * Workloads that are alike are tried once. */
atom_t gauge_check(struct gauge *gauge, const struct sched_workload *workload);
