/* feasibility.h: tells which workloads could not start even if they had the whole cluster. */
#pragma once

#include "usher/sched/wait_reason.h"

struct feasibility;

/* Takes a copy of the queues and nodes that 'original' has now. */
struct feasibility *feasibility_create(struct sched *original, usec_t now);
void feasibility_destroy(struct feasibility *feasibility);

/* Returns why 'workload' can never start, or NULL if it can.  The reason lives as long as
 * 'feasibility'.  Workloads with the same demand and LocalQueue are tried only once. */
atom_t feasibility_check(struct feasibility *feasibility, const struct sched_workload *workload);

/* For a copy that is kept up to date: the scheduler to tell of changes, and a check that remembers
 * nothing.  It fills in a zeroed 'reason', which stays empty if 'workload' can start. */
struct sched *feasibility_sched(struct feasibility *feasibility);
void feasibility_try(struct feasibility *feasibility, const struct sched_workload *workload,
                     struct wait_reason *reason);
