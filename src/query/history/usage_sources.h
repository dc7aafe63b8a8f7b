/* usage_sources.h: reads daily usage from whichever store has it. */
#pragma once

#include "usage_query.h"

/* Counts all usage in the query's period, and adds "enabled", "source" and "problems" to its view's
 * answer.  With a database it blocks, so the view must be rendered in a child process. */
void usage_gather(struct usage_query *query);
