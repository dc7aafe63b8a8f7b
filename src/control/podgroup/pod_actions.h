/* pod_actions.h: decides which pods of a group to start, stop or free of their finalizer. */
#pragma once

#include "classify.h"

void pod_actions_assign(struct pod_group *group, struct classification *classes);
