/* flavors.h: choosing a flavor for each need of a workload. */
#pragma once

#include "nomination.h"

struct reason {
    uint32_t sets; /* A bit for each pod set that it concerns. */
    char *text;
};

struct reasons {
    VEC(struct reason) lines;
    struct buf error; /* A whole message, in place of the lines. */
    struct buf caps;  /* A sentence for each cohort whose maximum is in the way. */
    VEC(const struct flavor_quota *) lacking; /* The pairs that are short, as the root's cells. */
};

void reasons_destroy(struct reasons *reasons);

/* Fills in 'proposal' for its 'entry' and 'count'.  The outcome is OUTCOME_BLOCKED for every
 * choice that needs more than is free, since the victims for the whole are yet to be found. */
void flavors_assign(struct sched *sched, const struct nomination_options *options,
                    struct nomination *nomination);
