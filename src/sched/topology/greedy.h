/* greedy.h: places one gang, from the top of the tree down, without going back on any choice.
 *
 * For a single gang this is exact: it fails only if no placement exists. */
#pragma once

#include "gang.h"

/* Whether 'gang' fits inside the domain 'scope'. */
bool greedy_fits(const struct gang *gang, uint32_t scope);

/* Like greedy_fits(), and sets the gang's bindings: to Kueue's choice, if every pod can bind
 * there. */
bool greedy_place(struct gang *gang, uint32_t scope);
