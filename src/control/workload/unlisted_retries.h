/* unlisted_retries.h: the retryCount of each check that a Workload's status does not list now.
 *
 * A check of only some flavors is listed only while one of those is assigned.  If its count went
 * with its entry, its retries would neither slow down nor end.  So until the Workload is admitted
 * or deactivated, the message of its condition UnlistedRetries is {"v": 1, "counts": {CHECK:
 * COUNT}}. */
#pragma once

#include "status_edit.h"

/* Does nothing if 'count' is 0. */
void unlisted_retries_put(struct status_edit *edit, atom_t check, int32_t count);

/* Removes the check's count and returns it, or returns 0. */
int32_t unlisted_retries_take(struct status_edit *edit, atom_t check);

void unlisted_retries_clear(struct status_edit *edit);
