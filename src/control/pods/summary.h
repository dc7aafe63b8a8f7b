/* summary.h: the one job that stands for a group's pods. */
#pragma once

#include "census.h"

/* Gives the group's unit its job and its draft, making the unit if need be, or takes them away.
 * Also brings up to date what the group tells its unit. */
void summary_update(struct group *group, struct census *census);
