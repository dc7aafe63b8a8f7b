/* compose_record.h: what job history records of a Workload, worked out from the stored Workload. */
#pragma once

#include "control/workload/records.h"
#include "past_job.h"

/* How the record's Workload has ended, or RESULT_NONE.  It has not while it holds quota. */
enum job_result record_result(const struct workload_record *record);

/* Fills in only the result, the runs and the end, which is 'now' if there is no result.  That is
 * enough for past_job_revision().  The record and 'owner' keep the strings. */
void compose_outcome(const struct workload_record *record, usec_t now, void *owner,
                     struct past_job *job);

/* Fills in the rest, but for 'counted_until'. */
void compose_description(const struct workload_record *record, void *owner, struct past_job *job);
