/* delayed_topology.h: Workloads that hold quota, and whose pods are placed once their admission
 * checks are Ready.  The scheduler's second pass places them, and one write then stores the
 * placement and admits the Workload. */
#pragma once

#include "control/workload/status_edit.h"

/* Whether the stored admission awaits nodes, and nothing else keeps the job from starting. */
bool delayed_topology_is_placeable(const struct workload_record *record);

/* Sets Admitted to False, with why the pods are not placed. */
void delayed_topology_report(struct status_edit *edit);
