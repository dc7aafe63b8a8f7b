#include "claim.h"

#include <string.h>

#include "backlog.h"
#include "holding.h"
#include "plan.h"
#include "tree.h"

/* How long after a preemption its victims are expected to stop together. */
#define PAUSE_FOR_VICTIMS (2 * USEC_SECOND)

void
claimant_create(struct sched *sched, struct sched_entry *entry)
{
    struct claimant *claimant = entry->claimant = xcalloc(1, sizeof *claimant);
    claimant->entry = entry;
    table_put(&sched->ousters, NULL, entry, entry);
    list_append(&sched->arrived_claimants, &claimant->link);
}

static void
add_victim(struct claimant *claimant, struct holding *holding)
{
    VEC_PUSH(&claimant->victims, holding);
    holding->claimed_by = claimant;
    if (holding->ousted_by && holding->ousted_by != claimant->entry) {
        /* The workload that evicted it is about to be forgotten. */
        loops_record(&holding->queue->member.realm->loops, holding->ousted_by, holding->entry);
    }
    holding->ousted_by = claimant->entry;
    member_forget_sums(&holding->queue->member);
    charges_apply(&holding->charges, LEDGER_PLANNED, -1);
}

static void
release_victim(struct holding *holding)
{
    holding->claimed_by = NULL;
    member_forget_sums(&holding->queue->member);
    charges_apply(&holding->charges, LEDGER_PLANNED, 1);
}

void
claimant_destroy(struct sched *sched, struct sched_entry *entry)
{
    struct claimant *claimant = entry->claimant;
    if (!claimant) {
        return;
    }
    VEC_FOR_EACH (victim, &claimant->victims) {
        release_victim(*victim);
    }
    if (claimant->holding) {
        holding_destroy(sched, claimant->holding);
    }
    list_remove(&claimant->link);
    list_remove(&claimant->realm_link);
    list_remove(&claimant->doubtful_link);
    VEC_DESTROY(&claimant->victims);
    free(claimant);
    entry->claimant = NULL;
}

void
claims_forget_ouster(struct sched *sched, const struct sched_entry *entry)
{
    if (table_remove(&sched->ousters, NULL, entry)) {
        LIST_FOR_EACH (link, &sched->leaving) {
            struct holding *holding = CONTAINER_OF(link, struct holding, leaving_link);
            holding->ousted_by = holding->ousted_by == entry ? NULL : holding->ousted_by;
        }
    }
}

static void
doubt(struct sched *sched, struct claimant *claimant)
{
    if (!list_is_linked(&claimant->doubtful_link)) {
        list_append(&sched->doubtful_claimants, &claimant->doubtful_link);
    }
}

void
claim_drop_victim(struct sched *sched, struct holding *holding, bool spared)
{
    struct claimant *claimant = holding->claimed_by;
    if (!claimant) {
        return;
    }
    size_t i = 0;
    while (claimant->victims.items[i] != holding) {
        i++;
    }
    struct holding **place = &claimant->victims.items[i];
    memmove(place, place + 1, (--claimant->victims.n - i) * sizeof *place);
    release_victim(holding);
    if (spared) {
        doubt(sched, claimant);
    }
}

static void
link_to_realm(struct claimant *claimant)
{
    if (claimant->holding) {
        list_append(&claimant->holding->queue->member.realm->claimants, &claimant->realm_link);
    }
}

void
claims_relink(struct sched *sched)
{
    LIST_FOR_EACH (link, &sched->claimants) {
        struct claimant *claimant = CONTAINER_OF(link, struct claimant, link);
        link_to_realm(claimant);

        /* A victim whose queue has moved away frees nothing here, and must count where it is. */
        for (size_t i = claimant->victims.n; i--;) {
            struct holding *victim = claimant->victims.items[i];
            if (victim->queue->member.realm != claimant->holding->queue->member.realm) {
                claim_drop_victim(sched, victim, false);
            }
        }
    }
}

static void
activate(struct sched *sched, struct claimant *claimant)
{
    list_remove(&claimant->link);
    list_append(&sched->claimants, &claimant->link);
    link_to_realm(claimant);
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

/* Whether it names only pairs that the workload asks for. */
static bool
has_only_cells(const struct admission *admission, const struct proposal *proposal)
{
    VEC_FOR_EACH (assignment, &admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            bool found = false;
            VEC_FOR_EACH (charge, &proposal->charges) {
                found |= charge->cell->flavor == grant->flavor &&
                         charge->cell->resource == grant->resource;
            }
            if (!found) {
                return false;
            }
        }
    }
    return true;
}

/* 'admitted' has the holdings of admissions by namespace and name. */
static void
take_in(struct sched *sched, struct claimant *claimant, const struct table *admitted)
{
    struct sched_entry *entry = claimant->entry;
    const struct claim *claim = entry->workload.claim;
    if (entry->workload.held || !proposal_adopt(&sched->trial, entry, claim->admission) ||
        !has_only_cells(claim->admission, &sched->trial)) {
        doubt(sched, claimant);
        activate(sched, claimant);
        return;
    }
    claimant->holding = holding_create(sched, entry);
    activate(sched, claimant);
    VEC_FOR_EACH (path, &claim->victims) {
        struct victim_key key = sched_victim_key(*path);
        struct holding *holding = table_find(admitted, key.namespace, key.name);
        if (!holding || holding->claimed_by ||
            holding->queue->member.realm != claimant->holding->queue->member.realm) {
            continue;
        }
        if (holding->evicted) {
            add_victim(claimant, holding);
        } else {
            doubt(sched, claimant);
        }
    }
}

static int
compare_claimants(const void *a_, const void *b_)
{
    const struct sched_entry *a = (*(struct claimant *const *) a_)->entry;
    const struct sched_entry *b = (*(struct claimant *const *) b_)->entry;
    int order = COMPARE(a->workload.claim->expires, b->workload.claim->expires);
    return order ? order : entries_compare(a, b);
}

void
claims_take_in(struct sched *sched)
{
    VEC(struct claimant *) arrived = {0};
    LIST_FOR_EACH (link, &sched->arrived_claimants) {
        VEC_PUSH(&arrived, CONTAINER_OF(link, struct claimant, link));
    }
    if (!arrived.n) {
        return;
    }
    VEC_SORT(&arrived, compare_claimants);

    struct table admitted = {0};
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (holding, &queue->holdings) {
            const struct sched_workload *workload = &(*holding)->entry->workload;
            if (!(*holding)->is_claim) {
                table_put(&admitted, workload->namespace, workload->name, *holding);
            }
        }
    }
    VEC_FOR_EACH (claimant, &arrived) {
        take_in(sched, *claimant, &admitted);
    }
    table_destroy(&admitted);
    VEC_DESTROY(&arrived);
}

static void
announce(struct sched *sched, const struct sched_entry *entry, const struct sched_victim *victims,
         size_t n_victims)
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
    backlog_rejoin(sched, entry);
    announce(sched, entry, NULL, 0);
}

static void
add_path(struct buf *text, const struct member *member)
{
    if (member->parent) {
        add_path(text, member->parent);
    }
    buf_printf(text, "/%s", member->name);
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
    buf_printf(&text, "Preempted to accommodate a workload (UID: %s, JobUID: %s) due to %s",
               str_or(preemptor->uid, "UNKNOWN"), str_or(preemptor->job_uid, "UNKNOWN"),
               texts[victim->reason].cause);
    buf_add_string(&text, "; preemptor path: ");
    add_path(&text, &claimant->holding->queue->member);
    buf_add_string(&text, "; preemptee path: ");
    add_path(&text, &victim->holding->queue->member);
    buf_printf(&text, "; preemptor: %s/%s", preemptor->namespace,
               str_or(preemptor->job_name, preemptor->name));
    return (struct sched_victim){victim->holding->entry->owner, texts[victim->reason].reason,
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
inherit_victims(struct claimant *heir, struct claimant *loser)
{
    VEC_FOR_EACH (victim, &loser->victims) {
        release_victim(*victim);
        add_victim(heir, *victim);
    }
    loser->victims.n = 0;
    loops_record(&loser->holding->queue->member.realm->loops, heir->entry, loser->entry);
}

static void
evict(struct sched *sched, const struct claimant *claimant, const victim_vec *victims)
{
    VEC(struct sched_victim) fresh = {0};
    VEC_FOR_EACH (victim, victims) {
        if (!victim->holding->is_claim && !victim->holding->evicted) {
            victim->holding->entry->workload.evicted = true;
            holding_update(sched, victim->holding);
            VEC_PUSH(&fresh, describe_victim(claimant, victim));
        }
    }
    announce(sched, claimant->entry, fresh.items, fresh.n);
    VEC_FOR_EACH (victim, &fresh) {
        free((void *) victim->message);
    }
    VEC_DESTROY(&fresh);
}

void
claim_issue(struct sched *sched, const struct proposal *proposal, const struct admission *admission)
{
    struct sched_entry *entry = proposal->entry;
    claimant_create(sched, entry);
    struct claimant *claimant = entry->claimant;
    VEC_FOR_EACH (victim, &proposal->victims) {
        if (victim->holding->is_claim) {
            inherit_victims(claimant, victim->holding->entry->claimant);
        } else {
            add_victim(claimant, victim->holding);
        }
    }

    RC_MOVE(entry->workload.claim,
            build_claim(claimant, admission, sched->now + sched->policy->claim_timeout));
    backlog_rejoin(sched, entry);
    claimant->holding = holding_create(sched, entry);
    activate(sched, claimant);
    evict(sched, claimant, &proposal->victims);
    VEC_FOR_EACH (victim, &proposal->victims) {
        if (victim->holding->is_claim) {
            claim_lapse(sched, victim->holding->entry);
        }
    }
    claim_count_gap(claimant, 1);
}

/* Makes HELD what it will be once the claim is met ('sign' 1), or undoes that (-1). */
static void
pretend_met(const struct claimant *claimant, int sign)
{
    charges_apply(&claimant->holding->charges, LEDGER_HELD, sign);
    VEC_FOR_EACH (victim, &claimant->victims) {
        charges_apply(&(*victim)->charges, LEDGER_HELD, -sign);
    }
}

void
claim_count_gap(const struct claimant *claimant, int sign)
{
    const charge_vec *charges = &claimant->holding->charges;
    struct realm *realm = claimant->holding->queue->member.realm;
    pretend_met(claimant, 1);
    VEC_FOR_EACH (charge, charges) {
        for (struct cell *cell = charge->cell; cell; cell = cell->parent) {
            cell->extra = cell->used[LEDGER_HELD];
        }
    }
    pretend_met(claimant, -1);
    VEC_FOR_EACH (charge, charges) {
        for (struct cell *cell = charge->cell; cell; cell = cell->parent) {
            wide_t gap = MAX(cell->extra - cell->used[LEDGER_HELD], 0);
            if (gap && !cell->kept) {
                VEC_PUSH(&realm->kept_cells, cell);
            }
            cell->kept = MAX(cell->kept + sign * gap, 0);
            cell->extra = 0;
        }
    }
}

void
claims_clear_gaps(struct realm *realm)
{
    VEC_FOR_EACH (cell, &realm->kept_cells) {
        (*cell)->kept = 0;
    }
    realm->kept_cells.n = 0;
    realm->gaps_known = false;
}

void
claims_measure_gaps(struct realm *realm)
{
    if (!realm->gaps_known) {
        claims_clear_gaps(realm);
        LIST_FOR_EACH (link, &realm->claimants) {
            claim_count_gap(CONTAINER_OF(link, struct claimant, realm_link), 1);
        }
        realm->gaps_known = true;
    }
}

void
claims_vacate_nodes(struct sched *sched, struct realm *realm, bool vacate)
{
    LIST_FOR_EACH (link, &realm->claimants) {
        VEC_FOR_EACH (victim, &CONTAINER_OF(link, struct claimant, realm_link)->victims) {
            (vacate ? topo_lift : topo_restore)(sched->topo, (*victim)->node_charge);
        }
    }
}

/* Whether a victim that is yet to stop will come back ahead of 'entry', in a queue that it blocks.
 */
static bool
has_victim_ahead(const struct claimant *claimant, const struct sched_entry *entry)
{
    const struct queue *queue = entry->shape->plan->local->queue;
    VEC_FOR_EACH (victim, &claimant->victims) {
        if ((*victim)->queue == queue && queue_blocks(queue) &&
            entries_compare((*victim)->entry, entry) < 0) {
            return true;
        }
    }
    return false;
}

usec_t
claims_pause(const struct sched *sched, const struct sched_entry *entry)
{
    const struct plan *plan = entry->shape->plan;
    const struct queue *queue = plan->local->queue;
    if (!plan->placed && !queue_blocks(queue)) {
        return 0;
    }
    LIST_FOR_EACH (link, &queue->member.realm->claimants) {
        const struct claimant *claimant = CONTAINER_OF(link, struct claimant, realm_link);
        const struct claim *claim = claimant->entry->workload.claim;
        usec_t until = claim->expires - sched->policy->claim_timeout + PAUSE_FOR_VICTIMS;
        if (sched->now < until && has_victim_ahead(claimant, entry)) {
            return until;
        }
        if (plan->placed && claimant->holding->queue == queue && claimant->holding->node_charge &&
            sched->now < until && claimant->victims.n < claim->victims.n &&
            entries_compare(claimant->entry, entry) < 0) {
            return until;
        }
    }
    return 0;
}
