/* early_replies.h: the objects that replies to writes have brought ahead of the watch.  No I/O. */
#pragma once

#include "json_scan.h"
#include "usher/base/table.h"

/* A zeroed one is empty. */
struct early_replies {
    struct table by_name;
};

void early_replies_clear(struct early_replies *early_replies);

/* Notes the version of 'object', unless it has as new a one: then returns false.  With 'hold' it
 * keeps the object too. */
bool early_replies_add(struct early_replies *early_replies, const cJSON *object, bool hold);

/* Forgets versions up to 'version'. */
void early_replies_expire(struct early_replies *early_replies, uint64_t version);

/* Appends the held objects to the array 'objects', and goes on knowing only their versions. */
void early_replies_release(struct early_replies *early_replies, cJSON *objects);

/* Whether a watch event is old news.  Forgets the offer once the watch has reached it. */
bool early_replies_supersede(struct early_replies *early_replies, const struct scanned_meta *meta,
                             bool deleted);
