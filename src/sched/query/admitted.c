/* Questions about an admitted workload: whether it exceeds a limit, can grow, or can move. */
#include "usher/sched/view.h"

#include "sched/limits/limit_table.h"
#include "sched/objects.h"
#include "sched/preempt/claim.h"
#include "sched/queue/allocation.h"
#include "sched/reservations/room.h"

static void
set_claims_on_nodes(struct sched *sched, void (*set)(struct topo *, struct topo_charge *))
{
    LIST_FOR_EACH (link, &sched->claims.in_force) {
        const struct allocation *allocation = CONTAINER_OF(link, struct claimant, link)->allocation;
        set(sched->topo, allocation ? allocation->node_charge : NULL);
    }
}

bool
sched_node_is_overcommitted(struct sched *sched, atom_t node)
{
    /* A claim shares its nodes with its victims on purpose, so claims are left out. */
    set_claims_on_nodes(sched, topo_lift);
    bool overcommitted = topo_is_overcommitted(sched->topo, node);
    set_claims_on_nodes(sched, topo_restore);
    return overcommitted;
}

/* Whether the admission has as many pods as 'demand', or as few as partial admission allows. */
static bool
covers_counts(const struct admission *admission, const struct demand *demand)
{
    VEC_FOR_EACH (pods, demand) {
        const struct assignment *assignment = admission_find(admission, pods->name);
        if (!assignment || (assignment->count >= 0 && assignment->count < pods->count &&
                            (!pods->min_count || assignment->count < pods->min_count))) {
            return false;
        }
    }
    return true;
}

bool
sched_can_regrow(struct sched *sched, const struct sched_entry *entry, const struct demand *demand)
{
    const struct admission *admission = entry->workload.admission;
    if (!admission || !covers_counts(admission, demand)) {
        return false;
    }
    sched_refresh(sched);
    claims_measure_gaps(entry->allocation->queue->node.tree);

    charge_vec growth = {0};
    charges_of_admission(sched, admission, demand, &growth);
    VEC_FOR_EACH (charge, &growth) {
        charge->amount -= charges_find(&entry->allocation->charges, charge->fq)->amount;
        charge->amount = MAX(charge->amount, 0);
    }
    struct applicant applicant = {entry->allocation->queue, entry->allocation->ends_at};
    bool fits = room_for_charges(applicant, &growth, LEDGER_PLANNED) &&
                room_for_charges(applicant, &growth, LEDGER_HELD);
    VEC_DESTROY(&growth);
    return fits;
}

static bool
overbooks_a_node(struct sched *sched, const struct placement *placement)
{
    for (size_t i = 0; placement && placement->levels.n == 1 && i < placement->n_domains; i++) {
        if (sched_node_is_overcommitted(sched, placement->values[i])) {
            return true;
        }
    }
    return false;
}

bool
sched_is_overdrawn(struct sched *sched, const struct sched_entry *entry)
{
    sched_refresh(sched);
    claims_measure_gaps(entry->allocation->queue->node.tree);
    VEC_FOR_EACH (charge, &entry->allocation->charges) {
        if (charge->amount && ledger_available(charge->fq, LEDGER_HELD) < 0 &&
            !room_is_excused(sched, charge->fq)) {
            return true;
        }
    }
    VEC_FOR_EACH (assignment, &entry->workload.admission->assignments) {
        if (overbooks_a_node(sched, assignment->placement)) {
            return true;
        }
    }
    return limits_are_passed(sched, entry->allocation);
}

const struct admission *
sched_replace_nodes(struct sched *sched, const struct sched_entry *entry,
                    const struct node_failures *failures)
{
    sched_refresh(sched);
    return entry->shape ? NULL
                        : topo_replace_nodes(sched->topo, entry->allocation->node_charge, failures);
}
