/* feasibility.h: tells which workloads could not start even if they had the whole cluster.
 *
 * Only a lasting refusal counts.  A user's whole limit does, and so does a Budget of no hours.
 * Spending, dependencies, sweeps and other queues' Reservations do not. */
#pragma once

#include "usher/sched/wait_reason.h"

struct feasibility;

/* Takes a copy of the queues, nodes and policies that 'original' has now. */
struct feasibility *feasibility_create(struct sched *original, usec_t now);
void feasibility_destroy(struct feasibility *feasibility);

/* Returns why 'workload' can never start from 'now' on, or NULL if it can.  The reason lives as
 * long as 'feasibility'.  Workloads with the same demand, LocalQueue and user are tried only once,
 * so 'now' must not go back. */
atom_t feasibility_check(struct feasibility *feasibility, const struct sched_workload *workload,
                         usec_t now);

/* For a copy that is kept up to date: the scheduler to tell of changes other than policies, and a
 * check that remembers nothing.  It fills in a zeroed 'reason', which stays empty if 'workload' can
 * start. */
struct sched *feasibility_sched(struct feasibility *feasibility);
void feasibility_set_policy(struct feasibility *feasibility, enum policy_kind kind, atom_t name,
                            const struct policy *policy);
void feasibility_try(struct feasibility *feasibility, const struct sched_workload *workload,
                     usec_t now, struct wait_reason *reason);
