/* usher usage: GPU-hours and core-hours per team. */
#include <string.h>

#include "cli/output/csv.h"
#include "cli/output/document.h"
#include "cli/output/term.h"
#include "usher/base/rc.h"
#include "usher/base/table.h"
#include "view_client.h"

#define GIB (1024.0 * 1024 * 1024)

enum {
    FLAG_ALL = N_REMOTE_FLAGS,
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

static void
add_teams(cJSON *view, const team_vec *teams)
{
    cJSON *array = json_add_array(view, "teams");
    VEC_FOR_EACH (team, teams) {
        cJSON *json = json_add_object(array, NULL);
        json_add_string(json, "name", team->name);
        for (size_t i = 0; i < N_MEASURES; i++) {
            json_add_double(json, measures[i].key, team->hours[i]);
        }
    }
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
print_csv(const cJSON *view, const struct grouping *grouping, const team_vec *teams, bool headers)
{
    if (headers) {
        printf("%s,from,to,%s,%s,%s\n", grouping->key, measures[MEASURE_GPU].key,
               measures[MEASURE_CORE].key, measures[MEASURE_MEMORY].key);
    }
    VEC_FOR_EACH (team, teams) {
        struct buf line = {0};
        add_csv_cell(&line, team->name);
        add_csv_cell(&line, views_text(view, "from"));
        add_csv_cell(&line, views_text(view, "to"));
        printf("%s%.4f,%.4f,%.4f\n", line.data, team->hours[MEASURE_GPU], team->hours[MEASURE_CORE],
               team->hours[MEASURE_MEMORY]);
        buf_destroy(&line);
    }
}

/* Figures are aligned on the right, so that their sizes can be compared. */
static void
add_row(struct grid *grid, const struct team_usage *team, size_t n_measures)
{
    grid_add(grid, "%s", team->name);
    for (size_t i = 0; i < n_measures; i++) {
        grid_add(grid, "%12.1f", team->hours[i]);
    }
    grid_end_row(grid);
}

static void
print_table(const struct grouping *grouping, const team_vec *teams, bool wide, bool headers)
{
    size_t n_measures = wide ? N_MEASURES : MEASURE_MEMORY;
    struct grid grid = {0};
    struct team_usage total = {.name = "TOTAL"};
    if (headers) {
        grid_add(&grid, "%s", grouping->header);
        for (size_t i = 0; i < n_measures; i++) {
            grid_add(&grid, "%12s", measures[i].header);
        }
        grid_end_row(&grid);
    }
    VEC_FOR_EACH (team, teams) {
        add_row(&grid, team, n_measures);
        for (size_t i = 0; i < N_MEASURES; i++) {
            total.hours[i] += team->hours[i];
        }
    }
    if (headers && teams->n > 1) {
        add_row(&grid, &total, n_measures);
    }
    grid_print(&grid);
}

static void
print_usage(cJSON *view, const char *const *values)
{
    const struct grouping *grouping = groupings;
    while (values[FLAG_BY] && !str_equal(grouping->name, values[FLAG_BY])) {
        grouping++;
    }
    void *owner = rc_new(0);
    team_vec teams = {0};
    sum_teams(owner, view, grouping, &teams);
    add_teams(view, &teams);
    if (str_equal(values[FLAG_OUTPUT], "csv")) {
        print_csv(view, grouping, &teams, !values[FLAG_NO_HEADERS]);
    } else if (!print_document(view, values[FLAG_OUTPUT])) {
        term_line(stderr, "%s from %s to %s, in whole days of UTC%s",
                  teams.n ? "Quota held" : "No quota was held", views_text(view, "from"),
                  views_text(view, "to"), teams.n ? ":" : ".");
        if (teams.n) {
            print_table(grouping, &teams, values[FLAG_OUTPUT], !values[FLAG_NO_HEADERS]);
        }
    }
    VEC_DESTROY(&teams);
    rc_unref(owner);
}

static int
show(struct remote *remote, const char *const *values)
{
    const char *const query[] = {"since", values[FLAG_SINCE], "from", values[FLAG_FROM],
                                 "to",    values[FLAG_TO],    NULL};
    cJSON *view = views_get(remote, values[FLAG_ALL], "usage", query);
    if (!view) {
        return remote_fail(remote);
    }
    bool enabled = json_bool(view, "enabled", false);
    if (enabled) {
        print_usage(view, values);
    }
    json_free(view);
    return enabled ? EXIT_SUCCESS
                   : command_fail(xstrdup("no usage is recorded, because Usher's configuration "
                                          "has no usageHistory"));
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
