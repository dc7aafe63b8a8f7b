/* steps.h: the requests that a record can make. */
#pragma once

#include "control/workload/workload_record.h"

struct step {
    const char *name; /* Completes "cannot ...". */
    bool on_job;      /* Otherwise on the Workload. */

    /* Takes the plan's 'patch'.  Returns false if the step turns out to be impossible. */
    bool (*compose)(struct workload_record *record, cJSON *patch, struct kube_request *request);

    /* Called once the object in a successful reply has been taken in.  Returns whether the step
     * achieved something; if not, the record backs off. */
    bool (*finish)(struct workload_record *record, const struct kube_reply *reply);
};

extern const struct step step_create, step_adopt, step_update, step_status, step_delete;
extern const struct step step_fetch_job, step_unsuspend_job, step_suspend_job, step_force_stop,
    step_delete_job;

/* child_steps.c */
extern const struct step step_suspend_child, step_restore_child, step_place_submitter,
    step_prepare_launcher;
