/* webhook_jobs.h: what the webhooks do to jobs of every kind. */
#ifndef USHER_SERVE_WEBHOOK_JOBS_H
#define USHER_SERVE_WEBHOOK_JOBS_H

#include "review.h"
#include "usher/control/control.h"
#include "usher/jobs/job.h"

struct job_webhook {
    const struct config *config;
    const struct control *control;
};

/* Judges, whose 'aux' is a job_webhook.  They take any kind, and refuse a queue label on one that
 * is not queued.  The mutator validates too, and marks the job with usher/queued-at, so that the
 * install can spare a new job the second call. */
void job_webhook_mutate(void *aux, struct review *review);
void job_webhook_validate(void *aux, struct review *review);

#endif
