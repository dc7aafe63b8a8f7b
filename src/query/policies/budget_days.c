/* What each Budget has spent on each day, from the daily usage of job history. */
#include "policy_reports.h"
#include "query/history/usage_sources.h"

/* A Budget without a period can be older than this. */
#define MAX_DAYS 366

/* Bounds the size of the answer. */
#define MAX_SERIES 200

/* One resource of one Budget. */
struct budget_series {
    const struct budget *budget;
    atom_t resource;
    const struct table *queues; /* The ClusterQueues of its target. */
    cJSON *json;
    usec_t first_day;
    double hours[MAX_DAYS];
};

typedef VEC(struct budget_series) budget_series_vec;

static bool
counts(const struct budget_series *series, const struct daily_usage *usage)
{
    const struct policy_target *target = &series->budget->policy.target;
    const char *const *keys = usage->keys;
    if (keys[USAGE_RESOURCE] != series->resource || usage->day < series->first_day ||
        !budget_covers_flavor(series->budget, keys[USAGE_FLAVOR])) {
        return false;
    }
    if (target->kind == TARGET_LOCAL_QUEUE) {
        return keys[USAGE_NAMESPACE] == target->namespace &&
               keys[USAGE_LOCAL_QUEUE] == target->name;
    }
    return target->kind == TARGET_USER
               ? keys[USAGE_USER] == target->name
               : !!table_find(series->queues, NULL, keys[USAGE_CLUSTER_QUEUE]);
}

/* The parameters of the view "usage" that tell apart all that 'all' needs, and no more. */
static cJSON *
usage_parameters(const budget_series_vec *all)
{
    usec_t from = USEC_NEVER;
    bool has[N_TARGET_KINDS] = {0};
    VEC_FOR_EACH (series, all) {
        from = MIN(from, series->first_day);
        has[series->budget->policy.target.kind] = true;
    }
    cJSON *parameters = json_new_object();
    json_add_time(parameters, "from", from);
    json_add_string(parameters, "per", "day");
    json_adopt_string(parameters, "by",
                      xasprintf("clusterQueue,flavor%s%s",
                                has[TARGET_LOCAL_QUEUE] ? ",localQueue" : "",
                                has[TARGET_USER] ? ",user" : ""));
    return parameters;
}

/* A Budget counts every namespace, so this asks without the request's scope.  Only sums that the
 * Budget's own figures are made of reach the answer.  Returns whether there are any. */
static bool
read_usage(struct view *view, budget_series_vec *all)
{
    struct buf failure = {0};
    cJSON *parameters = usage_parameters(all);
    struct view whole = {.control = view->control,
                         .parameters = parameters,
                         .now = view->now,
                         .owner = view->owner,
                         .json = json_new_object(),
                         .out = &failure,
                         .status = 200};
    struct usage_query query;
    usage_query_init(&query, &whole);
    usage_gather(&query);
    TABLE_FOR_EACH (const struct daily_usage, usage, &query.shown.rows) {
        VEC_FOR_EACH (series, all) {
            if (counts(series, usage)) {
                usec_t day = MIN((usage->day - series->first_day) / USEC_DAY, MAX_DAYS - 1);
                series->hours[day] += usage->hours;
            }
        }
    }
    json_copy_member(view->json, "problems", whole.json);
    bool is_enabled = json_bool(whole.json, "enabled", false);
    if (whole.status != 200 || !is_enabled) {
        history_add_problem(view, "spending by day is not known: %s",
                            is_enabled ? buf_string(&failure) : "job history is off");
    }
    usage_query_destroy(&query);
    json_free(whole.json);
    json_free(parameters);
    buf_destroy(&failure);
    return whole.status == 200 && is_enabled;
}

/* History has whole days, and a Budget without a period begins within one.  That day gets no more
 * than the later days leave of what is spent. */
static void
add_days(struct budget_series *series)
{
    if (series->first_day < series->budget->policy.meta.created &&
        series->budget->period == PERIOD_NONE) {
        double left = json_double(series->json, "spent", 0);
        for (size_t i = 1; i < MAX_DAYS; i++) {
            left -= series->hours[i];
        }
        series->hours[0] = MIN(series->hours[0], left);
    }
    cJSON *days = json_add_array(series->json, "days");
    for (int i = 0; i < MAX_DAYS; i++) {
        if (series->hours[i] > 0) {
            cJSON *day = json_add_object(days, NULL);
            view_add_day(day, "day", series->first_day + i * USEC_DAY);
            json_add_double(day, "hours", series->hours[i]);
        }
    }
}

static void
list_series(const struct view *view, cJSON *report, struct table *queues, budget_series_vec *all)
{
    struct sched *sched = view->control->sched;
    const struct budget *budget =
        (const void *) sched_policy(sched, POLICY_BUDGET, atom_find(json_string(report, "name")));
    atom_vec names = {0};
    sched_target_queues(sched, &budget->policy.target, &names);
    VEC_FOR_EACH (name, &names) {
        table_put(queues, NULL, *name, *name);
    }
    VEC_DESTROY(&names);

    usec_t first_day = MAX(day_of(json_time(report, "periodStart")),
                           day_of(view->now) - (MAX_DAYS - 1) * USEC_DAY);
    for (cJSON *json = json_edit(report, "resources")->child; json; json = json->next) {
        atom_t resource = atom_find(json_string(json, "resource"));
        VEC_PUSH(all, (struct budget_series){budget, resource, queues, json, first_day, {0}});
    }
}

void
report_budget_days(struct view *view, cJSON *budgets)
{
    budget_series_vec all = {0};
    size_t n = 0;
    struct table *queues = rc_array(view->owner, json_count(budgets), sizeof *queues);
    for (cJSON *report = budgets->child; report; report = report->next) {
        list_series(view, report, &queues[n++], &all);
    }
    size_t n_wanted = all.n;
    all.n = MIN(all.n, MAX_SERIES);
    if (!all.n) {
        json_add_array(view->json, "problems");
    } else if (read_usage(view, &all)) {
        VEC_FOR_EACH (series, &all) {
            add_days(series);
        }
    }
    if (n_wanted > all.n) {
        history_add_problem(view, "only the first %d resources of these Budgets have days",
                            MAX_SERIES);
    }
    while (n) {
        table_destroy(&queues[--n]);
    }
    VEC_DESTROY(&all);
}
