/* order_objects.h: derives from the QueuePolicies how each ClusterQueue orders its workloads. */
#pragma once

#include "sched/state/state.h"

void order_objects_create(struct sched *sched);

/* Call the first once the policies are linked, before allocations are counted again, and the
 * second once those have been taken out. */
void order_objects_link(struct sched *sched);
void order_objects_unlink(struct sched *sched);
