/* past_jobs.h: gives a trace the jobs of Usher's job history. */
#pragma once

#include "cli/command/remote.h"
#include "trace_writer.h"

/* Adds the jobs that ended at 'since' or later, in the namespace of 'remote' or with 'all' in every
 * one.  Only warns if there is no history to read.  Returns false if it breaks off. */
bool past_jobs_export(struct remote *remote, bool all, usec_t since, struct trace_writer *writer)
    MUST_USE;
