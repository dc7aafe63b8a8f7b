/* job_life.h: one record of job history, told for people, and the way there from "explain". */
#pragma once

#include "cli/plugin/view_client.h"

/* Prints who submitted the job, each of its waits, runs and evictions, and its end.  'wide' names
 * every node that the record has. */
void job_life_print(const cJSON *view, const cJSON *record, bool wide);

/* If the history has a job of this name, replaces the error of 'remote' with how that job ended. */
void job_life_explain_gone(struct remote *remote, const char *job);

/* If the Workload in 'row' has ended, prints how, and the command that tells more. */
void job_life_explain_end(struct remote *remote, const cJSON *row);
