/* view_client.h: fetches views from the visibility API, and formats the values that they share. */
#pragma once

#include "cli/command/remote.h"
#include "cli/output/figures.h"
#include "cli/output/grid.h"
#include "usher/model/names.h"

/* clang-format off */
#define ALL_NAMESPACES_FLAG {"all-namespaces", NULL, "Every namespace that you may see", false}
#define NO_HEADERS_FLAG {"no-headers", NULL, "Print only the table's rows", false}
#define USER_FLAG {"user", "USER", "Only this user's jobs; '" UNKNOWN_USER "' for those of no user", false}
#define MINE_FLAG {"mine", NULL, "Only your own jobs", false}
/* clang-format on */

/* USER_FLAG takes the name of kubectl's flag that chooses a kubeconfig's user.  Pass the values of
 * the two flags to a view as "user" and "mine".  This returns EXIT_SUCCESS if they go together, and
 * otherwise prints why not and returns the exit status. */
int views_check_user_flags(const struct command *command, const char *user, const char *mine);

/* The JSON text of each row of a list, which takes a fifth of the memory of its tree.  Owned. */
typedef VEC(char *) row_texts;

/* These return a view that the caller frees, or NULL.  It covers the namespace of 'remote' or, with
 * 'all', every namespace that the user may see.  'query' is NULL, or alternating keys and values up
 * to a NULL key; a key with a NULL value is left out.  views_get_rows() appends up to 'limit' items
 * of a paged view to 'rows' instead.  It makes one request, so they are of one moment. */
cJSON *views_get(struct remote *remote, bool all, const char *view, const char *const *query);
cJSON *views_get_rows(struct remote *remote, bool all, const char *view, const char *const *query,
                      int64_t limit, row_texts *rows);

/* Like views_get() with 'all', for a view that takes a POST. */
cJSON *views_post(struct remote *remote, const char *view, const cJSON *body);

/* The array of the namespaces with a LocalQueue that the user may see.  It is empty if that cannot
 * be found out.  The caller frees it.  Leaves the error of 'remote' as it was. */
cJSON *views_list_namespaces(const struct remote *remote);

/* If one of those is near the namespace of 'remote', appends "; did you mean ...?". */
bool views_suggest_namespace(const struct remote *remote, struct buf *out);

/* Whether this is a resource like nvidia.com/gpu. */
bool views_is_device(const char *resource);

/* Like "8", "0.5" or "1.5Gi". */
struct figure views_amount(const char *resource, double amount);

/* Adds a cell with the amount at 'key' of 'pair', an object that has a "resource".  Amounts of one
 * pair that differ are never printed alike. */
void views_add_amount(struct grid *grid, const cJSON *pair, const char *key);

/* Adds a cell like "████░░░░░░  38%", or an empty one if 'quota' is 0. */
void views_add_bar(struct grid *grid, double used, double quota);

/* The caller frees these.  A name is like "train" for a Job, and "jobset/train" for any other kind.
 * Requests are like "cpu=8,memory=2Gi".  A size has only the devices, or else the cores, or else
 * every request. */
char *views_job_name(const cJSON *item);
char *views_requests(const cJSON *item);
char *views_size(const cJSON *item);

/* Prints the fields that name a job, its queue and what it asks for. */
void views_print_request(const cJSON *item);

/* The seconds from the time at 'path' of 'item' to the "now" of 'view'.  Negative for the
 * future. */
double views_seconds_since(const cJSON *view, const cJSON *item, const char *path);

/* The string at 'path', or "" if there is none. */
const char *views_text(const cJSON *json, const char *path);
