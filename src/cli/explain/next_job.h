/* next_job.h: turns an object that is no new job into the job that would come next. */
#pragma once

#include "usher/base/json.h"

/* For a job that exists: a second one, whose name the API server is to choose. */
void next_job_of_job(cJSON *job);

/* The Job that a CronJob would make. */
void next_job_of_cron_job(cJSON *cron_job);
