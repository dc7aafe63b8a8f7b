/* job_webhook.h: what the webhooks do to jobs of every kind. */
#pragma once

#include "own_user.h"
#include "review.h"
#include "usher/control/control.h"
#include "usher/jobs/validate_job.h"

struct job_webhook {
    const struct config *config;
    const struct control *control;
    const struct own_user *own_user;
};

/* Review handlers, whose 'aux' is a job_webhook.  They accept any kind, and refuse a queue label on
 * a kind that is not queued.  The mutator also validates a new job, and marks it with
 * usher/queued-at, by which the webhook configuration skips the validating call. */
void job_webhook_mutate(void *aux, struct review *review);
void job_webhook_validate(void *aux, struct review *review);

/* A namespace that is not in the cache was only just made, so it is matched by its name alone. */
bool job_webhook_manages_namespace(const struct job_webhook *hook, const char *name);

struct job_context job_webhook_context(const struct job_webhook *hook, const char *namespace);

/* Whether the write is Usher's, or that of a Kueue that shares its namespace.  The webhook
 * configuration skips most writes of Usher's ServiceAccount, but Usher may run under another
 * identity. */
bool job_webhook_is_own_write(const struct job_webhook *hook, const struct review *review);

/* Whether the object gets the default queue's label: it has no queue label, and is new or had that
 * one.  An update drops the label if it stores the original manifest, as kubectl replace does. */
bool job_webhook_takes_default_queue(const struct review *review,
                                     const struct job_context *context);

void job_webhook_set_suspend(const struct job_kind *kind, struct review *review, bool suspend);

/* Whether the object belongs to a queued job. */
bool job_webhook_is_child(const struct job_webhook *hook, const struct review *review);

/* Refuses the object if Usher has not seen one of its owners, and so cannot tell whether it belongs
 * to a queued job.  A job can be queued later, but a pod that is let through can never be gated.
 * The request is rechecked once; after a refusal, the object's controller tries again. */
void job_webhook_require_seen_owner(const struct job_webhook *hook, struct review *review);

/* Refuses a new queue label on an object whose 'kind' is disabled, or NULL for an unknown kind.
 * The object would run at once, outside the quota that its user asked for. */
void job_webhook_refuse_label(struct review *review, const struct job_kind *kind);
