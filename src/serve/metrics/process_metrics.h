/* process_metrics.h: Prometheus's standard process_* metrics, and kueue_build_info. */
#pragma once

#include "usher/base/buf.h"

/* Leaves out the metrics that cannot be read from /proc. */
void process_metrics_render(struct buf *text);
