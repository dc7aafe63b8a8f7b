#include "share.h"

#include <math.h>

#include "holding.h"

/* Stands for dividing by weight 0, and keeps such shares in the order of their ratios. */
#define ZERO_WEIGHT_FACTOR 1e200

/* The capacity of a cell's member for the cell's resource, over every flavor of the tree.  Where
 * it has no cell for a flavor, it can use as much as its parent. */
static double
total_capacity(const struct cell *first)
{
    wide_t total = 0;
    for (const struct member *member = first->member; member; member = member->parent) {
        VEC_FOR_EACH (item, &member->cells) {
            const struct cell *cell = *item;
            if (cell->resource == first->resource) {
                total += cell->capacity - (cell->parent ? cell->parent->capacity : 0);
            }
        }
    }
    return (double) narrow(total);
}

void
share_prepare(struct member *member)
{
    const struct cell *previous = NULL;
    VEC_FOR_EACH (item, &member->cells) {
        struct cell *cell = *item;
        if (previous && previous->resource == cell->resource) {
            cell->lendable = previous->lendable;
        } else {
            cell->lendable = cell->parent ? total_capacity(cell->parent) : 0;
        }
        previous = cell;
    }
}

double
share_compute(const struct member *member, enum ledger ledger)
{
    double ratio = 0;
    wide_t borrowed = 0;
    for (size_t i = 0; i < member->cells.n; i++) {
        const struct cell *cell = member->cells.items[i];
        borrowed += MAX(cell->used[ledger] + cell->extra - cell->quota, 0);
        if (borrowed &&
            (i + 1 == member->cells.n || member->cells.items[i + 1]->resource != cell->resource)) {
            if (cell->lendable > 0) {
                double resource_ratio = (double) narrow(borrowed) * 1000.0 / cell->lendable;
                ratio = MAX(ratio, resource_ratio);
            }
            borrowed = 0;
        }
    }
    return member->weight > 0 ? ratio / member->weight : ratio * ZERO_WEIGHT_FACTOR;
}

double
share_with(const struct member *member, const charge_vec *charges, bool *borrows)
{
    *borrows = false;
    VEC_FOR_EACH (charge, charges) {
        struct cell *cell = charge->cell;
        wide_t amount = widen(charge->amount);
        for (; cell->member != member; cell = cell->parent) {
            amount = cell_spill(cell, amount);
        }
        cell->extra = amount;
        *borrows |= charge->amount && cell->used[LEDGER_PLANNED] + amount > cell->quota;
    }
    double share = share_compute(member, LEDGER_PLANNED);
    VEC_FOR_EACH (cell, &member->cells) {
        (*cell)->extra = 0;
    }
    return share;
}

double
share_after_loss(const struct member *member, struct member *loser)
{
    member_measure_least(loser);
    VEC_FOR_EACH (item, &loser->cells) {
        struct cell *cell = *item;
        int64_t least = cell->least;
        for (; cell->member != member; cell = cell->parent) {
            least = cell->guaranteed ? 0 : least;
        }
        cell->extra = -least;
    }
    double share = share_compute(member, LEDGER_PLANNED);
    VEC_FOR_EACH (cell, &member->cells) {
        (*cell)->extra = 0;
    }
    return share;
}

int64_t
share_published(const struct member *member)
{
    double share = ceil(share_compute(member, LEDGER_HELD));
    return share < 0x1p63 ? (int64_t) share : INT64_MAX;
}
