/* places.h: the time by which a workload is ordered in its queue. */
#pragma once

#include "control/workload/records.h"

/* When it was queued, or last sent to the back of its queue. */
usec_t record_queue_time(const struct workload_record *record);

/* The record's usher/place if that has moved it and still holds, or else NULL. */
const struct place *record_place(const struct workload_record *record);
