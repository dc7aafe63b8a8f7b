/* local.h: LocalQueues, what they hold, and their order under admission fair sharing. */
#pragma once

#include "state.h"

/* Makes it if there is none.  local_release() ends it if it has no spec and no workloads. */
struct local *local_get(struct sched *sched, atom_t namespace, atom_t name);
void local_release(struct sched *sched, struct local *local);

/* Gives 'sched' a LocalQueue of another scheduler, with what it has consumed. */
void local_copy(struct sched *sched, const struct local *original);

/* Adds ('sign' 1) or takes away (-1) an admission's part of the counts and usage. */
void local_count(struct local *local, const struct holding *holding, int sign);

/* Brings its place in the order up to date with what it holds and has consumed. */
void local_rank(struct sched *sched, struct local *local);

/* Turns the penalty that a holding has carried since its reservation into consumption.  Call it
 * just before the holding counts as admitted. */
void local_settle(struct sched *sched, const struct holding *holding, usec_t admitted_at);

/* Folds present usage into every LocalQueue's consumption, if that is due. */
void locals_sample(struct sched *sched);
