/* readiness.h: whether all of a job's pods are ready, for waitForPodsReady. */
#ifndef USHER_CONTROL_READINESS_H
#define USHER_CONTROL_READINESS_H

#include "unit.h"

/* For a unit with a job and a Workload.  A pod that has succeeded counts as ready. */
bool readiness_holds(const struct unit *unit);

#endif
