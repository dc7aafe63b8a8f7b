#include "onlookers.h"

#include "backlog.h"
#include "causes.h"
#include "claim.h"
#include "rest.h"

/* Trying a head takes as long as walking past this many queues. */
#define QUEUES_PER_HEAD 4

/* Each decision has a queue summed up again, which takes as long as trying this many heads. */
#define HEADS_PER_DECISION 4

/* Whether a blocked head of 'queue' keeps nothing from others, and no decision of theirs can put
 * another workload in its place, as the end of a claim would. */
static bool
is_harmless(const struct queue *queue)
{
    bool has_claims = queue->holdings.n != queue->n_reserving;
    return queue->spec->reclaim == PREEMPT_ANY && !queue_blocks(queue) && !has_claims;
}

/* A head that is parked unseen keeps the cause that it had.  That must be right, unless another
 * sweep is to follow. */
static bool
may_park_unseen(struct sched *sched, struct member *member)
{
    return (member->realm->unsettled || causes_hold(member)) && rest_covers(sched, member);
}

static void
find_under(struct sched *sched, struct member *member, bool lined_up, bool blocked)
{
    if (lined_up && member->lined_up) {
        return;
    }
    blocked = blocked || may_park_unseen(sched, member);
    if (member->is_queue) {
        struct queue *queue = member_queue(member);
        queue->onlooker = blocked && queue->open && !queue->has_choices && is_harmless(queue);
    }
    VEC_FOR_EACH (child, &member->children) {
        find_under(sched, *child, lined_up, blocked);
    }
}

/* Goes by the decisions of the last round. */
static bool
is_worth_finding(const struct realm *realm)
{
    size_t n_heads = realm->contenders.n;
    return n_heads * QUEUES_PER_HEAD >= realm->queues.n &&
           n_heads >= realm->n_decisions * HEADS_PER_DECISION;
}

void
onlookers_find(struct sched *sched, struct realm *realm, bool lined_up)
{
    if (!sched_may_shortcut(sched) || !sched->policy->fair_sharing || !is_worth_finding(realm)) {
        return;
    }
    claims_measure_gaps(realm);
    VEC_FOR_EACH (root, &realm->roots) {
        find_under(sched, *root, lined_up, false);
    }
    sched->work += realm->queues.n / 4;
}

int
head_stake(const struct queue *queue)
{
    const struct proposal *head = &queue->head;
    if (head->outcome == OUTCOME_FITS) {
        return STAKES_FOR_ORDER; /* Its queue may go on to use up the turns of all after it. */
    }
    return head->outcome == OUTCOME_PREEMPTS || head->resume.n || !is_harmless(queue);
}

/* Marks the way from a head with a stake to its root.  Returns whether that is a new root. */
static bool
mark_way(struct member *member, uint64_t stamp)
{
    for (; member; member = member->parent) {
        member->ways_meet = member->staked == stamp;
        if (member->ways_meet) {
            return false;
        }
        member->staked = stamp;
    }
    return true;
}

static bool
bears_on_order(const struct member *member, uint64_t stamp, size_t n_roots)
{
    for (; member->parent; member = member->parent) {
        if (member->staked == stamp && member->parent->ways_meet) {
            return true;
        }
    }
    return member->staked == stamp && n_roots > 1;
}

static void
park_unseen(struct sched *sched, struct queue *queue)
{
    backlog_head(queue)->parked = queue->member.realm->sweep;
    queue->has_turn = false;
    queue->n_resumes = 0;
    sched->n_unseen++;
}

bool
onlookers_dismiss(struct sched *sched, bool ordered)
{
    uint64_t stamp = ++sched->stamp;
    size_t n_roots = 0, n_onlookers = sched->onlookers.n, n_kept = 0;
    for (size_t i = 0; n_onlookers && i < sched->heads.n; i++) {
        struct queue *queue = sched->heads.items[i];
        if (queue->head.outcome == OUTCOME_FITS) {
            return false; /* It may go on, so that the round ends before an onlooker's turn. */
        }
        n_roots += queue->stake && mark_way(&queue->member, stamp);
    }
    VEC_FOR_EACH (queue, &sched->onlookers) {
        if (ordered && bears_on_order(&(*queue)->member, stamp, n_roots)) {
            sched->onlookers.items[n_kept++] = *queue;
        } else {
            park_unseen(sched, *queue);
        }
    }
    sched->onlookers.n = n_kept;
    return n_kept < n_onlookers;
}
