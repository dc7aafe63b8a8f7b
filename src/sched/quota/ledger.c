#include "ledger.h"

#include "sched/state/marks.h"

static wide_t
widen_quota(int64_t amount)
{
    return amount == AMOUNT_MAX ? WIDE_UNLIMITED : MAX(amount, 0);
}

void
ledger_set_limits(struct flavor_quota *fq, const struct quota *quota)
{
    static const struct quota none = {0, LIMIT_UNSET, LIMIT_UNSET};
    quota = quota ? quota : &none;

    fq->quota = MIN(fq->quota + widen_quota(quota->nominal), WIDE_UNLIMITED);
    fq->guaranteed = 0;
    fq->maximum = fq->quota;
    if (fq->node->parent) {
        if (quota->lending_limit != LIMIT_UNSET) {
            fq->guaranteed = MAX(fq->quota - widen_quota(quota->lending_limit), 0);
        }
        fq->maximum += quota->borrowing_limit == LIMIT_UNSET ? WIDE_UNLIMITED
                                                             : widen_quota(quota->borrowing_limit);
    }
}

void
ledger_add(struct flavor_quota *fq, enum ledger ledger, wide_t amount)
{
    for (; fq && amount; fq = fq->parent) {
        wide_t over = fq->used[ledger] - fq->guaranteed;
        fq->used[ledger] += amount;
        amount = MAX(over + amount, 0) - MAX(over, 0);
        if (ledger == LEDGER_PLANNED) {
            node_invalidate_share(fq->node);
        }
    }
}

int
ledger_borrow_level(const struct flavor_quota *fq, wide_t amount, bool *below_root)
{
    while (fq->parent && fq->used[LEDGER_PLANNED] + amount > fq->quota) {
        amount = ledger_spill(fq, amount);
        fq = fq->parent;
    }
    *below_root = fq->parent != NULL;
    return fq->node->height;
}

const struct flavor_quota *
ledger_find_cap(const struct flavor_quota *fq, wide_t amount)
{
    while (fq->parent && fq->parent->parent) {
        amount = ledger_spill(fq, amount);
        fq = fq->parent;
        if (amount && fq->used[LEDGER_PLANNED] + amount > fq->maximum) {
            return fq;
        }
    }
    return NULL;
}

void
charges_apply(const charge_vec *charges, enum ledger ledger, int sign)
{
    VEC_FOR_EACH (charge, charges) {
        ledger_add(charge->fq, ledger, sign > 0 ? widen(charge->amount) : -widen(charge->amount));
    }
}

bool
charges_fit(const charge_vec *charges, enum ledger ledger)
{
    VEC_FOR_EACH (charge, charges) {
        if (charge->amount && widen(charge->amount) > ledger_available(charge->fq, ledger)) {
            return false;
        }
    }
    return true;
}

struct charge *
charges_find(const charge_vec *charges, const struct flavor_quota *fq)
{
    return VEC_FIND(charges, fq, fq);
}

void
charges_add(charge_vec *charges, struct flavor_quota *fq, int64_t amount, bool contested)
{
    struct charge *charge = charges_find(charges, fq);
    if (charge) {
        charge->amount = amount_add(charge->amount, amount);
        charge->contested |= contested;
    } else {
        VEC_PUSH(charges, (struct charge){fq, amount, contested});
    }
}
