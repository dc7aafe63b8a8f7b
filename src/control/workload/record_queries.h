/* record_queries.h: read-only questions about a workload record, its Workload and its job. */
#pragma once

#include "records.h"

/* The name of the Workload that a new leader creates begins with this: see leader_handover.h. */
#define HANDOVER_MARKER_PREFIX "usher-catch-up-"

/* Whose job it is, or UNKNOWN_USER.  Known before the Workload exists.  Compare it as a string. */
const char *record_user(const struct workload_record *record);

/* The same as the scheduler and policies have it: an atom, or NULL for the unknown user. */
atom_t record_known_user(const struct workload_record *record);

/* What usher/after and usher/sweep ask for, or NULL.  The job's count before its Workload's. */
const struct job_rules *record_rules(const struct workload_record *record);

/* The pod sets that the workload is queued with.  Known before the Workload exists. */
const struct pod_sets *record_pod_sets(const struct workload_record *record);

/* Queues and flavors. */

atom_t record_queue_name(const struct workload_record *record);
const struct local_queue *record_local_queue(const struct workload_record *record);
atom_t record_cluster_queue_name(const struct workload_record *record);
const struct cluster_queue *record_cluster_queue(const struct workload_record *record);

/* A flavor in the stored admission that does not exist, or NULL. */
atom_t record_missing_flavor(const struct workload_record *record);

/* The Workload. */

/* The Workload's condition of this type, if there is a Workload and the condition is True. */
const struct condition *record_condition(const struct workload_record *record, const char *type);

bool record_workload_is_deleted(const struct workload_record *record);

/* Whether the stored Workload has an admission and is not Finished.  quota/release.h decides when
 * that ends. */
bool record_holds_quota(const struct workload_record *record);

/* Whether the stored Workload lets the job run. */
bool record_may_run(const struct workload_record *record);

/* Whether the job was edited, so that its Workload no longer describes it. */
bool record_is_outdated(const struct workload_record *record);

/* Whether the job that the Workload names has another Workload. */
bool record_is_duplicate(const struct workload_record *record);

/* Whether the Workload has no controller reference, and should get one to the job. */
bool record_awaits_adoption(const struct workload_record *record);

/* Whether the Workload is the marker of any leader, which is of no use once it has been seen. */
bool record_is_handover_marker(const struct workload_record *record);

/* Whether 'workload' was never stored, but stands for pods: see reconcile/lost_workloads.h. */
static inline bool
workload_is_stand_in(const struct workload *workload)
{
    return !workload->meta.version;
}

/* The job. */

/* The watch of the job's kind, whether or not the job has been seen.  For pods it is the watch of
 * their serving owner's kind.  Returns NULL if there is none. */
const struct job_watch *record_job_watch(const struct workload_record *record);

/* Why that kind cannot be listed, or NULL.  The job is then unknown or out of date. */
const char *record_list_error(const struct workload_record *record);

/* Whether Kueue or Usher made the Workload for a kind of job that Usher does not queue now.  No
 * other controller will then start the job, or remove the Workload's finalizer. */
bool record_kind_is_off(const struct workload_record *record);

/* Whether the Workload names a job of an enabled kind that has not been seen. */
bool record_misses_job(const struct workload_record *record);

/* Whether there is a job, and it is neither finished nor deleted. */
bool record_job_is_live(const struct workload_record *record);

/* Whether Usher suspends this job, and the job runs or still has the marks of a start. */
bool record_job_is_unstopped(const struct workload_record *record);

/* "Deleted" includes being deleted.  A job is "over" if it is deleted or has finished. */
bool record_job_is_deleted(const struct workload_record *record);
bool record_job_is_over(const struct workload_record *record);

/* How the job has ended, as far as is known. */
enum job_outcome record_job_outcome(const struct workload_record *record);

/* Whether the job's pods can be expected to end, because Usher stops the job or the job is over.
 * Otherwise there is no point in waiting for them. */
bool record_pods_will_end(const struct workload_record *record);

/* What is known of a job that is a group of pods.  For any other job, every field is zero. */
const struct group_summary *record_group(const struct workload_record *record);

/* The queued Deployment, StatefulSet or LeaderWorkerSet of such a job's pods, or NULL. */
const struct job *record_serving_owner(const struct workload_record *record);

/* The name that users know a workload by: its job's, or its own if it has no job. */
atom_t record_job_name(const struct workload_record *record);
