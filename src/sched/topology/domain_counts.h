/* domain_counts.h: how much of a gang each domain inside a scope can hold.
 *
 * Workers are counted in units: the outermost slices down to their level, and below it the slices
 * of the next layer, or single pods.  What does not come in units is the gang's odd part: its
 * leader, or its short last slice.  So each domain has two figures: for units alone, and for units
 * beside the odd part. */
#pragma once

#include "gang.h"

/* Both are -1 for a domain that cannot hold the odd part. */
struct room {
    int64_t pods, units;
};

struct domain_counts {
    const struct gang *gang;
    uint32_t scope_depth, slice_depth;
    int64_t need; /* Whole slices, or pods. */
    bool has_remainder;

    /* By depth. */
    struct range domains[MAX_DEPTH + 1];
    int64_t unit[MAX_DEPTH + 1];
    int64_t
        remainder_pods[MAX_DEPTH + 1]; /* Of a short slice, those that only this depth confines. */

    /* By domain, until the tree's next census.  They are the same if there is no odd part. */
    struct room *alone, *beside;
};

/* A 'naive' census counts as Kueue does: a pool as one large node that takes any pod, and a leader
 * as having its workers' constraints.  An exact one is the most that can really be placed. */
void domain_counts_init(struct domain_counts *counts, const struct gang *gang, uint32_t scope,
                        bool naive);

/* Whether a domain that is no deeper than the slices holds the whole gang. */
static inline bool
domain_counts_holds(const struct domain_counts *counts, uint32_t domain)
{
    return counts->beside[domain].units >= counts->need;
}

/* The domains among which one is looked for first. */
static inline uint32_t
domain_counts_first_depth(const struct domain_counts *counts)
{
    return MIN(MAX(counts->gang->depth, counts->scope_depth), counts->slice_depth);
}
