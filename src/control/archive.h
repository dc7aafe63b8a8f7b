/* archive.h: usage history, stored as ConfigMaps in Usher's namespace.
 *
 * Every replica follows them and hands them to its scheduler, so a standby is at most one interval
 * behind.  A leader saves what its scheduler has once in each interval.  Nothing here exists while
 * history is off: every function accepts a NULL archive. */
#pragma once

#include "usher/base/usec.h"

struct archive;
struct control;

/* NULL if history is off. */
struct archive *archive_create(struct control *control);
void archive_destroy(struct archive *archive);

/* Whether the first pass has yet to wait for it. */
bool archive_is_loading(const struct archive *archive);

void archive_before_pass(struct archive *archive, usec_t now);
void archive_after_pass(struct archive *archive, usec_t now);
