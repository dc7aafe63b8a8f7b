/* policy_webhook.h: what the webhooks do for the kinds of policy.usher.  Both functions are review
 * handlers, whose 'aux' is a job_webhook. */
#pragma once

#include "job_webhook.h"

/* Refuses a policy that is invalid, and warns of one that cannot work in this cluster. */
void policy_webhook_validate(void *aux, struct review *review);

/* For a job, Pod, serving owner or Workload that is queued, and whose user is known: refuses a
 * creation or a change of queue that would take the user past perUser.pending. */
void policy_webhook_limit_pending(void *aux, struct review *review);
