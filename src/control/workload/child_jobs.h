/* child_jobs.h: the jobs that a job owns, such as a JobSet's Jobs, and those that they own in turn.
 *
 * The owner's own status cannot tell whether they have stopped.  It lags behind its children's, and
 * it counts a child as inactive while that child's pods are still ending. */
#pragma once

#include "records.h"

/* Sets 'records->child_index', and subscribes it to the watches of jobs. */
void child_index_create(struct records *records);
void child_index_destroy(struct child_index *index);

typedef VEC(const struct job *) job_vec;

/* The descendants of the record's job that have not ended.  The caller destroys the result. */
job_vec child_jobs_list(const struct workload_record *record);
bool child_is_running(const struct job *job);

/* Each field is true if it holds for any child that has not ended. */
struct child_jobs_state {
    bool running;     /* The child is neither suspended nor deleted. */
    bool resuming;    /* The child runs, but its status still shows the earlier suspension. */
    bool unanswered;  /* 'cleaning_up', or the child's suspension is not acknowledged yet. */
    bool active;      /* The child's status shows pods. */
    bool lacks_pods;  /* The child's controller is about to make a pod. */
    bool cleaning_up; /* The child, or the record's own job, is deleted and 'awaits_cleanup'. */
};

struct child_jobs_state child_jobs_state(const struct workload_record *record);

/* How many pods of one of the Workload's pod sets the running children call for.  A pod template
 * that names no pod set of the Workload counts for all of them. */
int64_t child_jobs_count_pods(const struct workload_record *record, atom_t pod_set);
