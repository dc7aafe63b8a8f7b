/* ungate.h: sends an admitted Workload's pods to their domains, and ends those that are stuck in
 * one that it no longer has. */
#pragma once

#include "unit.h"

void ungate_review(const struct unit *unit);
