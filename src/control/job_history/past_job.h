/* past_job.h: one record of job history: a Workload that has ended, with each of its runs.
 *
 * The structs own their vectors but not their strings, which belong to the line or the Workload
 * that they were read from.  An absent string is NULL.  Amounts are in the resource's own unit. */
#pragma once

#include "usher/base/json.h"
#include "usher/base/vec.h"

enum job_result {
    RESULT_NONE, /* It has not ended. */
    RESULT_SUCCEEDED,
    RESULT_FAILED,
    RESULT_DELETED,

    /* After these two a Workload can be reactivated.  Its next record then replaces this one. */
    RESULT_TIME_LIMIT,
    RESULT_DEACTIVATED,
    N_RESULTS,
};

/* "Succeeded" and so on.  NULL for RESULT_NONE. */
extern const char *const job_result_names[N_RESULTS];

static inline bool
job_result_is_final(enum job_result result)
{
    return result != RESULT_NONE && result < RESULT_TIME_LIMIT;
}

/* The 'reason' of a deleted Workload whose job lives on. */
#define REASON_WORKLOAD_REPLACED "WorkloadReplaced"

struct job_amount {
    const char *flavor; /* NULL in a request. */
    const char *resource;
    double amount;
};

typedef VEC(struct job_amount) job_amount_vec;

/* Adds to the amount with the same flavor and resource, or appends. */
void job_amounts_add(job_amount_vec *amounts, struct job_amount more);

/* One admission.  Its times are whole seconds. */
struct job_run {
    usec_t start, end; /* When it got its quota, and when it gave that back. */
    usec_t admitted;   /* When it had passed its admission checks, or 0 if it never did. */
    const char *cluster_queue;
    job_amount_vec held; /* Averages over the run, since pods that are done return their quota. */

    /* Set if it was placed by topology.  'places' has the first few hundred, joined by commas. */
    const char *level; /* The node label of the lowest level. */
    const char *places;
    int64_t n_places;

    const char *reason, *cause; /* Of the eviction that ended it. */
    struct {
        const char *namespace, *kind, *name, *cluster_queue;
    } preemptor;

    /* A job that has run very often has its oldest runs merged, to save space. */
    int64_t n_merged; /* How many later runs this one includes. */
    usec_t paused;    /* The time between them, in which it held nothing. */

    bool goes_on; /* It has not ended, and 'end' is the present.  Never set in a record. */
};

typedef VEC(struct job_run) job_run_vec;

struct past_job {
    const char *namespace, *workload, *workload_uid;
    const char *kind, *name, *uid; /* Of the job, or else of the Workload. */
    const char *user, *local_queue, *cluster_queue;
    int64_t priority;
    usec_t submitted, ended;
    enum job_result result;
    const char *reason; /* What the result leaves out, such as "FailedToStart". */

    job_amount_vec requests; /* Of all its pods. */
    int64_t n_pods;
    usec_t time_limit, expected_runtime; /* 0 for none. */
    const char *pod_sets;                /* JSON with which a simulation can play the job again. */
    job_run_vec runs;                    /* Oldest first. */

    /* An earlier record of this Workload has the usage before this time.  Mostly 0. */
    usec_t counted_until;
};

void past_job_destroy(struct past_job *job);
void job_runs_destroy(job_run_vec *runs);

/* Of two records of one Workload, the one with the higher revision replaces the other.  Not 0. */
uint32_t past_job_revision(const struct past_job *job);

/* The job as docs/job-history.md describes it, without "podSets".  The caller frees it. */
cJSON *past_job_to_json(const struct past_job *job);

/* 'job' is valid during the call. */
typedef void past_job_visit(void *aux, const struct past_job *job);
