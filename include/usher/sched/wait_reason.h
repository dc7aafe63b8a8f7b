/* wait_reason.h: why a workload waits, as data, and the one place that puts it into words.
 *
 * A reason is a list of clauses.  Each has a cause, names and amounts.  Names and workloads are
 * borrowed, and are valid until the scheduler is next told of a change. */
#pragma once

#include "usher/sched/sched.h"

/* The table in wait_reason.c shows the names and amounts that each cause has. */
enum wait_cause {
    /* The workload is not tried, or a limit refuses it.  The first four are "Inadmissible". */
    WAIT_NO_LOCAL_QUEUE,
    WAIT_LOCAL_QUEUE_INACTIVE,
    WAIT_NO_CLUSTER_QUEUE,
    WAIT_CLUSTER_QUEUE_INACTIVE,
    WAIT_BROKEN_COHORT,
    WAIT_UNSUPPORTED_CHECK,
    WAIT_NAMESPACE,
    WAIT_TOO_MANY_POD_SETS,
    WAIT_INVALID,
    WAIT_PODS_READY,

    /* A policy, or the job's own annotation, keeps it waiting or keeps it from one flavor. */
    WAIT_AFTER,
    WAIT_AFTER_ABSENT,
    WAIT_AFTER_IMPOSSIBLE,
    WAIT_AFTER_CYCLE,
    WAIT_AFTER_MORE,
    WAIT_SWEEP,
    WAIT_USER_RUNNING,
    WAIT_USER_RESOURCE,
    WAIT_USER_TOO_LARGE,
    WAIT_BUDGET,
    WAIT_DEMOTED,
    WAIT_BUDGET_RESETS,
    WAIT_BUDGET_FINAL,
    WAIT_RESERVATION_AHEAD,
    WAIT_RESERVATION_BEGUN,
    WAIT_RESERVATION_AWAITED,
    WAIT_RESERVATION_SHORT,
    WAIT_RESERVATION_TIME_LIMIT,

    /* A pod set gets no flavor.  The clauses after WAIT_POD_SET reject one flavor after another. */
    WAIT_NO_TOPOLOGY_FLAVOR,
    WAIT_POD_SET,
    WAIT_NO_QUOTA,
    WAIT_OVER_CAPACITY,
    WAIT_QUOTA_IN_USE,
    WAIT_TAINT,
    WAIT_AFFINITY,
    WAIT_TWO_TOPOLOGY_FLAVORS,
    WAIT_NO_DOMAINS,
    WAIT_NONE_FIT,
    WAIT_FEW_FIT,
    WAIT_LAYERS,
    WAIT_LAYER,
    WAIT_DEVICES_LIMIT,
    WAIT_TOTAL_NODES,
    WAIT_NODES_EXCLUDED,
    WAIT_NODES_SHORT,
    WAIT_NODES_DEVICES,
    WAIT_NODES_TAINTED,
    WAIT_COHORT_MAXIMUM,

    /* Other workloads are in the way. */
    WAIT_EVICTED,
    WAIT_ENDING,
    WAIT_EXCESS,
    WAIT_CLAIMED,
    WAIT_MIN_RUNTIME,
    WAIT_VICTIMS,
    WAIT_VICTIMS_RETURN,
    WAIT_NO_LONGER_FITS,
    WAIT_SET_ASIDE,
    WAIT_BEHIND_VICTIM,
    WAIT_BEHIND_HEAD,
    WAIT_BEHIND_RESERVATION,
    WAIT_HAS_RESERVATION,
    WAIT_RESERVED_FOR,
    WAIT_RESERVED_UNDATED,
};

static inline bool
wait_cause_is_policy(enum wait_cause cause)
{
    return cause >= WAIT_AFTER && cause < WAIT_NO_TOPOLOGY_FLAVOR;
}

#define WAIT_MAX_WORKLOADS 10

struct wait_clause {
    enum wait_cause cause;
    atom_t resource;
    const char *names[4];
    const char *error;  /* What is wrong with an object, in the words of its validation.  Owned. */
    int64_t amounts[3]; /* Quantities of 'resource', counts, times and wait_hours(). */
    size_t n_workloads; /* May exceed the number that are stored. */
    const struct sched_workload *workloads[WAIT_MAX_WORKLOADS];
};

/* A VEC.  A zeroed reason is empty. */
struct wait_reason {
    struct wait_clause *items;
    size_t n, capacity;
};

/* Hours as the amount of a clause, which is in thousandths. */
static inline int64_t
wait_hours(double hours)
{
    return hours < 9e15 ? (int64_t) (hours * 1000 + 0.5) : INT64_MAX;
}

void wait_reason_destroy(struct wait_reason *reason);

/* Appends a copy of 'clause', unless 'reason' is NULL.  WAIT_ADD takes a cause and initialisers. */
void wait_reason_add(struct wait_reason *reason, const struct wait_clause *clause);
#define WAIT_ADD(reason, ...) wait_reason_add(reason, &(struct wait_clause){.cause = __VA_ARGS__})

/* Appends the wording to 'message'.  Returns the reason of the QuotaReserved condition, which is
 * "Pending", "Inadmissible" or "Waiting"; or NULL if 'reason' is empty. */
const char *wait_reason_print(const struct wait_reason *reason, struct buf *message);

/* Whether 'message' is the wording of the same causes and names, with any amounts. */
bool wait_reason_matches(const struct wait_reason *reason, const char *message);

/* Orders reasons by their wording, for qsort(). */
int wait_reason_compare(const void *a, const void *b);
