/* claim_search.h: looks for one allocation of a claim, as kube-scheduler does.
 *
 * A margin assumes the worst of a claim's own choices too.  That misses a claim for partitions that
 * fill a GPU only if each is in the right place. */
#pragma once

#include "site_state.h"

/* Whether the free devices that are 'within' can serve 'first' and the later needs that are tied to
 * it.  Gives up, and returns false, after some thousands of steps. */
bool claim_search_finds(const struct site_state *state, const struct site_need *first,
                        const bool *within);
