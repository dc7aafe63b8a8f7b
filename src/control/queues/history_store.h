/* history_store.h: usage history, stored as ConfigMaps in Usher's namespace.
 *
 * Every replica watches the ConfigMaps and gives them to its scheduler, so a standby is at most one
 * interval behind.  The leader saves once in each interval.  Every function accepts a NULL
 * store. */
#pragma once

#include "control/workload/records.h"

/* NULL if history is off. */
struct history_store *history_store_create(struct records *records);
void history_store_destroy(struct history_store *history);

/* Whether the scheduler's first pass must still wait for the ConfigMaps to be listed. */
bool history_store_is_loading(const struct history_store *history);

void history_store_before_pass(struct history_store *history, usec_t now);
void history_store_after_pass(struct history_store *history, usec_t now);
