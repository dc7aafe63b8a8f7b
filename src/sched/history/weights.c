/* Effective weights, and how far evictions follow them.
 *
 * Admissions follow the weights at once.  An eviction must be justified by every weight that the
 * two sides have drifted through: the preemptor is measured with its lowest, the victim with its
 * highest.  So drift alone never makes an eviction possible.  The siblings' ranges of drift restart
 * when a new sibling becomes active, and when one is far over its share. */
#include "accounting_state.h"

#include <math.h>

#include "sched/queue/local_queue.h"
#include "sched/quota/cohort_tree.h"
#include "sched/quota/share.h"
#include "sched/state/marks.h"

/* A node is far over its share if it exceeds it by this fraction of what the siblings share. */
#define TOLERATED_EXCESS 0.05

/* The least change of a factor or of past use that the listener is told of. */
#define NOTABLE_CHANGE 0.002

/* How much of a resource a node and its siblings can share. */
static double
shared_capacity(const struct quota_node *node, atom_t resource)
{
    VEC_FOR_EACH (fq, &node->quotas) {
        if ((*fq)->resource == resource) {
            return in_units(resource, (wide_t) (*fq)->lendable);
        }
    }
    return 0;
}

/* The mean of a measure as a fraction of the node's capacity, for the resource where it is most. */
static double
dominant_mean(const struct usage_account *account, enum usage_measure measure,
              const struct quota_node *node)
{
    double dominant = 0;
    VEC_FOR_EACH (item, &account->meters) {
        const struct meter_key *key = &(*item)->key;
        if (key->measure != measure || (*item)->mean <= 0) {
            continue;
        }
        double mean = 0;
        VEC_FOR_EACH (other, &account->meters) {
            const struct meter_key *its = &(*other)->key;
            if (its->measure == measure && its->resource == key->resource &&
                (!its->cluster_queue || its->cluster_queue == node->name)) {
                mean += (*other)->mean;
            }
        }
        double capacity = measure == MEASURE_HELD ? queue_capacity(node, key->resource)
                                                  : shared_capacity(node, key->resource);
        dominant = capacity > 0 ? MAX(dominant, mean / capacity) : dominant;
    }
    return dominant;
}

static bool
was_active(const struct usage_account *account)
{
    const struct meter *meter =
        account_find(account, &(struct meter_key){.measure = MEASURE_ACTIVE});
    return meter && (meter->reading > 0 || meter->mean > 0 || meter->sums[HISTORY_PERIODS] > 0);
}

/* Sets an account's target and factor.  'total' is the weight of the active siblings, or 0 if the
 * account is compared with none.  Returns whether the factor changed. */
static bool
discount(struct history *history, struct usage_account *account, double weight, double total)
{
    double old = account->factor;
    account->target = account->active && total > 0 ? weight / total : 0;
    account->factor =
        account->target > 0
            ? 1 / (1 + history->store.policy->strength * account->used / account->target)
            : 1;
    struct meter_key key = {.measure = MEASURE_DISCOUNT};
    if (history->running && (account->factor < 1 || old < 1)) {
        meter_set(&history->store, usage_store_meter(&history->store, account, &key),
                  1 - account->factor);
    }
    return account->factor != old;
}

static bool
is_worth_reporting(struct usage_account *account)
{
    if (fabs(account->factor - account->reported_factor) < NOTABLE_CHANGE * account->factor &&
        fabs(account->used - account->reported_used) < NOTABLE_CHANGE &&
        (account->used > 0) == (account->reported_used > 0)) {
        return false;
    }
    account->reported_factor = account->factor;
    account->reported_used = account->used;
    return true;
}

static struct usage_account *
local_queue_account(struct sched *sched, const struct local_queue_state *local_queue)
{
    struct history_subject subject = local_queue_subject(local_queue);
    return usage_store_account(&sched->history->store, &subject);
}

static struct usage_account *
node_account(struct sched *sched, const struct quota_node *node)
{
    struct history_subject subject = node_subject(node);
    return usage_store_account(&sched->history->store, &subject);
}

static void
weigh_local_queues(struct sched *sched, struct queue *queue)
{
    double total = 0;
    LIST_FOR_EACH_ITEM (const struct local_queue_state, local_queue, queue_link,
                        &queue->local_queues) {
        struct usage_account *account = local_queue_account(sched, local_queue);
        account->active = was_active(account);
        account->arrived = false;
        account->used = dominant_mean(account, MEASURE_HELD, &queue->node);
        total += account->active ? local_queue->spec->weight : 0;
    }
    bool by_usage = queue->spec && queue->spec->usage_based_admission;
    LIST_FOR_EACH_ITEM (struct local_queue_state, local_queue, queue_link, &queue->local_queues) {
        struct usage_account *account = local_queue_account(sched, local_queue);
        if (discount(sched->history, account, local_queue->spec->weight, by_usage ? total : 0)) {
            local_queue->history_factor = account->factor;
            local_queue_update_rank(sched, local_queue);
        }
        if (is_worth_reporting(account)) {
            mark_local_queue_changed(sched, local_queue);
        }
    }
}

/* Gives a node its effective weight and its range of drift, which restarts if 'afresh'. */
static void
apply_weight(struct sched *sched, struct quota_node *node, struct usage_account *account,
             bool afresh)
{
    /* Before the first pass, factors may rest on only a part of the records. */
    if (sched->history->running) {
        account->least = afresh ? account->factor : MIN(account->least, account->factor);
        account->most = afresh ? account->factor : MAX(account->most, account->factor);
    }
    double weight = node_spec_weight(node) * account->factor;
    double risen = account->factor / account->least - 1,
           fallen = 1 - account->factor / account->most;
    if (weight != node->weight || risen != node->risen || fallen != node->fallen) {
        node->weight = weight;
        node->risen = risen;
        node->fallen = fallen;
        node_invalidate_share(node);
        node_invalidate_bounds(node);
        tree_wake(sched, node->tree);
    }
    if (is_worth_reporting(account)) {
        mark_node_changed(sched, node);
    }
}

/* Computes the weights below 'node', and returns its account for its parent to weigh. */
static struct usage_account *
weigh_below(struct sched *sched, struct quota_node *node)
{
    struct usage_account *account = node_account(sched, node);
    account->used = dominant_mean(account, MEASURE_BORROWED, node);
    if (node->is_queue) {
        account->active = was_active(account);
        account->waits = node_queue(node)->n_pending;
        weigh_local_queues(sched, node_queue(node));
        return account;
    }

    double total = 0;
    bool any_new = false, any_old = false;
    account->waits = false;
    VEC_FOR_EACH (child, &node->children) {
        const struct usage_account *its = weigh_below(sched, *child);
        total += its->active ? node_spec_weight(*child) : 0;
        any_new |= its->arrived;
        any_old |= its->active && !its->arrived;
        account->waits |= its->waits;
    }
    VEC_FOR_EACH (child, &node->children) {
        struct usage_account *its = node_account(sched, *child);
        discount(sched->history, its, node_spec_weight(*child), total);
        apply_weight(sched, *child, its, any_new);
        its->arrived = false;
    }
    account->active = any_new || any_old;
    account->arrived = any_new && !any_old;
    return account;
}

static bool
has_cohort_quota(const struct quota_node *node)
{
    if (node->is_queue) {
        return false;
    }
    for (size_t i = 0; node->spec && i < node->spec->groups.n; i++) {
        const struct resource_group *group = &node->spec->groups.items[i];
        VEC_FOR_EACH (flavor, &group->flavors) {
            for (size_t j = 0; j < group->resources.n; j++) {
                if (flavor->quotas[j].nominal > 0) {
                    return true;
                }
            }
        }
    }
    VEC_FOR_EACH (child, &node->children) {
        if (has_cohort_quota(*child)) {
            return true;
        }
    }
    return false;
}

/* A queue that ranks its LocalQueues by usage is never marked, since history still affects it. */
static void
mark_no_cohort_quota(struct sched *sched, struct quota_node *node, bool lacks_cohort_quota)
{
    VEC_FOR_EACH (child, &node->children) {
        mark_no_cohort_quota(sched, *child, lacks_cohort_quota);
    }
    if (node->is_queue) {
        const struct cluster_queue *spec = node_queue(node)->spec;
        struct usage_account *account = node_account(sched, node);
        lacks_cohort_quota = lacks_cohort_quota && spec && !spec->usage_based_admission;
        if (account->lacks_cohort_quota != lacks_cohort_quota) {
            account->lacks_cohort_quota = lacks_cohort_quota;
            mark_node_changed(sched, node);
        }
    }
}

static void
weigh_tree(struct sched *sched, struct quota_node *root)
{
    struct usage_account *account = weigh_below(sched, root);
    account->arrived = false;
    discount(sched->history, account, node_spec_weight(root), 0);
    apply_weight(sched, root, account, true);
    mark_no_cohort_quota(sched, root, !root->is_queue && !has_cohort_quota(root));
}

void
history_weigh(struct sched *sched)
{
    TABLE_FOR_EACH (struct quota_node, cohort, &sched->cohorts) {
        if (!cohort->parent) {
            weigh_tree(sched, cohort);
        }
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        if (!queue->node.parent) {
            weigh_tree(sched, &queue->node);
        }
    }
    sched->history->arrivals = false;
}

/* What a node borrows now, as a fraction of what it shares with its siblings. */
static double
borrowed_part(struct quota_node *node)
{
    return share_of(node) * node->weight / 1000;
}

/* Divides what the children of 'cohort' borrow by their weights, giving none more than it wants,
 * and returns what a weight of 1 gets. */
static double
fair_level(struct sched *sched, const struct quota_node *cohort)
{
    for (double level = 0;;) {
        double pool = 0, weights = 0;
        VEC_FOR_EACH (item, &cohort->children) {
            struct quota_node *child = *item;
            double part = borrowed_part(child);
            if (child->weight > 0 && (node_account(sched, child)->waits ||
                                      (part > 0 && part >= level * child->weight))) {
                pool += part;
                weights += child->weight;
            }
        }
        if (weights <= 0 || pool / weights <= level) {
            return level;
        }
        level = pool / weights;
    }
}

static void
review_children(struct sched *sched, const struct quota_node *cohort)
{
    bool contested = node_account(sched, cohort)->waits, far_over = false;
    double level = contested ? fair_level(sched, cohort) : 0;
    VEC_FOR_EACH (child, &cohort->children) {
        far_over |= (*child)->weight > 0 &&
                    borrowed_part(*child) - level * (*child)->weight >= TOLERATED_EXCESS;
    }
    VEC_FOR_EACH (child, &cohort->children) {
        struct usage_account *account = node_account(sched, *child);
        /* If nothing waits under the child, new work and not drift causes any later preemption. */
        account->least = account->waits ? account->least : account->factor;
        apply_weight(sched, *child, account, far_over || !contested);
    }
}

void
history_review_drift(struct sched *sched)
{
    TABLE_FOR_EACH (const struct quota_node, cohort, &sched->cohorts) {
        review_children(sched, cohort);
    }
}
