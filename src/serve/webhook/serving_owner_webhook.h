/* serving_owner_webhook.h: the webhooks for Deployments, StatefulSets and LeaderWorkerSets. */
#pragma once

#include "job_webhook.h"

/* Review handlers, whose 'aux' is a job_webhook.  They pass any other kind on to job_webhook.h. */
void serving_owner_webhook_mutate(void *aux, struct review *review);
void serving_owner_webhook_validate(void *aux, struct review *review);

/* For the Scale of a StatefulSet. */
void serving_owner_webhook_validate_scale(void *aux, struct review *review);

/* Whether the new pod belongs to a queued serving owner, by its annotation or by its owner.  The
 * second matters as a StatefulSet remakes the pods below its partition from an older template. */
bool serving_owner_webhook_owns_pod(const struct job_webhook *hook, const struct review *review);

/* The queued StatefulSet or LeaderWorkerSet of a replica that the pod is in, or NULL. */
const struct serving_owner *serving_owner_webhook_find_owner(const struct job_webhook *hook,
                                                             const struct review *review);

/* Puts 'pod', a copy of the new pod under review, in its serving owner's pod group, if it needs
 * one.  Refuses the pod if that owner is not queued, since the pod would be gated for ever. */
void serving_owner_webhook_adopt(const struct job_webhook *hook, struct review *review, cJSON *pod);
