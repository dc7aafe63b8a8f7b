/* facts.h: tells the scheduler what is stored about a unit, overlaid with what is decided. */
#pragma once

#include "unit.h"

void facts_report(struct unit *unit, usec_t now);
void facts_withdraw(struct unit *unit);

/* Picks up what another leader has stored and not finished. */
void facts_resume(struct unit *unit);

/* Whether a Workload can be made for the job of a unit that has none. */
bool facts_can_get_workload(const struct unit *unit);

/* Why a Workload without quota is kept from its queue, if that is news to its owner; else NULL.
 * Appends the message and returns the reason for its QuotaReserved condition. */
const char *facts_obstacle(const struct unit *unit, struct buf *message);

/* As in struct sched_workload, for a unit that has a job or a Workload. */
usec_t facts_expected_runtime(const struct unit *unit);
