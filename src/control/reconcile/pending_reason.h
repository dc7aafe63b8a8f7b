/* pending_reason.h: tells a waiting Workload why it waits. */
#pragma once

#include "control/workload/status_edit.h"

/* The reason is rewritten when its cause changes; for new amounts, only at the front of a queue. */
void pending_reason_update(struct status_edit *edit);

/* Has the first few workloads of a ClusterQueue refresh the amounts in their reasons. */
void pending_reason_refresh_front(struct records *records, atom_t cluster_queue);
