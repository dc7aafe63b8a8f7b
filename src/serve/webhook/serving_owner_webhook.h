/* serving_owner_webhook.h: what the webhooks do to Deployments, StatefulSets and LeaderWorkerSets.
 */
#pragma once

#include "job_webhook.h"

/* Judges, whose 'aux' is a job_webhook.  They pass any other kind on to those for jobs. */
void serving_owner_webhook_mutate(void *aux, struct review *review);
void serving_owner_webhook_validate(void *aux, struct review *review);

/* For the Scale of a StatefulSet. */
void serving_owner_webhook_validate_scale(void *aux, struct review *review);

/* Whether the new pod is of a queued parent: by its marks or, as a StatefulSet remakes the pods
 * below its partition from an older template, by its owner. */
bool serving_owner_webhook_owns_pod(const struct job_webhook *hook, const struct review *review);

/* Puts 'pod', a copy of the new pod under review, in its parent's group if it is to be in one.
 * Refuses it if that parent is not queued, since it would be gated for ever. */
void serving_owner_webhook_adopt(const struct job_webhook *hook, struct review *review, cJSON *pod);
