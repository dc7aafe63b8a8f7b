/* listing.h: what "jobs", "pending" and "queues" share: fetching a list, choosing and sorting its
 * rows, and printing them in each form of -o. */
#pragma once

#include "cli/plugin/selection.h"
#include "sort_order.h"

/* The first flags of each of those commands. */
enum {
    FLAG_ALL = N_REMOTE_FLAGS,
    FLAG_SELECTOR,
    FLAG_SORT_BY,
    FLAG_WATCH,
    FLAG_OUTPUT,
    FLAG_NO_HEADERS,
    FLAG_CLUSTER_QUEUE,
    N_LIST_FLAGS,
};

/* clang-format off */
#define WATCH_FLAG {"watch", NULL, "After the list, print each row that changes or ends", false}
#define LIST_OUTPUT_FLAG(help) {"output", "wide|name|json|yaml", help, false}
/* clang-format on */

/* The "state" that a watch gives to a row whose object no longer exists. */
#define STATE_DELETED "Deleted"

/* A list at one moment.  A zeroed one is empty. */
struct snapshot {
    cJSON *view; /* Without the rows. */
    row_texts rows;
    int64_t n_more; /* How many rows were left off the end. */
};

void snapshot_destroy(struct snapshot *snapshot);

struct listing {
    const struct list_type *type;
    struct remote *remote;
    const char *const *values;
    int64_t limit;

    bool wide;
    struct selection selection;
    struct sort_order order;
    struct grid grid; /* Keeps the columns' widths from one print to the next. */
    bool has_printed;
};

struct list_type {
    const struct sort_field *sort_fields;

    /* The paths in a row whose change a watch reports.  Ends with NULL. */
    const char *const *watched;

    /* Both fill in 'snapshot', or return false with an error in 'listing->remote'.  fetch() gets
     * the rows that the flags ask for, or at least the first 'limit'.  fetch_named() gets at least
     * those of 'names', like "NAMESPACE/NAME,...", that exist, whatever the flags say. */
    bool (*fetch)(const struct listing *listing, int64_t limit, struct snapshot *snapshot);
    bool (*fetch_named)(const struct listing *listing, const char *names,
                        struct snapshot *snapshot);

    /* For a table.  add_rows() gets either the 'whole' list, or rows that have changed. */
    void (*add_headers)(struct listing *listing);
    void (*add_rows)(struct listing *listing, const struct snapshot *snapshot, bool whole);

    /* Prints the view with its rows, as 'format', which is "json" or "yaml". */
    void (*print_view)(struct snapshot *snapshot, const char *format);

    /* Prints remarks on the whole list to standard error. */
    void (*print_notes)(const struct listing *listing, const struct snapshot *snapshot);

    /* Optional.  Merges rows of the sorted list, before the limit cuts it. */
    void (*fold)(row_texts *rows);
};

/* Reads the flags of a listing whose first four members are set.  Returns an exit status.  Destroy
 * 'listing' in any case. */
int listing_init(struct listing *listing);
void listing_destroy(struct listing *listing);

/* Fills the empty 'snapshot' with the rows to show, or returns false with an error in
 * 'listing->remote'. */
bool listing_fetch(struct listing *listing, struct snapshot *snapshot) MUST_USE;

/* Fetches the list into the empty 'snapshot' and prints it.  Returns an exit status. */
int listing_show(struct listing *listing, struct snapshot *snapshot);

/* Prints rows that have changed, below what was printed before. */
void listing_print_changes(struct listing *listing, struct snapshot *changes);
