/* clock.h: the two clocks. */
#pragma once

#include "usher/base/usec.h"

/* For what is stored or shown.  It can jump. */
usec_t clock_wall(void);

/* The wall clock, raised if need be above the previous result, so that stamps give an order. */
usec_t clock_stamp(void);

/* For timeouts and rates. */
usec_t clock_monotonic(void);
