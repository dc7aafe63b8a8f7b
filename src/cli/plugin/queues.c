/* usher queues: the tree of cohorts and queues, with use against quota. */
#include <inttypes.h>
#include <math.h>

#include "cli/print.h"
#include "cli/term.h"
#include "usher/base/rc.h"
#include "usher/base/table.h"
#include "views.h"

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

enum tier {
    TIER_COHORT,
    TIER_CLUSTER_QUEUE,
    TIER_LOCAL_QUEUE,
};

static const struct {
    const char *kind, *list, *parent_key;
    enum tier parent;
    const char *quota_key;
} tiers[] = {
    [TIER_COHORT] = {"Cohort", "cohorts", "parent", TIER_COHORT, "capacity"},
    [TIER_CLUSTER_QUEUE] = {"ClusterQueue", "clusterQueues", "parent", TIER_COHORT, "nominal"},
    [TIER_LOCAL_QUEUE] = {"LocalQueue", "localQueues", "clusterQueue", TIER_CLUSTER_QUEUE,
                          "nominal"},
};

struct branch {
    const cJSON *json;
    enum tier tier;
    atom_t name;
    VEC(struct branch *) children;
    bool has_parent, drawn;
};

struct drawing {
    struct grid grid;
    bool wide;
    struct buf trunk; /* The lines that pass to the left of the branch being drawn. */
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
add_pair(struct drawing *drawing, const struct branch *branch, const cJSON *pair)
{
    struct grid *grid = &drawing->grid;
    const char *quota_key = tiers[branch->tier].quota_key;
    grid_add(grid, "%s", views_text(pair, "flavor"));
    grid_add(grid, "%s", views_text(pair, "resource"));
    views_add_amount(grid, pair, "used");
    views_add_amount(grid, pair, quota_key);
    add_bar(grid, json_double(pair, "used", 0), json_double(pair, quota_key, 0));
    if (drawing->wide) {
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

/* 'twig' joins it to the trunk, and 'below' continues the trunk under that. */
static void
draw(struct drawing *drawing, struct branch *branch, const char *twig, const char *below)
{
    struct grid *grid = &drawing->grid;
    const cJSON *json = branch->json, *pair = json_first(json_get(json, "resources"));
    branch->drawn = true;
    grid_add(grid, "%s%s%s%s", buf_string(&drawing->trunk), twig, branch->name,
             json_bool(json, "active", true) ? "" : " (inactive)");
    grid_add(grid, "%s", tiers[branch->tier].kind);
    grid_add(grid, "%" PRId64, json_int(json, "pending", 0));
    grid_add(grid, "%" PRId64, json_int(json, "admitted", 0));
    add_pair(drawing, branch, pair);
    if (drawing->wide) {
        add_policy(grid, json);
    }
    grid_end_row(grid);

    size_t length = drawing->trunk.length;
    buf_add_string(&drawing->trunk, below);
    for (pair = pair ? pair->next : NULL; pair; pair = pair->next) {
        grid_add(grid, "%s%s", buf_string(&drawing->trunk), branch->children.n ? "│" : "");
        grid_add_all(grid, (const char *const[]){"", "", "", NULL});
        add_pair(drawing, branch, pair);
        grid_end_row(grid);
    }
    for (size_t i = 0; i < branch->children.n; i++) {
        bool last = i + 1 == branch->children.n;
        if (!branch->children.items[i]->drawn) {
            draw(drawing, branch->children.items[i], last ? "└─ " : "├─ ", last ? "   " : "│  ");
        }
    }
    buf_truncate(&drawing->trunk, length);
}

/* 'branches' is keyed by tier and name.  They and their names belong to 'owner'. */
static void
grow(void *owner, const cJSON *tree, struct table *branches)
{
    for (enum tier tier = 0; tier < ARRAY_SIZE(tiers); tier++) {
        JSON_FOR_EACH (json, json_get(tree, tiers[tier].list)) {
            const char *namespace = views_text(json, "namespace");
            struct branch *branch = rc_array(owner, 1, sizeof *branch);
            *branch = (struct branch){.json = json, .tier = tier};
            branch->name = rc_printf(owner, "%s%s%s", namespace, *namespace ? "/" : "",
                                     views_text(json, "name"));
            table_put(branches, &tiers[tier], branch->name, branch);
        }
    }
    TABLE_FOR_EACH (struct branch, branch, branches) {
        atom_t name = atom_find(json_string(branch->json, tiers[branch->tier].parent_key));
        struct branch *parent = table_find(branches, &tiers[tiers[branch->tier].parent], name);
        if (parent) {
            VEC_PUSH(&parent->children, branch);
            branch->has_parent = true;
        }
    }
}

static void
add_headers(struct drawing *drawing)
{
    grid_add_all(&drawing->grid,
                 (const char *const[]){"NAME", "KIND", "PENDING", "ADMITTED", "FLAVOR", "RESOURCE",
                                       "USED", "QUOTA", "USE", NULL});
    if (drawing->wide) {
        grid_add_all(&drawing->grid, (const char *const[]){"BORROWED", "LIMIT", "WEIGHT",
                                                           "EFFECTIVE", "STRATEGY", NULL});
    }
    grid_end_row(&drawing->grid);
}

static void
print_branches(const struct table *branches, const char *const *values)
{
    struct drawing drawing = {.wide = values[FLAG_OUTPUT] != NULL};
    if (!values[FLAG_NO_HEADERS]) {
        add_headers(&drawing);
    }
    /* The second round finds the cycles of cohorts, which have no root. */
    for (int round = 0; round < 2; round++) {
        TABLE_FOR_EACH (struct branch, branch, branches) {
            if (!branch->drawn && (round || !branch->has_parent)) {
                draw(&drawing, branch, "", "");
            }
        }
    }
    grid_print(&drawing.grid);
    buf_destroy(&drawing.trunk);
    fflush(stdout);
    TABLE_FOR_EACH (struct branch, branch, branches) {
        if (!json_bool(branch->json, "active", true)) {
            term_line(stderr, "Warning: %s %s: %s", tiers[branch->tier].kind, branch->name,
                      views_text(branch->json, "message"));
        }
        VEC_DESTROY(&branch->children);
    }
}

static void
print_tree(const cJSON *tree, const char *const *values)
{
    void *owner = rc_new(0);
    struct table branches = {0};
    grow(owner, tree, &branches);
    if (table_count(&branches)) {
        print_branches(&branches, values);
    } else {
        term_line(stderr, "No queues found.");
    }
    table_destroy(&branches);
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

static int
run(const char *const *values)
{
    return remote_run(&queues_command, values, show);
}

const struct command queues_command = {
    .name = "queues",
    .summary = "Show the tree of queues, with use against quota",
    .details = "Every cohort and ClusterQueue is shown, and the LocalQueues of the namespace.\n"
               "Use above 100% is borrowed from the cohort.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
};
