/* view.h: one request for a view: its parameters, its scope of namespaces, and its answer. */
#pragma once

#include "control/modules.h"
#include "usher/query/views.h"

struct view {
    struct control *control;
    const cJSON *parameters;
    usec_t now;
    void *owner;    /* Owns the atoms and arrays that last until the answer is printed. */
    atom_vec scope; /* The namespaces that the answer may show.  Empty means all. */

    /* Parameters, or NULL if absent.  'cluster_queue' exists, and 'namespace' is in scope. */
    atom_t cluster_queue, namespace, local_queue;
    atom_t user; /* May be UNKNOWN_USER. */
    atom_t sweep;
    size_t offset, limit;

    cJSON *json; /* The answer, until it is printed to 'out'. */
    struct buf *out;
    unsigned status;
};

/* Answers with this HTTP status and message instead.  Only the first failure counts. */
void view_fail(struct view *view, unsigned status, const char *format, ...) PRINTF_LIKE(3, 4);

/* A parameter, or NULL if it is absent or empty. */
const char *view_parameter(const struct view *view, const char *key);

bool view_may_show(const struct view *view, atom_t namespace);

/* Whether this LocalQueue is in scope, and passes the parameters "namespace" and "localQueue". */
bool view_wants(const struct view *view, atom_t namespace, atom_t local_queue);

/* Whether a job of this user passes the parameter "user".  NULL stands for UNKNOWN_USER. */
bool view_wants_user(const struct view *view, const char *user);

/* Whether view_wants() the record's LocalQueue and view_wants_user() its user, and it passes the
 * parameter "sweep". */
bool view_wants_record(const struct view *view, const struct workload_record *record);

/* Whether the item with this index is on the page.  view_add_page() adds "offset" and "items", and
 * returns the latter. */
bool view_page_has(const struct view *view, size_t index);
cJSON *view_add_page(struct view *view);

/* Prints one item of an array whose JSON tree would take too much memory, and frees 'item'.
 * 'view->json' must be complete and end with that array, empty.  Prints nothing after a failure. */
void view_print_item(struct view *view, cJSON *item);

/* Adds a message, without the names of workloads that are out of scope.  Skips NULL. */
void view_add_message(const struct view *view, cJSON *parent, const char *key, const char *message);

/* Adds an amount as a number in the resource's own unit. */
void view_add_amount(cJSON *parent, const char *key, const char *resource, int64_t amount);

/* Adds an object that maps each resource to its amount. */
void view_add_amounts(cJSON *parent, const char *key, const amount_span *amounts);

/* Adds the UTC day of 'time', like "2026-03-02". */
void view_add_day(cJSON *parent, const char *key, usec_t time);

void view_add_strings(cJSON *parent, const char *key, const atom_t *strings, size_t n);

/* Adds {flavor, resource} to an array. */
cJSON *view_add_pair(cJSON *array, atom_t flavor, atom_t resource);

/* The objects of a store, sorted by namespace and name, and then NULL.  'owner' owns the array. */
const void **view_sorted_objects(void *owner, const struct store *store);

/* Declares 'object', and points it at each of those objects in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses): types and declared names cannot be bracketed. */
#define VIEW_FOR_EACH(type, object, view, store)                                                   \
    for (const void **at_ = view_sorted_objects((view)->owner, store); at_; at_ = NULL)            \
        for (const type *object; (object = *at_); at_++)
/* NOLINTEND(bugprone-macro-parentheses) */
