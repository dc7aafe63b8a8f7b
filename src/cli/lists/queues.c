/* usher queues: the tree of cohorts and queues, with use against quota. */
#include <inttypes.h>

#include "cli/output/document.h"
#include "cli/output/term.h"
#include "list_watch.h"
#include "usher/base/rc.h"
#include "usher/base/table.h"

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_ALL] = ALL_NAMESPACES_FLAG,
    [FLAG_SELECTOR] = SELECTOR_FLAG("Only cohorts and queues with these labels, like team=a"),
    [FLAG_SORT_BY] = SORT_BY_FLAG("USE or .pending"),
    [FLAG_WATCH] = WATCH_FLAG,
    [FLAG_OUTPUT] = LIST_OUTPUT_FLAG("wide adds limits and weights"),
    [FLAG_NO_HEADERS] = NO_HEADERS_FLAG,
    [FLAG_CLUSTER_QUEUE] = {"clusterqueue", "CLUSTERQUEUE", "Only its branch of the tree", false},
};

enum queue_level {
    LEVEL_COHORT,
    LEVEL_CLUSTER_QUEUE,
    LEVEL_LOCAL_QUEUE,
};

static const struct {
    const char *kind, *list, *parent_key;
    enum queue_level parent;
    const char *quota_key;
} levels[] = {
    [LEVEL_COHORT] = {"Cohort", "cohorts", "parent", LEVEL_COHORT, "capacity"},
    [LEVEL_CLUSTER_QUEUE] = {"ClusterQueue", "clusterQueues", "parent", LEVEL_COHORT, "nominal"},
    [LEVEL_LOCAL_QUEUE] = {"LocalQueue", "localQueues", "clusterQueue", LEVEL_CLUSTER_QUEUE,
                           "nominal"},
};

/* A row is a cohort or a queue of the view "tree", with its "kind" added. */
static enum queue_level
level_of(const cJSON *row)
{
    enum queue_level level = LEVEL_COHORT;
    while (level < LEVEL_LOCAL_QUEUE && !str_equal(levels[level].kind, json_string(row, "kind"))) {
        level++;
    }
    return level;
}

/* The caller frees the result. */
static char *
name_of(const cJSON *row)
{
    const char *namespace = views_text(row, "namespace");
    return xasprintf("%s%s%s", namespace, *namespace ? "/" : "", views_text(row, "name"));
}

struct queue_tree_item {
    cJSON *json;
    enum queue_level level;
    atom_t name;
    VEC(struct queue_tree_item *) children;
    bool has_parent, drawn;
};

struct queue_tree_table {
    struct grid *grid;
    bool wide;
    struct buf prefix; /* The tree's vertical lines to the left of the current row. */
};

/* 'pair' may be NULL. */
static void
add_pair(struct queue_tree_table *table, const struct queue_tree_item *item, const cJSON *pair)
{
    struct grid *grid = table->grid;
    const char *quota_key = levels[item->level].quota_key;
    grid_add(grid, "%s", views_text(pair, "flavor"));
    grid_add(grid, "%s", views_text(pair, "resource"));
    views_add_amount(grid, pair, "used");
    views_add_amount(grid, pair, quota_key);
    views_add_bar(grid, json_double(pair, "used", 0), json_double(pair, quota_key, 0));
    if (table->wide) {
        views_add_amount(grid, pair, "borrowed");
        views_add_amount(grid, pair, "capacity");
    }
}

static void
add_policy(struct grid *grid, const cJSON *json)
{
    double weight = json_double(json, "weight", 1);
    double effective = json_double(json, "effectiveWeight", weight);
    grid_add(grid, "%s", figure_amount(NULL, weight, &effective, 1).text);
    grid_add(grid, "%s", figure_amount(NULL, effective, &weight, 1).text);
    grid_add(grid, "%s", views_text(json, "strategy"));
}

/* Draws 'item' and its children.  'connector' precedes its name, and 'below' its further rows. */
static void
draw(struct queue_tree_table *table, struct queue_tree_item *item, const char *connector,
     const char *below)
{
    struct grid *grid = table->grid;
    const cJSON *json = item->json, *pair = json_first(json_get(json, "resources"));
    item->drawn = true;
    if (str_equal(json_string(json, "state"), STATE_DELETED)) {
        grid_add(grid, "%s (deleted)", item->name);
        grid_add(grid, "%s", levels[item->level].kind);
        grid_end_row(grid);
        return;
    }
    grid_add(grid, "%s%s%s%s", buf_string(&table->prefix), connector, item->name,
             json_bool(json, "active", true) ? "" : " (inactive)");
    grid_add(grid, "%s", levels[item->level].kind);
    grid_add(grid, "%" PRId64, json_int(json, "pending", 0));
    grid_add(grid, "%" PRId64, json_int(json, "admitted", 0));
    add_pair(table, item, pair);
    if (table->wide) {
        add_policy(grid, json);
    }
    grid_end_row(grid);

    size_t length = table->prefix.length;
    buf_add_string(&table->prefix, below);
    for (pair = pair ? pair->next : NULL; pair; pair = pair->next) {
        grid_add(grid, "%s%s", buf_string(&table->prefix), item->children.n ? "│" : "");
        grid_add_all(grid, STRINGS("", "", ""));
        add_pair(table, item, pair);
        grid_end_row(grid);
    }
    for (size_t i = 0; i < item->children.n; i++) {
        bool last = i + 1 == item->children.n;
        if (!item->children.items[i]->drawn) {
            draw(table, item->children.items[i], last ? "└─ " : "├─ ", last ? "   " : "│  ");
        }
    }
    buf_truncate(&table->prefix, length);
}

/* 'items' is by level and name. */
static void
link_parents(const struct table *items)
{
    TABLE_FOR_EACH (struct queue_tree_item, item, items) {
        atom_t name = atom_find(json_string(item->json, levels[item->level].parent_key));
        struct queue_tree_item *parent =
            table_find(items, &levels[levels[item->level].parent], name);
        if (parent) {
            VEC_PUSH(&parent->children, item);
            item->has_parent = true;
        }
    }
}

static void
add_headers(struct listing *listing)
{
    struct grid *grid = &listing->grid;
    grid_add_all(grid, STRINGS("NAME", "KIND", "PENDING", "ADMITTED", "FLAVOR", "RESOURCE", "USED",
                               "QUOTA", "USE"));
    if (listing->wide) {
        grid_add_all(grid, STRINGS("BORROWED", "LIMIT", "WEIGHT", "EFFECTIVE", "STRATEGY"));
    }
    grid_end_row(grid);
}

/* Rows that are sorted, or that have changed, are a flat list. */
static void
add_rows(struct listing *listing, const struct snapshot *snapshot, bool whole)
{
    void *owner = rc_new(0);
    struct table items = {0};
    struct queue_tree_item *next = rc_array(owner, snapshot->rows.n, sizeof *next);
    VEC_FOR_EACH (text, &snapshot->rows) {
        cJSON *row = json_parse_string(*text);
        *next = (struct queue_tree_item){row, level_of(row),
                                         .name = rc_adopt_string(owner, name_of(row))};
        table_put(&items, &levels[next->level], next->name, next);
        next++;
    }
    if (whole && !listing->order.field) {
        link_parents(&items);
    }

    /* The second round draws cycles of cohorts, which have no root. */
    struct queue_tree_table table = {&listing->grid, .wide = listing->wide};
    for (int round = 0; round < 2; round++) {
        TABLE_FOR_EACH (struct queue_tree_item, item, &items) {
            if (!item->drawn && (round || !item->has_parent)) {
                draw(&table, item, "", "");
            }
        }
    }
    TABLE_FOR_EACH (struct queue_tree_item, item, &items) {
        VEC_DESTROY(&item->children);
        json_free(item->json);
    }
    buf_destroy(&table.prefix);
    table_destroy(&items);
    rc_unref(owner);
}

static void
print_view(struct snapshot *snapshot, const char *format)
{
    VEC_FOR_EACH (text, &snapshot->rows) {
        cJSON *row = json_parse_string(*text);
        json_add(json_edit(snapshot->view, levels[level_of(row)].list), NULL, row);
        json_remove(row, "kind");
    }
    print_document(snapshot->view, format);
}

/* 'pair' is one of the view's "flavors". */
static void
print_flavor_note(const cJSON *pair)
{
    const char *flavor = views_text(pair, "flavor"), *resource = views_text(pair, "resource");
    const double amounts[] = {json_double(pair, "quota", 0), json_double(pair, "nodeCapacity", 0)};
    struct figure quota = figure_amount(resource, amounts[0], amounts, 2);
    struct figure capacity = figure_amount(resource, amounts[1], amounts, 2);
    if (json_bool(pair, "exceedsNodes", false)) {
        term_line(
            stderr,
            "Warning: flavor %s has quota for %s %s, but its ready, schedulable nodes hold %s.",
            flavor, quota.text, resource, capacity.text);
    } else if (json_bool(pair, "quotaFromNodes", false) && amounts[0] != amounts[1]) {
        term_line(stderr, "Flavor %s follows its nodes: %s %s is in force, of %s as written.",
                  flavor, capacity.text, resource, quota.text);
    }
}

static void
print_notes(const struct listing *listing, const struct snapshot *snapshot)
{
    if (!snapshot->rows.n) {
        term_line(stderr, listing->selection.selector ? "No queue matches." : "No queues found.");
    }
    VEC_FOR_EACH (text, &snapshot->rows) {
        cJSON *row = json_parse_string(*text);
        if (!json_bool(row, "active", true)) {
            char *name = name_of(row);
            term_line(stderr, "Warning: %s %s: %s", views_text(row, "kind"), name,
                      views_text(row, "message"));
            free(name);
        }
        json_free(row);
    }
    JSON_FOR_EACH (pair, json_get(snapshot->view, "flavors")) {
        print_flavor_note(pair);
    }
}

static bool
fetch_tree(const struct listing *listing, const char *cluster_queue, struct snapshot *snapshot)
{
    cJSON *tree = views_get(listing->remote, listing->values[FLAG_ALL], "tree",
                            STRINGS("clusterQueue", cluster_queue));
    for (size_t i = 0; tree && i < ARRAY_SIZE(levels); i++) {
        JSON_FOR_EACH (json, json_get(tree, levels[i].list)) {
            cJSON *row = json_copy(json);
            json_add_string(row, "kind", levels[i].kind);
            VEC_PUSH(&snapshot->rows, json_to_string(row));
            json_free(row);
        }
        json_set(tree, levels[i].list, json_new_array());
    }
    snapshot->view = tree;
    return tree;
}

static bool
fetch(const struct listing *listing, int64_t limit UNUSED, struct snapshot *snapshot)
{
    return fetch_tree(listing, listing->values[FLAG_CLUSTER_QUEUE], snapshot);
}

static bool
fetch_named(const struct listing *listing, const char *names UNUSED, struct snapshot *snapshot)
{
    return fetch_tree(listing, NULL, snapshot);
}

static struct sort_key
key_name(const cJSON *view UNUSED, const cJSON *row, const char *path UNUSED)
{
    return (struct sort_key){.text = name_of(row)};
}

static struct sort_key
key_first_pair(const cJSON *view, const cJSON *row, const char *path)
{
    return sort_key_of_value(view, json_first(json_get(row, "resources")), path);
}

/* The amounts at 'path', summed over the flavors. */
static struct sort_key
key_amounts(const cJSON *view UNUSED, const cJSON *row, const char *path)
{
    struct sort_key key = {0};
    JSON_FOR_EACH (pair, json_get(row, "resources")) {
        sort_key_add_amount(&key, views_text(pair, "resource"), json_double(pair, path, 0));
    }
    return key;
}

static struct sort_key
key_quota(const cJSON *view, const cJSON *row, const char *path UNUSED)
{
    return key_amounts(view, row, levels[level_of(row)].quota_key);
}

/* By the fullest flavor and resource. */
static struct sort_key
key_use(const cJSON *view UNUSED, const cJSON *row, const char *path UNUSED)
{
    struct sort_key key = {.absent = true};
    JSON_FOR_EACH (pair, json_get(row, "resources")) {
        double quota = json_double(pair, levels[level_of(row)].quota_key, 0);
        if (quota > 0) {
            key.absent = false;
            key.numbers[0] = MAX(key.numbers[0], json_double(pair, "used", 0) / quota);
        }
    }
    return key;
}

static struct sort_key
key_effective(const cJSON *view, const cJSON *row, const char *path)
{
    return sort_key_of_value(view, row, json_get(row, path) ? path : "weight");
}

static const struct sort_field sort_fields[] = {
    {"NAME", NULL, key_name},
    {"KIND", "kind", NULL},
    {"PENDING", "pending", NULL},
    {"ADMITTED", "admitted", NULL},
    {"FLAVOR", "flavor", key_first_pair},
    {"RESOURCE", "resource", key_first_pair},
    {"USED", "used", key_amounts},
    {"QUOTA", NULL, key_quota},
    {"USE", NULL, key_use},
    {"BORROWED", "borrowed", key_amounts},
    {"LIMIT", "capacity", key_amounts},
    {"WEIGHT", "weight", NULL},
    {"EFFECTIVE", "effectiveWeight", key_effective},
    {"STRATEGY", "strategy", NULL},

    {.name = ".namespace"},
    {.name = ".name"},
    {.name = ".parent"},
    {.name = ".clusterQueue"},
    {.name = ".createdAt"},
    {.name = ".active"},
    {.name = ".stopPolicy"},
    {.name = ".reserving"},
    {.name = ".effectiveWeight"},
    {.name = ".weightedShare"},
    {".states.", "states", NULL},

    /* What users of "kubectl get" type by habit. */
    {".metadata.name", "name", NULL},
    {".metadata.namespace", "namespace", NULL},
    {".metadata.creationTimestamp", "createdAt", NULL},
    {".status.pendingWorkloads", "pending", NULL},
    {".status.admittedWorkloads", "admitted", NULL},
    {0},
};

/* Effective weights and shares move with the clock, so a watch does not report them. */
static int
show(struct remote *remote, const char *const *values)
{
    const struct list_type type = {
        .sort_fields = sort_fields,
        .watched = STRINGS("parent", "clusterQueue", "active", "pending", "admitted", "resources",
                           "weight", "strategy"),
        .fetch = fetch,
        .fetch_named = fetch_named,
        .add_headers = add_headers,
        .add_rows = add_rows,
        .print_view = print_view,
        .print_notes = print_notes,
    };
    return list_run(&type, remote, values, INT64_MAX);
}

const struct command queues_command = {
    .name = "queues",
    .summary = "Show the tree of queues, with use against quota",
    .details = "Every cohort and ClusterQueue is shown, and the LocalQueues of the namespace.\n"
               "Use above 100% is borrowed from the cohort.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = show,
};
