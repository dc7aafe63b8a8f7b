/* trace.h: the jobs that a simulation plays. */
#pragma once

#include "router.h"

/* No time or duration in a trace is beyond this, so that sums of them are safe. */
#define TRACE_MAX_SECONDS 5e9

struct trace_job {
    atom_t name, user;             /* Either may be NULL. */
    const struct job_rules *rules; /* Or NULL. */
    const struct local_queue *queue;
    const struct demand *demand;
    usec_t submit, runtime;
    usec_t limit, expected; /* 0 for none. */
    int32_t priority;
    int line;
    bool is_awaited; /* Some job's 'rules' name it. */
};

/* The field that picks a job's LocalQueue.  Only sacct's output has the last two. */
enum route_field {
    ROUTE_BY_USER,
    ROUTE_BY_GROUP,
    ROUTE_BY_ACCOUNT,
    ROUTE_BY_PARTITION,
    ROUTE_BY_QOS,
    N_ROUTE_FIELDS,
};

extern const char *const route_field_names[N_ROUTE_FIELDS];

/* Why a row is not played. */
enum skip_cause {
    SKIP_STEP,
    SKIP_DUPLICATE,
    SKIP_REQUEUED,
    SKIP_NEVER_STARTED,
    SKIP_RUNNING,
    SKIP_NO_RUNTIME,
    SKIP_NO_SIZE,
    SKIP_UNREADABLE,
    N_SKIP_CAUSES,
};

extern const struct skip_wording {
    const char *name, *reason;
} skip_wordings[N_SKIP_CAUSES];

struct skipped_rows {
    size_t n;
    int first_line;
};

struct trace_options {
    const char *path;    /* "-" for standard input. */
    const char *columns; /* Like "submit=when,memory=mem:Gi", or NULL. */
    const char *routes;  /* For router_create(). */
    enum route_field route_by;
    usec_t start; /* The date at which the trace is to begin, or 0. */
};

struct trace {
    VEC(struct trace_job) jobs; /* In order of submission, and not empty. */
    usec_t
        shift; /* From the trace's clock to the calendar.  A reader may set it to time 0's date. */
    struct skipped_rows skipped[N_SKIP_CAUSES];
    struct buf notes; /* Lines that tell what was assumed or left out. */

    /* For the readers of each format. */
    const struct simulated_cluster *cluster;
    const struct trace_options *options;
    struct router *router;
    struct table demands; /* By (NULL, the text of the pod sets). */
    void *owner;          /* Owns all that the jobs point to. */
    char *error;
};

void trace_destroy(struct trace *trace);

/* The rest is for the readers of each format.  This counts a row that is not played. */
void trace_skip(struct trace *trace, enum skip_cause cause, int line);

/* The demand of a Workload whose spec.podSets is 'pod_sets'; NULL if that is not valid JSON. */
const struct demand *trace_demand(struct trace *trace, const char *pod_sets);

/* Notes an error, and returns false.  'line' and 'column' count from 1; a 'column' of 0 is none. */
bool trace_fail(struct trace *trace, int line, size_t column, const char *format, ...)
    PRINTF_LIKE(4, 5);
