/* view_client.h: reading the visibility API, and wording what its views have in common. */
#pragma once

#include "cli/command/remote.h"
#include "cli/output/grid.h"

/* clang-format off */
#define ALL_NAMESPACES_FLAG {"all-namespaces", NULL, "Every namespace that you may see", false}
#define NO_HEADERS_FLAG {"no-headers", NULL, "Print only the table's rows", false}
/* clang-format on */

/* Return a view for the caller to free, or NULL.  It is of the namespace of 'remote' or, with
 * 'all', of every one that the user may see.  'query' is NULL, or has keys and values in turn up to
 * a NULL key; a NULL value leaves its key out.  views_get_pages() joins the pages of up to 'limit'
 * items. */
cJSON *views_get(struct remote *remote, bool all, const char *view, const char *const *query);
cJSON *views_get_pages(struct remote *remote, bool all, const char *view, const char *const *query,
                       int64_t limit);

/* Like "8", "0.5" or "1.5Gi". */
struct view_amount {
    char text[32];
};
struct view_amount views_amount(const char *resource, double amount);

/* A cell for the amount at 'key' of an object that has a "resource". */
void views_add_amount(struct grid *grid, const cJSON *pair, const char *key);

/* The caller frees these.  The first is like "train" for a Job, and "jobset/train" for any other
 * kind; the second is like "cpu=8,memory=2Gi". */
char *views_job_name(const cJSON *item);
char *views_requests(const cJSON *item);

/* How long before the answer 'view' the time at 'path' of 'item' was.  Negative if after it. */
double views_seconds_since(const cJSON *view, const cJSON *item, const char *path);

/* A string that may be absent. */
const char *views_text(const cJSON *json, const char *path);
