/* receipt.h: how a Workload that outlives its record shows that it had one.
 *
 * Most need nothing for that: a finished Workload loses its finalizer only once it is recorded.
 * But one that is deactivated keeps the finalizer, and may run again.  So before the segment with
 * its record is deleted, it gets the annotation usher/recorded: "REVISION SECONDS UID".
 * The UID keeps a copy of the Workload from passing as recorded. */
#pragma once

#include "control/workload/records.h"
#include "job_log.h"

/* The revision and the end of the Workload's latest stored record, from the log or else from the
 * annotation.  Both are 0 if neither tells of one.  'ended' is a time at which it ended, or 0. */
struct segment_entry receipt_find(const struct job_log *log, const struct workload *workload,
                                  usec_t ended);

/* Whether the Workload has ended for good, and no finalizer of Usher's keeps it. */
bool workload_is_let_go(const struct workload_record *record);

/* The annotation that the Workload must get before the records that ended by 'expiring' are
 * deleted, or NULL.  The caller frees it. */
char *receipt_due(const struct job_log *log, const struct workload_record *record, usec_t expiring);
