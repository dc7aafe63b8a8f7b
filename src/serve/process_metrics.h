/* process_metrics.h: the figures that any process gives Prometheus, and its version. */
#ifndef USHER_SERVE_PROCESS_METRICS_H
#define USHER_SERVE_PROCESS_METRICS_H

#include "usher/base/buf.h"

/* Leaves out what /proc does not tell. */
void process_metrics_render(struct buf *text);

#endif
