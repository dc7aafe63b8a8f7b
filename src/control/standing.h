/* standing.h: a queue's or cohort's past usage and effective weight, shown in its annotations.
 *
 * Kueue's CRDs would prune status fields for them.  They drift all the time, so they are rewritten
 * only once they are off by a point. */
#pragma once

#include "state.h"

/* The annotations as they are stored. */
struct standing {
    atom_t weight, usage, warning;
};

/* A NULL 'object' frees them. */
void standing_read(struct standing *standing, const cJSON *object);

/* A merge patch of those that are out of date, or NULL. */
cJSON *standing_plan(struct control *control, enum store_id id, const struct meta *object,
                     const struct standing *stored);
