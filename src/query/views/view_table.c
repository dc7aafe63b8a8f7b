/* The table of views, and the steps that every request for a view goes through. */
#include "query/common/unknown_names.h"
#include "query/history/history_views.h"
#include "query/policies/policy_reports.h"
#include "renderers.h"
#include "usher/base/clock.h"
#include "usher/sched/order.h"

/* With so few workloads, queues and nodes, any view takes a few milliseconds at most. */
#define FEW_OBJECTS 500

/* Pages are of different moments, so a client must be able to get a whole list of workloads. */
#define MAX_ROWS 1000000

struct view_type {
    const char *name;
    void (*render)(struct view *view);
    size_t default_limit, max_limit;
    enum view_cost least_cost; /* Without a database, VIEW_REMOTE means VIEW_SLOW. */
};

static const struct view_type types[] = {
    {"tree", render_tree, 0, 0, VIEW_QUICK},
    {"borrowing", render_borrowing, 0, 0, VIEW_QUICK},
    {"pending", render_pending, 100, MAX_ROWS, VIEW_QUICK},
    {"running", render_running, 100, MAX_ROWS, VIEW_QUICK},
    {"jobs", render_jobs, 100, MAX_ROWS, VIEW_QUICK},
    {"workload", render_workload, 0, 0, VIEW_QUICK},
    {"explain", render_explain, 0, 0, VIEW_SEARCH},
    {"preemptions", render_preemptions, 100, 1000, VIEW_QUICK},
    {"submission", render_submission, 0, 0, VIEW_SLOW},
    {"diff", render_diff, 0, 0, VIEW_SEARCH},
    {"kinds", render_kinds, 0, 0, VIEW_QUICK},
    {"history", render_history, 100, 200, VIEW_SLOW},
    {"jobhistory", render_job_history, 100, 10000, VIEW_REMOTE},
    {"usage", render_usage, 0, 0, VIEW_REMOTE},
    {"timeline", render_timeline, 100, 1000, VIEW_QUICK},
    {"policies", render_policies, 100, 1000, VIEW_QUICK},
    {"topology", render_topology, 100, 1000, VIEW_QUICK},
};

const struct view_type view_pending_workloads = {NULL, render_pending_workloads, 1000, 100000,
                                                 VIEW_QUICK};

const struct view_type *
views_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
        if (str_equal(types[i].name, name)) {
            return &types[i];
        }
    }
    return NULL;
}

enum view_cost
views_cost(const struct control *control, const struct view_type *type, const cJSON *parameters)
{
    if (type->least_cost == VIEW_REMOTE ||
        (type->render == render_policies && policies_are_daily(parameters))) {
        return control->postgres ? VIEW_REMOTE : VIEW_SLOW;
    }
    size_t size = table_count(&control->records.by_name) +
                  table_count(&control->cache.cluster_queues->objects) +
                  table_count(&control->cache.local_queues->objects) +
                  table_count(&control->cache.cohorts->objects) +
                  table_count(&control->cache.nodes->objects);
    return type->least_cost == VIEW_QUICK && size > FEW_OBJECTS ? VIEW_SLOW : type->least_cost;
}

static size_t
read_number(struct view *view, const char *key, size_t fallback)
{
    const char *text = view_parameter(view, key);
    int64_t value = (int64_t) fallback;
    if (text && (!str_to_int64(text, &value) || value < 0)) {
        view_fail(view, 400, "%s must be a whole number, 0 or more", key);
    }
    return (size_t) value;
}

static void
read_parameters(struct view *view, const struct view_type *type)
{
    view->offset = read_number(view, "offset", 0);
    size_t limit = read_number(view, "limit", 0);
    view->limit = limit ? MIN(limit, type->max_limit) : type->default_limit;
    view->cluster_queue = rc_atom(view->owner, view_parameter(view, "clusterQueue"));
    view->namespace = rc_atom(view->owner, view_parameter(view, "namespace"));
    view->local_queue = rc_atom(view->owner, view_parameter(view, "localQueue"));
    view->user = rc_atom(view->owner, view_parameter(view, "user"));
    view->sweep = rc_atom(view->owner, view_parameter(view, "sweep"));
    if (view->namespace && !view_may_show(view, view->namespace)) {
        view_fail(view, 403, "namespace \"%s\" is not in the scope of this request",
                  view->namespace);
    }
}

/* Kueue's list checks its own queue, since its caller may have the right to know of no other.
 * The views of job history check theirs only if they find nothing. */
static void
check_names(struct view *view, const struct view_type *type)
{
    if (type != &view_pending_workloads && type->render != render_usage &&
        type->render != render_job_history) {
        view_check_cluster_queue(view);
        view_check_team(view);
    }
}

unsigned
views_render(struct control *control, const struct view_type *type, const cJSON *parameters,
             const cJSON *scope, struct buf *out)
{
    struct view view = {
        .control = control,
        .parameters = parameters,
        .now = clock_wall(),
        .owner = rc_new(0),
        .json = json_new_object(),
        .out = out,
        .status = 200,
    };
    JSON_FOR_EACH (namespace, scope) {
        VEC_PUSH(&view.scope, rc_atom(view.owner, json_string(namespace, "")));
    }
    json_add_string(view.json, "kind", "View");
    json_add_string(view.json, "apiVersion", VIEWS_GROUP "/" VIEWS_VERSION);
    json_add_time(view.json, "now", view.now);

    if (!runtime_knows_all(&control->runtime)) {
        view_fail(&view, 503, "Usher has not read all workloads yet");
    }
    read_parameters(&view, type);
    check_names(&view, type);
    if (view.status == 200) {
        sched_advance_order(control->sched, view.now);
        type->render(&view);
    }
    if (view.status == 200 && view.json) {
        json_print(view.json, out);
    }
    json_free(view.json);
    VEC_DESTROY(&view.scope);
    rc_unref(view.owner);
    return view.status;
}

void
views_namespaces(const struct control *control, atom_vec *namespaces)
{
    void *owner = rc_new(0);
    for (const void **at = view_sorted_objects(owner, control->cache.local_queues); *at; at++) {
        const struct meta *queue = *at;
        if (!namespaces->n || namespaces->items[namespaces->n - 1] != queue->namespace) {
            VEC_PUSH(namespaces, queue->namespace);
        }
    }
    rc_unref(owner);
}
