/* tree.h: ClusterQueues and cohorts as members of trees, and the realms that trees form. */
#pragma once

#include "state.h"

/* Each makes the member if there is none.  One that nothing refers to lasts until the next
 * trees_rebuild(). */
struct queue *queue_get(struct sched *sched, atom_t name);
struct member *cohort_get(struct sched *sched, atom_t name);

struct cell *member_find_cell(const struct member *member, atom_t flavor, atom_t resource);
struct cell *member_get_cell(struct sched *sched, struct member *member, atom_t flavor,
                             atom_t resource);

/* For a change to what waits or is held in 'member', or to its weight. */
void member_forget_sums(struct member *member);

/* Derives links, limits, cohorts' usage and realms from the specs and ClusterQueues' usage.  The
 * new realms are awake and have no claimants. */
void trees_rebuild(struct sched *sched);
void trees_destroy(struct sched *sched);

/* Has everything in 'realm', which may be NULL, tried again.  During a round, that waits until the
 * sweep has ended, so that every queue gets its turns. */
void realm_wake(struct sched *sched, struct realm *realm);
void realm_wake_at(struct sched *sched, struct realm *realm, usec_t time);
void realms_wake(struct sched *sched);

/* Has the shapes of 'queue' that are not parked tried. */
void queue_open(struct sched *sched, struct queue *queue);
