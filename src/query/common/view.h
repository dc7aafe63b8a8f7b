/* view.h: what the files of this directory share: one rendering of one view. */
#pragma once

#include "control/modules.h"
#include "usher/query/views.h"

struct view {
    struct control *control;
    const cJSON *parameters;
    usec_t now;
    void *owner;    /* Of the atoms that it makes. */
    atom_vec scope; /* The namespaces that it may show.  None means all. */

    /* The parameters of these names, or NULL.  The first exists, and the second is in scope. */
    atom_t cluster_queue, namespace, local_queue;
    size_t offset, limit;

    cJSON *json; /* The answer, until it is printed to 'out'. */
    struct buf *out;
    unsigned status;
};

struct view_type {
    const char *name;
    void (*render)(struct view *view);
    size_t default_limit, max_limit;
    enum view_cost least_cost;
};

/* Makes the answer this status and message.  Only the first failure counts. */
void view_fail(struct view *view, unsigned status, const char *format, ...) PRINTF_LIKE(3, 4);

/* A parameter, or NULL if it is absent or empty. */
const char *view_parameter(const struct view *view, const char *key);

bool view_may_show(const struct view *view, atom_t namespace);

/* Whether it may show, and was asked for, what is in this LocalQueue. */
bool view_wants(const struct view *view, atom_t namespace, atom_t local_queue);

/* Whether the item with this index is on the page.  view_add_page() returns the array for those. */
bool view_page_has(const struct view *view, size_t index);
cJSON *view_add_page(struct view *view);

/* For "items" whose tree would take too much memory.  Once the rest of the answer is complete, each
 * is printed, and taken.  Both do nothing after a failure. */
void view_print_item(struct view *view, cJSON *item);
void view_end_items(struct view *view);

/* Adds a message, without the names of workloads that are out of scope.  Skips NULL. */
void view_add_message(const struct view *view, cJSON *parent, const char *key, const char *message);

/* Adds an amount as a number in the resource's own unit. */
void view_add_amount(cJSON *parent, const char *key, const char *resource, int64_t amount);

/* Adds {flavor, resource} to an array. */
cJSON *view_add_pair(cJSON *array, atom_t flavor, atom_t resource);

/* Appends the objects of a store, by namespace and name. */
typedef VEC(const struct meta *) meta_vec;
void view_list(const struct store *store, meta_vec *objects);

/* lines.c */
void render_pending(struct view *view);
void render_running(struct view *view);
void render_timeline(struct view *view);
void render_pending_workloads(struct view *view);

/* tree.c, domains.c */
void render_tree(struct view *view);
void render_topology(struct view *view);

/* workload.c */
void render_workload(struct view *view);
void render_explain(struct view *view);

/* past.c */
void render_history(struct view *view);
void render_usage(struct view *view);
