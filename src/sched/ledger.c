#include "ledger.h"

#include "state.h"

static wide_t
widen_quota(int64_t amount)
{
    return amount == AMOUNT_MAX ? WIDE_UNLIMITED : MAX(amount, 0);
}

void
cell_set_limits(struct cell *cell, const struct quota *quota)
{
    static const struct quota none = {0, LIMIT_UNSET, LIMIT_UNSET};
    quota = quota ? quota : &none;

    cell->quota = MIN(cell->quota + widen_quota(quota->nominal), WIDE_UNLIMITED);
    cell->guaranteed = 0;
    cell->maximum = cell->quota;
    if (cell->member->parent) {
        if (quota->lending_limit != LIMIT_UNSET) {
            cell->guaranteed = MAX(cell->quota - widen_quota(quota->lending_limit), 0);
        }
        cell->maximum += quota->borrowing_limit == LIMIT_UNSET
                             ? WIDE_UNLIMITED
                             : widen_quota(quota->borrowing_limit);
    }
}

void
cell_add(struct cell *cell, enum ledger ledger, wide_t amount)
{
    for (; cell && amount; cell = cell->parent) {
        wide_t over = cell->used[ledger] - cell->guaranteed;
        cell->used[ledger] += amount;
        amount = MAX(over + amount, 0) - MAX(over, 0);
        if (ledger == LEDGER_PLANNED) {
            member_forget_share(cell->member);
        }
    }
}

int
cell_borrow_level(const struct cell *cell, wide_t amount, bool *below_root)
{
    while (cell->parent && cell->used[LEDGER_PLANNED] + amount > cell->quota) {
        amount = cell_spill(cell, amount);
        cell = cell->parent;
    }
    *below_root = cell->parent != NULL;
    return cell->member->height;
}

const struct cell *
cell_find_cap(const struct cell *cell, wide_t amount)
{
    while (cell->parent && cell->parent->parent) {
        amount = cell_spill(cell, amount);
        cell = cell->parent;
        if (amount && cell->used[LEDGER_PLANNED] + amount > cell->maximum) {
            return cell;
        }
    }
    return NULL;
}

void
charges_apply(const charge_vec *charges, enum ledger ledger, int sign)
{
    VEC_FOR_EACH (charge, charges) {
        cell_add(charge->cell, ledger, sign > 0 ? widen(charge->amount) : -widen(charge->amount));
    }
}

bool
charges_fit(const charge_vec *charges, enum ledger ledger)
{
    VEC_FOR_EACH (charge, charges) {
        if (charge->amount && widen(charge->amount) > cell_available(charge->cell, ledger)) {
            return false;
        }
    }
    return true;
}

struct charge *
charges_find(const charge_vec *charges, const struct cell *cell)
{
    VEC_FOR_EACH (charge, charges) {
        if (charge->cell == cell) {
            return charge;
        }
    }
    return NULL;
}

void
charges_add(charge_vec *charges, struct cell *cell, int64_t amount, bool contested)
{
    struct charge *charge = charges_find(charges, cell);
    if (charge) {
        charge->amount = amount_add(charge->amount, amount);
        charge->contested |= contested;
    } else {
        VEC_PUSH(charges, (struct charge){cell, amount, contested});
    }
}
