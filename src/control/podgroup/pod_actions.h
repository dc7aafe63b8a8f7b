/* pod_actions.h: which action each pod of a group needs. */
#pragma once

#include "classify.h"

void pod_actions_assign(struct pod_group *group, struct classification *classes);
