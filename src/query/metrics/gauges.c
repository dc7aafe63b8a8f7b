#include "gauges.h"

#include <math.h>

#include "roll.h"

/* What the configuration must turn on for a gauge. */
enum gauge_needs {
    NEEDS_RESOURCES = 1 << 0,
    NEEDS_COHORTS = 1 << 1,
    NEEDS_FAIR_SHARING = 1 << 2,
};

struct gauge {
    const char *names[SUBJECT_DAEMON]; /* By kind of subject. */
    void (*add)(const struct gauge *gauge, const struct roll_entry *entry, struct exposition *out);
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
add_pending(const struct gauge *gauge UNUSED, const struct roll_entry *entry,
            struct exposition *out)
{
    exposition_add(out, LABELS({"status", "active"}), (double) entry->n_active);
    exposition_add(out, LABELS({"status", "inadmissible"}), (double) entry->n_inadmissible);
}

static void
add_reserving(const struct gauge *gauge UNUSED, const struct roll_entry *entry,
              struct exposition *out)
{
    exposition_add(
        out, NULL,
        (double) (entry->member ? entry->member->n_reserving : entry->local.n_reserving));
}

static void
add_admitted(const struct gauge *gauge UNUSED, const struct roll_entry *entry,
             struct exposition *out)
{
    exposition_add(out, NULL,
                   (double) (entry->member ? entry->member->n_admitted : entry->local.n_admitted));
}

static void
add_count(const struct gauge *gauge, const struct roll_entry *entry, struct exposition *out)
{
    exposition_add(out, NULL, (double) FIELD(size_t, entry, gauge));
}

static void
add_longest_wait(const struct gauge *gauge UNUSED, const struct roll_entry *entry,
                 struct exposition *out)
{
    usec_t seconds = entry->longest_wait / USEC_SECOND;
    exposition_add(out, NULL, (double) seconds);
}

static void
add_status(const struct gauge *gauge UNUSED, const struct roll_entry *entry, struct exposition *out)
{
    bool deleting = entry->object && entry->object->deleting;
    exposition_add(out, LABELS({"status", "active"}), !deleting && entry->member->active);
    exposition_add(out, LABELS({"status", "pending"}), !deleting && !entry->member->active);
    exposition_add(out, LABELS({"status", "terminating"}), deleting);
}

/* Usher always knows, but queries written for Kueue may ask for all three. */
static void
add_local_status(const struct gauge *gauge UNUSED, const struct roll_entry *entry,
                 struct exposition *out)
{
    exposition_add(out, LABELS({"active", "False"}), entry->local.inactive_reason != NULL);
    exposition_add(out, LABELS({"active", "True"}), !entry->local.inactive_reason);
    exposition_add(out, LABELS({"active", "Unknown"}), 0);
}

static void
add_info(const struct gauge *gauge UNUSED, const struct roll_entry *entry, struct exposition *out)
{
    const struct inventory_quota_node *member = entry->member;
    exposition_add(out, LABELS({"parent_cohort", member->parent}, {"root_cohort", member->root}),
                   1);
}

/* A ClusterQueue's quotas say which cohort it is in. */
static struct exposition_label
cohort_label(const struct inventory_quota_node *member)
{
    return (struct exposition_label){member->is_queue ? "cohort" : NULL, member->parent};
}

static void
add_pairs(const struct gauge *gauge, const struct roll_entry *entry, struct exposition *out)
{
    VEC_FOR_EACH (pair, &entry->member->pairs) {
        exposition_add(out,
                       LABELS(cohort_label(entry->member), {"flavor", pair->flavor},
                              {"resource", pair->resource}),
                       in_whole_units(pair->resource, FIELD(int64_t, pair, gauge)));
    }
}

static void
add_local_pairs(const struct gauge *gauge, const struct roll_entry *entry, struct exposition *out)
{
    VEC_FOR_EACH (pair, &entry->local.usage) {
        exposition_add(out, LABELS({"flavor", pair->flavor}, {"resource", pair->resource}),
                       in_whole_units(pair->resource, FIELD(int64_t, pair, gauge)));
    }
}

static void
add_requested(const struct gauge *gauge UNUSED, const struct roll_entry *entry,
              struct exposition *out)
{
    VEC_FOR_EACH (amount, &entry->requested) {
        exposition_add(out, LABELS({"resource", amount->resource}),
                       in_whole_units(amount->resource, amount->value));
    }
}

static void
add_share(const struct gauge *gauge UNUSED, const struct roll_entry *entry, struct exposition *out)
{
    const struct inventory_quota_node *member = entry->member;
    exposition_add(out, LABELS(cohort_label(member)),
                   member->share > 0 && member->weight <= 0 ? NAN : member->share);
}

static void
add_local_rank(const struct gauge *gauge UNUSED, const struct roll_entry *entry,
               struct exposition *out)
{
    if (entry->local.has_rank) {
        const struct local_queue *queue = CONTAINER_OF(entry->object, struct local_queue, meta);
        exposition_add(out, LABELS({"cluster_queue", queue->cluster_queue}), entry->local.rank);
    }
}

static void
add_standing(const struct gauge *gauge, const struct roll_entry *entry, struct exposition *out)
{
    if (entry->has_standing) {
        exposition_add(out, NULL, FIELD(double, &entry->standing, gauge));
    }
}

/* clang-format off */
#define TWINS(stem) {"kueue_" stem, "kueue_local_queue_" stem}
#define OWN(stem) {"usher_cluster_queue_" stem, "usher_local_queue_" stem, "usher_cohort_" stem}
#define LOCAL(stem) {[SUBJECT_LOCAL_QUEUE] = "kueue_local_queue_" stem}
#define COHORT(stem) {[SUBJECT_COHORT] = "kueue_cohort_" stem}
#define PAIRS(field) add_pairs, offsetof(struct inventory_pair, field)
#define LOCAL_PAIRS(field) add_local_pairs, offsetof(struct sched_usage, field)
#define COUNT(field) add_count, offsetof(struct roll_entry, field)
#define STANDING(field) add_standing, offsetof(struct history_figures, field)

static const struct gauge gauges[] = {
    {TWINS("pending_workloads"), add_pending,
     .help = "Workloads that wait for quota."},
    {TWINS("reserving_active_workloads"), add_reserving,
     .help = "Workloads that hold quota."},
    {TWINS("admitted_active_workloads"), add_admitted,
     .help = "Workloads that are admitted and have not finished."},
    {TWINS("finished_workloads"), COUNT(n_finished),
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

    {OWN("weight"), STANDING(weight),
     .help = "The fair-sharing weight that is set."},
    {OWN("effective_weight"), STANDING(effective_weight),
     .help = "The weight in force, after usage history."},
    {OWN("usage_ratio"), STANDING(used),
     .help = "Usage over the history window, as a fraction of what is shared with siblings."},
    {OWN("target_ratio"), STANDING(target),
     .help = "The fraction that the weight entitles to, among active siblings."},
};
/* clang-format on */

void
gauges_render(struct control *control, struct exposition *out)
{
    const struct config *config = control->runtime.config;
    unsigned lacking = (config->metrics.resources ? 0 : NEEDS_RESOURCES) |
                       (config->metrics.cohorts ? 0 : NEEDS_COHORTS) |
                       (config->sched.fair_sharing ? 0 : NEEDS_FAIR_SHARING);
    struct roll roll = {0};
    roll_take(&roll, control);
    for (const struct gauge *gauge = gauges; gauge < gauges + ARRAY_SIZE(gauges); gauge++) {
        for (size_t kind = 0; kind < ARRAY_SIZE(gauge->names); kind++) {
            if (!gauge->names[kind] || gauge->needs & lacking) {
                continue;
            }
            exposition_begin(out, gauge->names[kind], "gauge", gauge->help);
            TABLE_FOR_EACH (const struct roll_entry, entry, &roll.entries[kind]) {
                subject_label(&entry->subject, out);
                gauge->add(gauge, entry, out);
            }
        }
    }
    roll_destroy(&roll);
}
