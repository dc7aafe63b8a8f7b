/* Maps from resources to quantities or amounts. */
#include "usher/model/resources.h"

#include "decode.h"

#define NOT_A_QUANTITY "must be a quantity, like 4, 500m or 16Gi"
#define NOT_A_MAP "must be a map from resources to quantities"

const char *
decode_nonnegative(const cJSON *json, quantity_t *quantity)
{
    const char *cause = !quantity_decode(json, quantity) ? NOT_A_QUANTITY
                        : *quantity < 0                  ? "must not be negative"
                                                         : NULL;
    if (cause) {
        *quantity = 0;
    }
    return cause;
}

atom_t
amounts_decode(void *owner, const cJSON *map, amount_span *amounts)
{
    void *scratch = rc_new(0);
    quantity_span sizes;
    atom_t error = rc_atom(owner, quantities_decode_nonnegative(scratch, map, &sizes));
    struct amount *items = rc_array(owner, sizes.n, sizeof *items);
    *amounts = (amount_span){.items = items};
    VEC_FOR_EACH (size, &sizes) {
        items[amounts->n++] = (struct amount){rc_atom(owner, size->resource),
                                              quantity_to_amount(size->resource, size->value)};
    }
    rc_unref(scratch);
    return error;
}

int64_t
amounts_get(const amount_span *amounts, atom_t resource)
{
    VEC_FOR_EACH (amount, amounts) {
        if (amount->resource == resource) {
            return amount->value;
        }
    }
    return 0;
}

bool
amounts_equal(const amount_span *a, const amount_span *b)
{
    for (size_t i = 0; a->n == b->n && i < a->n; i++) {
        if (a->items[i].resource != b->items[i].resource ||
            a->items[i].value != b->items[i].value) {
            return false;
        }
    }
    return a->n == b->n;
}

static const char *
decode_signed(const cJSON *json, quantity_t *quantity)
{
    return quantity_decode(json, quantity) ? NULL : NOT_A_QUANTITY;
}

static atom_t
decode_entries(void *owner, const cJSON *map, const char *(*decode)(const cJSON *, quantity_t *),
               quantity_span *quantities)
{
    bool is_map = !map || json_is_null(map) || json_is_object(map);
    atom_t error = is_map ? NULL : rc_atom(owner, NOT_A_MAP);
    member_vec members = decode_members(map);
    struct quantity_entry *items = rc_array(owner, members.n, sizeof *items);
    *quantities = (quantity_span){.items = items};
    VEC_FOR_EACH (member, &members) {
        quantity_t value;
        const char *cause = decode(member->value, &value);
        if (cause) {
            error_set_once(owner, &error, "%s: %s", member->key, cause);
        } else {
            items[quantities->n++] = (struct quantity_entry){rc_atom(owner, member->key), value};
        }
    }
    VEC_DESTROY(&members);
    return error;
}

atom_t
quantities_decode(void *owner, const cJSON *map, quantity_span *quantities)
{
    return decode_entries(owner, map, decode_signed, quantities);
}

atom_t
quantities_decode_nonnegative(void *owner, const cJSON *map, quantity_span *quantities)
{
    return decode_entries(owner, map, decode_nonnegative, quantities);
}
