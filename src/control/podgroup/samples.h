/* samples.h: the text of one pod of each shape, kept until the group's Workload has it. */
#pragma once

#include "group.h"

/* Keeps 'json', from which 'pod' was decoded: if it is likely to be needed, or in any case. */
void samples_offer(struct pod_group *group, const struct queued_pod *pod, const cJSON *json);
void samples_keep(struct pod_group *group, const struct queued_pod *pod, const cJSON *json);

/* The text of a pod like 'pod', or NULL. */
const char *samples_find(const struct pod_group *group, const struct queued_pod *pod);

void samples_clear(struct pod_group *group);
