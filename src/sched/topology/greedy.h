/* greedy.h: places one gang, without going back on any choice.
 *
 * For one gang that never misses: it fails only if there is no placement. */
#pragma once

#include "gang.h"

/* Whether 'gang' fits inside the domain 'scope'. */
bool greedy_fits(const struct gang *gang, uint32_t scope);

/* The same, and sets its members' spots.  They are Kueue's if every pod can bind there. */
bool greedy_place(struct gang *gang, uint32_t scope);
