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

/* Call this whenever the record is reconciled, before its next write is planned. */
void job_history_observe(struct workload_record *record);

/* Call this as soon as the record's Workload is gone. */
void job_history_observe_deletion(struct workload_record *record);

/* Call this when the replica begins to decide, and after each later replay. */
void job_history_lead(struct job_history *history);

/* Whether a Workload that is finished or deleted must stay, because its record is not stored.  It
 * need not while nothing can be stored.  The record is enqueued when the answer turns to no. */
bool job_history_needs_workload(const struct workload_record *record);

/* Adds usher/recorded to '*patch' if the Workload needs it: see receipt.h. */
void job_history_plan_receipt(const struct workload_record *record, cJSON **patch);

/* NULL if job history is off. */
const struct job_log *job_history_log(const struct job_history *history);

/* Visits the records that this replica has yet to see stored, oldest first. */
void job_history_unstored(const struct job_history *history, past_job_visit *visit, void *aux);
size_t job_history_n_unstored(const struct job_history *history);

/* Whether a later record, stored or not, replaces this one. */
bool job_history_is_replaced(const struct job_history *history, const struct past_job *job);

/* Visits the life until 'now' of the record's Workload, unless there is none or it has ended.  The
 * job has no result. */
void job_history_visit_unended(const struct workload_record *record, usec_t now,
                               past_job_visit *visit, void *aux);

/* Visits the runs of the record's Workload that no record has: with job history off, all of them.
 * The job has only what past_job_usage() reads. */
void job_history_visit_unrecorded_usage(const struct workload_record *record, usec_t now,
                                        past_job_visit *visit, void *aux);

/* Why records cannot be stored, or NULL. */
const char *job_history_store_error(const struct job_history *history);

/* Calls 'visit' on the loop, once for each record: those that are stored already, and each new one
 * as soon as this replica knows it.  Call this before the loop's first turn. */
void job_history_subscribe(struct job_history *history, past_job_visit *visit, void *aux);

/* Keeps the segments from this number on, beyond jobHistory.maxRecords, as long as the limit of
 * size allows: a database has yet to copy them.  At first none is kept so. */
void job_history_keep_from(struct job_history *history, uint64_t number);
