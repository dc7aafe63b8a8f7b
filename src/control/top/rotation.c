#include "rotation.h"

#include <stdlib.h>
#include <string.h>

struct barriers {
    const usec_t *others;
    size_t n, n_passed;
};

/* The latest time that a job at 'place' must stay behind.  Ask in rising order. */
static usec_t
barrier_before(struct barriers *barriers, usec_t place)
{
    while (barriers->n_passed < barriers->n && barriers->others[barriers->n_passed] <= place) {
        barriers->n_passed++;
    }
    usec_t span_start = usec_round_down(place, MAX_RUN_SPAN) - 1;
    return barriers->n_passed ? MAX(barriers->others[barriers->n_passed - 1], span_start)
                              : span_start;
}

/* Moves jobs back as far as their order needs.  Jobs that have one place, and keep it, are ordered
 * by the scheduler as before. */
static void
restore_order(usec_t *own, const usec_t *old, size_t n_own, size_t first)
{
    size_t previous = first;
    for (size_t i = 0; i < n_own; i++) {
        if (i == first) {
            continue;
        }
        bool tie_is_kept = previous != first && own[previous] == old[previous] && own[i] == old[i];
        if (own[i] <= own[previous] && !tie_is_kept) {
            own[i] = own[previous] + 1;
        }
        previous = i;
    }
}

void
rotation_apply(usec_t *own, size_t n_own, size_t first, const usec_t *others, size_t n_others)
{
    if (!first) {
        return;
    }
    usec_t *old = memcpy(xcalloc(n_own, sizeof *old), own, n_own * sizeof *old);
    struct barriers barriers = {others, n_others, 0};
    for (size_t i = 0; i <= first; i++) {
        usec_t barrier = barrier_before(&barriers, old[i]);
        if (!i || barrier >= old[i - 1]) {
            own[i ? i - 1 : first] = MAX(old[i] - 1, barrier + 1);
        }
    }
    restore_order(own, old, n_own, first);
    free(old);
}
