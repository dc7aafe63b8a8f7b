#include "intern_keys.h"

void
intern_key_atoms(struct buf *key, const atom_span *atoms)
{
    intern_key_number(key, atoms->n);
    VEC_FOR_EACH (atom, atoms) {
        intern_key_pointer(key, *atom);
    }
}

void
intern_key_amounts(struct buf *key, const amount_span *amounts)
{
    intern_key_number(key, amounts->n);
    VEC_FOR_EACH (amount, amounts) {
        intern_key_pointer(key, amount->resource);
        intern_key_number(key, (uint64_t) amount->value);
    }
}

void
intern_key_quantities(struct buf *key, const quantity_span *quantities)
{
    intern_key_number(key, quantities->n);
    VEC_FOR_EACH (entry, quantities) {
        intern_key_pointer(key, entry->resource);
        intern_key_number(key, (uint64_t) entry->value);
        intern_key_number(key, (uint64_t) (entry->value >> 64));
    }
}

void
intern_key_tolerations(struct buf *key, const toleration_span *tolerations)
{
    intern_key_number(key, tolerations->n);
    VEC_FOR_EACH (toleration, tolerations) {
        intern_key_pointer(key, toleration->key);
        intern_key_pointer(key, toleration->value);
        intern_key_number(key, toleration->op);
        intern_key_number(key, toleration->effect);
        intern_key_number(key, (uint64_t) toleration->seconds);
    }
}
