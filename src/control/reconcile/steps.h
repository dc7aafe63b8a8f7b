/* steps.h: the requests that a record can make. */
#pragma once

#include "control/workload/assumed.h"
#include "usher/jobs/job_patch.h"

struct step {
    const char *name; /* Completes "cannot ...". */
    bool on_job;      /* Otherwise on the Workload. */

    /* 'request->body' starts as the planned patch, or NULL.  Returns false if it is impossible. */
    bool (*compose)(struct workload_record *record, struct kube_request *request);

    /* Called once the store has the object of a successful reply.  Returns whether the step
     * achieved something; if not, the record backs off. */
    bool (*finish)(struct workload_record *record, const struct kube_reply *reply);
};

/* Whether the request succeeded and changed its object.  A write that changes nothing would be
 * planned again at once, for ever. */
bool step_took_effect(struct workload_record *record, const struct kube_reply *reply);

/* Makes 'request' apply 'patch' to 'job', which is the record's own job or one of its children. */
void step_patch_job(const struct workload_record *record, const struct job *job,
                    const struct job_patch *patch, struct kube_request *request);

/* steps.c */
extern const struct step step_create, step_adopt, step_update, step_status, step_delete;
extern const struct step step_fetch_job, step_delete_job;

/* unsuspend_job.c and suspend_job.c */
extern const struct step step_unsuspend_job, step_suspend_job, step_force_stop;

/* child_steps.c */
extern const struct step step_suspend_child, step_restore_child, step_place_submitter,
    step_prepare_launcher;
