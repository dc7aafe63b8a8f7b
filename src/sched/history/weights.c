/* Effective weights, and how far evictions follow them.
 *
 * Admissions follow the weights at once.  Evictions must be justified by all the weights that the
 * two sides have drifted through: the preemptor is measured with its lowest, the victim with its
 * highest.  So drift alone never makes an eviction possible.  The siblings' ranges start afresh
 * when a new one turns up, and when one is far over its share. */
#include "state.h"

#include <math.h>

#include "sched/local.h"
#include "sched/notify.h"
#include "sched/share.h"
#include "sched/tree.h"

/* Of what the siblings share. */
#define TOLERATED_EXCESS 0.05

/* The least change that the listener hears of. */
#define NOTABLE_CHANGE 0.002

/* Orders LocalQueues that hold nothing by their effective weights. */
#define LEAST_HOLDING 1e-9

/* The most of a resource that a ClusterQueue can hold, in all its flavors. */
static double
queue_capacity(const struct member *queue, atom_t resource)
{
    wide_t capacity = 0;
    VEC_FOR_EACH (cell, &queue->cells) {
        capacity += (*cell)->resource == resource && (*cell)->listed ? (*cell)->capacity : 0;
    }
    return in_units(resource, capacity);
}

/* What a member and its siblings can share of a resource. */
static double
shared_capacity(const struct member *member, atom_t resource)
{
    VEC_FOR_EACH (cell, &member->cells) {
        if ((*cell)->resource == resource) {
            return in_units(resource, (wide_t) (*cell)->lendable);
        }
    }
    return 0;
}

/* The mean of a measure for the resource where that is the largest part of 'member's capacity. */
static double
dominant_mean(const struct account *account, enum measure measure, const struct member *member)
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
                (!its->cluster_queue || its->cluster_queue == member->name)) {
                mean += (*other)->mean;
            }
        }
        double capacity = measure == MEASURE_HELD ? queue_capacity(member, key->resource)
                                                  : shared_capacity(member, key->resource);
        dominant = capacity > 0 ? MAX(dominant, mean / capacity) : dominant;
    }
    return dominant;
}

static bool
was_active(const struct account *account)
{
    const struct meter *meter =
        account_find(account, &(struct meter_key){.measure = MEASURE_ACTIVE});
    return meter && (meter->reading > 0 || meter->mean > 0 || meter->sums[HISTORY_PERIODS] > 0);
}

/* Sets an account's target and factor.  'total' is the weight of the active siblings, or 0 if it
 * has none to be compared with.  Returns whether the factor changed. */
static bool
discount(struct history *history, struct account *account, double weight, double total)
{
    double old = account->factor;
    account->target = account->active && total > 0 ? weight / total : 0;
    account->factor =
        account->target > 0
            ? 1 / (1 + history->book.policy->strength * account->used / account->target)
            : 1;
    struct meter_key key = {.measure = MEASURE_DISCOUNT};
    if (history->running && (account->factor < 1 || old < 1)) {
        meter_set(&history->book, book_meter(&history->book, account, &key), 1 - account->factor);
    }
    return account->factor != old;
}

static bool
is_news(struct account *account)
{
    if (fabs(account->factor - account->told_factor) < NOTABLE_CHANGE * account->factor &&
        fabs(account->used - account->told_used) < NOTABLE_CHANGE &&
        (account->used > 0) == (account->told_used > 0)) {
        return false;
    }
    account->told_factor = account->factor;
    account->told_used = account->used;
    return true;
}

static struct account *
local_account(struct sched *sched, const struct local *local)
{
    struct history_subject subject = local_subject(local);
    return book_account(&sched->history->book, &subject);
}

static struct account *
member_account(struct sched *sched, const struct member *member)
{
    struct history_subject subject = member_subject(member);
    return book_account(&sched->history->book, &subject);
}

static void
weigh_locals(struct sched *sched, struct queue *queue)
{
    double total = 0;
    LIST_FOR_EACH (link, &queue->locals) {
        const struct local *local = CONTAINER_OF(link, struct local, queue_link);
        struct account *account = local_account(sched, local);
        account->active = was_active(account);
        account->arrived = false;
        account->used = dominant_mean(account, MEASURE_HELD, &queue->member);
        total += account->active ? local->spec->weight : 0;
    }
    bool by_usage = queue->spec && queue->spec->usage_based_admission;
    LIST_FOR_EACH (link, &queue->locals) {
        struct local *local = CONTAINER_OF(link, struct local, queue_link);
        struct account *account = local_account(sched, local);
        if (discount(sched->history, account, local->spec->weight, by_usage ? total : 0)) {
            local_rank(sched, local);
        }
        if (is_news(account)) {
            notify_local(sched, local);
        }
    }
}

static double
spec_weight(const struct member *member)
{
    return member->spec ? member->spec->weight : 1;
}

/* Gives a member its effective weight, and its range of drift, which starts again if 'afresh'. */
static void
apply_weight(struct sched *sched, struct member *member, struct account *account, bool afresh)
{
    /* Before the first pass, factors may rest on only a part of the records. */
    if (sched->history->running) {
        account->least = afresh ? account->factor : MIN(account->least, account->factor);
        account->most = afresh ? account->factor : MAX(account->most, account->factor);
    }
    double weight = spec_weight(member) * account->factor;
    double risen = account->factor / account->least - 1,
           fallen = 1 - account->factor / account->most;
    if (weight != member->weight || risen != member->risen || fallen != member->fallen) {
        member->weight = weight;
        member->risen = risen;
        member->fallen = fallen;
        member_forget_share(member);
        member_forget_sums(member);
        realm_wake(sched, member->realm);
    }
    if (is_news(account)) {
        notify_member(sched, member);
    }
}

/* Weighs all below a member, and returns its account with what its own parent needs to know. */
static struct account *
weigh_below(struct sched *sched, struct member *member)
{
    struct account *account = member_account(sched, member);
    account->used = dominant_mean(account, MEASURE_BORROWED, member);
    if (member->is_queue) {
        account->active = was_active(account);
        account->waits = member_queue(member)->n_pending;
        weigh_locals(sched, member_queue(member));
        return account;
    }

    double total = 0;
    bool any_new = false, any_old = false;
    account->waits = false;
    VEC_FOR_EACH (child, &member->children) {
        const struct account *its = weigh_below(sched, *child);
        total += its->active ? spec_weight(*child) : 0;
        any_new |= its->arrived;
        any_old |= its->active && !its->arrived;
        account->waits |= its->waits;
    }
    VEC_FOR_EACH (child, &member->children) {
        struct account *its = member_account(sched, *child);
        discount(sched->history, its, spec_weight(*child), total);
        apply_weight(sched, *child, its, any_new);
        its->arrived = false;
    }
    account->active = any_new || any_old;
    account->arrived = any_new && !any_old;
    return account;
}

static bool
has_cohort_quota(const struct member *member)
{
    if (member->is_queue) {
        return false;
    }
    for (size_t i = 0; member->spec && i < member->spec->groups.n; i++) {
        const struct resource_group *group = &member->spec->groups.items[i];
        VEC_FOR_EACH (flavor, &group->flavors) {
            for (size_t j = 0; j < group->resources.n; j++) {
                if (flavor->quotas[j].nominal > 0) {
                    return true;
                }
            }
        }
    }
    VEC_FOR_EACH (child, &member->children) {
        if (has_cohort_quota(*child)) {
            return true;
        }
    }
    return false;
}

/* A queue that orders its LocalQueues by usage has use for history in any case. */
static void
mark_barren(struct sched *sched, struct member *member, bool barren)
{
    VEC_FOR_EACH (child, &member->children) {
        mark_barren(sched, *child, barren);
    }
    if (member->is_queue) {
        const struct cluster_queue *spec = member_queue(member)->spec;
        struct account *account = member_account(sched, member);
        barren = barren && spec && !spec->usage_based_admission;
        if (account->barren != barren) {
            account->barren = barren;
            notify_member(sched, member);
        }
    }
}

static void
weigh_tree(struct sched *sched, struct member *root)
{
    struct account *account = weigh_below(sched, root);
    account->arrived = false;
    discount(sched->history, account, spec_weight(root), 0);
    apply_weight(sched, root, account, true);
    mark_barren(sched, root, !root->is_queue && !has_cohort_quota(root));
}

void
history_weigh(struct sched *sched)
{
    TABLE_FOR_EACH (struct member, cohort, &sched->cohorts) {
        if (!cohort->parent) {
            weigh_tree(sched, cohort);
        }
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        if (!queue->member.parent) {
            weigh_tree(sched, &queue->member);
        }
    }
    sched->history->arrivals = false;
}

/* The part of what the siblings share that a member borrows now. */
static double
borrowed_part(struct member *member)
{
    return share_of(member) * member->weight / 1000;
}

/* Divides what the children of 'cohort' borrow by their weights, giving none more than it wants,
 * and returns what a weight of 1 gets. */
static double
fair_level(struct sched *sched, const struct member *cohort)
{
    for (double level = 0;;) {
        double pool = 0, weights = 0;
        VEC_FOR_EACH (item, &cohort->children) {
            struct member *child = *item;
            double part = borrowed_part(child);
            if (child->weight > 0 && (member_account(sched, child)->waits ||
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
review_children(struct sched *sched, const struct member *cohort)
{
    bool contested = member_account(sched, cohort)->waits, far_over = false;
    double level = contested ? fair_level(sched, cohort) : 0;
    VEC_FOR_EACH (child, &cohort->children) {
        far_over |= (*child)->weight > 0 &&
                    borrowed_part(*child) - level * (*child)->weight >= TOLERATED_EXCESS;
    }
    VEC_FOR_EACH (child, &cohort->children) {
        struct account *account = member_account(sched, *child);
        /* Whatever it preempts later, new work will be the cause. */
        account->least = account->waits ? account->least : account->factor;
        apply_weight(sched, *child, account, far_over || !contested);
    }
}

void
history_review_drift(struct sched *sched)
{
    TABLE_FOR_EACH (const struct member, cohort, &sched->cohorts) {
        review_children(sched, cohort);
    }
}

double
history_rank(const struct sched *sched, const struct local *local)
{
    double dominant = 0;
    VEC_FOR_EACH (usage, &local->usage) {
        atom_t resource = usage->cell->resource;
        wide_t held = 0;
        VEC_FOR_EACH (other, &local->usage) {
            held += other->cell->resource == resource ? other->reserved : 0;
        }
        double capacity = queue_capacity(&local->queue->member, resource);
        dominant = capacity > 0 ? MAX(dominant, in_units(resource, held) / capacity) : dominant;
    }
    struct history_subject subject = local_subject(local);
    const struct account *account = book_find(&sched->history->book, &subject);
    double weight = local->spec->weight * (account ? account->factor : 1);
    return weight > 0 ? (dominant + LEAST_HOLDING) / weight : INFINITY;
}
