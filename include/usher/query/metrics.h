/* metrics.h: the controller's state and past, for Prometheus.
 *
 * Counters and histograms grow as things happen.  Gauges are worked out only for a scrape. */
#pragma once

#include "usher/base/exposition.h"
#include "usher/control/control.h"

/* Whether there is so little that metrics_render() may run on the loop, and not on a copy. */
bool metrics_are_quick(const struct control *control);

/* Changes no decision.  Sets the common label of 'out'. */
void metrics_render(struct control *control, struct exposition *out);
