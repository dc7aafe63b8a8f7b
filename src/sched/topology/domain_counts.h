/* domain_counts.h: how much of a gang each domain can hold, inside one domain, the "scope".
 *
 * Workers are counted in "units".  Down to the level of the outermost slices, a unit is such a
 * slice.  Below that it is a slice of the next layer, or a single pod.  The gang's "remainder" is
 * what does not come in units: its leader, or its short last slice.  Each domain has two counts:
 * the room for units 'alone', and the room for units 'beside' the remainder. */
#pragma once

#include "gang.h"

/* Both are -1 for a domain that cannot hold the remainder. */
struct room {
    int64_t pods, units;
};

struct domain_counts {
    const struct gang *gang;
    uint32_t scope_depth, slice_depth;
    int64_t need; /* The gang's size in units. */
    bool has_remainder;

    /* By depth. */
    struct range domains[MAX_DEPTH + 1];
    int64_t unit[MAX_DEPTH + 1];
    int64_t remainder_pods[MAX_DEPTH + 1]; /* A short slice's pods confined only here. */

    /* By domain, and valid until the tree's next count.  One array if there is no remainder. */
    struct room *alone, *beside;
};

/* With 'naive', counts as Kueue does: a wide leaf as one large node that accepts any pod, and a
 * leader as having its workers' constraints.  Otherwise counts what can really be placed. */
void domain_counts_init(struct domain_counts *counts, const struct gang *gang, uint32_t scope,
                        bool naive);

/* Whether 'domain', which must be no deeper than the slices, holds the whole gang. */
static inline bool
domain_counts_holds(const struct domain_counts *counts, uint32_t domain)
{
    return counts->beside[domain].units >= counts->need;
}

/* The depth at which the search for a single domain starts. */
static inline uint32_t
domain_counts_first_depth(const struct domain_counts *counts)
{
    return MIN(MAX(counts->gang->depth, counts->scope_depth), counts->slice_depth);
}
