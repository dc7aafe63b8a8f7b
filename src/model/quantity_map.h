/* quantity_map.h: exact quantities by resource, while they are being summed.  It allocates nothing.
 */
#pragma once

#include "usher/model/resources.h"

/* As many as a ClusterQueue can cover. */
#define QUANTITY_MAP_CAPACITY 256

struct quantity_map {
    size_t n;
    bool overflowed; /* Some resource found no room. */
    struct quantity_entry items[QUANTITY_MAP_CAPACITY];
};

void quantity_map_init(struct quantity_map *map);
const quantity_t *quantity_map_find(const struct quantity_map *map,
                                    atom_t resource);                         /* NULL if absent. */
quantity_t quantity_map_get(const struct quantity_map *map, atom_t resource); /* 0 if absent. */
quantity_span quantity_map_span(const struct quantity_map *map);

void quantity_map_set(struct quantity_map *map, atom_t resource, quantity_t value);
void quantity_map_add(struct quantity_map *map, atom_t resource, quantity_t value);
void quantity_map_add_all(struct quantity_map *map, const quantity_span *quantities);

/* Raises each entry to that of 'quantities', and sets those that 'tally' lacks. */
void quantity_map_raise(struct quantity_map *map, const quantity_span *quantities);

/* Sets those of 'quantities' that 'tally' lacks. */
void quantity_map_fill(struct quantity_map *map, const quantity_span *quantities);

/* Rounds the entries up into 'amounts', a part of 'owner'. */
void quantity_map_round(const struct quantity_map *map, void *owner, amount_span *amounts);
