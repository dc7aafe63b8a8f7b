/* pod_actions.h: which action each pod of a group needs. */
#pragma once

#include "classify.h"

void pod_actions_assign(struct pod_group *group, struct classification *classes);

/* Whether what is stored and what is decided let the record's pods start.  'record' may be NULL. */
bool pod_actions_may_start(const struct workload_record *record);
