/* The views "history", of usage and weights over time, and "usage", of hours used in a period. */
#include <string.h>

#include "query/common/unknown_names.h"
#include "renderers.h"
#include "usher/sched/history.h"
#include "usher/sched/inventory.h"

#define DEFAULT_PERIOD (7 * HISTORY_DAY)
#define MAX_DAILY_FIGURES 500000
#define DAY_LENGTH 10 /* The length of "2026-03-02". */

static usec_t
read_since(struct view *view, usec_t fallback)
{
    const char *text = view_parameter(view, "since");
    usec_t duration = fallback;
    if (text && (!usec_parse_duration(text, &duration) || duration < 0)) {
        view_fail(view, 400, "since must be a duration like 90m, 12h or 7d");
    }
    return MAX(view->now - duration, 0);
}

struct series_subject {
    struct history_subject id;
    atom_t parent;
};

typedef VEC(struct series_subject) subject_vec;

static void
list_quota_nodes(struct view *view, subject_vec *subjects)
{
    const char *cohort = view_parameter(view, "cohort");
    atom_vec cohorts = {0};
    inventory_quota_node_vec nodes = {0};
    inventory_quota_nodes(view->control->sched, &nodes);
    VEC_FOR_EACH (node, &nodes) {
        if (!node->is_queue) {
            VEC_PUSH(&cohorts, node->name);
        }
        if (view->cluster_queue ? node->is_queue && node->name == view->cluster_queue
                                : !cohort || str_equal(node->parent, cohort)) {
            enum history_kind kind = node->is_queue ? HISTORY_CLUSTER_QUEUE : HISTORY_COHORT;
            VEC_PUSH(subjects, (struct series_subject){{kind, NULL, node->name}, node->parent});
        }
    }
    if (cohort && !ATOMS_CONTAIN(&cohorts, atom_find(cohort))) {
        view_fail_unknown(view, "Cohort", cohort, NULL, &cohorts);
    }
    VEC_DESTROY(&cohorts);
    inventory_quota_nodes_destroy(&nodes);
}

static void
list_local_queues(const struct view *view, subject_vec *subjects)
{
    VIEW_FOR_EACH (struct local_queue, queue, view, view->control->cache.local_queues) {
        struct history_subject id = {HISTORY_LOCAL_QUEUE, queue->meta.namespace, queue->meta.name};
        if (queue->cluster_queue == view->cluster_queue &&
            view_wants(view, id.namespace, id.name)) {
            VEC_PUSH(subjects, (struct series_subject){id, view->cluster_queue});
        }
    }
}

static cJSON *
encode_series(const struct view *view, const struct series_subject *subject, usec_t since)
{
    static const char *const kinds[] = {
        [HISTORY_COHORT] = "Cohort",
        [HISTORY_CLUSTER_QUEUE] = "ClusterQueue",
        [HISTORY_LOCAL_QUEUE] = "LocalQueue",
    };
    cJSON *json = json_new_object();
    json_add_string(json, "kind", kinds[subject->id.kind]);
    json_add_string(json, "namespace", subject->id.namespace);
    json_add_string(json, "name", subject->id.name);
    json_add_string(json, "parent", subject->parent);
    struct history_figures figures;
    if (sched_history_figures(view->control->sched, &subject->id, &figures)) {
        json_add_double(json, "weight", figures.weight);
        json_add_double(json, "effectiveWeight", figures.effective_weight);
    }
    cJSON *points = json_add_array(json, "points");
    history_series series = {0};
    sched_history_series(view->control->sched, &subject->id, since, &series);
    VEC_FOR_EACH (point, &series) {
        cJSON *entry = json_add_object(points, NULL);
        json_add_time(entry, "time", point->time);
        json_add_double(entry, "effectiveWeight", point->effective_weight);
        cJSON *usage = json_add_array(entry, "usage");
        VEC_FOR_EACH (each, &point->usage) {
            json_add_double(view_add_pair(usage, each->flavor, each->resource), "used", each->used);
        }
    }
    history_series_destroy(&series);
    return json;
}

void
render_history(struct view *view)
{
    usec_t window = view->control->runtime.config->sched.history.window;
    usec_t since = read_since(view, window);
    subject_vec subjects = {0};
    list_quota_nodes(view, &subjects);
    if (view->cluster_queue) {
        list_local_queues(view, &subjects);
    }
    subjects.n = window ? subjects.n : 0;

    json_add_bool(view->json, "enabled", window != 0);
    json_add_int(view->json, "windowSeconds", window / USEC_SECOND);
    json_add_int(view->json, "offset", (int64_t) view->offset);
    json_add_int(view->json, "total", (int64_t) subjects.n);
    json_add_array(view->json, "items");
    for (size_t i = view->offset; i < subjects.n && view_page_has(view, i); i++) {
        view_print_item(view, encode_series(view, &subjects.items[i], since));
    }
    VEC_DESTROY(&subjects);
}

static usec_t
read_day(struct view *view, const char *key, usec_t fallback)
{
    const char *text = view_parameter(view, key);
    if (!text) {
        return fallback;
    }
    usec_t noon = usec_parse(rc_printf(view->owner, "%sT12:00:00Z", text));
    if (noon <= 0) {
        view_fail(view, 400, "%s must be a day like 2026-03-02", key);
    }
    return noon;
}

static void
add_day(cJSON *parent, const char *key, usec_t time)
{
    struct usec_text day = usec_format(time);
    day.text[DAY_LENGTH] = '\0';
    json_add_string(parent, key, day.text);
}

typedef VEC(struct history_total) total_vec;

struct usage_report {
    const struct view *view;
    bool daily;
    size_t n_days;
    total_vec shown, hidden; /* 'hidden' is out of scope, and has no namespaces or LocalQueues. */
};

static void
keep_total(void *report_, const struct history_total *total)
{
    struct usage_report *report = report_;
    const struct view *view = report->view;
    if (view->cluster_queue && total->cluster_queue != view->cluster_queue) {
        return;
    }
    struct history_total kept = *total;
    kept.days.n = 0;
    if (!view_may_show(view, total->namespace)) {
        kept.namespace = kept.local_queue = NULL;
        VEC_PUSH(&report->hidden, kept);
    } else if (view_wants(view, total->namespace, total->local_queue)) {
        report->n_days += report->daily ? total->days.n : 0;
        if (report->daily && report->n_days <= MAX_DAILY_FIGURES) {
            kept.days.n = total->days.n;
            kept.days.items =
                rc_copy(view->owner, total->days.items, total->days.n, sizeof *total->days.items);
        }
        VEC_PUSH(&report->shown, kept);
    }
}

static int
compare_totals(const void *a_, const void *b_)
{
    const struct history_total *a = a_, *b = b_;
    const char *x[] = {a->namespace, a->local_queue, a->cluster_queue, a->flavor, a->resource};
    const char *y[] = {b->namespace, b->local_queue, b->cluster_queue, b->flavor, b->resource};
    int order = 0;
    for (size_t i = 0; i < ARRAY_SIZE(x) && !order; i++) {
        order = strcmp(str_or(x[i], ""), str_or(y[i], ""));
    }
    return order;
}

static cJSON *
encode_total(const struct history_total *total, bool daily)
{
    cJSON *json = json_new_object();
    json_add_string(json, "namespace", total->namespace);
    json_add_string(json, "localQueue", total->local_queue);
    json_add_string(json, "clusterQueue", total->cluster_queue);
    json_add_string(json, "flavor", total->flavor);
    json_add_string(json, "resource", total->resource);
    json_add_double(json, "hours", total->hours);
    cJSON *days = daily ? json_add_array(json, "days") : NULL;
    VEC_FOR_EACH (day, &total->days) {
        cJSON *entry = json_add_object(days, NULL);
        add_day(entry, "day", day->start);
        json_add_double(entry, "hours", day->hours);
    }
    return json;
}

/* Adds the totals that are out of scope, summed by ClusterQueue, flavor and resource. */
static void
add_others(struct view *view, total_vec *hidden)
{
    cJSON *others = json_add_array(view->json, "others");
    VEC_SORT(hidden, compare_totals);
    for (size_t i = 0; i < hidden->n; i++) {
        struct history_total *total = &hidden->items[i];
        if (i + 1 < hidden->n && !compare_totals(total, total + 1)) {
            total[1].hours += total->hours;
        } else {
            json_add(others, NULL, encode_total(total, false));
        }
    }
}

void
render_usage(struct view *view)
{
    usec_t from = read_day(view, "from", read_since(view, DEFAULT_PERIOD));
    usec_t to = read_day(view, "to", view->now);
    if (from / HISTORY_DAY > to / HISTORY_DAY) {
        view_fail(view, 400, "the period ends before it begins");
    }
    struct usage_report report = {.view = view,
                                  .daily = str_equal(view_parameter(view, "daily"), "true")};
    if (view->status == 200) {
        sched_history_totals(view->control->sched, from, to, keep_total, &report);
    }
    if (!report.shown.n) {
        view_check_team(view);
    }
    if (report.n_days > MAX_DAILY_FIGURES) {
        view_fail(view, 400, "that is more than %d daily figures; ask for fewer days or queues",
                  MAX_DAILY_FIGURES);
    }

    json_add_bool(view->json, "enabled", view->control->runtime.config->sched.history.window != 0);
    add_day(view->json, "from", from);
    add_day(view->json, "to", to);
    add_others(view, &report.hidden);
    json_add_array(view->json, "items");
    VEC_SORT(&report.shown, compare_totals);
    VEC_FOR_EACH (total, &report.shown) {
        view_print_item(view, encode_total(total, report.daily));
    }
    VEC_DESTROY(&report.shown);
    VEC_DESTROY(&report.hidden);
}
