/* policy_gauges.h: the gauges of QueuePolicies, Budgets and Reservations, and of the workloads that
 * they hold back.  No label names a user. */
#pragma once

#include "control/modules.h"

void policy_gauges_render(struct control *control, struct exposition *out);
