/* top_requests.h: answers usher/top, one request at a time, by writing usher/place.
 *
 * On a Workload the request is an admin's, and on a job it is its user's.  Only stored places count
 * in the order, so nothing here need outlive the process. */
#pragma once

#include "control/workload/records.h"

/* Sets 'records->top_requests'. */
void top_requests_create(struct records *records);
void top_requests_destroy(struct top_requests *requests);

/* Call this whenever the record is reconciled, after the scheduler has been told its state. */
void top_requests_observe(struct workload_record *record);

/* Call this before the record is freed. */
void top_requests_forget(struct workload_record *record);

/* Call this when every record has been observed as it is now.  It enqueues those that must move. */
void top_requests_update(struct top_requests *requests);

/* Adds usher/place to '*patch' if the record's Workload must move. */
void top_requests_plan(const struct workload_record *record, cJSON **patch);
