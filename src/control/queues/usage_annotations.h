/* usage_annotations.h: annotations that show a queue's or cohort's past usage and effective weight.
 *
 * They are not status fields, which Kueue's CRDs would prune.  The figures drift all the time, so
 * they are rewritten only once they are off by one percent. */
#pragma once

#include "control/workload/records.h"
#include "queue_status.h"

/* The annotations as they are stored. */
struct usage_annotations {
    atom_t weight, usage, warning;
};

/* Reads the annotations of 'object'.  A NULL 'object' frees those that were read before. */
void usage_annotations_read(struct usage_annotations *annotations, const cJSON *object);

/* A merge patch of the annotations that are out of date, or NULL. */
cJSON *usage_annotations_plan(struct records *records, enum queue_kind kind,
                              const struct meta *object, const struct usage_annotations *stored);
