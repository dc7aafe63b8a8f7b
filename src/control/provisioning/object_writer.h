/* object_writer.h: sends what object_plan.h plans for one Workload, one write at a time, and backs
 * off after a failure. */
#pragma once

#include "owned_objects.h"

/* Queues the next write, if this replica writes and one is due.  If the write must wait, this
 * starts 'owned->timer'. */
void object_writer_run(struct owned_objects *owned);

void object_writer_destroy(struct owned_objects *owned);
