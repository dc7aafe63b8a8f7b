/* ungate.h: sends an admitted Workload's pods to their domains, and ends those that are stuck in
 * one that it no longer has. */
#pragma once

#include "unit.h"

void topology_ungate(const struct workload_record *record);
