/* never_fits.h: tells the webhooks whether a job that is not stored yet could ever start.
 *
 * It keeps a second, empty scheduler informed of queues, nodes and policies, on every replica, and
 * tries the job there as the estimate "Never" does.  So the cost does not depend on how many jobs
 * wait, and no answer can name another job.  What may pass by itself does not count against the
 * job: there are no pods on these nodes, and every node is ready and uncordoned. */
#pragma once

#include "control/policy/policy_watches.h"

struct never_fits;

/* Call this before the cache's first list. */
struct never_fits *never_fits_create(const struct policy_watches *policies);
void never_fits_destroy(struct never_fits *fits);

/* See control_never_fits().  'record' need only have a namespace, and a job or a Workload. */
bool never_fits_check(struct never_fits *fits, const struct workload_record *record,
                      struct buf *message);
