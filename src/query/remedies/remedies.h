/* remedies.h: the smallest changes that would start a waiting workload now. */
#pragma once

#include "query/common/view.h"

/* Adds "remedies" and "complete" to the view.  It wrecks the controller's state and frees nothing,
 * so it is only for a copy of the process. */
void remedies_find(struct view *view, struct workload_record *record);
