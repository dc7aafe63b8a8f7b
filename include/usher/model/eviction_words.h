/* eviction_words.h: the reasons of evictions, in words for people. */
#pragma once

/* What was done to the job, like "evicted for a failed node", for a reason of the condition
 * Evicted.  NULL for a reason that has no words of its own. */
const char *eviction_reason_words(const char *reason);

/* Why a preemption with this cause was allowed, as a sentence without its full stop.  The words
 * name nobody, and suit both parties. */
const char *preemption_cause_words(const char *cause);
