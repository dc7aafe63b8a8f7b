/* use_loader.h: tells the scheduler, from job history, what users have used before it counted that.
 *
 * fairBetweenUsers needs this after a start, and whenever it applies to other ClusterQueues than
 * before.  Every replica does it, and its scheduler counts on from there. */
#pragma once

#include "control/workload/records.h"

struct use_loader *use_loader_create(struct records *records);
void use_loader_destroy(struct use_loader *loader);

/* Takes one short step of a reading that is due, and asks for another turn if any is left.  Returns
 * false until the first reading is complete, so that no pass may run.  No record may be on the work
 * queue. */
bool use_loader_run(struct use_loader *loader, usec_t now);

/* Completes a reading that is due, however long that takes.  For a dry run. */
void use_loader_finish(struct use_loader *loader, usec_t now);
