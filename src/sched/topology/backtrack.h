/* backtrack.h: a bounded search for room for several gangs at once.
 *
 * Stage one takes the hardest gang first, tries it in every domain that could hold it, and places
 * it greedily there.  Stage two, on few enough nodes, tries every distribution of the pods.  The
 * limit is a count of steps, not a time, so the same question always has the same answer. */
#pragma once

#include "gang.h"

/* On success, sets the bindings of every gang.  Leaves the nodes' usage as it was. */
bool backtrack_place(struct gangs *gangs);
