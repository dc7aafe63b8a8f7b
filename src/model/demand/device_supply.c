#include "device_supply.h"

struct device_summary
device_supply_ask(struct device_catalog *catalog, const struct device_question *question)
{
    return catalog ? device_catalog_ask(catalog, question) : (struct device_summary){.largest = -1};
}

const struct device_filter *
device_filter_join(void *owner, const struct device_filter *first, const struct device_filter *then)
{
    atom_vec texts = {0};
    VEC_FOR_EACH (program, &then->programs) {
        VEC_PUSH(&texts, (*program)->text);
    }
    const struct device_filter *filter =
        device_filter_create(first, &(atom_span){texts.items, texts.n}, first->driver);
    VEC_DESTROY(&texts);
    return rc_adopt(owner, filter);
}

static int64_t
count_common(const struct device_supply *supply, const struct scarce_filter *a,
             const struct scarce_filter *b)
{
    if (a->filter == b->filter) {
        return a->n_devices;
    }
    struct device_question question = {device_filter_join(supply->owner, a->filter, b->filter),
                                       .enough = supply->n_wanted};
    return device_supply_ask(supply->catalog, &question).n_devices;
}

/* The devices of 'a' or 'b' that are left, after the requests that can get no others. */
static int64_t
count_left(const struct device_supply *supply, const struct scarce_filter *a,
           const struct scarce_filter *b)
{
    int64_t left = a->n_devices + b->n_devices - count_common(supply, a, b);
    for (size_t i = 0; i < supply->n_scarce; i++) {
        const struct scarce_filter *earlier = &supply->scarce[i];
        if (count_common(supply, a, earlier) == earlier->n_devices ||
            count_common(supply, b, earlier) == earlier->n_devices) {
            left -= MIN(earlier->n_taken, left);
        }
    }
    return left;
}

static void
remember(struct device_supply *supply, const struct scarce_filter *request)
{
    for (size_t i = 0; i < supply->n_scarce; i++) {
        if (supply->scarce[i].filter == request->filter) {
            supply->scarce[i].n_taken = amount_add(supply->scarce[i].n_taken, request->n_taken);
            return;
        }
    }
    if (supply->n_scarce < MAX_SCARCE_FILTERS) {
        supply->scarce[supply->n_scarce++] = *request;
    }
}

struct device_summary
device_supply_take(struct device_supply *supply, const struct device_filter *filter, int64_t count)
{
    struct device_summary summary = device_supply_ask(
        supply->catalog, &(struct device_question){filter, .enough = supply->n_wanted});
    if (summary.n_devices < supply->n_wanted) {
        struct scarce_filter request = {filter, summary.n_devices, count};
        for (size_t i = 0; i < supply->n_scarce; i++) {
            int64_t left = count_left(supply, &request, &supply->scarce[i]);
            summary.n_devices = MIN(summary.n_devices, left);
        }
        remember(supply, &request);
    }
    return summary;
}

const quantity_t *
device_choice_capacity(const struct device_choice *choice, const struct device_source *source)
{
    const struct quantity_entry *asked = VEC_FIND(&choice->capacity, resource, source->name);
    return asked && source->is_capacity ? &asked->value : NULL;
}

const struct device_filter *
device_source_filter(const struct device_source *source)
{
    return device_filter_create(NULL, &(atom_span){&source->selector, 1}, source->driver);
}
