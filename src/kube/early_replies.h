/* early_replies.h: the object versions that replies have delivered ahead of the watch.  No I/O. */
#pragma once

#include "json_scan.h"
#include "usher/base/table.h"

/* A zeroed struct is empty. */
struct early_replies {
    struct table by_name;
};

void early_replies_clear(struct early_replies *early_replies);

/* Records the version of 'object', or returns false if the same or a later one is recorded.  With
 * 'hold' it also keeps the object, for early_replies_release(). */
bool early_replies_add(struct early_replies *early_replies, const cJSON *object, bool hold);

/* Forgets versions up to 'version'. */
void early_replies_expire(struct early_replies *early_replies, uint64_t version);

/* Moves the held objects to the array 'objects'.  Their versions stay recorded. */
void early_replies_release(struct early_replies *early_replies, cJSON *objects);

/* Whether an early reply makes this watch event redundant.  Forgets a reply that it reaches. */
bool early_replies_supersede(struct early_replies *early_replies, const struct scanned_meta *meta,
                             bool deleted);
