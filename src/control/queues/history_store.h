/* history_store.h: usage history, stored as ConfigMaps in Usher's namespace.
 *
 * Every replica follows them and hands them to its scheduler, so a standby is at most one interval
 * behind.  A leader saves what its scheduler has once in each interval.  Nothing here exists while
 * history is off: every function accepts a NULL archive. */
#pragma once

#include "control/workload/records.h"

/* NULL if history is off. */
struct history_store *history_store_create(struct records *records);
void history_store_destroy(struct history_store *history);

/* Whether the first pass has yet to wait for it. */
bool history_store_is_loading(const struct history_store *history);

void history_store_before_pass(struct history_store *history, usec_t now);
void history_store_after_pass(struct history_store *history, usec_t now);
