/* update_webhook.h: keeps other parties' updates of a job from making pods beyond its charge.
 *
 * Only Usher starts a job, and only Usher or an edit of its pods stops it.  The mutator enforces
 * that by correcting the suspend field, so that the update still succeeds.  The validator refuses
 * any growth that the mutator could not pair with a suspension. */
#pragma once

#include "job_webhook.h"

/* For a job that is queued both before and after the update. */
void update_webhook_mutate(const struct job_kind *kind, struct review *review);
void update_webhook_validate(const struct job_kind *kind, struct review *review);

/* For a job, a Deployment or a StatefulSet that belongs to a queued job. */
void update_webhook_mutate_child(const struct job_webhook *hook, const struct job_kind *kind,
                                 struct review *review);
void update_webhook_validate_child(const struct job_webhook *hook, const struct job_kind *kind,
                                   struct review *review);

/* Reviews the Scale of a job or of what an AppWrapper wraps.  'aux' is a job_webhook. */
void update_webhook_validate_scale(void *aux, struct review *review);
