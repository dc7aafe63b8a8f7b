/* sched_sync.h: tells the scheduler a record's stored state, overlaid with its assumed
 * decisions. */
#pragma once

#include "control/workload/records.h"

/* Whether the scheduler is to know the record: it holds quota, or it waits for some. */
bool sched_sync_applies(const struct workload_record *record);

/* Adds, updates or removes the record's 'entry'. */
void sched_sync(struct workload_record *record, usec_t now);
void sched_sync_remove(struct workload_record *record);

/* Assumes the claim that is stored on the Workload, which another leader decided. */
void sched_sync_load_claim(struct workload_record *record);
