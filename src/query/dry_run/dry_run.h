/* dry_run.h: the controller's decisions, with no API server to write to.
 *
 * A dry run uses the real reconciler and scheduler.  Where they would write a Workload's status, it
 * changes the record instead.  That spoils the controller's state, and nothing is freed, so a dry
 * run is only for a child process. */
#pragma once

#include "query/common/workload_row.h"

/* A workload that held quota when the dry run began, or got it since, and lost it. */
struct dry_run_eviction {
    struct workload_record *victim;
    const struct workload_record *preemptor; /* Or NULL. */
    const char *reason, *message;
};

struct dry_run {
    struct view *view;
    struct control *control;
    struct table stopping;  /* By (NULL, record), those that were evicted or ending at the start. */
    struct table evictions; /* Each struct dry_run_eviction, by (NULL, victim). */
    bool knows_provisioning; /* Its kinds were being watched at the start. */
};

/* Makes the decisions that are due anyway, as on a standby, so that none is put down to a later
 * change. */
void dry_run_begin(struct dry_run *run, struct view *view);

/* Makes every decision that the changes to the stores lead to at once.  Victims are evicted, and
 * still hold their quota. */
void dry_run_decide(struct dry_run *run);

/* Stops the victims of this dry run, lets new pods be ready, and makes the decisions that follow.
 * Only the scheduler learns of this, so dry_run_decide() must not be called afterwards. */
void dry_run_stop_victims(struct dry_run *run);

/* Whether the workload has quota and is not evicted; and whether its admission checks have passed
 * too. */
bool dry_run_has_quota(const struct workload_record *record);
bool dry_run_is_admitted(const struct workload_record *record);
