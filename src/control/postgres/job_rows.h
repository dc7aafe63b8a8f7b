/* job_rows.h: writes records to the tables of jobs and runs.  For use in a child process.
 *
 * A record that the database refuses goes to the table usher_refused_jobs instead. */
#pragma once

#include "control/job_history/past_job.h"
#include "sql.h"

/* Appends a record to the JSON array 'rows'.  Fits past_job_visit. */
void job_rows_add(void *rows, const struct past_job *job);

/* Each row must have a higher revision than the stored one of its Workload, which it replaces. */
void job_rows_store(struct sql *sql, const cJSON *rows);

/* Stores again some of the refused records whose error an admin has cleared.  Returns whether there
 * were any. */
bool job_rows_retry(struct sql *sql);
