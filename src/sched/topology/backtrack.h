/* backtrack.h: a bounded search for room for several gangs at once.
 *
 * First it tries the gangs hardest first, each in every domain that could hold it, and greedily
 * inside that.  Then, on few enough nodes, it tries every way to share out their pods.  Its limit
 * is a count of steps, so the same question always has the same answer. */
#pragma once

#include "gang.h"

/* On success every member's spots are set.  Nothing stays occupied. */
bool backtrack_place(struct gangs *gangs);
