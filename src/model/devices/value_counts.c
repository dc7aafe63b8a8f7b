#include "value_counts.h"

static int
compare(const struct value_count *item, const char *name, int64_t value)
{
    int order = item->name && name ? strcmp(item->name, name) : COMPARE(!name, !item->name);
    return order ? order : COMPARE(value, item->value);
}

void
value_counts_add(value_counts *counts, const char *name, int64_t value, int64_t count)
{
    size_t low = 0, high = counts->n;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare(&counts->items[middle], name, value) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low == counts->n || compare(&counts->items[low], name, value)) {
        struct value_count item = {atom_new(name), value, 0};
        VEC_INSERT(counts, low, item);
    }
    counts->items[low].count += count;
    if (!counts->items[low].count) {
        atom_unref(counts->items[low].name);
        VEC_REMOVE(counts, low);
    }
}

void
value_counts_destroy(value_counts *counts)
{
    VEC_FOR_EACH (item, counts) {
        atom_unref(item->name);
    }
    VEC_DESTROY(counts);
}
