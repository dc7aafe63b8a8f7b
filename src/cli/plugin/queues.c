/* usher queues: the tree of cohorts and queues, with use against quota. */
#include <inttypes.h>
#include <math.h>

#include "cli/output/document.h"
#include "cli/output/term.h"
#include "usher/base/rc.h"
#include "usher/base/table.h"
#include "view_client.h"

#define BAR_WIDTH 10

enum {
    FLAG_ALL = N_REMOTE_FLAGS,
    FLAG_CLUSTER_QUEUE,
    FLAG_OUTPUT,
    FLAG_NO_HEADERS,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_ALL] = ALL_NAMESPACES_FLAG,
    [FLAG_CLUSTER_QUEUE] = {"clusterqueue", "CLUSTERQUEUE", "Only its branch of the tree", false},
    [FLAG_OUTPUT] = {"output", "wide|json|yaml", "wide adds limits and weights", false},
    [FLAG_NO_HEADERS] = NO_HEADERS_FLAG,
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

struct queue_tree_item {
    const cJSON *json;
    enum queue_level level;
    atom_t name;
    VEC(struct queue_tree_item *) children;
    bool has_parent, drawn;
};

struct queue_tree_table {
    struct grid grid;
    bool wide;
    struct buf prefix; /* The tree's vertical lines to the left of the current row. */
};

static void
add_bar(struct grid *grid, double used, double quota)
{
    struct buf bar = {0};
    if (quota > 0) {
        double filled =
            used < quota ? MIN(ceil(used / quota * BAR_WIDTH), BAR_WIDTH - 1) : BAR_WIDTH;
        for (int i = 0; i < BAR_WIDTH; i++) {
            buf_add_string(&bar, i < filled ? "█" : "░");
        }
        buf_printf(&bar, " %3.0f%%", 100 * used / quota);
    }
    grid_add(grid, "%s", buf_string(&bar));
    buf_destroy(&bar);
}

/* 'pair' may be NULL. */
static void
add_pair(struct queue_tree_table *table, const struct queue_tree_item *item, const cJSON *pair)
{
    struct grid *grid = &table->grid;
    const char *quota_key = levels[item->level].quota_key;
    grid_add(grid, "%s", views_text(pair, "flavor"));
    grid_add(grid, "%s", views_text(pair, "resource"));
    views_add_amount(grid, pair, "used");
    views_add_amount(grid, pair, quota_key);
    add_bar(grid, json_double(pair, "used", 0), json_double(pair, quota_key, 0));
    if (table->wide) {
        views_add_amount(grid, pair, "borrowed");
        views_add_amount(grid, pair, "capacity");
    }
}

static void
add_policy(struct grid *grid, const cJSON *json)
{
    double weight = json_double(json, "weight", 1);
    grid_add(grid, "%.3g", weight);
    grid_add(grid, "%.3g", json_double(json, "effectiveWeight", weight));
    grid_add(grid, "%s", views_text(json, "strategy"));
}

/* Draws 'item' and its children.  'connector' precedes its name, and 'below' its further rows. */
static void
draw(struct queue_tree_table *table, struct queue_tree_item *item, const char *connector,
     const char *below)
{
    struct grid *grid = &table->grid;
    const cJSON *json = item->json, *pair = json_first(json_get(json, "resources"));
    item->drawn = true;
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

/* Fills 'items', by (level, name).  'owner' owns the items and their names. */
static void
build_tree(void *owner, const cJSON *tree, struct table *items)
{
    for (enum queue_level level = 0; level < ARRAY_SIZE(levels); level++) {
        JSON_FOR_EACH (json, json_get(tree, levels[level].list)) {
            const char *namespace = views_text(json, "namespace");
            struct queue_tree_item *item = rc_array(owner, 1, sizeof *item);
            *item = (struct queue_tree_item){.json = json, .level = level};
            item->name = rc_printf(owner, "%s%s%s", namespace, *namespace ? "/" : "",
                                   views_text(json, "name"));
            table_put(items, &levels[level], item->name, item);
        }
    }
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
add_headers(struct queue_tree_table *table)
{
    grid_add_all(&table->grid, STRINGS("NAME", "KIND", "PENDING", "ADMITTED", "FLAVOR", "RESOURCE",
                                       "USED", "QUOTA", "USE"));
    if (table->wide) {
        grid_add_all(&table->grid, STRINGS("BORROWED", "LIMIT", "WEIGHT", "EFFECTIVE", "STRATEGY"));
    }
    grid_end_row(&table->grid);
}

static void
print_items(const struct table *items, const char *const *values)
{
    struct queue_tree_table table = {.wide = values[FLAG_OUTPUT] != NULL};
    if (!values[FLAG_NO_HEADERS]) {
        add_headers(&table);
    }
    /* The second round draws cycles of cohorts, which have no root. */
    for (int round = 0; round < 2; round++) {
        TABLE_FOR_EACH (struct queue_tree_item, item, items) {
            if (!item->drawn && (round || !item->has_parent)) {
                draw(&table, item, "", "");
            }
        }
    }
    grid_print(&table.grid);
    buf_destroy(&table.prefix);
    fflush(stdout);
    TABLE_FOR_EACH (struct queue_tree_item, item, items) {
        if (!json_bool(item->json, "active", true)) {
            term_line(stderr, "Warning: %s %s: %s", levels[item->level].kind, item->name,
                      views_text(item->json, "message"));
        }
        VEC_DESTROY(&item->children);
    }
}

static void
print_tree(const cJSON *tree, const char *const *values)
{
    void *owner = rc_new(0);
    struct table items = {0};
    build_tree(owner, tree, &items);
    if (table_count(&items)) {
        print_items(&items, values);
    } else {
        term_line(stderr, "No queues found.");
    }
    table_destroy(&items);
    rc_unref(owner);
}

static int
show(struct remote *remote, const char *const *values)
{
    const char *const query[] = {"clusterQueue", values[FLAG_CLUSTER_QUEUE], NULL};
    cJSON *tree = views_get(remote, values[FLAG_ALL], "tree", query);
    if (!tree) {
        return remote_fail(remote);
    }
    if (!print_document(tree, values[FLAG_OUTPUT])) {
        print_tree(tree, values);
    }
    json_free(tree);
    return EXIT_SUCCESS;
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
