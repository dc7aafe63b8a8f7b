/* history_request.h: what the views "jobhistory" and "usage" share: a period, a user, and notes. */
#pragma once

#include "control/job_history/job_history.h"
#include "query/common/view.h"

/* From 'from' until just before 'to'. */
struct period {
    usec_t from, to;
};

/* Reads "since", "from" and "to".  Without the first two the period begins 'fallback' ago, or at 0
 * if that is 0.  Without the last it has no end. */
struct period history_read_period(struct view *view, usec_t fallback);

/* The present less the parameter "since", or less 'fallback'. */
usec_t history_read_since(struct view *view, usec_t fallback);

/* Whether the parameters "namespace", "localQueue" and "user" and the scope let these through. */
bool history_wants(const struct view *view, const char *namespace, const char *local_queue,
                   const char *user);

/* Adds "enabled", "source" and "problems", or fails if the history has yet to be read. */
void history_begin_answer(struct view *view);

/* Adds a sentence to "problems". */
void history_add_problem(struct view *view, const char *format, ...) PRINTF_LIKE(2, 3);

/* Call this if nothing was found.  History outlives namespaces and queues, so a name that does not
 * exist is an error only then. */
void history_check_names(struct view *view);
