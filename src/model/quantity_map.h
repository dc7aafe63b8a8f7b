/* quantity_map.h: exact quantities by resource, while they are being summed.  It allocates nothing.
 */
#pragma once

#include "usher/model/resources.h"

/* As many as a ClusterQueue can cover. */
#define TALLY_CAPACITY 256

struct tally {
    size_t n;
    bool overflowed; /* Some resource found no room. */
    struct quantity_entry items[TALLY_CAPACITY];
};

void tally_init(struct tally *tally);
const quantity_t *tally_find(const struct tally *tally, atom_t resource); /* NULL if absent. */
quantity_t tally_get(const struct tally *tally, atom_t resource);         /* 0 if absent. */
quantity_span tally_span(const struct tally *tally);

void tally_set(struct tally *tally, atom_t resource, quantity_t value);
void tally_add(struct tally *tally, atom_t resource, quantity_t value);
void tally_add_all(struct tally *tally, const quantity_span *quantities);

/* Raises each entry to that of 'quantities', and sets those that 'tally' lacks. */
void tally_raise(struct tally *tally, const quantity_span *quantities);

/* Sets those of 'quantities' that 'tally' lacks. */
void tally_fill(struct tally *tally, const quantity_span *quantities);

/* Rounds the entries up into 'amounts', a part of 'owner'. */
void tally_round(const struct tally *tally, void *owner, amount_span *amounts);
