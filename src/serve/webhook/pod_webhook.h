/* pod_webhook.h: what the webhooks do to Pods. */
#pragma once

#include "job_webhook.h"

/* Review handlers, whose 'aux' is a job_webhook. */
void pod_webhook_mutate(void *aux, struct review *review);
void pod_webhook_validate(void *aux, struct review *review);

/* For a pod of a job that Usher has started, of any kind. */
void pod_webhook_validate_started(void *aux, struct review *review);
