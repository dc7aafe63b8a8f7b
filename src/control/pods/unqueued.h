/* unqueued.h: the pods that belong to no Workload. */
#ifndef USHER_CONTROL_PODS_UNQUEUED_H
#define USHER_CONTROL_PODS_UNQUEUED_H

#include "../state.h"

/* Called for each version of such a pod, which is not kept. */
void pods_observe_unqueued(struct control *control, const cJSON *pod);

#endif
