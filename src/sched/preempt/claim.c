#include "claim.h"

#include <string.h>

#include "loops.h"
#include "sched/queue/allocation.h"
#include "sched/queue/pending_queue.h"
#include "sched/queue/queue_head.h"
#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"

/* How long after a preemption its victims are expected to stop together. */
#define PAUSE_FOR_VICTIMS (2 * USEC_SECOND)

void
claimant_create(struct sched *sched, struct sched_entry *entry)
{
    struct claimant *claimant = entry->claimant = xcalloc(1, sizeof *claimant);
    claimant->entry = entry;
    table_put(&sched->claims.preemptors, NULL, entry, entry);
    list_append(&sched->claims.unrestored, &claimant->link);
}

void
claim_add_victim(struct claimant *claimant, struct allocation *allocation)
{
    VEC_PUSH(&claimant->victims, allocation);
    allocation->claimed_by = claimant;
    if (allocation->preempted_by && allocation->preempted_by != claimant->entry) {
        /* The earlier preemptor is about to be overwritten, so its preemption is recorded now. */
        loops_record(&allocation->queue->node.tree->loops, allocation->preempted_by,
                     allocation->entry);
    }
    allocation->preempted_by = claimant->entry;
    node_invalidate_bounds(&allocation->queue->node);
    allocation_plan(allocation, -1);
}

static void
release_victim(struct allocation *allocation)
{
    allocation->claimed_by = NULL;
    node_invalidate_bounds(&allocation->queue->node);
    allocation_plan(allocation, 1);
}

void
claimant_destroy(struct sched *sched, struct sched_entry *entry)
{
    struct claimant *claimant = entry->claimant;
    if (!claimant) {
        return;
    }
    VEC_DESTROY_WITH(&claimant->victims, release_victim);
    if (claimant->allocation) {
        allocation_destroy(sched, claimant->allocation);
    }
    list_remove(&claimant->link);
    list_remove(&claimant->tree_link);
    list_remove(&claimant->invalid_link);
    free(claimant);
    entry->claimant = NULL;
}

void
claims_forget_preemptor(struct sched *sched, const struct sched_entry *entry)
{
    if (table_remove(&sched->claims.preemptors, NULL, entry)) {
        LIST_FOR_EACH_ITEM (struct allocation, allocation, evicted_link, &sched->evicted) {
            allocation->preempted_by =
                allocation->preempted_by == entry ? NULL : allocation->preempted_by;
        }
    }
}

void
claim_mark_invalid(struct sched *sched, struct claimant *claimant)
{
    if (!list_is_linked(&claimant->invalid_link)) {
        list_append(&sched->claims.invalid, &claimant->invalid_link);
    }
}

void
claim_drop_victim(struct sched *sched, struct allocation *allocation, bool spared)
{
    struct claimant *claimant = allocation->claimed_by;
    if (!claimant) {
        return;
    }
    size_t i = VEC_INDEX(&claimant->victims, allocation);
    VEC_REMOVE(&claimant->victims, i);
    release_victim(allocation);
    if (spared) {
        claim_mark_invalid(sched, claimant);
    }
}

static void
link_to_tree(struct claimant *claimant)
{
    if (claimant->allocation) {
        list_append(&claimant->allocation->queue->node.tree->claimants, &claimant->tree_link);
    }
}

void
claims_relink(struct sched *sched)
{
    LIST_FOR_EACH_ITEM (struct claimant, claimant, link, &sched->claims.in_force) {
        link_to_tree(claimant);

        /* A victim whose queue has moved to another tree frees nothing for this claim. */
        for (size_t i = claimant->victims.n; i--;) {
            struct allocation *victim = claimant->victims.items[i];
            if (victim->queue->node.tree != claimant->allocation->queue->node.tree) {
                claim_drop_victim(sched, victim, false);
            }
        }
    }
}

void
claim_put_in_force(struct sched *sched, struct claimant *claimant)
{
    list_remove(&claimant->link);
    list_append(&sched->claims.in_force, &claimant->link);
    link_to_tree(claimant);
}

struct victim_key
sched_victim_key(const char *path)
{
    const char *slash = strchr(path, '/');
    if (!slash) {
        return (struct victim_key){0};
    }
    char *namespace = xstrndup(path, (size_t) (slash - path));
    struct victim_key key = {atom_find(namespace), atom_find(slash + 1)};
    free(namespace);
    return key;
}

static void
report_claim(struct sched *sched, const struct sched_entry *entry,
             const struct sched_victim *victims, size_t n_victims)
{
    if (sched->listener->claim) {
        sched->listener->claim(sched->aux, entry->owner, entry->workload.claim, victims, n_victims);
    }
}

void
claim_lapse(struct sched *sched, struct sched_entry *entry)
{
    claimant_destroy(sched, entry);
    RC_SET(entry->workload.claim, NULL);
    pending_queue_rejoin(sched, entry);
    report_claim(sched, entry, NULL, 0);
}

static void
add_path(struct buf *text, const struct quota_node *node)
{
    if (node->parent) {
        add_path(text, node->parent);
    }
    buf_printf(text, "/%s", node->name);
}

static struct sched_victim
describe_victim(const struct claimant *claimant, const struct victim *victim)
{
    static const struct {
        const char *reason, *cause;
    } texts[] = {
        [VICTIM_IN_QUEUE] = {"InClusterQueue", "prioritization in the ClusterQueue"},
        [VICTIM_RECLAIMED] = {"InCohortReclamation", "reclamation within the cohort"},
        [VICTIM_RECLAIMED_WHILE_BORROWING] = {"InCohortReclaimWhileBorrowing",
                                              "reclamation within the cohort while borrowing"},
        [VICTIM_FAIR_SHARING] = {"InCohortFairSharing", "Fair Sharing within the cohort"},
    };
    const struct sched_workload *preemptor = &claimant->entry->workload;
    struct buf text = {0};
    buf_add_string(&text, texts[victim->reason].cause);
    buf_add_string(&text, "; preemptor path: ");
    add_path(&text, &claimant->allocation->queue->node);
    buf_add_string(&text, "; preemptee path: ");
    add_path(&text, &victim->allocation->queue->node);
    buf_printf(&text, "; preemptor: %s/%s", preemptor->namespace,
               str_or(preemptor->job_name, preemptor->name));
    return (struct sched_victim){victim->allocation->entry->owner, texts[victim->reason].reason,
                                 buf_steal(&text)};
}

static const struct claim *
build_claim(const struct claimant *claimant, const struct admission *admission, usec_t expires)
{
    struct claim *claim = rc_new(sizeof *claim);
    atom_t *paths = rc_array(claim, claimant->victims.n, sizeof *paths);
    for (size_t i = 0; i < claimant->victims.n; i++) {
        const struct sched_workload *victim = &claimant->victims.items[i]->entry->workload;
        paths[i] = rc_printf(claim, "%s/%s", victim->namespace, victim->name);
    }
    claim->admission = rc_adopt(claim, rc_ref(admission));
    claim->victims.items = paths;
    claim->victims.n = claimant->victims.n;
    claim->expires = expires;
    return claim;
}

/* Takes over the victims of another claim, which is left to lapse. */
static void
inherit_victims(struct claimant *inheritor, struct claimant *loser)
{
    VEC_FOR_EACH (victim, &loser->victims) {
        release_victim(*victim);
        claim_add_victim(inheritor, *victim);
    }
    loser->victims.n = 0;
    loops_record(&loser->allocation->queue->node.tree->loops, inheritor->entry, loser->entry);
}

static void
evict(struct sched *sched, const struct claimant *claimant, const victim_vec *victims)
{
    VEC(struct sched_victim) fresh = {0};
    VEC_FOR_EACH (victim, victims) {
        if (!victim->allocation->is_claim && !victim->allocation->evicted) {
            victim->allocation->entry->workload.evicted = true;
            allocation_update(sched, victim->allocation);
            VEC_PUSH(&fresh, describe_victim(claimant, victim));
        }
    }
    report_claim(sched, claimant->entry, fresh.items, fresh.n);
    VEC_FOR_EACH (victim, &fresh) {
        free((void *) victim->explanation);
    }
    VEC_DESTROY(&fresh);
}

void
claim_issue(struct sched *sched, const struct nomination *nomination,
            const struct admission *admission)
{
    struct sched_entry *entry = nomination->entry;
    claimant_create(sched, entry);
    struct claimant *claimant = entry->claimant;
    VEC_FOR_EACH (victim, &nomination->victims) {
        if (victim->allocation->is_claim) {
            inherit_victims(claimant, victim->allocation->entry->claimant);
        } else {
            claim_add_victim(claimant, victim->allocation);
        }
    }

    RC_MOVE(entry->workload.claim,
            build_claim(claimant, admission, sched->now + sched->policy->claim_timeout));
    VEC_FOR_EACH (victim, &claimant->victims) {
        (*victim)->awaited_until = entry->workload.claim->expires;
    }
    pending_queue_rejoin(sched, entry);
    claimant->allocation = allocation_create(sched, entry);
    claim_put_in_force(sched, claimant);
    evict(sched, claimant, &nomination->victims);
    VEC_FOR_EACH (victim, &nomination->victims) {
        if (victim->allocation->is_claim) {
            claim_lapse(sched, victim->allocation->entry);
        }
    }
    claim_count_gap(claimant, 1);
}

/* Makes HELD what it will be once the claim is met ('sign' 1), or undoes that (-1). */
static void
pretend_met(const struct claimant *claimant, int sign)
{
    charges_apply(&claimant->allocation->charges, LEDGER_HELD, sign);
    VEC_FOR_EACH (victim, &claimant->victims) {
        charges_apply(&(*victim)->charges, LEDGER_HELD, -sign);
    }
}

void
claim_count_gap(const struct claimant *claimant, int sign)
{
    const charge_vec *charges = &claimant->allocation->charges;
    struct cohort_tree *tree = claimant->allocation->queue->node.tree;
    pretend_met(claimant, 1);
    VEC_FOR_EACH (charge, charges) {
        for (struct flavor_quota *fq = charge->fq; fq; fq = fq->parent) {
            fq->scratch = fq->used[LEDGER_HELD];
        }
    }
    pretend_met(claimant, -1);
    VEC_FOR_EACH (charge, charges) {
        for (struct flavor_quota *fq = charge->fq; fq; fq = fq->parent) {
            wide_t gap = MAX(fq->scratch - fq->used[LEDGER_HELD], 0);
            if (gap && !fq->claim_gap) {
                VEC_PUSH(&tree->gap_quotas, fq);
            }
            fq->claim_gap = MAX(fq->claim_gap + sign * gap, 0);
            fq->scratch = 0;
        }
    }
}

void
claims_clear_gaps(struct cohort_tree *tree)
{
    VEC_FOR_EACH (fq, &tree->gap_quotas) {
        (*fq)->claim_gap = 0;
    }
    tree->gap_quotas.n = 0;
    tree->gaps_known = false;
}

void
claims_measure_gaps(struct cohort_tree *tree)
{
    if (!tree->gaps_known) {
        claims_clear_gaps(tree);
        LIST_FOR_EACH (link, &tree->claimants) {
            claim_count_gap(CONTAINER_OF(link, struct claimant, tree_link), 1);
        }
        tree->gaps_known = true;
    }
}

void
claims_vacate_nodes(struct sched *sched, struct cohort_tree *tree, bool vacate)
{
    LIST_FOR_EACH (link, &tree->claimants) {
        VEC_FOR_EACH (victim, &CONTAINER_OF(link, struct claimant, tree_link)->victims) {
            (vacate ? topo_lift : topo_restore)(sched->topo, (*victim)->node_charge);
        }
    }
}

/* Whether 'victim' will return ahead of 'entry', in a queue that blocks, and not give way to it. */
static bool
returns_ahead(const struct sched *sched, const struct allocation *victim,
              const struct sched_entry *entry)
{
    const struct sched_workload *workload = &victim->entry->workload;
    return victim->queue == entry_queue(entry) && queue_blocks(victim->queue) && !workload->held &&
           !workload->ending && entry_goes_before(sched, victim->queue, victim->entry, entry) &&
           !(queue_preempts_aged(victim->queue) && victim->priority < entry->shape->priority);
}

const struct allocation *
claims_victim_ahead(const struct sched *sched, const struct sched_entry *entry)
{
    struct queue *queue = entry_queue(entry);
    if (!queue_blocks(queue)) {
        return NULL;
    }
    allocations_sort(queue); /* The evicted come last. */
    for (size_t i = queue->allocations.n; i-- && queue->allocations.items[i]->evicted;) {
        const struct allocation *victim = queue->allocations.items[i];
        if (sched->now < victim->awaited_until && returns_ahead(sched, victim, entry)) {
            return victim;
        }
    }
    return NULL;
}

static bool
has_victim_ahead(const struct sched *sched, const struct claimant *claimant,
                 const struct sched_entry *entry)
{
    VEC_FOR_EACH (victim, &claimant->victims) {
        if (returns_ahead(sched, *victim, entry)) {
            return true;
        }
    }
    return false;
}

usec_t
claims_pause(const struct sched *sched, const struct sched_entry *entry)
{
    const struct quota_request *request = entry->shape->request;
    const struct queue *queue = request->local_queue->queue;
    if (!request->placed && !queue_blocks(queue)) {
        return 0;
    }
    LIST_FOR_EACH_ITEM (const struct claimant, claimant, tree_link, &queue->node.tree->claimants) {
        const struct claim *claim = claimant->entry->workload.claim;
        usec_t until = claim->expires - sched->policy->claim_timeout + PAUSE_FOR_VICTIMS;
        if (sched->now < until && has_victim_ahead(sched, claimant, entry)) {
            return until;
        }
        if (request->placed && claimant->allocation->queue == queue &&
            claimant->allocation->node_charge && sched->now < until &&
            claimant->victims.n < claim->victims.n &&
            entry_goes_before(sched, queue, claimant->entry, entry)) {
            return until;
        }
    }
    return 0;
}
