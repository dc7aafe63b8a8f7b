#include "device_margin.h"

/* A family's share in MARGIN_FRACTIONS. */
#define WHOLE_FAMILY ((int64_t) 1 << 24)

void
device_margin_init(struct device_margin *margin, const struct site_state *state)
{
    int64_t *numbers = xcalloc(2 * state->n_devices + 1, sizeof *numbers);
    *margin = (struct device_margin){state, 0, numbers, numbers + state->n_devices};
}

void
device_margin_destroy(struct device_margin *margin)
{
    free(margin->costs);
}

static bool
is_in(const bool *set, const bool *within, size_t device)
{
    return set[device] && (!within || within[device]);
}

static int64_t
divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

/* One way in which a family runs out: the allocated devices' amounts add up to 'threshold'. */
struct exhaustion {
    int64_t threshold; /* 0 if the set cannot run out in this way. */
    int64_t largest;   /* The largest amount of a device of the set. */
};

struct measurement {
    const struct site_state *state;
    const bool *set, *within;
    int64_t *n_excluded;         /* By device: how many of the set its allocation rules out. */
    struct exhaustion *families; /* By family, where the amounts are 'n_excluded'. */
    struct exhaustion *counters; /* By counter. */
};

/* 'seen' is working space, by device. */
static int64_t
count_excluded(const struct measurement *m, uint32_t number, uint32_t *seen)
{
    const struct site_state *state = m->state;
    const struct site_device *device = &state->devices[number];
    int64_t n = is_in(m->set, m->within, number);
    seen[number] = number + 1;
    for (uint32_t i = device->first_use; i < device->first_use + device->n_uses; i++) {
        const struct site_counter *counter = &state->counters.items[state->uses.items[i].counter];
        for (uint32_t use = counter->first_use; counter->exclusive && use != NO_USE;
             use = state->uses.items[use].next) {
            uint32_t other = state->uses.items[use].device;
            n += seen[other] != number + 1 && is_in(m->set, m->within, other);
            seen[other] = number + 1;
        }
    }
    return n;
}

static void
find_exhaustions(struct measurement *m)
{
    const struct site_state *state = m->state;
    uint32_t *seen = xcalloc(state->n_devices, sizeof *seen);
    for (uint32_t i = 0; i < state->n_devices; i++) {
        m->n_excluded[i] = count_excluded(m, i, seen);
        if (is_in(m->set, m->within, i)) {
            struct exhaustion *family = &m->families[state->devices[i].family];
            family->threshold++;
            family->largest = MAX(family->largest, m->n_excluded[i]);
        }
    }
    free(seen);

    VEC_FOR_EACH (use, &state->uses) {
        const struct site_counter *counter = &state->counters.items[use->counter];
        struct exhaustion *exhaustion = &m->counters[use->counter];
        if (!counter->exclusive && is_in(m->set, m->within, use->device) &&
            use->value > exhaustion->largest) {
            int64_t spare = counter->left - use->value;
            *exhaustion =
                (struct exhaustion){spare - spare % counter->grain + counter->grain, use->value};
        }
    }
}

/* A family's share in MARGIN_DEVICES is the fewest devices of the set that can exhaust it. */
static void
set_shares(struct device_margin *margin, const struct measurement *m, enum margin_unit unit)
{
    const struct site_state *state = m->state;
    for (size_t i = 0; i < state->n_devices; i++) {
        const struct exhaustion *family = &m->families[i];
        margin->shares[i] = !family->threshold ? 0
                            : unit == MARGIN_FRACTIONS
                                ? WHOLE_FAMILY
                                : divide_up(family->threshold, family->largest);
    }
    for (size_t i = 0; unit == MARGIN_DEVICES && i < state->counters.n; i++) {
        uint32_t device = state->uses.items[state->counters.items[i].first_use].device;
        int64_t *share = &margin->shares[state->devices[device].family];
        if (m->counters[i].threshold) {
            *share = MIN(*share, divide_up(m->counters[i].threshold, m->counters[i].largest));
        }
    }
}

/* Rounds up, so that amounts that reach 'threshold' cost at least 'share'. */
static int64_t
cost_of(int64_t amount, int64_t threshold, int64_t share, enum margin_unit unit)
{
    if (!amount || !threshold) {
        return 0;
    }
    if (amount >= threshold || share == 1) {
        return share;
    }
    return unit == MARGIN_DEVICES
               ? divide_up(amount, (threshold - 1) / (share - 1))
               : (int64_t) ((double) amount / (double) threshold * (double) share) + 1;
}

static void
measure_with_counters(struct device_margin *margin, const bool *set, const bool *within,
                      enum margin_unit unit)
{
    const struct site_state *state = margin->state;
    struct measurement m = {state,
                            set,
                            within,
                            xcalloc(state->n_devices, sizeof *m.n_excluded),
                            xcalloc(state->n_devices, sizeof *m.families),
                            xcalloc(state->counters.n, sizeof *m.counters)};
    find_exhaustions(&m);
    set_shares(margin, &m, unit);
    for (size_t i = 0; i < state->n_devices; i++) {
        const struct site_device *device = &state->devices[i];
        int64_t share = margin->shares[device->family];
        int64_t cost = cost_of(m.n_excluded[i], m.families[device->family].threshold, share, unit);
        for (uint32_t j = device->first_use; j < device->first_use + device->n_uses; j++) {
            const struct counter_use *use = &state->uses.items[j];
            int64_t other = cost_of(use->value, m.counters[use->counter].threshold, share, unit);
            cost = MAX(cost, other);
        }
        margin->costs[i] = MIN(cost, share);
    }
    free(m.n_excluded);
    free(m.families);
    free(m.counters);
}

void
device_margin_measure(struct device_margin *margin, const bool *set, const bool *within,
                      enum margin_unit unit)
{
    const struct site_state *state = margin->state;
    if (state->uses.n) {
        measure_with_counters(margin, set, within, unit);
    } else {
        for (size_t i = 0; i < state->n_devices; i++) {
            margin->costs[i] = margin->shares[i] = is_in(set, within, i);
        }
    }
    margin->total = 0;
    for (size_t i = 0; i < state->n_devices; i++) {
        margin->total += margin->shares[i];
    }
}

int64_t
device_margin_cost(const struct device_margin *margin, const bool *set, const bool *within,
                   int64_t count)
{
    int64_t largest = 0, sum = 0;
    for (size_t i = 0; i < margin->state->n_devices; i++) {
        if (is_in(set, within, i)) {
            largest = MAX(largest, margin->costs[i]);
            sum += margin->costs[i];
        }
    }
    int64_t most = amount_multiply(largest, count);
    return MIN(most, sum);
}

struct need_cost
device_margin_need_cost(const struct device_margin *margin, const struct site_need *need,
                        const bool *within)
{
    struct need_cost cost = {0, device_margin_cost(margin, need->any.may, within, AMOUNT_MAX)};
    for (size_t i = 0; cost.limit && i < need->n_options; i++) {
        const struct site_option *option = &need->options[i];
        int64_t each = device_margin_cost(margin, option->may, within, option->count);
        cost.each = MAX(cost.each, each);
    }
    return cost;
}
