/* feasibility.h: tells which workloads could not start even if they had the whole cluster. */
#pragma once

#include "usher/sched/sched.h"

struct feasibility;

/* Judges by the queues and nodes that 'model' has now. */
struct feasibility *feasibility_create(struct sched *original, usec_t now);
void feasibility_destroy(struct feasibility *feasibility);

/* Returns why 'workload' can never start, which lives as long as the feasibility; or NULL if it
 * can. Workloads that are alike are tried once. */
atom_t feasibility_check(struct feasibility *feasibility, const struct sched_workload *workload);
