/* duties.h: which errand each pod of a group needs. */
#pragma once

#include "census.h"

void duties_assign(struct group *group, struct census *census);

/* Whether what is stored and what is decided let the unit's pods start.  'unit' may be NULL. */
bool duties_may_start(const struct unit *unit);
