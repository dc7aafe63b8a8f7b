/* workload_runs.h: a Workload's runs so far, which its condition Runs keeps for job history.
 *
 * The status tells only of the present admission.  So each write that ends a run, or changes what
 * the run holds, also stores the runs up to then.  That costs no write of its own, and a job that
 * runs once at one size never gets the condition.  The edits do nothing if job history is off. */
#pragma once

#include "control/workload/status_edit.h"
#include "past_job.h"

/* Appends the runs of the stored Workload.  One that goes on is counted until 'now'.  'owner' keeps
 * the strings that the Workload does not. */
void workload_runs_read(const struct workload_record *record, usec_t now, void *owner,
                        job_run_vec *runs);

/* When the job ended or was deleted, if that was while no Usher looked; otherwise 0.  Its quota was
 * then held for longer than it was of any use. */
usec_t workload_runs_unseen_end(const struct workload_record *record);

/* For an edit that is about to clear the admission.  'reason' is used if there was no eviction. */
void workload_runs_close(struct status_edit *edit, const char *reason);

/* For an edit that is about to change the reclaimable pods, or to take Admitted back. */
void workload_runs_checkpoint(struct status_edit *edit);

/* For an edit that sets Finished. */
void workload_runs_finish(struct status_edit *edit);
