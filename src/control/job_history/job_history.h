/* job_history.h: gives each Workload that ends exactly one record.
 *
 * A record is worked out from the stored Workload, and the Workload keeps its finalizer until the
 * record is stored.  So a new leader finds either the record or the Workload.  Every function that
 * takes a history accepts NULL, which means that job history is off. */
#pragma once

#include "control/workload/records.h"
#include "job_log.h"

/* Sets 'records->job_history'. */
void job_history_create(struct records *records);
void job_history_destroy(struct job_history *history);

/* NULL if job history is off. */
const struct job_log *job_history_log(const struct job_history *history);

/* Visits the records that this replica has yet to see stored, oldest first. */
void job_history_unstored(const struct job_history *history, past_job_visit *visit, void *aux);

/* Calls 'visit' on the loop, once for each record: those that are stored already, and each new one
 * as soon as this replica knows it.  Call this before the loop's first turn. */
void job_history_subscribe(struct job_history *history, past_job_visit *visit, void *aux);

/* Keeps the segments from this number on, beyond jobHistory.maxRecords, as long as the limit of
 * size allows: a database has yet to copy them.  At first none is kept so. */
void job_history_keep_from(struct job_history *history, uint64_t number);
