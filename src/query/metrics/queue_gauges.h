/* queue_gauges.h: the gauges of queues and cohorts. */
#pragma once

#include "control/modules.h"

void queue_gauges_render(struct control *control, struct exposition *out);
