/* release.h: when a job's quota is released.
 *
 * After an eviction, a hold, the job's end, or the deletion of the job or its Workload, quota is
 * released once three conditions are met:
 *
 *   1. The job's controller will make no more pods.  It has acknowledged the suspension or reported
 *      the end, or the job is deleted; and the same goes for every job that it owns.
 *   2. None of its pods holds a node: see pods/workload_pods.h.
 *   3. The watch of pods has caught up with condition 1, so that no pod can be unseen.
 *
 * Until then the Workload keeps its admission and its finalizer, and is not Finished.  The marks of
 * the start stay on the job's templates until condition 1 is met.  So all that the rule needs is
 * stored, and a new leader comes to the same answer.
 *
 * A status can be left over from the suspension before the start.  So a job is not suspended while
 * its status still says that it has stopped.  Where there is no answer to trust, as for a deleted
 * job, condition 1 is met once no pod has appeared for a short while. */
#pragma once

#include "control/workload/records.h"

enum release_wait {
    RELEASE_DUE,
    RELEASE_AWAITS_CONTROLLER,
    RELEASE_AWAITS_PODS,
    RELEASE_AWAITS_WATCH,
};

/* Updates the times that the rule depends on.  Reconciling a record begins with this. */
void release_observe(struct workload_record *record);
void release_destroy(struct workload_record *record);

/* The first condition that is not met.  For a Workload of a job that Usher does not run, only the
 * pods are known. */
enum release_wait release_wait(const struct workload_record *record);

static inline bool
release_is_due(const struct workload_record *record)
{
    return release_wait(record) == RELEASE_DUE;
}

/* Whether a job that holds quota is stopping or over, and its own controller will make no more
 * pods.  Its children may run on. */
bool release_job_is_done(const struct workload_record *record);

/* Whether the job may be suspended now; or, if it is suspended, have its templates restored. */
bool release_allows_stop(const struct workload_record *record);

/* Whether the job has been stopping or over for this long, and still holds quota.  If that time has
 * not come, the record is enqueued when it does. */
bool release_has_taken(const struct workload_record *record, usec_t duration);

/* Like release_has_taken(), and no pod of the job has been deleted for this long either. */
bool release_has_stalled(const struct workload_record *record, usec_t duration);

/* Whether the quota will come free with no further decision. */
bool release_is_under_way(const struct workload_record *record);

/* Whether the pods are to end even if their job's controller would leave them running. */
bool release_must_end_pods(const struct workload_record *record);
