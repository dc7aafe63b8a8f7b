/* queue_job.h: notices jobs, and gives each that is Usher's its place in the queue.
 *
 * A job is Usher's if it asks for a queue, is in a managed namespace, and has no queued job above
 * it.  It gets a record at once, and so is in the queue before its Workload exists. */
#pragma once

#include "pairing.h"

void queue_jobs_subscribe(struct pairing *pairing);

/* Gives 'job' to its records, making them if it needs them.  'json' is NULL unless it changed. */
void queue_job(struct pairing *pairing, const struct job *job, const cJSON *json);

/* Queues the jobs whose owner has been seen by now, or whose Workload's name has come free. */
void queue_jobs_retry(struct pairing *pairing);

/* Gives the jobs that came in a list, with no stamp of their arrival, their places in the queue. */
void queue_jobs_order_listed(struct pairing *pairing);
