/* status_diff.h: gathers, as a merge patch, how a stored status differs from the one that is due.
 */
#pragma once

#include "conditions.h"

struct status_diff {
    cJSON *stored, *patch;
    struct conditions conditions; /* At first the stored ones.  Set those that are due. */
    void *owner;
};

/* 'stored' is the status of 'object', as JSON text. */
void status_diff_init(struct status_diff *diff, const struct meta *object, const char *stored,
                      usec_t now);

/* Destroys 'diff'.  Returns the patch, or NULL if nothing differs. */
cJSON *status_diff_finish(struct status_diff *diff);

/* Patches 'key' unless it has 'value' already.  Frees or keeps 'value'; NULL deletes the field. */
void status_diff_want(struct status_diff *diff, const char *key, cJSON *value);
void status_diff_want_count(struct status_diff *diff, const char *key, size_t count);

/* Likewise for an object whose keys come and go.  An empty one deletes the field. */
void status_diff_want_map(struct status_diff *diff, const char *key, cJSON *map);

/* Patches the conditions unless they are as stored. */
void status_diff_want_conditions(struct status_diff *diff);
