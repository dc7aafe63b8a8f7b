/* earlier_usage.h: the daily totals that usageHistory kept before there was job history.
 *
 * They are read where they are, in the day records of docs/fair-usage.md, and have no users.  The
 * day that was open when job history began goes on changing, so the first page of sums has a copy
 * of it. */
#pragma once

#include "control/cache/store.h"
#include "sums_page.h"

/* A zeroed struct is empty. */
struct earlier_usage {
    struct table maps; /* By (NULL, name). */
};

void earlier_usage_destroy(struct earlier_usage *usage);

/* Takes note of a change of any ConfigMap in Usher's namespace. */
void earlier_usage_observe(struct earlier_usage *usage, const struct store_change *change);

/* Frees the day records that do not count under 'state'. */
void earlier_usage_prune(struct earlier_usage *usage, const struct sums_state *state);

/* Sets 'counts_from' and 'days_until' for a job history that begins now, and visits the open day.
 */
void earlier_usage_hand_over(const struct earlier_usage *usage, struct sums_state *state,
                             daily_usage_visit *visit, void *aux);

/* Visits the closed days from 'from' until 'to' that count under 'state'. */
void earlier_usage_read(const struct earlier_usage *usage, const struct sums_state *state,
                        usec_t from, usec_t to, daily_usage_visit *visit, void *aux);
