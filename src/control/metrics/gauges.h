/* gauges.h: the gauges of queues and cohorts. */
#ifndef USHER_CONTROL_METRICS_GAUGES_H
#define USHER_CONTROL_METRICS_GAUGES_H

#include "../state.h"

void gauges_render(struct control *control, struct exposition *out);

#endif
