/* queue_status.h: the status that a ClusterQueue, LocalQueue or Cohort should have. */
#pragma once

#include "control/modules.h"

/* A merge patch of the fields that differ from the text 'stored'; or NULL, as for other kinds. */
cJSON *queue_status_plan(struct control *control, enum store_id id, const struct meta *object,
                         const char *stored);
