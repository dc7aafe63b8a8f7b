/* gauges.h: the gauges of queues and cohorts. */
#pragma once

#include "control/modules.h"

void gauges_render(struct control *control, struct exposition *out);
