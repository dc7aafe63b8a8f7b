/* postgres_usage.h: has PostgreSQL add up the view "usage". */
#pragma once

#include "usage_query.h"

/* Counts all usage, also that of running jobs.  Returns false, and has counted nothing, if there is
 * no database or it does not answer. */
bool postgres_gather_usage(struct usage_query *usage);
