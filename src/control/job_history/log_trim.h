/* log_trim.h: which parts of the job log to drop, and the daily sums that replace segments. */
#pragma once

#include "job_log.h"

/* The next segments to add to the daily sums: the first 'n' of job_log_segments(). */
struct log_trim {
    size_t n;
    usec_t newest; /* The latest end among their records. */

    /* The page that gets them.  'stored' is counted, and NULL for a new page. */
    uint64_t page_number;
    const struct meta *stored;
};

/* Chooses at most 'max_segments' segments, and none if too few are due to be worth a write.  Those
 * from 'keep_from' on go only to keep the limit of size. */
struct log_trim log_trim_plan(const struct job_log *log, size_t max_records, uint64_t keep_from,
                              size_t max_segments);

/* Appends the data of the page.  That can take a tenth of a second, so call it in a child. */
void log_trim_pack(const struct job_log *log, const struct log_trim *trim, struct buf *packed);

/* Appends the data of the first page, which says where the records take over from usageHistory.
 * No record will have usage before 'oldest_workload'. */
void log_trim_pack_first(const struct job_log *log, usec_t oldest_workload, struct buf *packed);

/* A ConfigMap that is due to be deleted, or NULL. */
const struct log_map *log_trim_find_useless(const struct job_log *log, usec_t now);
