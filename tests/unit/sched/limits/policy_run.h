/* policy_run.h: plays some months in a random tree with random policies.
 *
 * It takes the controller's part: it ends jobs at their time limits, follows dependencies, and
 * tells a new Budget what was spent.  The scheduler gets a pass only after an event, or when
 * sched_next_deadline() asks for one. */
#pragma once

#include "random_policies.h"

/* Each may be NULL. */
struct run_hooks {
    void (*before_run)(struct harness *harness);

    /* Called once the passes after an event or a deadline have ended. */
    void (*after_passes)(struct harness *harness);

    /* Called when time has moved on to the next event, before that and before any pass. */
    void (*before_event)(struct harness *harness);
};

void policy_run_play(unsigned seed, const struct run_hooks *hooks);

/* Whether no evicted job has yet to stop. */
bool run_is_at_rest(void);

/* Prints the objects and jobs of a run that has failed, with a mark at 'marked'. */
void policy_run_print(const struct test_job *marked);
