/* past_runtimes.h: teaches the start estimates the run times in job history. */
#pragma once

#include "control/job_history/job_history.h"
#include "control/report/start_estimates.h"

/* 'history' may be NULL.  Call this before the loop's first turn. */
void past_runtimes_subscribe(struct job_history *history, struct estimates *estimates);
