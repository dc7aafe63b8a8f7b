#include "claim_search.h"

#define MAX_STEPS 5000

struct claim_search {
    const struct site_state *state;
    const struct site_need *first;
    bool *available; /* By device. */
    int64_t *used;   /* By counter. */
    int steps_left;
};

static bool serve_from(struct claim_search *search, const struct site_need *need);

static bool
counters_allow(const struct claim_search *search, const struct site_device *device)
{
    for (uint32_t i = device->first_use; i < device->first_use + device->n_uses; i++) {
        const struct counter_use *use = &search->state->uses.items[i];
        if (use->value >
            search->state->counters.items[use->counter].left - search->used[use->counter]) {
            return false;
        }
    }
    return true;
}

static void
set_taken(struct claim_search *search, size_t number, bool taken)
{
    const struct site_device *device = &search->state->devices[number];
    search->available[number] = !taken;
    for (uint32_t i = device->first_use; i < device->first_use + device->n_uses; i++) {
        const struct counter_use *use = &search->state->uses.items[i];
        search->used[use->counter] += taken ? use->value : -use->value;
    }
}

/* Gives 'need' 'count' more devices of 'option', from number 'next' on, and serves the later needs.
 */
static bool
take(struct claim_search *search, const struct site_need *need, const struct site_option *option,
     size_t next, int64_t count)
{
    if (!count) {
        return serve_from(search, need + 1);
    }
    for (size_t i = next; i < search->state->n_devices && search->steps_left > 0; i++) {
        if (option->can[i] && search->available[i] &&
            counters_allow(search, &search->state->devices[i])) {
            search->steps_left--;
            set_taken(search, i, true);
            if (take(search, need, option, i + 1, count - 1)) {
                return true;
            }
            set_taken(search, i, false);
        }
    }
    return false;
}

static bool
serve_from(struct claim_search *search, const struct site_need *need)
{
    const struct site_need *end = search->state->needs + search->state->n_needs;
    while (need < end && !site_needs_are_tied(need, search->first)) {
        need++;
    }
    for (size_t i = 0; need < end && i < need->n_options; i++) {
        const struct site_option *option = &need->options[i];
        if (option->count && take(search, need, option, 0, option->count)) {
            return true;
        }
    }
    return need == end;
}

bool
claim_search_finds(const struct site_state *state, const struct site_need *first,
                   const bool *within)
{
    struct claim_search search = {state, first, xmalloc(state->n_devices * sizeof *within),
                                  xcalloc(state->counters.n + 1, sizeof *search.used), MAX_STEPS};
    memcpy(search.available, within, state->n_devices * sizeof *within);
    bool found = serve_from(&search, first);
    free(search.available);
    free(search.used);
    return found;
}
