/* usage_rows.h: writes to the table of daily usage.  For use in a child process. */
#pragma once

#include "control/job_history/job_log.h"
#include "sql.h"

void usage_rows_add(struct sql *sql, const struct usage_sums *sums);

/* Raises each row to the log's total, if that is higher.  The database must have all records of the
 * log, or their hours would be added again. */
void usage_rows_raise(struct sql *sql, const struct job_log *log);
