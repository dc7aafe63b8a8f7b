/* offers.h: the objects that replies to writes have brought ahead of the watch.  No I/O. */
#pragma once

#include "scan.h"
#include "usher/base/table.h"

/* A zeroed one is empty. */
struct offers {
    struct table by_name;
};

void offers_clear(struct offers *offers);

/* Notes the version of 'object', unless it has as new a one: then returns false.  With 'hold' it
 * keeps the object too. */
bool offers_add(struct offers *offers, const cJSON *object, bool hold);

/* Forgets versions up to 'version'. */
void offers_expire(struct offers *offers, uint64_t version);

/* Appends the held objects to the array 'objects', and goes on knowing only their versions. */
void offers_release(struct offers *offers, cJSON *objects);

/* Whether a watch event is old news.  Forgets the offer once the watch has reached it. */
bool offers_cover(struct offers *offers, const struct scanned_meta *meta, bool deleted);
