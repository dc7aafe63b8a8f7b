/* usher usage: GPU-hours and core-hours per team. */
#include <string.h>

#include "cli/output/csv.h"
#include "cli/output/document.h"
#include "cli/output/term.h"
#include "cli/plugin/selection.h"
#include "sort_order.h"
#include "usher/base/rc.h"
#include "usher/base/table.h"

#define GIB (1024.0 * 1024 * 1024)

enum {
    FLAG_ALL = N_REMOTE_FLAGS,
    FLAG_SELECTOR,
    FLAG_SORT_BY,
    FLAG_SINCE,
    FLAG_FROM,
    FLAG_TO,
    FLAG_BY,
    FLAG_OUTPUT,
    FLAG_NO_HEADERS,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_ALL] = ALL_NAMESPACES_FLAG,
    [FLAG_SELECTOR] = SELECTOR_FLAG("Only LocalQueues with these labels, like team=a"),
    [FLAG_SORT_BY] = SORT_BY_FLAG("CORE-HOURS or .name"),
    [FLAG_SINCE] = {"since", "DURATION", "How far back to go. Default: 7d", false},
    [FLAG_FROM] = {"from", "DAY", "Or the first day, like 2026-03-01", false},
    [FLAG_TO] = {"to", "DAY", "The last day. Default: today", false},
    [FLAG_BY] = {"by", "namespace|localqueue|clusterqueue|flavor", "Default: namespace", false},
    [FLAG_OUTPUT] = {"output", "wide|csv|json|yaml", "All but the plain table add memory", false},
    [FLAG_NO_HEADERS] = NO_HEADERS_FLAG,
};

enum hours_column {
    MEASURE_GPU,
    MEASURE_CORE,
    MEASURE_MEMORY,
    N_MEASURES,
};

static const struct {
    const char *header, *key;
    double unit;
} measures[] = {
    [MEASURE_GPU] = {"GPU-HOURS", "gpuHours", 1},
    [MEASURE_CORE] = {"CORE-HOURS", "coreHours", 1},
    [MEASURE_MEMORY] = {"GIB-HOURS", "gibHours", GIB},
};

static const struct grouping {
    const char *name, *header, *key;
} groupings[] = {
    {"namespace", "NAMESPACE", "namespace"},
    {"localqueue", "LOCALQUEUE", "localQueue"},
    {"clusterqueue", "CLUSTERQUEUE", "clusterQueue"},
    {"flavor", "FLAVOR", "flavor"},
};

static const struct sort_field sort_fields[] = {
    {"NAMESPACE", "name", NULL},
    {"LOCALQUEUE", "name", NULL},
    {"CLUSTERQUEUE", "name", NULL},
    {"FLAVOR", "name", NULL},
    {"GPU-HOURS", "gpuHours", NULL},
    {"CORE-HOURS", "coreHours", NULL},
    {"GIB-HOURS", "gibHours", NULL},
    {.name = ".name"},
    {.name = ".gpuHours"},
    {.name = ".coreHours"},
    {.name = ".gibHours"},
    {".metadata.name", "name", NULL},
    {0},
};

struct team_usage {
    atom_t name;
    double hours[N_MEASURES];
};

typedef VEC(struct team_usage) team_vec;

/* N_MEASURES for a resource that is not reported. */
static enum hours_column
measure_of(const char *resource)
{
    return str_equal(strrchr(resource, '/'), "/gpu") ? MEASURE_GPU
           : str_equal(resource, "cpu")              ? MEASURE_CORE
           : str_equal(resource, "memory")           ? MEASURE_MEMORY
                                                     : N_MEASURES;
}

/* Usage that the user may not see names only its ClusterQueue and flavor. */
static atom_t
name_team(void *owner, const struct grouping *grouping, const cJSON *item)
{
    const char *name = json_string(item, grouping->key);
    if (!name) {
        return rc_printf(owner, "(others in %s)", views_text(item, "clusterQueue"));
    }
    return str_equal(grouping->name, "localqueue")
               ? rc_printf(owner, "%s/%s", views_text(item, "namespace"), name)
               : rc_atom(owner, name);
}

static int
compare_teams(const void *a_, const void *b_)
{
    const struct team_usage *a = a_, *b = b_;
    for (size_t i = 0; i < N_MEASURES; i++) {
        if (a->hours[i] != b->hours[i]) {
            return COMPARE(b->hours[i], a->hours[i]);
        }
    }
    return strcmp(a->name, b->name);
}

/* Fills 'teams', largest first.  'owner' owns their names. */
static void
sum_teams(void *owner, const cJSON *view, const struct grouping *grouping, team_vec *teams)
{
    static const char *const lists[] = {"items", "others"};
    struct table sums = {0};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        JSON_FOR_EACH (item, json_get(view, lists[i])) {
            atom_t name = name_team(owner, grouping, item);
            struct team_usage *team = table_find(&sums, NULL, name);
            if (!team) {
                team = rc_copy(owner, &(struct team_usage){.name = name}, 1, sizeof *team);
                table_put(&sums, NULL, name, team);
            }
            enum hours_column measure = measure_of(views_text(item, "resource"));
            if (measure < N_MEASURES) {
                team->hours[measure] += json_double(item, "hours", 0) / measures[measure].unit;
            }
        }
    }
    TABLE_FOR_EACH (struct team_usage, team, &sums) {
        VEC_PUSH(teams, *team);
    }
    table_destroy(&sums);
    VEC_SORT(teams, compare_teams);
}

/* Adds "teams" to the view, in the order that was asked for, and returns that array. */
static const cJSON *
add_teams(cJSON *view, const struct grouping *grouping, const struct sort_order *order)
{
    void *owner = rc_new(0);
    team_vec teams = {0};
    row_texts rows = {0};
    sum_teams(owner, view, grouping, &teams);
    VEC_FOR_EACH (team, &teams) {
        cJSON *json = json_new_object();
        json_add_string(json, "name", team->name);
        for (size_t i = 0; i < N_MEASURES; i++) {
            json_add_double(json, measures[i].key, team->hours[i]);
        }
        VEC_PUSH(&rows, json_to_string(json));
        json_free(json);
    }
    sort_order_apply(order, view, &rows);
    cJSON *array = json_add_array(view, "teams");
    VEC_FOR_EACH (text, &rows) {
        json_add(array, NULL, json_parse_string(*text));
    }
    VEC_DESTROY_WITH(&rows, free);
    VEC_DESTROY(&teams);
    rc_unref(owner);
    return array;
}

static double
hours_of(const cJSON *team, size_t measure)
{
    return json_double(team, measures[measure].key, 0);
}

static void
add_csv_cell(struct buf *line, const char *text)
{
    struct buf safe = {0};
    term_add(&safe, text);
    csv_add_text(line, buf_string(&safe));
    buf_add_char(line, ',');
    buf_destroy(&safe);
}

static void
print_csv(const cJSON *view, const struct grouping *grouping, const cJSON *teams, bool headers)
{
    if (headers) {
        printf("%s,from,to,%s,%s,%s\n", grouping->key, measures[MEASURE_GPU].key,
               measures[MEASURE_CORE].key, measures[MEASURE_MEMORY].key);
    }
    JSON_FOR_EACH (team, teams) {
        struct buf line = {0};
        add_csv_cell(&line, views_text(team, "name"));
        add_csv_cell(&line, views_text(view, "from"));
        add_csv_cell(&line, views_text(view, "to"));
        for (size_t i = 0; i < N_MEASURES; i++) {
            buf_printf(&line, "%s%s", i ? "," : "", figure_fixed(hours_of(team, i), 4).text);
        }
        puts(line.data);
        buf_destroy(&line);
    }
}

/* Figures are aligned on the right, so that their sizes can be compared. */
static void
add_hours(struct grid *grid, double hours)
{
    grid_add(grid, "%12s", hours > 0 && hours < 0.05 ? "<0.1" : figure_fixed(hours, 1).text);
}

static void
print_table(const struct grouping *grouping, const cJSON *teams, bool wide, bool headers)
{
    size_t n_measures = wide ? N_MEASURES : MEASURE_MEMORY;
    struct grid grid = {0};
    double totals[N_MEASURES] = {0};
    if (headers) {
        grid_add(&grid, "%s", grouping->header);
        for (size_t i = 0; i < n_measures; i++) {
            grid_add(&grid, "%12s", measures[i].header);
        }
        grid_end_row(&grid);
    }
    JSON_FOR_EACH (team, teams) {
        grid_add(&grid, "%s", views_text(team, "name"));
        for (size_t i = 0; i < n_measures; i++) {
            add_hours(&grid, hours_of(team, i));
            totals[i] += hours_of(team, i);
        }
        grid_end_row(&grid);
    }
    if (headers && json_count(teams) > 1) {
        grid_add(&grid, "TOTAL");
        for (size_t i = 0; i < n_measures; i++) {
            add_hours(&grid, totals[i]);
        }
        grid_end_row(&grid);
    }
    grid_print(&grid);
}

static void
print_usage(cJSON *view, const struct sort_order *order, const char *const *values)
{
    const struct grouping *grouping = groupings;
    while (values[FLAG_BY] && !str_equal(grouping->name, values[FLAG_BY])) {
        grouping++;
    }
    const cJSON *teams = add_teams(view, grouping, order);
    bool any = json_first(teams);
    if (str_equal(values[FLAG_OUTPUT], "csv")) {
        print_csv(view, grouping, teams, !values[FLAG_NO_HEADERS]);
    } else if (!print_document(view, values[FLAG_OUTPUT])) {
        term_line(stderr, "%s%s from %s to %s, in whole days of UTC%s",
                  any ? "Quota held" : "No quota was held",
                  values[FLAG_SELECTOR] ? " by LocalQueues that match" : "",
                  views_text(view, "from"), views_text(view, "to"), any ? ":" : ".");
        if (any) {
            print_table(grouping, teams, values[FLAG_OUTPUT], !values[FLAG_NO_HEADERS]);
        }
    }
}

/* Keeps the usage of the LocalQueues that match.  Those of other teams are not known by name. */
static bool
keep_selected(cJSON *view, struct selection *selection)
{
    cJSON *kept = json_new_array();
    JSON_FOR_EACH (item, json_get(view, "items")) {
        cJSON *queue = json_new_object();
        json_add_string(queue, "kind", "LocalQueue");
        json_add_string(queue, "name", json_string(item, "localQueue"));
        json_copy_member(queue, "namespace", item);
        if (selection_matches(selection, queue)) {
            json_add(kept, NULL, json_copy(item));
        }
        json_free(queue);
    }
    json_set(view, "others", json_new_array());
    json_set(view, "items", kept);
    return !selection->failed;
}

static int
fetch_and_print(struct selection *selection, const struct sort_order *order,
                const char *const *values)
{
    const char *const query[] = {"since", values[FLAG_SINCE], "from", values[FLAG_FROM],
                                 "to",    values[FLAG_TO],    NULL};
    cJSON *view = views_get(selection->remote, values[FLAG_ALL], "usage", query);
    int status = EXIT_SUCCESS;
    if (!view || (selection->selector && !keep_selected(view, selection))) {
        status = remote_fail(selection->remote);
    } else if (!json_bool(view, "enabled", false)) {
        status = command_fail(
            xstrdup("no usage is recorded, because Usher's configuration has no usageHistory"));
    } else {
        print_usage(view, order, values);
    }
    json_free(view);
    return status;
}

static int
show(struct remote *remote, const char *const *values)
{
    struct sort_order order;
    struct selection selection = {0};
    int status = sort_order_init(&order, remote->command, values[FLAG_SORT_BY], sort_fields);
    if (!status) {
        status = selection_init(&selection, remote, values[FLAG_SELECTOR], values[FLAG_ALL]);
    }
    status = status ? status : fetch_and_print(&selection, &order, values);
    selection_destroy(&selection);
    sort_order_destroy(&order);
    return status;
}

static int
run(const struct command *command, const char *const *values)
{
    const char *since = values[FLAG_SINCE];
    usec_t duration;
    if (since && (!usec_parse_duration(since, &duration) || duration <= 0)) {
        return command_misused(command, "--since is a duration like 36h or 7d, not", since, NULL);
    }
    if (since && values[FLAG_FROM]) {
        return command_misused(command, "--since does not go with", "--from", NULL);
    }
    return remote_run(command, values);
}

const struct command usage_command = {
    .name = "usage",
    .summary = "Sum GPU-hours and core-hours per team",
    .details = "Teams that you may not see are summed per ClusterQueue.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
    .run_remote = show,
};
