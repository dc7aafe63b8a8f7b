/* usage_rows.h: adds up the view "usage" by the keys of --by and the periods of --per. */
#pragma once

#include "cli/lists/sort_order.h"

struct usage_column {
    const char *header;
    const char *name; /* In the view, in JSON and in CSV. */
};

struct usage_grouping {
#define MAX_USAGE_KEYS 5
    const struct usage_column *keys[MAX_USAGE_KEYS];
    size_t n_keys;
    const char *per; /* "day", "week", "month" or NULL. */
};

/* 'by' is a list of the values that --by allows. */
void usage_grouping_init(struct usage_grouping *grouping, const char *by, const char *per);

extern const struct sort_field usage_sort_fields[];

/* Appends a row for each period and value of the keys: the oldest period first, and in it the
 * largest use.  'items' are those of 'view'.  A row has the keys, "name" with all their values, the
 * measures of hours.h, "from" and "to", and with 'per' a "period". */
void usage_rows_sum(const struct usage_grouping *grouping, const cJSON *view,
                    const row_texts *items, row_texts *rows);
