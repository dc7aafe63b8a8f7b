/* What a workload's pods request beyond its charge. */
#include "usher/model/admission.h"

#include "usher/model/intern.h"

const struct excess *
excess_create(const struct grant *sums, size_t n)
{
    size_t n_positive = 0;
    for (size_t i = 0; i < n; i++) {
        n_positive += sums[i].amount > 0;
    }
    if (!n_positive) {
        return NULL;
    }
    struct excess *excess = rc_new(sizeof *excess);
    struct grant *items = rc_array(excess, n_positive, sizeof *items);
    struct buf key = intern_key("excess");
    excess->items = items;
    for (const struct grant *sum = sums; sum < sums + n; sum++) {
        if (sum->amount > 0) {
            items[excess->n++] = (struct grant){rc_atom(excess, sum->resource),
                                                rc_atom(excess, sum->flavor), sum->amount};
            intern_key_pointer(&key, sum->resource);
            intern_key_pointer(&key, sum->flavor);
            intern_key_number(&key, (uint64_t) sum->amount);
        }
    }
    return intern_object(excess, &key);
}
