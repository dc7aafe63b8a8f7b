/* sync_quota_objects.h: tells the scheduler of queues, cohorts, flavors, topologies, admission
 * checks, namespaces and nodes, and enqueues the records that a change of one affects. */
#pragma once

#include "control/workload/assumed.h"

void sync_quota_objects_start(struct records *records);

/* Call this after an edit of quota or of a policy.  Admissions that were decided before it, and are
 * not sent yet, are decided again. */
void sync_withdraw_unsent_admissions(struct records *records);

/* Tells the scheduler of one object of 'store' that has the name in 'meta'.  NULL removes it. */
void sync_quota_object(struct records *records, const struct store *store, const struct meta *meta,
                       const void *object);

/* The same for another scheduler, and the means to hear of each change that it needs. */
void sync_quota_object_to(struct sched *sched, const struct cache *cache, const struct store *store,
                          const struct meta *meta, const void *object);
void sync_quota_objects_subscribe(const struct cache *cache, store_callback *callback, void *aux);
