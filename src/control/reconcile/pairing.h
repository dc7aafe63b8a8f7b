/* pairing.h: follows jobs and Workloads, tells which jobs are Usher's, and pairs them into records.
 */
#pragma once

#include "control/workload/workload_record.h"

/* The job in 'jobs' that 'owner' names, by UID too; or NULL. */
const struct job *job_watch_find_owner(const struct job_watch *jobs, atom_t namespace,
                                       const struct owner_ref *owner);

/* How far a chain of owners is followed. */
#define MAX_ANCESTORS 10

void pairing_init(struct control *control);
void pairing_destroy(struct control *control);

void pairing_workload_changed(struct control *control, const struct store_change *change);
void pairing_namespace_changed(struct control *control, const struct store_change *change);

/* The store for the kind of 'owner', or NULL if that is not an enabled job kind. */
struct job_watch *job_watch_of_owner(const struct control *control, const struct owner_ref *owner);

/* The store for a kind, or NULL if it is not enabled. */
struct job_watch *job_watch_of_kind(const struct control *control, const struct job_kind *kind);

/* The store of the record's job, seen or not. */
struct job_watch *record_job_watch(const struct workload_record *record);

/* The record of the job that 'owner' is or leads to.  If there is none, '*top' is the last job of
 * the chain that has been seen, or NULL. */
struct workload_record *records_find_ancestor(const struct control *control, atom_t namespace,
                                              const struct owner_ref *owner,
                                              const struct job **top);

/* Why the kind of the record's job cannot be listed, or NULL.  Its job is then unknown or stale. */
const char *record_list_error(const struct workload_record *record);

/* 'namespace' may be NULL. */
bool namespace_is_managed(const struct control *control, const struct namespace_info *namespace);

/* The place in the queue of a job that 'store' has just seen, or 0 if only a list tells of it. */
usec_t job_arrival_time(const struct job *job, const struct store *store);

/* Takes in the jobs whose owner has been seen by now, or whose Workload's name has come free. */
void pairing_retry(struct control *control);

/* Gives the jobs that came in a list, with no stamp of their arrival, their places in the queue. */
void pairing_order_listed_jobs(struct control *control);
