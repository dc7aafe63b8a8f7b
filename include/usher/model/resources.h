/* resources.h: Kubernetes quantities, and amounts of resources. */
#pragma once

#include "usher/model/meta.h"

/* A quantity in billionths, rounded up and saturated far beyond 2^63 whole units. */
__extension__ typedef __int128 quantity_t;
#define QUANTITY_ONE ((quantity_t) 1000000000)
#define QUANTITY_MAX (100 * QUANTITY_ONE * QUANTITY_ONE * QUANTITY_ONE)

bool quantity_parse(const char *text, quantity_t *quantity) MUST_USE;
bool quantity_decode(const cJSON *string_or_number, quantity_t *quantity) MUST_USE;

/* Both saturate at plus or minus QUANTITY_MAX, which the operands must not exceed. */
quantity_t quantity_add(quantity_t a, quantity_t b);
quantity_t quantity_multiply(quantity_t a, quantity_t b);

/* An amount is millicores for "cpu" and whole units for the rest, rounded up.  It saturates at
 * AMOUNT_MAX, which as a quota means unlimited. */
#define AMOUNT_MAX INT64_MAX

int64_t quantity_to_amount(const char *resource, quantity_t quantity);

static inline int64_t
amount_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (a > 0 ? AMOUNT_MAX : -AMOUNT_MAX) : sum;
}

/* Saturates at AMOUNT_MAX.  Neither argument may be negative. */
static inline int64_t
amount_multiply(int64_t amount, int64_t count)
{
    int64_t product;
    return __builtin_mul_overflow(amount, count, &product) ? AMOUNT_MAX : product;
}

/* Canonical text, with binary suffixes for bytes where they are exact: "1500m", "2Gi". */
struct amount_text {
    char text[48];
};
struct amount_text amount_format(const char *resource, int64_t amount);
struct amount_text quantity_format(quantity_t quantity); /* Decimal suffixes. */

struct amount {
    atom_t resource;
    int64_t value;
};

/* Sorted by resource name. */
typedef SPAN(struct amount) amount_span;

/* Returns NULL, or what is wrong, as an atom of 'owner'.  A negative amount is wrong. */
atom_t amounts_decode(void *owner, const cJSON *map, amount_span *amounts);
int64_t amounts_get(const amount_span *amounts, atom_t resource); /* 0 if absent. */
bool amounts_equal(const amount_span *a, const amount_span *b);

/* A quantity that stays exact until it is summed or scaled.  Spans are sorted by resource name. */
struct quantity_entry {
    atom_t resource;
    quantity_t value;
};

typedef SPAN(struct quantity_entry) quantity_span;

/* Like amounts_decode(), but a quantity may be negative. */
atom_t quantities_decode(void *owner, const cJSON *map, quantity_span *quantities);
