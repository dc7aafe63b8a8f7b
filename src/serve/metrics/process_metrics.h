/* process_metrics.h: the figures that any process gives Prometheus, and its version. */
#pragma once

#include "usher/base/buf.h"

/* Leaves out what /proc does not tell. */
void process_metrics_render(struct buf *text);
