/* children.h: whether the jobs that a job owns, such as a JobSet's Jobs, have stopped.
 *
 * The owner's own status cannot tell.  It lags behind its children's, and it counts a child as
 * inactive while that child's pods are still ending. */
#ifndef USHER_CONTROL_CHILDREN_H
#define USHER_CONTROL_CHILDREN_H

#include "unit.h"

void children_job_changed(struct control *control, const struct store_change *change);
void children_destroy(struct control *control);

/* Whether any child of the unit's job has pods, or may make some. */
bool children_are_busy(const struct unit *unit);

/* A child that is not suspended although the unit's job is, and holds no quota; or NULL.  While
 * quota is held, stopping the children is left to the job's own controller. */
const struct job *children_find_stray(const struct unit *unit);

#endif
