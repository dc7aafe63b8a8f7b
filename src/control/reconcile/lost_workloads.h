/* lost_workloads.h: charges the pods of Workloads that were removed by force.
 *
 * A Workload whose finalizer is taken off goes at once.  A running Usher keeps it in memory until
 * its pods have ended, but one that starts afterwards finds only the pods.  Their labels name the
 * queues, and their node selectors the flavors, which is enough for a stand-in that is never
 * stored. */
#pragma once

#include "pairing.h"

/* Makes the stand-ins.  Call this once every kind has been listed. */
void lost_workloads_recover(struct pairing *pairing);
