/* feasibility.h: tells which workloads could not start even if they had the whole cluster. */
#pragma once

#include "usher/sched/sched.h"

struct feasibility;

/* Takes a copy of the queues and nodes that 'original' has now. */
struct feasibility *feasibility_create(struct sched *original, usec_t now);
void feasibility_destroy(struct feasibility *feasibility);

/* Returns why 'workload' can never start, or NULL if it can.  The reason lives as long as
 * 'feasibility'.  Workloads with the same demand and LocalQueue are tried only once. */
atom_t feasibility_check(struct feasibility *feasibility, const struct sched_workload *workload);
