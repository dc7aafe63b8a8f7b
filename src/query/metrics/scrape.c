/* A whole scrape, and the figures that are about the daemon itself. */
#include "control/job_history/job_history.h"
#include "control/postgres/postgres.h"
#include "policy_gauges.h"
#include "queue_gauges.h"
#include "usher/query/metrics.h"

/* A scrape of this many queues and policies, or workloads, takes about a millisecond. */
#define MAX_QUICK_QUEUES 50
#define MAX_QUICK_WORKLOADS 2000
#define MAX_QUICK_NODE_CHECKS 10000 /* Nodes times flavors. */

bool
metrics_are_quick(const struct control *control)
{
    size_t n_queues = table_count(&control->cache.cohorts->objects) +
                      table_count(&control->cache.cluster_queues->objects) +
                      table_count(&control->cache.local_queues->objects);
    for (size_t kind = 0; kind < N_POLICY_KINDS; kind++) {
        n_queues += table_count(&control->policies.stores[kind]->objects);
    }
    size_t n_node_checks =
        table_count(&control->cache.nodes->objects) * table_count(&control->cache.flavors->objects);
    return n_queues <= MAX_QUICK_QUEUES && n_node_checks <= MAX_QUICK_NODE_CHECKS &&
           table_count(&control->records.by_name) <= MAX_QUICK_WORKLOADS;
}

static const char *
replica_role(const struct control *control)
{
    enum replica_role role = control->runtime.role;
    if (control->shadow) {
        return "follower";
    }
    return !control->runtime.config->lease.enabled           ? "standalone"
           : role == ROLE_CATCHING_UP || role == ROLE_LEADER ? "leader"
                                                             : "follower";
}

static void
render_requests(const struct kube_client *client, struct exposition *out)
{
    static const char *const classes[KUBE_N_CLASSES] = {
        [KUBE_LEASE] = "lease",   [KUBE_URGENT] = "urgent", [KUBE_CREATE] = "create",
        [KUBE_STATUS] = "status", [KUBE_EVENT] = "event",
    };
    static const char *const outcomes[KUBE_N_OUTCOMES] = {
        [KUBE_OK] = "ok",           [KUBE_NOT_FOUND] = "not_found", [KUBE_CONFLICT] = "conflict",
        [KUBE_INVALID] = "invalid", [KUBE_REFUSED] = "refused",     [KUBE_RETRY] = "retry",
        [KUBE_UNKNOWN] = "unknown",
    };
    exposition_begin(out, "usher_api_requests_waiting", "gauge",
                     "Requests that wait for their turn to go to the API server.");
    for (enum kube_class c = 0; c < KUBE_N_CLASSES; c++) {
        exposition_add(out, LABELS({"class", classes[c]}), (double) kube_client_waiting(client, c));
    }
    exposition_single(out, "usher_api_requests_in_flight", "gauge",
                      "Requests that await the API server's reply, without lists and watches.",
                      (double) kube_client_in_flight(client));
    exposition_begin(out, "usher_api_requests_total", "counter",
                     "Requests to the API server that have ended, without lists and watches.");
    for (enum kube_class c = 0; c < KUBE_N_CLASSES; c++) {
        for (size_t i = 0; i < KUBE_N_OUTCOMES; i++) {
            exposition_add(out, LABELS({"class", classes[c]}, {"outcome", outcomes[i]}),
                           (double) kube_client_ended(client, c, (enum kube_outcome) i));
        }
    }
}

static void
render_health(const struct control *control, struct exposition *out)
{
    exposition_single(out, "usher_admitting", "gauge",
                      "1 while this replica leads and has read all that it needs.",
                      runtime_writes(&control->runtime));
    exposition_single(out, "usher_recount_repairs_total", "counter",
                      "Usage figures that a recount found wrong, and repaired.",
                      (double) control->maintenance.n_repairs);
    exposition_begin(out, "usher_events_shed_total", "counter",
                     "Kubernetes events that were dropped to spare the API server.");
    exposition_add(out, LABELS({"level", "notable"}),
                   (double) event_sink_n_shed(control->runtime.events, false));
    exposition_add(out, LABELS({"level", "routine"}),
                   (double) event_sink_n_shed(control->runtime.events, true));
}

static void
render_estimates(const struct control *control, struct exposition *out)
{
    struct accuracy_figures figures = estimates_accuracy(control->estimates);
    exposition_single(out, "usher_estimates_scored_total", "counter",
                      "Starts of workloads that had been given an estimate.",
                      (double) figures.n_scored);
    exposition_single(out, "usher_estimates_in_range_total", "counter",
                      "Starts that fell within the range of their estimate.",
                      (double) figures.n_in_range);
    if (figures.n_scored) {
        exposition_single(out, "usher_estimate_error_seconds", "gauge",
                          "The median error of the estimates of the latest starts.",
                          (double) figures.median_error / USEC_SECOND);
    }
}

static void
count_problem(void *count, const char *problem UNUSED)
{
    ++*(double *) count;
}

static void
render_job_history(const struct job_history *history, struct exposition *out)
{
    double n_problems = 0;
    job_log_problems(job_history_log(history), count_problem, &n_problems);
    exposition_single(out, "usher_job_history_failing", "gauge",
                      "1 while job history cannot be stored, and is kept in memory.",
                      job_history_store_error(history) != NULL);
    exposition_single(out, "usher_job_history_damaged_objects", "gauge",
                      "ConfigMaps of job history that are left out, wholly or in part.",
                      n_problems);
}

void
metrics_render(struct control *control, struct exposition *out)
{
    out->common = (struct exposition_label){"replica_role", replica_role(control)};
    /* Before all objects have been listed, every queue would look empty. */
    if (runtime_knows_all(&control->runtime)) {
        queue_gauges_render(control, out);
        policy_gauges_render(control, out);
    }
    series_render(&control->counters.series, out);
    render_requests(control->runtime.client, out);
    render_health(control, out);
    if (control->records.job_history) {
        render_job_history(control->records.job_history, out);
    }
    render_estimates(control, out);
    postgres_render_metrics(control->postgres, out);
}
