/* shortfall.h: says why a gang does not fit, in Kueue's words. */
#ifndef USHER_SCHED_TOPOLOGY_SHORTFALL_H
#define USHER_SCHED_TOPOLOGY_SHORTFALL_H

#include "gang.h"

/* Appends to 'reason', and returns the index of the pod set to blame. */
size_t shortfall_describe(const struct gang *gang, struct buf *reason);

#endif
