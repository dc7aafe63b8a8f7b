/* sacct_jobs.h: makes one job of all the rows that sacct has for it.
 *
 * A job has several rows if it was requeued, if it is heterogeneous, or if it is in several files
 * that were joined. */
#pragma once

#include "sacct_sizes.h"
#include "sacct_values.h"

/* A row that is not a step.  Its strings belong to the trace. */
struct sacct_row {
    struct sacct_id id; /* The number is 0 if there is no JobID. */
    atom_t cluster, name, user;
    atom_t route;            /* The value that picks its LocalQueue. */
    struct sacct_size *size; /* Or NULL. */

    /* In seconds, to save memory.  A time is 0 if it is unknown. */
    uint32_t submit, arrival, start, end;
    uint32_t runtime, limit;

    int32_t priority;
    int line;
    uint8_t state; /* An enum sacct_state. */
    uint8_t skip;  /* An enum skip_cause: why it cannot be played.  N_SKIP_CAUSES if it can. */
};

typedef VEC(struct sacct_row) sacct_row_vec;

/* Adds the jobs to the trace, and counts the rows that are left out.  Reorders and edits 'rows'. */
void sacct_jobs_add(struct trace *trace, struct sacct_sizes *sizes, sacct_row_vec *rows);
