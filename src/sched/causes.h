/* causes.h: which queues' workloads would be parked for the same cause if they were tried again.
 *
 * A workload that is short of quota is short of the same pairs for as long as no cell's room passes
 * an amount that it asks for.  Each cell keeps the range of room in which that holds for all that
 * is under it. */
#pragma once

#include "state.h"

/* For a realm whose sweep has just parked everything, and decided nothing. */
void causes_record(struct realm *realm);

/* Whether what was recorded still holds for all that is under 'member'. */
bool causes_hold(const struct member *member);

/* Appends the queues for which what was recorded no longer holds. */
void causes_list_stale(const struct realm *realm, queue_vec *queues);
