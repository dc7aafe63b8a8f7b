/* reservation_status.h: a Reservation's phase, and the jobs in its way, in its status. */
#pragma once

#include "control/api/status_diff.h"
#include "usher/sched/sched.h"

/* Adds all but the conditions to 'diff', and to 'message' what is wrong although the Reservation is
 * in force.  Returns how long after 'now' the phase changes, or USEC_NEVER. */
usec_t reservation_status_plan(struct status_diff *diff, struct sched *sched,
                               const struct reservation *reservation, usec_t now,
                               struct buf *message);
