#include "device_tally.h"

/* Removes the first device from 'bits', which has one, and returns its index. */
static size_t
take_device(device_bits *bits)
{
    uint64_t low = (uint64_t) *bits, high = (uint64_t) (*bits >> 64);
    *bits &= *bits - 1;
    return (size_t) (low ? __builtin_ctzll(low) : 64 + __builtin_ctzll(high));
}

static const struct requirement *
find_single_value(const requirement_span *requirements)
{
    VEC_FOR_EACH (requirement, requirements) {
        if (requirement->op == MATCH_IN && requirement->values.n == 1) {
            return requirement;
        }
    }
    return NULL;
}

struct device_place
device_place_of(const struct resource_slice *slice, size_t i)
{
    const struct device_reach *reach = slice_device_reach(slice, i);
    if (reach->node || reach->terms.n != 1) {
        return (struct device_place){.value = reach->node};
    }
    const struct requirement *field = find_single_value(&reach->terms.items->fields);
    const struct requirement *label = find_single_value(&reach->terms.items->labels);
    return field   ? (struct device_place){.value = field->values.items[0]}
           : label ? (struct device_place){label->key, label->values.items[0]}
                   : (struct device_place){0};
}

void
device_tally_init(struct device_tally *tally, const struct device_question *question)
{
    *tally = (struct device_tally){
        .filter = rc_ref(question->filter),
        .source = question->source,
        .has_capacity = question->capacity != NULL,
        .capacity = question->capacity ? *question->capacity : 0,
    };
}

void
device_tally_destroy(struct device_tally *tally)
{
    rc_unref(tally->filter);
    rc_unref(tally->sample);
    buf_destroy(&tally->sample_error);
    value_counts_destroy(&tally->places);
    value_counts_destroy(&tally->figures);
    value_counts_destroy(&tally->errors);
}

bool
device_tally_answers(const struct device_tally *tally, const struct device_question *question)
{
    return tally->filter == question->filter && tally->source == question->source &&
           (question->capacity ? tally->has_capacity && tally->capacity == *question->capacity
                               : !tally->has_capacity);
}

int64_t
slice_device_figure(const struct resource_slice *slice, size_t i,
                    const struct device_source *source, const quantity_t *request)
{
    if (source->is_capacity) {
        quantity_t given;
        return slice_device_capacity(slice, i, source->name, request, &given)
                   ? quantity_to_amount(NULL, given)
                   : -1;
    }
    int64_t figure = -1;
    counter_span counters = slice_device_counters(slice, i);
    VEC_FOR_EACH (counter, &counters) {
        if (counter->name == source->name) {
            figure = MAX(figure, counter->value);
        }
    }
    return figure;
}

static struct slice_match
match_slice(struct device_tally *tally, const struct resource_slice *slice)
{
    if (!tally->sample || !resource_slices_are_alike(tally->sample, slice, tally->filter)) {
        RC_SET(tally->sample, slice);
        buf_truncate(&tally->sample_error, 0);
        tally->sample_match = resource_slice_match(slice, tally->filter, &tally->sample_error);
    }
    return tally->sample_match;
}

void
device_tally_add_slice(struct device_tally *tally, const struct resource_slice *slice, int sign)
{
    struct slice_match match = match_slice(tally, slice);
    if (match.failed) {
        value_counts_add(&tally->errors, buf_string(&tally->sample_error), 0, sign);
    }

    const quantity_t *request = tally->has_capacity ? &tally->capacity : NULL;
    while (match.possible) {
        size_t i = take_device(&match.possible);
        tally->n_devices += sign;
        tally->n_anywhere += device_place_of(slice, i).value ? 0 : sign;
        int64_t figure = tally->source ? slice_device_figure(slice, i, tally->source, request) : -1;
        if (figure >= 0) {
            value_counts_add(&tally->figures, NULL, figure, sign);
        }
    }
}

void
device_tally_add_incomplete(struct device_tally *tally, const struct resource_slice *slice,
                            int sign)
{
    if (tally->source) {
        device_bits possible = match_slice(tally, slice).possible;
        for (; possible; take_device(&possible)) {
            tally->n_incomplete += sign;
        }
    }
}

void
device_tally_add_place(struct device_tally *tally, struct device_place place,
                       const slice_vec *slices, int sign)
{
    int64_t n = 0;
    for (size_t s = 0; s < slices->n && n < MAX_CLAIM_DEVICES; s++) {
        const struct resource_slice *slice = slices->items[s];
        device_bits possible = match_slice(tally, slice).possible;
        while (possible) {
            struct device_place own = device_place_of(slice, take_device(&possible));
            n += own.label == place.label && own.value == place.value;
        }
    }
    if (n) {
        value_counts_add(&tally->places, place.label, MIN(n, MAX_CLAIM_DEVICES), sign);
    }
}

struct device_summary
device_tally_summary(const struct device_tally *tally, int64_t enough)
{
    /* The catalog knows no labels of nodes, so one node may be in the best place of each label. */
    int64_t most = tally->n_anywhere;
    VEC_FOR_EACH (place, &tally->places) {
        if (place == tally->places.items || place->name != place[-1].name) {
            most += place->value;
        }
    }
    return (struct device_summary){
        .n_devices = MIN(tally->n_devices - tally->n_incomplete, enough),
        .most_on_node = MIN(most, MAX_CLAIM_DEVICES),
        .largest = tally->figures.n ? tally->figures.items[0].value : -1,
        .error = tally->errors.n ? tally->errors.items[0].name : NULL,
    };
}
