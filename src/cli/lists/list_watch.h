/* list_watch.h: runs a list's command, and with --watch follows the list until a signal comes.
 *
 * Views cannot be watched, so the list is fetched again and compared with the one before. */
#pragma once

#include "listing.h"

/* Returns the exit status.  'limit' is the most rows to show. */
int list_run(const struct list_type *type, struct remote *remote, const char *const *values,
             int64_t limit);
