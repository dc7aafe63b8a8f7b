/* quantity_map.h: a map from resources to exact quantities, for summing.  It allocates nothing. */
#pragma once

#include "usher/model/resources.h"

/* As many resources as a ClusterQueue can cover. */
#define QUANTITY_MAP_CAPACITY 256

struct quantity_map {
    size_t n;
    bool overflowed; /* A resource was dropped because the map was full. */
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
void quantity_map_add_amounts(struct quantity_map *map, const amount_span *amounts);

/* Sets each resource of 'quantities' to the larger of its two values. */
void quantity_map_raise(struct quantity_map *map, const quantity_span *quantities);

/* Copies the entries of 'quantities' for the resources that 'map' lacks. */
void quantity_map_fill(struct quantity_map *map, const quantity_span *quantities);

/* Rounds the entries up into 'amounts', which is allocated inside 'owner'. */
void quantity_map_round(const struct quantity_map *map, void *owner, amount_span *amounts);

/* The sum of both, allocated inside 'owner'. */
amount_span amounts_sum(void *owner, const amount_span *a, const amount_span *b);
