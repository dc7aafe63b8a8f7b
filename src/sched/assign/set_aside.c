#include "set_aside.h"

#include "nomination.h"
#include "sched/quota/ledger.h"

void
set_aside_for_head(struct sched *sched, struct queue *queue)
{
    const struct nomination *head = &queue->head;
    struct cohort_tree *tree = queue->node.tree;
    if (queue->spec->reclaim == PREEMPT_ANY) {
        return;
    }
    VEC_FOR_EACH (charge, &head->charges) {
        struct flavor_quota *fq = charge->fq;
        wide_t limit = (head->level ? fq->maximum : fq->quota) - fq->used[LEDGER_PLANNED];
        int64_t amount = MIN(charge->amount, narrow(limit));
        if (amount > 0) {
            VEC_PUSH(&tree->cycle.set_aside, (struct charge){fq, amount, false});
            ledger_add(fq, LEDGER_PLANNED, widen(amount));
        }
    }
    if (head->entry->shape->request->placed && tree->cycle.contenders.n > 1) {
        const struct admission *admission = nomination_admission(sched, head, true);
        if (admission) {
            VEC_PUSH(&tree->cycle.set_aside_nodes,
                     topo_add_charge(sched->topo, admission, head->entry->workload.demand));
        }
        rc_unref(admission);
    }
    tree->cycle.has_transient |= !queue_blocks(queue);
}

void
set_aside_apply(struct sched *sched, const struct cohort_tree *tree, int sign)
{
    charges_apply(&tree->cycle.set_aside, LEDGER_PLANNED, sign);
    VEC_FOR_EACH (node_charge, &tree->cycle.set_aside_nodes) {
        (sign > 0 ? topo_restore : topo_lift)(sched->topo, *node_charge);
    }
}

void
set_aside_release(struct sched *sched, struct cohort_tree *tree)
{
    set_aside_apply(sched, tree, -1);
    VEC_FOR_EACH (node_charge, &tree->cycle.set_aside_nodes) {
        topo_remove_charge(sched->topo, *node_charge);
    }
    tree->cycle.set_aside.n = tree->cycle.set_aside_nodes.n = 0;
}
