/* policy_watches.h: watches QueuePolicies, Budgets and Reservations, and tells the scheduler.
 *
 * The watches are optional, and their CRDs may be absent.  While a list keeps failing, the policies
 * of that kind that were last seen stay in force. */
#pragma once

#include "control/workload/records.h"

struct policy_watches {
    struct records *records;
    struct store *stores[N_POLICY_KINDS];
    struct timer tick; /* Runs while a replica that decides nothing has policies. */
};

void policy_watches_init(struct policy_watches *watches, struct records *records);
void policy_watches_destroy(struct policy_watches *watches);

/* Moves time on for the policies of a scheduler that runs no passes, now and then every second.
 * Call this in each turn that has no pass. */
void policy_watches_follow(struct policy_watches *watches);
