/* budget_status.h: the spending in a Budget's status, and the events at 80% and 100%.
 *
 * Spending grows all the time, so its figures are rewritten only when something else changes, when
 * they have moved by 1%, when the rate has changed, and otherwise once a minute. */
#pragma once

#include "checkpoint.h"
#include "control/api/status_diff.h"
#include "usher/kube/event_sink.h"

/* Adds to 'diff', which has all other conditions.  'key' is what 'status' was counted for, and
 * '*rates' belongs to this function: it is 0 at first.  Returns how long after 'now' the figures
 * are next due at the present rate, or USEC_NEVER. */
usec_t budget_status_plan(struct status_diff *diff, const struct budget *budget,
                          const struct budget_status *status, struct count_key key, usec_t now,
                          uint64_t *rates);

/* Sends an event for each warning that the status 'new' has and 'old' lacks.  Since they follow
 * what is stored, a restart repeats none. */
void budget_status_announce(struct event_sink *events, const struct event_subject *subject,
                            const struct budget *budget, const cJSON *old, const cJSON *new);
