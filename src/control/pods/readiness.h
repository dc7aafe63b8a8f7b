/* readiness.h: whether all of a job's pods are ready, for waitForPodsReady. */
#pragma once

#include "control/workload/records.h"

/* For a record with a job and a Workload.  A pod that has succeeded counts as ready. */
bool readiness_holds(const struct workload_record *record);
