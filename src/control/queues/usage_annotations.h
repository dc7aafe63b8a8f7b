/* usage_annotations.h: a queue's or cohort's past usage and effective weight, shown in its
 * annotations.
 *
 * Kueue's CRDs would prune status fields for them.  They drift all the time, so they are rewritten
 * only once they are off by a point. */
#pragma once

#include "control/workload/records.h"
#include "queue_status.h"

/* The annotations as they are stored. */
struct usage_annotations {
    atom_t weight, usage, warning;
};

/* A NULL 'object' frees them. */
void usage_annotations_read(struct usage_annotations *annotations, const cJSON *object);

/* A merge patch of those that are out of date, or NULL. */
cJSON *usage_annotations_plan(struct records *records, enum queue_kind kind,
                              const struct meta *object, const struct usage_annotations *stored);
