#include "site_room.h"

#include "claim_search.h"
#include "device_margin.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be bracketed. */
#define FOR_EACH_NEED(need, state)                                                                 \
    for (const struct site_need *need = (state)->needs; need < (state)->needs + (state)->n_needs;  \
         need++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* What the devices of some like pods can cost a margin. */
struct rival {
    struct need_cost cost;
    int64_t n_pods;
    bool is_new; /* The pods that are asked about come on top of 'n_pods'. */
};

struct site_count {
    struct site_state state;
    struct device_margin margin;
    struct rival *rivals; /* Working space: one for each need. */
    size_t *sizes;        /* By need: how many devices it can certainly use. */
    int64_t limit;        /* No answer need be larger. */
};

/* kube-scheduler backtracks among one pod's needs, so it is enough that they can be served in some
 * order.  This order has constrained needs first, and then those with the fewest devices. */
static bool
is_served_before(const struct site_count *count, const struct site_need *a,
                 const struct site_need *b)
{
    if (a->pods != b->pods || !a->relying) {
        return false;
    }
    if (!a->need->constraint != !b->need->constraint) {
        return a->need->constraint;
    }
    size_t x = count->sizes[a - count->state.needs], y = count->sizes[b - count->state.needs];
    if (a->need->constraint && !site_needs_are_tied(a, b)) {
        return a->need->tie < b->need->tie;
    }
    return x != y ? x < y : a < b;
}

static struct rival
rival_of(const struct site_count *count, const struct site_need *need,
         const struct site_need *served)
{
    bool is_spared = need->pods == served->pods && !is_served_before(count, need, served);
    return (struct rival){device_margin_need_cost(&count->margin, need, NULL),
                          need->n_pods - is_spared, need->is_new};
}

/* The most new pods with which 'count->rivals' cost no more than 'spare'. */
static int64_t
most_new_pods(const struct site_count *count, int64_t spare)
{
    int64_t low = 0, high = count->limit;
    while (low < high) {
        int64_t n = high - (high - low) / 2, sum = 0;
        for (size_t i = 0; i < count->state.n_needs; i++) {
            const struct rival *rival = &count->rivals[i];
            int64_t cost =
                amount_multiply(rival->cost.each, rival->n_pods + (rival->is_new ? n : 0));
            sum += MIN(cost, rival->cost.limit);
        }
        if (sum <= spare) {
            low = n;
        } else {
            high = n - 1;
        }
    }
    return low;
}

/* What others may cost the measured margin, so that the option's last device is still there. */
static int64_t
spare_of(const struct site_count *count, const struct site_option *option, const bool *within)
{
    const struct device_margin *margin = &count->margin;
    return margin->total ? margin->total - 1 -
                               device_margin_cost(margin, option->can, within, option->count - 1)
                         : -1;
}

static size_t
count_ways(const struct site_need *need)
{
    return need->n_options + (need->n_options > 1);
}

static const struct site_option *
way_of(const struct site_need *need, size_t i)
{
    return i < need->n_options ? &need->options[i] : &need->any;
}

/* The most new pods beside which 'served' is sure of devices that are 'within'. */
static int64_t
room_for_need(struct site_count *count, const struct site_need *served, const bool *within)
{
    const struct site_state *state = &count->state;
    enum margin_unit last = state->uses.n ? MARGIN_FRACTIONS : MARGIN_DEVICES;
    int64_t best = 0;
    for (size_t i = 0; i < count_ways(served); i++) {
        for (enum margin_unit unit = MARGIN_DEVICES; unit <= last && best < count->limit; unit++) {
            device_margin_measure(&count->margin, way_of(served, i)->can, within, unit);
            FOR_EACH_NEED(need, state)
            {
                count->rivals[need - state->needs] = rival_of(count, need, served);
            }
            int64_t room = most_new_pods(count, spare_of(count, way_of(served, i), within));
            best = MAX(best, room);
        }
    }
    return best;
}

/* Constrained needs must get their devices from one "group": devices that agree in the attributes.
 * The margin of the groups is counted in claims. */
struct group_margin {
    int64_t total;
    int64_t *costs; /* By device. */
    bool leaks;     /* A claim that one group serves can cost another, through counters. */
};

/* The claims that are tied like 'served' that a group is sure to serve, if nothing else takes from
 * it.  Raises each of 'costs' to the most claims that the allocation of that device can rule out.
 */
static int64_t
count_group_claims(struct site_count *count, const struct site_need *served, const bool *group,
                   int64_t *costs)
{
    const struct site_state *state = &count->state;
    int64_t best = 0;
    for (size_t i = 0; i < count_ways(served); i++) {
        device_margin_measure(&count->margin, way_of(served, i)->can, group, MARGIN_DEVICES);
        int64_t spare = spare_of(count, way_of(served, i), group), each = 0;
        FOR_EACH_NEED(need, state)
        {
            if (site_needs_are_tied(need, served)) {
                int64_t cost = device_margin_need_cost(&count->margin, need, group).each;
                each += cost;
                spare -= is_served_before(count, need, served) ? cost : 0;
            }
        }
        best = spare >= 0 ? MAX(best, spare / MAX(each, 1) + 1) : best;
        for (size_t j = 0; j < state->n_devices; j++) {
            costs[j] = MAX(costs[j], count->margin.costs[j]);
        }
    }
    return best;
}

static void
add_group(struct site_count *count, const struct site_need *served, const bool *group,
          struct group_margin *groups)
{
    const struct site_state *state = &count->state;
    int64_t *costs = xcalloc(state->n_devices, sizeof *costs);
    int64_t n_claims = AMOUNT_MAX;
    FOR_EACH_NEED(need, state)
    {
        if (site_needs_are_tied(need, served)) {
            int64_t most = count_group_claims(count, need, group, costs);
            n_claims = MIN(n_claims, most);
        }
    }
    if (!n_claims && state->uses.n && claim_search_finds(state, served, group)) {
        n_claims = 1;
    }
    groups->total += n_claims;
    for (size_t i = 0; n_claims && i < state->n_devices; i++) {
        groups->costs[i] += MIN(costs[i], n_claims);
        groups->leaks = groups->leaks || (costs[i] && !group[i]);
    }
    free(costs);
}

/* A like claim stays in one group, and so costs one claim, however many devices it has. */
static int64_t
room_in_any_group(struct site_count *count, const struct site_need *served,
                  const struct group_margin *groups)
{
    const struct site_state *state = &count->state;
    bool confined = !groups->leaks && !served->need->constraint->partial;
    memcpy(count->margin.costs, groups->costs, state->n_devices * sizeof *groups->costs);
    FOR_EACH_NEED(need, state)
    {
        struct rival *rival = &count->rivals[need - state->needs];
        *rival = rival_of(count, need, served);
        if (site_needs_are_tied(need, served)) {
            rival->n_pods = need->n_pods - 1;
            if (confined) {
                rival->cost = (struct need_cost){need == served, groups->total};
            }
        }
    }
    return most_new_pods(count, groups->total - 1);
}

static int64_t
room_in_group(struct site_count *count, const struct site_need *served, const bool *group)
{
    int64_t least = count->limit;
    FOR_EACH_NEED(need, &count->state)
    {
        if (least && site_needs_are_tied(need, served)) {
            int64_t room = room_for_need(count, need, group);
            least = MIN(least, room);
        }
    }
    return least;
}

/* Returns a hash for each device of its values of 'attributes', or 0 if it lacks one. */
static uint64_t *
hash_attributes(const struct site_state *state, const atom_span *attributes)
{
    uint64_t *keys = site_state_array(state, state->n_devices, sizeof *keys);
    uint64_t hashes[MAX_SLICE_DEVICES] = {0};
    VEC_FOR_EACH (name, attributes) {
        for (size_t i = 0; i < state->n_devices; i++) {
            const struct site_device *device = &state->devices[i];
            if (!i || device->slice != device[-1].slice) {
                slice_hash_attribute(device->slice->object, *name, hashes);
            }
            bool has = hashes[device->index] && (keys[i] || name == attributes->items);
            keys[i] = has ? hash_add(keys[i], hashes[device->index]) | 1 : 0;
        }
    }
    return keys;
}

/* Like room_for_need(), for 'served' together with the needs that are tied to it. */
static int64_t
room_for_claim(struct site_count *count, const struct site_need *served)
{
    const struct site_state *state = &count->state;
    uint64_t *keys = hash_attributes(state, &served->need->constraint->attributes);
    bool *group = site_state_array(state, state->n_devices, sizeof *group);
    struct group_margin groups = {.costs =
                                      site_state_array(state, state->n_devices, sizeof(int64_t))};
    int64_t best = 0;
    for (size_t first = 0; first < state->n_devices && best < count->limit; first++) {
        uint64_t key = keys[first];
        if (!key || !served->any.can[first]) {
            continue;
        }
        for (size_t i = 0; i < state->n_devices; i++) {
            group[i] = keys[i] == key;
            keys[i] = group[i] ? 0 : keys[i];
        }
        add_group(count, served, group, &groups);
        int64_t room = room_in_group(count, served, group);
        best = MAX(best, room);
    }
    int64_t room = room_in_any_group(count, served, &groups);
    return MAX(best, room);
}

static bool
is_first_of_tie(const struct site_state *state, const struct site_need *need)
{
    for (const struct site_need *other = state->needs; other < need; other++) {
        if (site_needs_are_tied(other, need)) {
            return false;
        }
    }
    return true;
}

/* A new need whose devices can matter to 'served' or to a need that is tied to it; or NULL. */
static const struct site_need *
find_threat(struct site_count *count, const struct site_need *served)
{
    FOR_EACH_NEED(victim, &count->state)
    {
        if (victim == served || site_needs_are_tied(victim, served)) {
            device_margin_measure(&count->margin, victim->any.can, NULL, MARGIN_DEVICES);
            FOR_EACH_NEED(need, &count->state)
            {
                if (need->is_new && device_margin_need_cost(&count->margin, need, NULL).limit) {
                    return need;
                }
            }
        }
    }
    return NULL;
}

static void
lower(struct site_count *count, struct device_room *room, struct device_room lower)
{
    if (lower.pods < room->pods) {
        *room = lower;
        count->limit = lower.pods;
    }
}

static void
limit_by_need(struct site_count *count, const struct site_need *served, struct device_room *room)
{
    const struct device_need *need = served->need;
    if (served->is_new) {
        int64_t pods = room_for_need(count, served, NULL);
        if (need->constraint && is_first_of_tie(&count->state, served)) {
            int64_t claims = room_for_claim(count, served);
            lower(count, room,
                  (struct device_room){claims, need,
                                       claims < pods ? DEVICES_UNMATCHED : DEVICES_TOO_FEW});
        } else if (!need->constraint) {
            lower(count, room, (struct device_room){pods, need, DEVICES_TOO_FEW});
        }
    } else if (is_first_of_tie(&count->state, served)) {
        const struct site_need *threat = find_threat(count, served);
        if (threat) {
            int64_t pods = need->constraint ? room_for_claim(count, served)
                                            : room_for_need(count, served, NULL);
            lower(count, room, (struct device_room){pods, threat->need, DEVICES_CONTESTED});
        }
    }
}

static size_t
count_flags(const bool *set, size_t n)
{
    size_t count = 0;
    for (size_t i = 0; i < n; i++) {
        count += set[i];
    }
    return count;
}

void
site_room_limit(const struct device_site *site, const struct pending_pods *new,
                enum counted_pods counted, struct device_room *room)
{
    struct site_count count = {.limit = room->pods};
    const struct site_state *state = &count.state;
    site_state_init(&count.state, site, new, counted);
    device_margin_init(&count.margin, state);
    count.rivals = site_state_array(state, state->n_needs, sizeof *count.rivals);
    count.sizes = site_state_array(state, state->n_needs, sizeof *count.sizes);
    for (size_t i = 0; i < state->n_needs; i++) {
        count.sizes[i] = count_flags(state->needs[i].any.can, state->n_devices);
    }

    /* This only shortens the search: the new pods' own needs lower the room further. */
    if (new->relying) {
        count.limit = MIN(count.limit, (int64_t) state->n_devices + 1);
        room->pods = count.limit;
    }
    if (state->entangled) {
        lower(&count, room, (struct device_room){0, state->entangled->need, DEVICES_ENTANGLED});
    }
    FOR_EACH_NEED(need, state)
    {
        if (need->relying && room->pods) {
            limit_by_need(&count, need, room);
        }
    }
    device_margin_destroy(&count.margin);
    site_state_destroy(&count.state);
}

/* The fewest devices that the pods of 'need' take of 'set', if they can use no others; else 0. */
static int64_t
count_confined(const struct site_state *state, const struct site_need *need, const bool *set)
{
    for (size_t i = 0; i < state->n_devices; i++) {
        if (need->any.may[i] && !set[i]) {
            return 0;
        }
    }
    int64_t fewest = need->n_options ? AMOUNT_MAX : 0;
    for (size_t i = 0; i < need->n_options; i++) {
        fewest = MIN(fewest, MAX(need->options[i].count, 1));
    }
    return amount_multiply(fewest, need->n_pods);
}

bool
site_is_overcommitted(const struct device_site *site)
{
    struct site_state state;
    site_state_init(&state, site, NULL, COUNT_ALL_PODS);
    bool overcommitted = false;
    FOR_EACH_NEED(need, &state)
    {
        int64_t wanted = 0;
        FOR_EACH_NEED(other, &state)
        {
            if (other->relying) {
                wanted = amount_add(wanted, count_confined(&state, other, need->any.may));
            }
        }
        overcommitted |= wanted > (int64_t) count_flags(need->any.may, state.n_devices);
    }
    site_state_destroy(&state);
    return overcommitted;
}

struct site_offer
site_offer_for(const struct device_site *site, const struct device_need *need)
{
    struct site_offer offer = {0};
    bool fails = false;
    VEC_FOR_EACH (option, &need->options) {
        int64_t n_certain = 0;
        VEC_FOR_EACH (part, &site->parts) {
            struct slice_match match = site_part_match(part, option);
            n_certain += device_bits_count(match.certain);
            fails = fails || match.failed;

            /* A tainted device makes allocationMode: All fail, so it matters too. */
            offer.possible |=
                (option->count == ALL_DEVICES
                     ? indexed_slice_match(part->slice, option->filter)->possible & part->devices
                     : match.possible) != 0;
            if (match.possible != match.certain) {
                offer.obstacle = device_pool_is_complete(part->slice->pool) ? DEVICES_UNKNOWN
                                                                            : DEVICES_INCOMPLETE;
            }
        }
        offer.enough = offer.enough || n_certain >= MAX(option->count, 1);
    }
    offer.obstacle = fails ? DEVICES_FAILING : offer.obstacle;
    return offer;
}
