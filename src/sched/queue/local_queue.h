/* local_queue.h: LocalQueues, what they hold, and their ranks.  A rank comes from admission fair
 * sharing or, if that is on, from usage history. */
#pragma once

#include "sched/state/state.h"

/* Creates the LocalQueue if need be.  Releasing frees it if it has no spec and no workloads. */
struct local_queue_state *local_queue_get(struct sched *sched, atom_t namespace, atom_t name);
void local_queue_release(struct sched *sched, struct local_queue_state *local_queue);

/* Replaces the spec.  With NULL, this may free 'local_queue'. */
void local_queue_set_spec(struct sched *sched, struct local_queue_state *local_queue,
                          const struct local_queue *spec);

/* Gives the LocalQueue of the same name in 'sched' what 'original' has consumed. */
void local_queue_copy_consumption(struct sched *sched, const struct local_queue_state *original);

/* Adds ('sign' 1) or takes away (-1) an admission's part of the counts and usage. */
void local_queue_count(struct local_queue_state *local_queue, const struct allocation *allocation,
                       int sign);

/* Computes 'rank' again, and moves the LocalQueue's shapes in the pending queue if it changed. */
void local_queue_update_rank(struct sched *sched, struct local_queue_state *local_queue);

/* Turns the penalty that an allocation has carried since its reservation into consumption.  Call
 * this just before the allocation counts as admitted. */
void local_queue_settle(struct sched *sched, const struct allocation *allocation,
                        usec_t admitted_at);

/* Folds present usage into every LocalQueue's consumption, if that is due. */
void local_queues_sample(struct sched *sched);
