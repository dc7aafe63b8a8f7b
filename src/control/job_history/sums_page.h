/* sums_page.h: daily usage of segments that have been deleted, as one ConfigMap stores it.
 *
 * Only the last page changes.  A day and its keys may be on several pages, and then adds up. */
#pragma once

#include "daily_usage.h"
#include "log_map.h"

/* Every page has this, and the last page's is in force. */
struct sums_state {
    uint64_t through; /* The sums cover the segments up to this number. */
    usec_t horizon;   /* The latest end among the records of those segments. */

    /* Where the records take over from the usage history of earlier_usage.h. */
    usec_t counts_from; /* Usage in the records before this time is not counted. */
    usec_t days_until;  /* The closed days of that history that end by this time are counted. */
};

struct sums_page {
    struct log_map map;
    struct sums_state state;
    usec_t first_day, last_day;
};

/* Fills in a page whose 'map' has been decoded to 'text', which is changed.  Returns NULL, or why
 * the page is unusable, as static text. */
const char *sums_page_decode(struct sums_page *page, char *text);

/* Visits the usage of the days from 'from' until 'to'. */
void sums_page_read(const struct sums_page *page, usec_t from, usec_t to, daily_usage_visit *visit,
                    void *aux);

/* Appends to 'packed' what the ConfigMap of such a page holds. */
void sums_page_pack(uint64_t number, const struct sums_state *state, const struct usage_sums *sums,
                    struct buf *packed);
