/* flavors.h: choosing a flavor for each need of a workload. */
#pragma once

#include "nomination.h"

/* Why one flavor is not chosen. */
struct rejection {
    struct wait_reason reason; /* First, so that wait_reason_compare() sorts rejections. */
    uint32_t sets;             /* A bit for each pod set that it concerns. */
};

/* What a scan of flavors notes for query/explain.c. */
struct rejections {
    VEC(struct rejection) lines;
    atom_t unplaced; /* A pod set that wants a topology and got none.  It overrides 'lines'. */
    VEC(const struct flavor_quota *) caps;    /* The cohorts' maxima that are in the way. */
    VEC(const struct flavor_quota *) lacking; /* The pairs that are short, by their 'root'. */
};

void rejections_destroy(struct rejections *rejections);

/* Chooses flavors for the nomination's 'entry' and 'count'.  If they need more than is free, the
 * outcome is OUTCOME_BLOCKED, and the caller searches for the victims of the whole workload. */
void flavors_assign(struct sched *sched, const struct nomination_options *options,
                    struct nomination *nomination);
