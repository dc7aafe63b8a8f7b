#include "queue_gauges.h"

#include <math.h>

#include "control/quota/lingering.h"
#include "query/common/flavor_nodes.h"
#include "query/common/workload_row.h"
#include "usher/base/clock.h"
#include "usher/sched/history.h"
#include "usher/sched/inventory.h"

/* The figures of one queue or cohort, gathered for one scrape. */
struct queue_stats {
    struct subject subject;
    const struct meta *object; /* NULL for a cohort. */

    const struct inventory_quota_node *node; /* NULL for a LocalQueue. */
    struct sched_queue_status local;         /* Only for a LocalQueue. */

    bool has_history;
    struct history_figures history;

    size_t n_reserving, n_admitted;

    /* Only for queues. */
    size_t n_active, n_inadmissible, n_finished;
    size_t n_stuck_pods, n_leftover_pods;
    size_t longest_wait_seconds;
    VEC(struct amount) requested; /* By a ClusterQueue's pending workloads. */
};

struct all_queue_stats {
    struct table entries[N_SUBJECT_KINDS]; /* Of struct queue_stats, by namespace and name. */
    inventory_quota_node_vec nodes;
};

static struct queue_stats *
stats_create(struct all_queue_stats *all, struct control *control, struct subject subject,
             enum history_kind history_kind)
{
    struct queue_stats *stats = xcalloc(1, sizeof *stats);
    stats->subject = subject;
    struct history_subject id = {history_kind, subject.namespace, subject.name};
    stats->has_history = sched_history_figures(control->sched, &id, &stats->history);
    table_put(&all->entries[subject.kind], subject.namespace, subject.name, stats);
    return stats;
}

static void
count_request(struct queue_stats *queue, atom_t resource, int64_t amount)
{
    struct amount *known = VEC_FIND(&queue->requested, resource, resource);
    if (known) {
        known->value = amount_add(known->value, amount);
    } else {
        VEC_PUSH(&queue->requested, (struct amount){resource, amount});
    }
}

static void
collect_quota_nodes(struct all_queue_stats *all, struct control *control)
{
    inventory_quota_nodes(control->sched, &all->nodes);
    VEC_FOR_EACH (node, &all->nodes) {
        struct subject subject = {node->is_queue ? SUBJECT_CLUSTER_QUEUE : SUBJECT_COHORT, NULL,
                                  node->name};
        struct queue_stats *stats = stats_create(
            all, control, subject, node->is_queue ? HISTORY_CLUSTER_QUEUE : HISTORY_COHORT);
        stats->node = node;
        stats->n_reserving = node->n_reserving;
        stats->n_admitted = node->n_admitted;
        if (node->is_queue) {
            stats->object = store_get(control->cache.cluster_queues, NULL, node->name);
            VEC_FOR_EACH (pair, &node->pairs) {
                count_request(stats, pair->resource, 0);
            }
        }
    }
}

static void
collect_local_queues(struct all_queue_stats *all, struct control *control)
{
    TABLE_FOR_EACH (const struct local_queue, queue, &control->cache.local_queues->objects) {
        if (subject_is_selected(control->runtime.config, queue)) {
            const struct meta *meta = &queue->meta;
            struct subject subject = {SUBJECT_LOCAL_QUEUE, meta->namespace, meta->name};
            struct queue_stats *stats = stats_create(all, control, subject, HISTORY_LOCAL_QUEUE);
            stats->object = meta;
            sched_local_queue_status(control->sched, meta->namespace, meta->name, &stats->local);
            stats->n_reserving = stats->local.n_reserving;
            stats->n_admitted = stats->local.n_admitted;
        }
    }
}

static void
count_waiting(struct queue_stats *queue, const struct workload_record *record, usec_t now)
{
    const struct sched_workload *scheduled = sched_workload(record->entry);
    bool inadmissible = inventory_is_inadmissible(record->entry);
    queue->n_inadmissible += inadmissible;
    queue->n_active += !inadmissible;
    usec_t since = record->workload ? workload_waits_since(record->workload) : scheduled->queued_at;
    size_t seconds = (size_t) (MAX(now - since, 0) / USEC_SECOND);
    queue->longest_wait_seconds = MAX(queue->longest_wait_seconds, seconds);
    if (queue->node && scheduled->demand) {
        VEC_FOR_EACH (pods, scheduled->demand) {
            VEC_FOR_EACH (each, &pods->quota) {
                count_request(queue, each->resource, amount_multiply(each->value, pods->count));
            }
        }
    }
}

/* Counts a workload in its ClusterQueue and its LocalQueue, where those have gauges. */
static void
count_record(struct all_queue_stats *all, const struct workload_record *record, usec_t now)
{
    bool holds_quota = record_admission(record), waits = record->entry && !holds_quota;
    bool finished = !waits && record_condition(record, WORKLOAD_FINISHED);
    struct lingering_counts lingering =
        holds_quota ? lingering_count(record) : (struct lingering_counts){0};
    atom_t cluster_queue =
        waits ? inventory_pending_queue(record->entry) : record_cluster_queue_name(record);
    struct queue_stats *queues[] = {
        table_find(&all->entries[SUBJECT_CLUSTER_QUEUE], NULL, cluster_queue),
        table_find(&all->entries[SUBJECT_LOCAL_QUEUE], record->namespace,
                   record_queue_name(record)),
    };
    for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
        if (queues[i] && waits) {
            count_waiting(queues[i], record, now);
        } else if (queues[i]) {
            queues[i]->n_finished += finished;
            queues[i]->n_stuck_pods += (size_t) lingering.stuck;
            queues[i]->n_leftover_pods += (size_t) lingering.leftover;
        }
    }
}

static void
queue_stats_destroy(struct all_queue_stats *all)
{
    for (size_t kind = 0; kind < N_SUBJECT_KINDS; kind++) {
        TABLE_FOR_EACH (struct queue_stats, stats, &all->entries[kind]) {
            sched_queue_status_destroy(&stats->local);
            VEC_DESTROY(&stats->requested);
            free(stats);
        }
        table_destroy(&all->entries[kind]);
    }
    inventory_quota_nodes_destroy(&all->nodes);
}

/* What the configuration must turn on for a gauge. */
enum gauge_needs {
    NEEDS_RESOURCES = 1 << 0,
    NEEDS_COHORTS = 1 << 1,
    NEEDS_FAIR_SHARING = 1 << 2,
};

struct gauge {
    const char *names[SUBJECT_DAEMON]; /* By kind of subject. */
    void (*add)(const struct queue_stats *stats, size_t offset, struct exposition *out);
    size_t offset; /* Of the field to report, where 'add' serves several gauges. */
    unsigned needs;
    const char *help;
};

#define FIELD(type, object, offset)                                                                \
    (*(const type *) (const void *) ((const char *) (object) + (offset)))

static double
in_whole_units(atom_t resource, int64_t amount)
{
    if (amount == LIMIT_UNSET || amount == AMOUNT_MAX) {
        return INFINITY;
    }
    return (double) amount / (str_equal(resource, "cpu") ? 1000 : 1);
}

static void
add_pending(const struct queue_stats *stats, size_t offset UNUSED, struct exposition *out)
{
    exposition_add(out, LABELS({"status", "active"}), (double) stats->n_active);
    exposition_add(out, LABELS({"status", "inadmissible"}), (double) stats->n_inadmissible);
}

static void
add_count(const struct queue_stats *stats, size_t offset, struct exposition *out)
{
    exposition_add(out, NULL, (double) FIELD(size_t, stats, offset));
}

static void
add_status(const struct queue_stats *stats, size_t offset UNUSED, struct exposition *out)
{
    bool deleting = stats->object && stats->object->deleting;
    exposition_add(out, LABELS({"status", "active"}), !deleting && stats->node->active);
    exposition_add(out, LABELS({"status", "pending"}), !deleting && !stats->node->active);
    exposition_add(out, LABELS({"status", "terminating"}), deleting);
}

/* "Unknown" is always 0.  It is there because queries written for Kueue may ask for it. */
static void
add_local_status(const struct queue_stats *stats, size_t offset UNUSED, struct exposition *out)
{
    exposition_add(out, LABELS({"active", "False"}), stats->local.inactive_reason != NULL);
    exposition_add(out, LABELS({"active", "True"}), !stats->local.inactive_reason);
    exposition_add(out, LABELS({"active", "Unknown"}), 0);
}

static void
add_info(const struct queue_stats *stats, size_t offset UNUSED, struct exposition *out)
{
    const struct inventory_quota_node *node = stats->node;
    exposition_add(out, LABELS({"parent_cohort", node->parent}, {"root_cohort", node->root}), 1);
}

/* The label "cohort" for a ClusterQueue, and no label for a cohort, whose subject has that key. */
static struct exposition_label
cohort_label(const struct inventory_quota_node *node)
{
    return (struct exposition_label){node->is_queue ? "cohort" : NULL, node->parent};
}

static void
add_pairs(const struct queue_stats *stats, size_t offset, struct exposition *out)
{
    VEC_FOR_EACH (pair, &stats->node->pairs) {
        exposition_add(out,
                       LABELS(cohort_label(stats->node), {"flavor", pair->flavor},
                              {"resource", pair->resource}),
                       in_whole_units(pair->resource, FIELD(int64_t, pair, offset)));
    }
}

static void
add_local_pairs(const struct queue_stats *stats, size_t offset, struct exposition *out)
{
    VEC_FOR_EACH (pair, &stats->local.usage) {
        exposition_add(out, LABELS({"flavor", pair->flavor}, {"resource", pair->resource}),
                       in_whole_units(pair->resource, FIELD(int64_t, pair, offset)));
    }
}

static void
add_requested(const struct queue_stats *stats, size_t offset UNUSED, struct exposition *out)
{
    VEC_FOR_EACH (amount, &stats->requested) {
        exposition_add(out, LABELS({"resource", amount->resource}),
                       in_whole_units(amount->resource, amount->value));
    }
}

static void
add_share(const struct queue_stats *stats, size_t offset UNUSED, struct exposition *out)
{
    const struct inventory_quota_node *node = stats->node;
    exposition_add(out, LABELS(cohort_label(node)),
                   node->share > 0 && node->weight <= 0 ? NAN : node->share);
}

static void
add_local_rank(const struct queue_stats *stats, size_t offset UNUSED, struct exposition *out)
{
    if (stats->local.has_rank) {
        const struct local_queue *queue = CONTAINER_OF(stats->object, struct local_queue, meta);
        exposition_add(out, LABELS({"cluster_queue", queue->cluster_queue}), stats->local.rank);
    }
}

static void
add_history(const struct queue_stats *stats, size_t offset, struct exposition *out)
{
    if (stats->has_history) {
        exposition_add(out, NULL, FIELD(double, &stats->history, offset));
    }
}

/* clang-format off */
#define KUEUE_BOTH(stem) {"kueue_" stem, "kueue_local_queue_" stem}
#define USHER(stem) {"usher_cluster_queue_" stem, "usher_local_queue_" stem, "usher_cohort_" stem}
#define LOCAL(stem) {[SUBJECT_LOCAL_QUEUE] = "kueue_local_queue_" stem}
#define COHORT(stem) {[SUBJECT_COHORT] = "kueue_cohort_" stem}
#define PAIRS(field) add_pairs, offsetof(struct inventory_pair, field)
#define LOCAL_PAIRS(field) add_local_pairs, offsetof(struct sched_usage, field)
#define COUNT(field) add_count, offsetof(struct queue_stats, field)
#define HISTORY(field) add_history, offsetof(struct history_figures, field)

static const struct gauge gauges[] = {
    {KUEUE_BOTH("pending_workloads"), add_pending,
     .help = "Workloads that wait for quota."},
    {KUEUE_BOTH("reserving_active_workloads"), COUNT(n_reserving),
     .help = "Workloads that hold quota."},
    {KUEUE_BOTH("admitted_active_workloads"), COUNT(n_admitted),
     .help = "Workloads that are admitted and have not finished."},
    {KUEUE_BOTH("finished_workloads"), COUNT(n_finished),
     .help = "Finished Workloads that still exist."},
    {{"usher_cluster_queue_longest_wait_seconds", "usher_local_queue_longest_wait_seconds"},
     COUNT(longest_wait_seconds),
     .help = "The longest that a workload which still waits has waited."},
    {{"usher_cluster_queue_stuck_pods", "usher_local_queue_stuck_pods"}, COUNT(n_stuck_pods),
     .help = "Deleted pods that hold quota long past their grace period."},
    {{"usher_cluster_queue_leftover_pods", "usher_local_queue_leftover_pods"},
     COUNT(n_leftover_pods),
     .help = "Pods that run on and hold quota although their job has ended or stopped."},

    {{"kueue_cluster_queue_status"}, add_status,
     .help = "1 for the ClusterQueue's status, and 0 for the others."},
    {{"kueue_cluster_queue_info"}, add_info,
     .help = "The ClusterQueue's place in the tree of cohorts."},
    {{"kueue_cluster_queue_nominal_quota"}, PAIRS(own.nominal), NEEDS_RESOURCES,
     "The ClusterQueue's own quota."},
    {{"kueue_cluster_queue_borrowing_limit"}, PAIRS(own.borrowing_limit), NEEDS_RESOURCES,
     "The most that the ClusterQueue may borrow."},
    {{"kueue_cluster_queue_lending_limit"}, PAIRS(own.lending_limit), NEEDS_RESOURCES,
     "The most that the ClusterQueue lends."},
    {{"kueue_cluster_queue_resource_reservation"}, PAIRS(used), NEEDS_RESOURCES,
     "Quota that workloads hold."},
    {{"kueue_cluster_queue_resource_usage"}, PAIRS(admitted), NEEDS_RESOURCES,
     "Quota that admitted workloads hold."},
    {{"kueue_cluster_queue_resource_pending"}, add_requested, 0, NEEDS_RESOURCES,
     "What waiting workloads ask for."},
    {{"kueue_cluster_queue_weighted_share"}, add_share, 0, NEEDS_RESOURCES | NEEDS_FAIR_SHARING,
     "Thousandths of the lendable quota that the ClusterQueue borrows, over its weight."},

    {LOCAL("status"), add_local_status,
     .help = "1 for the value of the LocalQueue's Active condition, and 0 for the others."},
    {LOCAL("resource_reservation"), LOCAL_PAIRS(reserved),
     .help = "Quota that workloads hold."},
    {LOCAL("resource_usage"), LOCAL_PAIRS(admitted),
     .help = "Quota that admitted workloads hold."},
    {LOCAL("admission_fair_sharing_usage"), add_local_rank,
     .help = "The LocalQueue's past usage over its weight. The lowest goes first."},

    {COHORT("info"), add_info, 0, NEEDS_COHORTS,
     "The cohort's place in its tree."},
    {COHORT("subtree_quota"), PAIRS(capacity), NEEDS_COHORTS,
     "All nominal quota at and under the cohort."},
    {COHORT("subtree_resource_reservations"), PAIRS(used), NEEDS_COHORTS,
     "Quota that workloads under the cohort hold."},
    {COHORT("subtree_admitted_active_workloads"), COUNT(n_admitted), NEEDS_COHORTS,
     "Workloads under the cohort that are admitted and have not finished."},
    {COHORT("weighted_share"), add_share, 0, NEEDS_FAIR_SHARING,
     "Thousandths of the lendable quota that the cohort borrows, over its weight."},

    {USHER("weight"), HISTORY(weight),
     .help = "The fair-sharing weight that is set."},
    {USHER("effective_weight"), HISTORY(effective_weight),
     .help = "The weight in force, after usage history."},
    {USHER("usage_ratio"), HISTORY(used),
     .help = "Usage over the history window, as a fraction of what is shared with siblings."},
    {USHER("target_ratio"), HISTORY(target),
     .help = "The fraction that the weight entitles to, among active siblings."},
};
/* clang-format on */

static void
render_flavors(const struct control *control, struct exposition *out)
{
    flavor_supply_vec supplies = {0};
    flavor_supplies_list(control, &supplies);
    for (int of_nodes = 0; of_nodes < 2; of_nodes++) {
        exposition_begin(out, of_nodes ? "usher_flavor_node_capacity" : "usher_flavor_quota",
                         "gauge",
                         of_nodes ? "What the flavor's ready, schedulable nodes can hold."
                                  : "All nominal quota in force in the flavor.");
        VEC_FOR_EACH (supply, &supplies) {
            bool is_capacity = of_nodes || supply->flavor->quota_from_nodes;
            exposition_add(
                out, LABELS({"flavor", supply->flavor->meta.name}, {"resource", supply->resource}),
                in_whole_units(supply->resource, is_capacity ? supply->capacity : supply->quota));
        }
    }
    VEC_DESTROY(&supplies);
}

void
queue_gauges_render(struct control *control, struct exposition *out)
{
    const struct config *config = control->runtime.config;
    unsigned lacking = (config->metrics.resources ? 0 : NEEDS_RESOURCES) |
                       (config->metrics.cohorts ? 0 : NEEDS_COHORTS) |
                       (config->sched.fair_sharing ? 0 : NEEDS_FAIR_SHARING);
    struct all_queue_stats all = {0};
    render_flavors(control, out);
    collect_quota_nodes(&all, control);
    collect_local_queues(&all, control);
    usec_t now = clock_wall();
    RECORDS_FOR_EACH (record, &control->records) {
        count_record(&all, record, now);
    }

    for (const struct gauge *gauge = gauges; gauge < gauges + ARRAY_SIZE(gauges); gauge++) {
        for (size_t kind = 0; kind < ARRAY_SIZE(gauge->names); kind++) {
            if (!gauge->names[kind] || gauge->needs & lacking) {
                continue;
            }
            exposition_begin(out, gauge->names[kind], "gauge", gauge->help);
            TABLE_FOR_EACH (const struct queue_stats, stats, &all.entries[kind]) {
                subject_label(&stats->subject, out);
                gauge->add(stats, gauge->offset, out);
            }
        }
    }
    queue_stats_destroy(&all);
}
