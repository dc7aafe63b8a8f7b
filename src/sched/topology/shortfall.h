/* shortfall.h: says why a gang does not fit. */
#pragma once

#include "gang.h"

/* Appends to 'reason', and returns the index of the pod set to blame. */
size_t shortfall_describe(const struct gang *gang, struct wait_reason *reason);
