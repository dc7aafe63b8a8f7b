/* failed_nodes.h: follows nodes, and moves or evicts the Workloads whose nodes fail. */
#pragma once

#include "control/pods/workload_pods.h"
#include "control/workload/status_edit.h"

/* Follows nodes, and tells the scheduler of them, once a flavor has a topology. */
struct failed_nodes *failed_nodes_create(struct pod_index *pod_index);
void failed_nodes_destroy(struct failed_nodes *nodes);

/* Decides what to do about the failed nodes of a record that the scheduler knows. */
void failed_nodes_replace(const struct failed_nodes *nodes, struct workload_record *record);

/* Whether a domain is a failed node for which the record has no replacement yet. */
bool failed_nodes_include(const struct workload_record *record, const struct placement *placement,
                          size_t domain);

/* Updates status.unhealthyNodes. */
void failed_nodes_report(struct status_edit *edit);
