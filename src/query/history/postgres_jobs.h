/* postgres_jobs.h: searches PostgreSQL for a page of the view "jobhistory". */
#pragma once

#include "job_search.h"

/* Returns false, and has found nothing, if there is no database or it does not answer. */
bool postgres_search_jobs(struct job_search *search);
