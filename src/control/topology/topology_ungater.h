/* topology_ungater.h: gives each of an admitted Workload's pods the node selector of a domain, and
 * removes its topology gate.  Also ends the pods that are stuck in a domain that has failed. */
#pragma once

#include "control/workload/records.h"

void topology_ungater_reconcile(const struct workload_record *record);
