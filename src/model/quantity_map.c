#include "quantity_map.h"

#include <string.h>

void
quantity_map_init(struct quantity_map *map)
{
    map->n = 0;
    map->overflowed = false;
}

const quantity_t *
quantity_map_find(const struct quantity_map *map, atom_t resource)
{
    for (size_t i = 0; i < map->n; i++) {
        if (map->items[i].resource == resource) {
            return &map->items[i].value;
        }
    }
    return NULL;
}

quantity_t
quantity_map_get(const struct quantity_map *map, atom_t resource)
{
    const quantity_t *value = quantity_map_find(map, resource);
    return value ? *value : 0;
}

quantity_span
quantity_map_span(const struct quantity_map *map)
{
    return (quantity_span){map->items, map->n};
}

void
quantity_map_set(struct quantity_map *map, atom_t resource, quantity_t value)
{
    quantity_t *slot = (quantity_t *) quantity_map_find(map, resource);
    if (slot) {
        *slot = value;
    } else if (map->n < QUANTITY_MAP_CAPACITY) {
        map->items[map->n++] = (struct quantity_entry){resource, value};
    } else {
        map->overflowed = true;
    }
}

void
quantity_map_add(struct quantity_map *map, atom_t resource, quantity_t value)
{
    quantity_map_set(map, resource, quantity_add(quantity_map_get(map, resource), value));
}

void
quantity_map_add_all(struct quantity_map *map, const quantity_span *quantities)
{
    VEC_FOR_EACH (entry, quantities) {
        quantity_map_add(map, entry->resource, entry->value);
    }
}

void
quantity_map_add_amounts(struct quantity_map *map, const amount_span *amounts)
{
    VEC_FOR_EACH (amount, amounts) {
        quantity_t unit = QUANTITY_ONE / quantity_to_amount(amount->resource, QUANTITY_ONE);
        quantity_map_add(map, amount->resource, amount->value * unit);
    }
}

void
quantity_map_raise(struct quantity_map *map, const quantity_span *quantities)
{
    VEC_FOR_EACH (entry, quantities) {
        if (entry->value >= quantity_map_get(map, entry->resource)) {
            quantity_map_set(map, entry->resource, entry->value);
        }
    }
}

void
quantity_map_fill(struct quantity_map *map, const quantity_span *quantities)
{
    VEC_FOR_EACH (entry, quantities) {
        if (!quantity_map_find(map, entry->resource)) {
            quantity_map_set(map, entry->resource, entry->value);
        }
    }
}

void
quantity_map_round(const struct quantity_map *map, void *owner, amount_span *amounts)
{
    struct amount *items = rc_array(owner, map->n, sizeof *items);
    for (size_t i = 0; i < map->n; i++) {
        const struct quantity_entry *entry = &map->items[i];
        items[i].resource = rc_atom(owner, entry->resource);
        items[i].value = quantity_to_amount(entry->resource, entry->value);
    }
    if (map->n > 1) {
        qsort(items, map->n, sizeof *items, atom_compare);
    }
    *amounts = (amount_span){items, map->n};
}

amount_span
amounts_sum(void *owner, const amount_span *a, const amount_span *b)
{
    struct quantity_map map;
    quantity_map_init(&map);
    quantity_map_add_amounts(&map, a);
    quantity_map_add_amounts(&map, b);
    amount_span sum;
    quantity_map_round(&map, owner, &sum);
    return sum;
}
