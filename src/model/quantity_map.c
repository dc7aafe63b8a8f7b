#include "quantity_map.h"

#include <string.h>

void
tally_init(struct tally *tally)
{
    tally->n = 0;
    tally->overflowed = false;
}

const quantity_t *
tally_find(const struct tally *tally, atom_t resource)
{
    for (size_t i = 0; i < tally->n; i++) {
        if (tally->items[i].resource == resource) {
            return &tally->items[i].value;
        }
    }
    return NULL;
}

quantity_t
tally_get(const struct tally *tally, atom_t resource)
{
    const quantity_t *value = tally_find(tally, resource);
    return value ? *value : 0;
}

quantity_span
tally_span(const struct tally *tally)
{
    return (quantity_span){tally->items, tally->n};
}

void
tally_set(struct tally *tally, atom_t resource, quantity_t value)
{
    quantity_t *slot = (quantity_t *) tally_find(tally, resource);
    if (slot) {
        *slot = value;
    } else if (tally->n < TALLY_CAPACITY) {
        tally->items[tally->n++] = (struct quantity_entry){resource, value};
    } else {
        tally->overflowed = true;
    }
}

void
tally_add(struct tally *tally, atom_t resource, quantity_t value)
{
    tally_set(tally, resource, quantity_add(tally_get(tally, resource), value));
}

void
tally_add_all(struct tally *tally, const quantity_span *quantities)
{
    VEC_FOR_EACH (entry, quantities) {
        tally_add(tally, entry->resource, entry->value);
    }
}

void
tally_raise(struct tally *tally, const quantity_span *quantities)
{
    VEC_FOR_EACH (entry, quantities) {
        if (entry->value >= tally_get(tally, entry->resource)) {
            tally_set(tally, entry->resource, entry->value);
        }
    }
}

void
tally_fill(struct tally *tally, const quantity_span *quantities)
{
    VEC_FOR_EACH (entry, quantities) {
        if (!tally_find(tally, entry->resource)) {
            tally_set(tally, entry->resource, entry->value);
        }
    }
}

static int
compare_amounts(const void *a_, const void *b_)
{
    const struct amount *a = a_, *b = b_;
    return strcmp(a->resource, b->resource);
}

void
tally_round(const struct tally *tally, void *owner, amount_span *amounts)
{
    struct amount *items = rc_array(owner, tally->n, sizeof *items);
    for (size_t i = 0; i < tally->n; i++) {
        const struct quantity_entry *entry = &tally->items[i];
        items[i].resource = rc_atom(owner, entry->resource);
        items[i].value = quantity_to_amount(entry->resource, entry->value);
    }
    if (tally->n > 1) {
        qsort(items, tally->n, sizeof *items, compare_amounts);
    }
    *amounts = (amount_span){items, tally->n};
}
