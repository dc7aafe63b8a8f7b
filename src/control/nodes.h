/* nodes.h: follows nodes, and moves or evicts the Workloads whose nodes fail. */
#pragma once

#include "lifecycle.h"

void nodes_changed(struct control *control, const struct store_change *change);
void nodes_destroy(struct control *control);

bool nodes_is_ready(const struct control *control, atom_t name);

/* Whether the node is known to be gone or not ready.  The first call begins to follow nodes. */
bool nodes_is_lost(struct control *control, atom_t name);

/* Decides what to do about the failed nodes of a unit that the scheduler knows. */
void nodes_check(struct unit *unit);

/* Whether a domain is a failed node that the unit is stuck with for now. */
bool nodes_is_unreplaced(const struct unit *unit, const struct placement *placement, size_t domain);

/* Keeps status.unhealthyNodes. */
void nodes_report(struct status_edit *edit);
