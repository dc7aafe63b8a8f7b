/* failed_nodes.h: follows nodes, and moves or evicts the Workloads whose nodes fail. */
#pragma once

#include "control/reconcile/workload_status.h"

void nodes_changed(struct control *control, const struct store_change *change);
void nodes_destroy(struct control *control);

bool node_is_ready(const struct control *control, atom_t name);

/* Whether the node is known to be gone or not ready.  The first call begins to follow nodes. */
bool node_is_lost(struct control *control, atom_t name);

/* Decides what to do about the failed nodes of a record that the scheduler knows. */
void failed_nodes_replace(struct workload_record *record);

/* Whether a domain is a failed node that the record is stuck with for now. */
bool failed_nodes_include(const struct workload_record *record, const struct placement *placement,
                          size_t domain);

/* Keeps status.unhealthyNodes. */
void failed_nodes_report(struct status_edit *edit);
