/* trace_rules.h: the dependencies and sweeps of a trace's jobs.
 *
 * A trace does not say how its jobs ended, and a job that ran had its dependencies met.  So a
 * dependency is met when the job that it names ends, whichever outcome it asks for. */
#pragma once

#include "trace.h"

/* Returns rules that the trace owns, or NULL for none.  'after' and 'sweep' may be NULL. */
const struct job_rules *trace_rules_make(struct trace *trace, const char *after, const char *sweep,
                                         int32_t sweep_limit);

/* Marks the jobs that others wait for.  Drops the dependencies on jobs that are not in the trace,
 * such as those from before it begins, with a note. */
void trace_rules_link(struct trace *trace);
