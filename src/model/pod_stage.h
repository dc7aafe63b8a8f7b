/* pod_stage.h: reads how far a live pod has got, and what keeps it from running. */
#pragma once

#include "usher/model/pod.h"

/* Sets 'stage' and 'trouble' in a pod that has its 'node' and its 'gate'. */
void pod_stage_read(struct pod *pod, const cJSON *object);
