#include "queue_gauges.h"

#include <math.h>

#include "queue_stats.h"

/* What the configuration must turn on for a gauge. */
enum gauge_needs {
    NEEDS_RESOURCES = 1 << 0,
    NEEDS_COHORTS = 1 << 1,
    NEEDS_FAIR_SHARING = 1 << 2,
};

struct gauge {
    const char *names[SUBJECT_DAEMON]; /* By kind of subject. */
    void (*add)(const struct gauge *gauge, const struct queue_stats *stats, struct exposition *out);
    size_t offset; /* Of the figure, where 'add' serves several gauges. */
    unsigned needs;
    const char *help;
};

#define FIELD(type, object, gauge)                                                                 \
    (*(const type *) (const void *) ((const char *) (object) + (gauge)->offset))

static double
in_whole_units(atom_t resource, int64_t amount)
{
    if (amount == LIMIT_UNSET || amount == AMOUNT_MAX) {
        return INFINITY;
    }
    return (double) amount / (str_equal(resource, "cpu") ? 1000 : 1);
}

static void
add_pending(const struct gauge *gauge UNUSED, const struct queue_stats *stats,
            struct exposition *out)
{
    exposition_add(out, LABELS({"status", "active"}), (double) stats->n_active);
    exposition_add(out, LABELS({"status", "inadmissible"}), (double) stats->n_inadmissible);
}

static void
add_reserving(const struct gauge *gauge UNUSED, const struct queue_stats *stats,
              struct exposition *out)
{
    exposition_add(out, NULL,
                   (double) (stats->node ? stats->node->n_reserving : stats->local.n_reserving));
}

static void
add_admitted(const struct gauge *gauge UNUSED, const struct queue_stats *stats,
             struct exposition *out)
{
    exposition_add(out, NULL,
                   (double) (stats->node ? stats->node->n_admitted : stats->local.n_admitted));
}

static void
add_count(const struct gauge *gauge, const struct queue_stats *stats, struct exposition *out)
{
    exposition_add(out, NULL, (double) FIELD(size_t, stats, gauge));
}

static void
add_longest_wait(const struct gauge *gauge UNUSED, const struct queue_stats *stats,
                 struct exposition *out)
{
    usec_t seconds = stats->longest_wait / USEC_SECOND;
    exposition_add(out, NULL, (double) seconds);
}

static void
add_status(const struct gauge *gauge UNUSED, const struct queue_stats *stats,
           struct exposition *out)
{
    bool deleting = stats->object && stats->object->deleting;
    exposition_add(out, LABELS({"status", "active"}), !deleting && stats->node->active);
    exposition_add(out, LABELS({"status", "pending"}), !deleting && !stats->node->active);
    exposition_add(out, LABELS({"status", "terminating"}), deleting);
}

/* Usher always knows, but queries written for Kueue may ask for all three. */
static void
add_local_status(const struct gauge *gauge UNUSED, const struct queue_stats *stats,
                 struct exposition *out)
{
    exposition_add(out, LABELS({"active", "False"}), stats->local.inactive_reason != NULL);
    exposition_add(out, LABELS({"active", "True"}), !stats->local.inactive_reason);
    exposition_add(out, LABELS({"active", "Unknown"}), 0);
}

static void
add_info(const struct gauge *gauge UNUSED, const struct queue_stats *stats, struct exposition *out)
{
    const struct inventory_quota_node *node = stats->node;
    exposition_add(out, LABELS({"parent_cohort", node->parent}, {"root_cohort", node->root}), 1);
}

/* A ClusterQueue's quotas say which cohort it is in. */
static struct exposition_label
cohort_label(const struct inventory_quota_node *node)
{
    return (struct exposition_label){node->is_queue ? "cohort" : NULL, node->parent};
}

static void
add_pairs(const struct gauge *gauge, const struct queue_stats *stats, struct exposition *out)
{
    VEC_FOR_EACH (pair, &stats->node->pairs) {
        exposition_add(out,
                       LABELS(cohort_label(stats->node), {"flavor", pair->flavor},
                              {"resource", pair->resource}),
                       in_whole_units(pair->resource, FIELD(int64_t, pair, gauge)));
    }
}

static void
add_local_pairs(const struct gauge *gauge, const struct queue_stats *stats, struct exposition *out)
{
    VEC_FOR_EACH (pair, &stats->local.usage) {
        exposition_add(out, LABELS({"flavor", pair->flavor}, {"resource", pair->resource}),
                       in_whole_units(pair->resource, FIELD(int64_t, pair, gauge)));
    }
}

static void
add_requested(const struct gauge *gauge UNUSED, const struct queue_stats *stats,
              struct exposition *out)
{
    VEC_FOR_EACH (amount, &stats->requested) {
        exposition_add(out, LABELS({"resource", amount->resource}),
                       in_whole_units(amount->resource, amount->value));
    }
}

static void
add_share(const struct gauge *gauge UNUSED, const struct queue_stats *stats, struct exposition *out)
{
    const struct inventory_quota_node *node = stats->node;
    exposition_add(out, LABELS(cohort_label(node)),
                   node->share > 0 && node->weight <= 0 ? NAN : node->share);
}

static void
add_local_rank(const struct gauge *gauge UNUSED, const struct queue_stats *stats,
               struct exposition *out)
{
    if (stats->local.has_rank) {
        const struct local_queue *queue = CONTAINER_OF(stats->object, struct local_queue, meta);
        exposition_add(out, LABELS({"cluster_queue", queue->cluster_queue}), stats->local.rank);
    }
}

static void
add_history(const struct gauge *gauge, const struct queue_stats *stats, struct exposition *out)
{
    if (stats->has_history) {
        exposition_add(out, NULL, FIELD(double, &stats->history, gauge));
    }
}

/* clang-format off */
#define KUEUE_BOTH(stem) {"kueue_" stem, "kueue_local_queue_" stem}
#define USHER_ALL(stem) {"usher_cluster_queue_" stem, "usher_local_queue_" stem, "usher_cohort_" stem}
#define LOCAL(stem) {[SUBJECT_LOCAL_QUEUE] = "kueue_local_queue_" stem}
#define COHORT(stem) {[SUBJECT_COHORT] = "kueue_cohort_" stem}
#define PAIRS(field) add_pairs, offsetof(struct inventory_pair, field)
#define LOCAL_PAIRS(field) add_local_pairs, offsetof(struct sched_usage, field)
#define COUNT(field) add_count, offsetof(struct queue_stats, field)
#define HISTORY(field) add_history, offsetof(struct history_figures, field)

static const struct gauge gauges[] = {
    {KUEUE_BOTH("pending_workloads"), add_pending,
     .help = "Workloads that wait for quota."},
    {KUEUE_BOTH("reserving_active_workloads"), add_reserving,
     .help = "Workloads that hold quota."},
    {KUEUE_BOTH("admitted_active_workloads"), add_admitted,
     .help = "Workloads that are admitted and have not finished."},
    {KUEUE_BOTH("finished_workloads"), COUNT(n_finished),
     .help = "Finished Workloads that still exist."},
    {{"usher_cluster_queue_longest_wait_seconds", "usher_local_queue_longest_wait_seconds"},
     add_longest_wait,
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
    {COHORT("subtree_admitted_active_workloads"), add_admitted, 0, NEEDS_COHORTS,
     "Workloads under the cohort that are admitted and have not finished."},
    {COHORT("weighted_share"), add_share, 0, NEEDS_FAIR_SHARING,
     "Thousandths of the lendable quota that the cohort borrows, over its weight."},

    {USHER_ALL("weight"), HISTORY(weight),
     .help = "The fair-sharing weight that is set."},
    {USHER_ALL("effective_weight"), HISTORY(effective_weight),
     .help = "The weight in force, after usage history."},
    {USHER_ALL("usage_ratio"), HISTORY(used),
     .help = "Usage over the history window, as a fraction of what is shared with siblings."},
    {USHER_ALL("target_ratio"), HISTORY(target),
     .help = "The fraction that the weight entitles to, among active siblings."},
};
/* clang-format on */

void
queue_gauges_render(struct control *control, struct exposition *out)
{
    const struct config *config = control->runtime.config;
    unsigned lacking = (config->metrics.resources ? 0 : NEEDS_RESOURCES) |
                       (config->metrics.cohorts ? 0 : NEEDS_COHORTS) |
                       (config->sched.fair_sharing ? 0 : NEEDS_FAIR_SHARING);
    struct all_queue_stats all = {0};
    queue_stats_collect(&all, control);
    for (const struct gauge *gauge = gauges; gauge < gauges + ARRAY_SIZE(gauges); gauge++) {
        for (size_t kind = 0; kind < ARRAY_SIZE(gauge->names); kind++) {
            if (!gauge->names[kind] || gauge->needs & lacking) {
                continue;
            }
            exposition_begin(out, gauge->names[kind], "gauge", gauge->help);
            TABLE_FOR_EACH (const struct queue_stats, stats, &all.entries[kind]) {
                subject_label(&stats->subject, out);
                gauge->add(gauge, stats, out);
            }
        }
    }
    queue_stats_destroy(&all);
}
