/* evictions.h: what the views say of evictions.  The view "preemptions" is in renderers.h. */
#pragma once

#include "query/common/view.h"

/* Adds "lastEviction" to the view's answer, if the workload was ever evicted. */
void evictions_add_last(struct view *view, const struct workload_record *record);
