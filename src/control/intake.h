/* intake.h: follows jobs and Workloads, tells which jobs are Usher's, and pairs them into units. */
#pragma once

#include "unit.h"

/* The job in 'jobs' that 'owner' names, by UID too; or NULL. */
const struct job *intake_find_owner(const struct job_store *jobs, atom_t namespace,
                                    const struct owner_ref *owner);

/* How far a chain of owners is followed. */
#define MAX_ANCESTORS 10

void intake_init(struct control *control);
void intake_destroy(struct control *control);

void intake_workload_changed(struct control *control, const struct store_change *change);
void intake_namespace_changed(struct control *control, const struct store_change *change);

/* The store for the kind of 'owner', or NULL if that is not an enabled job kind. */
struct job_store *intake_owner_store(const struct control *control, const struct owner_ref *owner);

/* The store for a kind, or NULL if it is not enabled. */
struct job_store *intake_kind_store(const struct control *control, const struct job_kind *kind);

/* The store of the unit's job, seen or not. */
struct job_store *intake_unit_store(const struct unit *unit);

/* The unit of the job that 'owner' is or leads to.  If there is none, '*top' is the last job of the
 * chain that has been seen, or NULL. */
struct unit *intake_find_ancestor(const struct control *control, atom_t namespace,
                                  const struct owner_ref *owner, const struct job **top);

/* Why the kind of the unit's job cannot be listed, or NULL.  Its job is then unknown or stale. */
const char *intake_list_error(const struct unit *unit);

/* 'namespace' may be NULL. */
bool intake_manages_namespace(const struct control *control,
                              const struct namespace_info *namespace);

/* The place in the queue of a job that 'store' has just seen, or 0 if only a list tells of it. */
usec_t intake_arrival_time(const struct job *job, const struct store *store);

/* Takes in the jobs whose owner has been seen by now, or whose Workload's name has come free. */
void intake_settle(struct control *control);

/* Gives the jobs that came in a list, with no stamp of their arrival, their places in the queue. */
void intake_order_listed_jobs(struct control *control);
