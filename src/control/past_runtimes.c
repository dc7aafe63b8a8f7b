#include "past_runtimes.h"

#include <math.h>

static struct job_size
size_of(const struct past_job *job)
{
    struct job_size size = {0};
    job_size_add(&size, NULL, job->n_pods);
    VEC_FOR_EACH (request, &job->requests) {
        double amount =
            request->amount * (double) quantity_to_amount(request->resource, QUANTITY_ONE);
        job_size_add(&size, request->resource, amount < 0x1p63 ? llround(amount) : AMOUNT_MAX);
    }
    return size;
}

/* A job that was deleted or stopped does not tell how long its work takes. */
static void
learn(void *estimates, const struct past_job *job)
{
    const struct job_run *last = job->runs.n ? &job->runs.items[job->runs.n - 1] : NULL;
    bool at_limit = job->result == RESULT_TIME_LIMIT;
    bool finished =
        (job->result == RESULT_SUCCEEDED || job->result == RESULT_FAILED) && !job->reason;
    if (!last || !last->admitted || !(at_limit || (finished && !last->reason))) {
        return;
    }
    struct sched_workload workload = {
        .namespace = job->namespace,
        .name = job->workload,
        .job_name = job->name,
        .local_queue = job->local_queue,
        .admitted_at = at_limit && job->time_limit ? last->end - job->time_limit : last->admitted,
        .time_limit = job->time_limit,
        .expected_runtime = job->expected_runtime,
    };
    estimates_learn(estimates, (struct finished_run){&workload, size_of(job), .end = last->end},
                    job->workload_uid, at_limit);
}

void
past_runtimes_subscribe(struct job_history *history, struct estimates *estimates)
{
    job_history_subscribe(history, learn, estimates);
}
