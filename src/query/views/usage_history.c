/* The view "history", of usage and weights over time. */
#include "query/common/unknown_names.h"
#include "query/history/history_request.h"
#include "renderers.h"
#include "usher/sched/history.h"
#include "usher/sched/inventory.h"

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
    usec_t since = history_read_since(view, window);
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
