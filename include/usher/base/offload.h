/* offload.h: runs a function on a copy of the whole process, off the loop.
 *
 * The copy is a child made by fork(), so it costs only the pages that either side then writes.  The
 * function may change anything and need free nothing: only its output comes back.  It must not use
 * the loop or any descriptor but standard error, for those are closed.  The child runs at low
 * priority, and dies with its parent. */
#pragma once

#include "usher/base/buf.h"
#include "usher/base/loop.h"

struct offload;

/* Runs in the child.  'output' may hold any bytes, but no pointer to what the child allocated. */
typedef void offload_work_fn(void *aux, struct buf *output);

/* Called once, on the loop; the offload must not be used from then on.  If 'problem' is NULL,
 * 'output' is complete, and may be stolen; otherwise it is empty. */
typedef void offload_done_fn(void *aux, struct buf *output, const char *problem);

/* Copies the process now.  The child is killed after 'time_limit', by the monotonic clock. */
struct offload *offload_start(struct loop *loop, usec_t time_limit, offload_work_fn *work,
                              offload_done_fn *done, void *aux);

/* Kills the child without a call to 'done'.  Accepts NULL.  It waits for the child to die, which on
 * a busy machine can take a while: on the loop, rather let it finish and ignore the result. */
void offload_cancel(struct offload *offload);

/* Runs 'work' in a child and blocks until it ends, so this is for use within another child.
 * Appends to 'output' and returns true, or returns false. */
bool offload_call(usec_t time_limit, offload_work_fn *work, void *aux, struct buf *output) MUST_USE;
