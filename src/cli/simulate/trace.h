/* trace.h: the jobs that a simulation plays, read from a file. */
#pragma once

#include "router.h"

#define TRACE_MAX_MIB 1024

/* No time or duration in a trace is beyond this, so that sums of them are safe. */
#define TRACE_MAX_SECONDS 5e9

struct trace_job {
    atom_t name, user; /* Either may be NULL. */
    const struct local_queue *queue;
    const struct demand *demand;
    usec_t submit, runtime;
    usec_t limit, expected; /* 0 for none. */
    int32_t priority;
    int line;
};

struct trace_options {
    const char *path;    /* "-" for standard input. */
    const char *columns; /* Like "submit=when,memory=mem:Gi", or NULL. */
    const char *routes;  /* For router_create(). */
    bool by_group;       /* Route by group, not by user. */
};

struct trace {
    VEC(struct trace_job) jobs; /* In order of submission, and not empty. */
    size_t n_skipped;           /* Rows without a run time or a size. */
    struct buf notes;           /* Lines that tell what was assumed or left out. */

    /* For the readers of each format. */
    const struct simulated_cluster *cluster;
    const struct trace_options *options;
    struct router *router;
    struct table demands; /* By (NULL, the text of the pod sets). */
    void *owner;          /* Owns all that the jobs point to. */
    char *error;
};

/* On failure returns NULL and a message with file, line and column, which the caller frees. */
struct trace *trace_load(const struct simulated_cluster *cluster,
                         const struct trace_options *options, char **error);
void trace_destroy(struct trace *trace);

/* The rest is for the readers of each format, which may overwrite 'text'. */
bool swf_trace_read(struct trace *trace, char *text);
bool csv_trace_read(struct trace *trace, char *text);

/* The demand of a Workload whose spec.podSets is 'pod_sets'; NULL if that is not valid JSON. */
const struct demand *trace_demand(struct trace *trace, const char *pod_sets);

/* Notes an error, and returns false.  'line' and 'column' count from 1; a 'column' of 0 is none. */
bool trace_fail(struct trace *trace, int line, size_t column, const char *format, ...)
    PRINTF_LIKE(4, 5);
