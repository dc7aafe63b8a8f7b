/* submissions.h: what the webhooks ask the controller about policies.  Any replica can answer. */
#pragma once

#include "usher/control/control.h"
#include "usher/model/validate_policy.h"

/* A request that makes a job, a Pod, a serving owner or a Workload wait in a LocalQueue. */
struct submission {
    const char *request; /* The UID of the admission request. */
    const cJSON *object;
    const char *namespace, *local_queue;
    const char *old_local_queue; /* For a move.  NULL if the object did not wait before. */
    const char *user;            /* Or NULL. */
    const char *pod_group;       /* Or NULL. */
    usec_t queued_at;            /* The usher/queued-at that will be stored, or 0. */
    int32_t n_workloads;
    bool is_update;
    bool is_resume;  /* The update lifts usher/hold. */
    bool is_dry_run; /* No workload comes of this request itself. */
};

/* Whether every perUser.pending over the queue allows the submission.  If not, appends why to
 * 'refusal'.  One that is allowed counts as waiting at once: see control/pending_limit.h. */
bool control_allow_submission(const struct control *control, const struct submission *submission,
                              struct buf *refusal);

/* Appends to the array 'lines' a sentence for each policy that will lower the priority of a job, or
 * else of a Workload, or that is known to hold it back. */
void control_warn_of_policies(const struct control *control, const char *namespace,
                              const struct job *job, const struct workload *workload, cJSON *lines);

/* The cache, for policy_find_warnings().  Valid until the loop next turns. */
struct policy_context control_policy_context(const struct control *control);
