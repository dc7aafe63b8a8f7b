/* limited_heads.h: notices that a limit has come to refuse a blocked StrictFIFO or backfill head.
 *
 * Such a head blocks no longer.  But what uses up a limit is an admission or a claim elsewhere, and
 * those wake no queue. */
#pragma once

#include "sched/state/state.h"

/* Call this when 'head' is parked and blocks 'queue'. */
void limited_heads_note(struct sched *sched, struct queue *queue, const struct shape *head);

/* Wakes the tree of each such head that is the head no longer.  Call this when no tree is busy. */
void limited_heads_review(struct sched *sched);
