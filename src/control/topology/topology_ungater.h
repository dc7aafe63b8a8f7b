/* topology_ungater.h: sends an admitted Workload's pods to their domains, and ends those that are
 * stuck in one that it no longer has. */
#pragma once

#include "control/workload/records.h"

void topology_ungater_reconcile(const struct workload_record *record);
