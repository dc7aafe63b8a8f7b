/* sched_sync.h: tells the scheduler what is stored about a record, overlaid with what is decided.
 */
#pragma once

#define ON_HOLD_REASON "OnHold"
#define ON_HOLD_MESSAGE "Its StatefulSet is scaled to zero"

#include "control/workload/records.h"

/* Whether the scheduler is to know the record: it holds quota, or it waits for some. */
bool sched_sync_applies(const struct workload_record *record);

/* Adds, updates or removes the record's 'entry'. */
void sched_sync(struct workload_record *record, usec_t now);
void sched_sync_remove(struct workload_record *record);

/* Picks up what another leader has stored and not finished. */
void sched_sync_load_claim(struct workload_record *record);

/* Whether a Workload can be made for the job of a record that has none. */
bool workload_spec_can_create(const struct workload_record *record);

/* Why a Workload without quota is kept from its queue, if that is news to its owner; else NULL.
 * Appends the message and returns the reason for its QuotaReserved condition. */
const char *pending_reason_obstacle(const struct workload_record *record, struct buf *message);
