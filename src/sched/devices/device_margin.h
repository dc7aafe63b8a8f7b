/* device_margin.h: how much must be allocated before no device of a set is left.
 *
 * A margin gives each device a cost.  While the allocated devices cost less than the margin's
 * total, some device of the set can still be allocated, whichever they were.  Without counters the
 * total is the size of the set, and each of its devices costs 1.
 *
 * With counters, no device of a family is left only if one counter is used up, or if each was taken
 * or shares an exclusive counter with one that was.  A device costs its largest share in any of
 * these. */
#pragma once

#include "site_state.h"

/* Each is a safe way to round, and each is the better one for some mix of partitions. */
enum margin_unit {
    MARGIN_DEVICES,   /* Whole devices of the set.  Exact where all partitions are of one size. */
    MARGIN_FRACTIONS, /* Fractions of a family.  It does not overrate smaller partitions. */
};

struct device_margin {
    const struct site_state *state;
    int64_t total;
    int64_t *costs;  /* By device. */
    int64_t *shares; /* By family: its part of the total. */
};

void device_margin_init(struct device_margin *margin, const struct site_state *state);
void device_margin_destroy(struct device_margin *margin);

/* Makes 'margin' that of the devices that are in both sets.  'within' may be NULL for all. */
void device_margin_measure(struct device_margin *margin, const bool *set, const bool *within,
                           enum margin_unit unit);

/* The most that 'count' devices of 'set' that are 'within' can cost. */
int64_t device_margin_cost(const struct device_margin *margin, const bool *set, const bool *within,
                           int64_t count);

/* The most that the devices of one pod's 'need' can cost, and those of any number of pods. */
struct need_cost {
    int64_t each, limit;
};
struct need_cost device_margin_need_cost(const struct device_margin *margin,
                                         const struct site_need *need, const bool *within);
