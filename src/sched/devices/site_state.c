#include "site_state.h"

void *
site_state_array(const struct site_state *state, size_t n, size_t size)
{
    return rc_array(state->memory, MAX(n, 1), size);
}

static bool
suits(const struct resource_slice *slice, size_t i, const struct device_option *option)
{
    taint_span taints = slice_device_taints(slice, i);
    VEC_FOR_EACH (taint, &taints) {
        if (!tolerations_find(&option->tolerations, taint)) {
            return false;
        }
    }
    VEC_FOR_EACH (asked, &option->capacity) {
        quantity_t given;
        if (!slice_device_capacity(slice, i, asked->resource, &asked->value, &given)) {
            return false;
        }
    }
    return true;
}

struct slice_match
site_part_match(const struct site_part *part, const struct device_option *option)
{
    struct slice_match match = *indexed_slice_match(part->slice, option->filter);
    device_bits usable = match.possible & part->devices;
    for (size_t i = 0; usable && i < (size_t) part->slice->object->n_devices; i++) {
        if (device_bits_has(usable, i) && !suits(part->slice->object, i, option)) {
            usable &= ~((device_bits) 1 << i);
        }
    }
    match.possible &= usable;
    match.certain &= device_pool_is_complete(part->slice->pool) ? usable : 0;
    match.failed &= part->devices;
    return match;
}

static device_bits
held_in(const struct indexed_slice *slice, enum counted_pods counted)
{
    device_bits held = 0;
    for (size_t by = 0; by < counted; by++) {
        held |= slice->held[by];
    }
    return held;
}

static void
list_devices(struct site_state *state, const struct device_site *site)
{
    size_t n = 0;
    VEC_FOR_EACH (part, &site->parts) {
        n += (size_t) device_bits_count(part->devices);
    }
    state->devices = site_state_array(state, n, sizeof *state->devices);
    VEC_FOR_EACH (part, &site->parts) {
        for (uint32_t i = 0; i < (uint32_t) part->slice->object->n_devices; i++) {
            if (device_bits_has(part->devices, i)) {
                uint32_t number = (uint32_t) state->n_devices++;
                state->devices[number] = (struct site_device){part->slice, i, .family = number};
            }
        }
    }
}

static struct site_option
empty_option(const struct site_state *state)
{
    bool *flags = site_state_array(state, 2 * state->n_devices, sizeof *flags);
    return (struct site_option){flags, flags + state->n_devices, 0};
}

/* allocationMode: All takes each device that matches, and fails if one is held or tainted. */
static struct site_option
read_option(const struct site_state *state, const struct device_site *site,
            const struct device_option *option, enum counted_pods counted)
{
    struct site_option result = empty_option(state);
    bool all = option->count == ALL_DEVICES, any_certain = false, complete = true;
    result.count = all ? 0 : option->count;
    size_t number = 0;
    VEC_FOR_EACH (part, &site->parts) {
        struct slice_match match = site_part_match(part, option);
        device_bits free = ~held_in(part->slice, counted);
        any_certain = any_certain || match.certain;
        complete = complete && device_pool_is_complete(part->slice->pool);
        if (all) {
            result.count += device_bits_count(
                indexed_slice_match(part->slice, option->filter)->possible & part->devices);
            match.certain = match.possible;
        }
        for (; number < state->n_devices && state->devices[number].slice == part->slice; number++) {
            uint32_t i = state->devices[number].index;
            result.may[number] = device_bits_has(match.possible & free, i);
            result.can[number] = device_bits_has(match.certain & free, i);
        }
    }
    if (!any_certain || (all && !complete) || result.count > MAX_OPTION_DEVICES) {
        memset(result.can, 0, state->n_devices * sizeof *result.can);
    }
    return result;
}

static void
add_needs(struct site_state *state, const struct device_site *site, struct site_need kind,
          enum counted_pods counted)
{
    const struct pending_pods *pods = kind.pods;
    for (size_t i = 0; i < MIN(pods->devices->needs.n, MAX_POD_NEEDS); i++) {
        if ((pods->taking >> i) & 1) {
            struct site_need *need = &state->needs[state->n_needs++];
            *need = kind;
            need->need = &pods->devices->needs.items[i];
            need->relying = (pods->relying >> i) & 1;
            need->options = site_state_array(state, need->need->options.n, sizeof *need->options);
            VEC_FOR_EACH (option, &need->need->options) {
                need->options[need->n_options++] = read_option(state, site, option, counted);
            }
        }
    }
}

static int64_t
count_pods(const struct pending_pods *pods, enum counted_pods counted)
{
    int64_t n = 0;
    for (size_t by = 0; by < counted; by++) {
        n += pods->counts[by];
    }
    return n;
}

/* The new needs come first. */
static void
list_needs(struct site_state *state, const struct device_site *site, const struct pending_pods *new,
           enum counted_pods counted)
{
    size_t n = new ? (size_t) __builtin_popcountll(new->taking) : 0;
    struct site_need first = {.pods = new, .is_new = true};
    const struct pending_pods *like = NULL;
    VEC_FOR_EACH (pods, &site->pending) {
        n += (size_t) __builtin_popcountll(pods->taking);
        if (new &&pending_pods_are_alike(pods, new)) {
            like = pods;
            first.n_pods = count_pods(pods, counted);
        }
    }
    state->needs = site_state_array(state, n, sizeof *state->needs);
    if (new) {
        add_needs(state, site, first, counted);
    }
    VEC_FOR_EACH (pods, &site->pending) {
        struct site_need kind = {.pods = pods, .n_pods = count_pods(pods, counted)};
        if (pods != like && kind.n_pods > 0) {
            add_needs(state, site, kind, counted);
        }
    }
}

/* The first need that may get a device, or NULL. */
static const struct site_need *
find_taker(const struct site_state *state, size_t device)
{
    for (const struct site_need *need = state->needs; need < state->needs + state->n_needs;
         need++) {
        for (size_t i = 0; i < need->n_options; i++) {
            if (need->options[i].may[device]) {
                return need;
            }
        }
    }
    return NULL;
}

static void
withdraw(struct site_state *state, size_t device)
{
    for (struct site_need *need = state->needs; need < state->needs + state->n_needs; need++) {
        for (size_t i = 0; i < need->n_options; i++) {
            need->options[i].may[device] = need->options[i].can[device] = false;
        }
    }
}

/* A counter of the pool that is being read. */
struct counter_tally {
    int64_t left;
    int64_t wanted; /* By all the free devices that a need may get. */
    bool entangled;
    uint32_t number; /* In the state, from 1; or 0. */
};

static void
tally_supply(struct table *tallies, const struct device_pool *pool)
{
    LIST_FOR_EACH_ITEM (const struct indexed_slice, slice, link, &pool->slices) {
        VEC_FOR_EACH (counter, &slice->object->shared_counters) {
            struct counter_tally *tally = table_find(tallies, counter->set, counter->name);
            if (!tally) {
                tally = xmalloc(sizeof *tally);
                *tally = (struct counter_tally){.left = AMOUNT_MAX - 1};
                table_put(tallies, counter->set, counter->name, tally);
            }
            tally->left = MIN(tally->left, MAX(counter->value, 0));
        }
    }
}

/* A shared device that consumes a node's counters is entangled, and so no placed pod gets it.  That
 * is why it does not entangle the node's own devices. */
static void
tally_other_uses(struct table *tallies, const struct device_site *site,
                 const struct indexed_slice *slice, enum counted_pods counted)
{
    const struct site_part *part = VEC_FIND(&site->parts, slice, slice);
    for (size_t i = 0; i < (size_t) slice->object->n_devices; i++) {
        bool held = device_bits_has(held_in(slice, counted), i);
        bool rival = !(part && device_bits_has(part->devices, i)) &&
                     (site->shared || slice_device_reach(slice->object, i)->node);
        counter_span counters = slice_device_counters(slice->object, i);
        for (size_t j = 0; (held || rival) && j < counters.n; j++) {
            const struct device_counter *counter = &counters.items[j];
            struct counter_tally *tally = table_find(tallies, counter->set, counter->name);
            if (tally && counter->value > 0) {
                tally->left -= held ? MIN(counter->value, tally->left) : 0;
                tally->entangled = tally->entangled || rival;
            }
        }
    }
}

static counter_span
counters_of(const struct site_device *device)
{
    return slice_device_counters(device->slice->object, device->index);
}

/* Withdraws a device for which too little is left.  Otherwise adds it to what is wanted. */
static void
tally_wish(struct site_state *state, const struct table *tallies, size_t device,
           const struct site_need *taker)
{
    counter_span counters = counters_of(&state->devices[device]);
    VEC_FOR_EACH (counter, &counters) {
        const struct counter_tally *tally = table_find(tallies, counter->set, counter->name);
        if (!tally || counter->value > tally->left) {
            withdraw(state, device);
            return;
        }
    }
    VEC_FOR_EACH (counter, &counters) {
        struct counter_tally *tally = table_find(tallies, counter->set, counter->name);
        tally->wanted = amount_add(tally->wanted, MAX(counter->value, 0));
        if (tally->entangled && counter->value > 0 && taker->is_new) {
            state->entangled = taker;
        }
    }
}

static int64_t
greatest_common_divisor(int64_t a, int64_t b)
{
    return b ? greatest_common_divisor(b, a % b) : a;
}

static uint32_t
find_family(struct site_state *state, uint32_t device)
{
    struct site_device *devices = state->devices;
    while (devices[device].family != device) {
        device = devices[device].family = devices[devices[device].family].family;
    }
    return device;
}

static void
add_use(struct site_state *state, struct counter_tally *tally, uint32_t device, int64_t value)
{
    if (!tally->number) {
        VEC_PUSH(&state->counters, (struct site_counter){tally->left, 0, true, NO_USE});
        tally->number = (uint32_t) state->counters.n;
    }
    struct site_counter *counter = &state->counters.items[tally->number - 1];
    if (counter->first_use != NO_USE) {
        uint32_t family = find_family(state, state->uses.items[counter->first_use].device);
        state->devices[find_family(state, device)].family = family;
    }
    counter->grain = greatest_common_divisor(value, counter->grain);
    counter->exclusive = counter->exclusive && value > counter->left - value;
    VEC_PUSH(&state->uses,
             (struct counter_use){device, tally->number - 1, counter->first_use, value});
    counter->first_use = (uint32_t) state->uses.n - 1;
    state->devices[device].n_uses++;
}

static void
read_pool_counters(struct site_state *state, const struct device_site *site,
                   const struct device_pool *pool, enum counted_pods counted)
{
    struct table tallies = {0}; /* By (set, name). */
    tally_supply(&tallies, pool);
    LIST_FOR_EACH_ITEM (const struct indexed_slice, slice, link, &pool->slices) {
        tally_other_uses(&tallies, site, slice, counted);
    }
    for (size_t i = 0; i < state->n_devices; i++) {
        const struct site_need *taker = find_taker(state, i);
        if (taker && state->devices[i].slice->pool == pool) {
            tally_wish(state, &tallies, i, taker);
        }
    }
    for (uint32_t i = 0; i < state->n_devices; i++) {
        struct site_device *device = &state->devices[i];
        if (device->slice->pool == pool && find_taker(state, i)) {
            counter_span counters = counters_of(device);
            device->first_use = (uint32_t) state->uses.n;
            VEC_FOR_EACH (counter, &counters) {
                struct counter_tally *tally = table_find(&tallies, counter->set, counter->name);
                if (counter->value > 0 && tally->wanted > tally->left) {
                    add_use(state, tally, i, counter->value);
                }
            }
        }
    }
    TABLE_DESTROY_WITH(&tallies, free);
}

/* An incomplete pool gives no room, so its counters do not matter. */
static void
read_counters(struct site_state *state, const struct device_site *site, enum counted_pods counted)
{
    VEC(const struct device_pool *) pools = {0};
    for (size_t i = 0; i < state->n_devices; i++) {
        const struct device_pool *pool = state->devices[i].slice->pool;
        if (counters_of(&state->devices[i]).n && device_pool_is_complete(pool) &&
            !VEC_CONTAINS(&pools, pool) && find_taker(state, i)) {
            VEC_PUSH(&pools, pool);
            read_pool_counters(state, site, pool, counted);
        }
    }
    for (uint32_t i = 0; state->uses.n && i < state->n_devices; i++) {
        state->devices[i].family = find_family(state, i);
    }
    VEC_DESTROY(&pools);
}

static void
unite_options(const struct site_state *state, struct site_need *need)
{
    if (need->n_options == 1) {
        need->any = need->options[0];
        return;
    }
    need->any = empty_option(state);
    need->any.count = 1;
    for (const struct site_option *option = need->options; option < need->options + need->n_options;
         option++) {
        int64_t n_certain = 0;
        for (size_t i = 0; i < state->n_devices; i++) {
            need->any.may[i] |= option->may[i];
            need->any.can[i] |= option->can[i];
            n_certain += option->can[i];
        }
        need->any.count += n_certain ? MIN(option->count - 1, n_certain) : 0;
    }
}

void
site_state_init(struct site_state *state, const struct device_site *site,
                const struct pending_pods *new, enum counted_pods counted)
{
    *state = (struct site_state){.memory = rc_new(0)};
    list_devices(state, site);
    list_needs(state, site, new, counted);
    read_counters(state, site, counted);
    for (size_t i = 0; i < state->n_needs; i++) {
        unite_options(state, &state->needs[i]);
    }
}

void
site_state_destroy(struct site_state *state)
{
    VEC_DESTROY(&state->counters);
    VEC_DESTROY(&state->uses);
    rc_unref(state->memory);
}
