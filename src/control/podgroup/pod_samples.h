/* pod_samples.h: the JSON of one pod of each shape, kept until the group's Workload has that pod
 * set. */
#pragma once

#include "group_state.h"

/* 'json' is the source of 'pod'.  samples_offer() keeps it only if it is likely to be needed. */
void samples_offer(struct pod_group *group, const struct queued_pod *pod, const cJSON *json);
void samples_keep(struct pod_group *group, const struct queued_pod *pod, const cJSON *json);

/* The text of a pod like 'pod', or NULL. */
const char *samples_find(const struct pod_group *group, const struct queued_pod *pod);

void samples_clear(struct pod_group *group);
