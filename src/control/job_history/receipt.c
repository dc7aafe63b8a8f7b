#include "receipt.h"

#include <inttypes.h>

#include "control/workload/record_queries.h"
#include "usher/model/names.h"

static struct segment_entry
read_annotation(const struct workload *workload)
{
    char *text = str_copy_nonempty(workload->extras->recorded);
    struct word_reader reader = {.rest = text};
    struct segment_entry entry = {.revision = (uint32_t) words_next_int(&reader, 1, UINT32_MAX)};
    entry.ended = (uint32_t) words_next_int(&reader, 0, UINT32_MAX);
    bool is_own = str_equal(words_next(&reader), workload->meta.uid);
    free(text);
    return is_own && words_are_done(&reader) ? entry : (struct segment_entry){0};
}

struct segment_entry
receipt_find(const struct job_log *log, const struct workload *workload, usec_t ended)
{
    usec_t since = ended ? MIN(ended, workload->meta.created) : workload->meta.created;
    const struct segment_entry *stored = job_log_find(log, workload->meta.uid, since - CLOCK_SKEW);
    return stored ? *stored : read_annotation(workload);
}

bool
workload_is_let_go(const struct workload_record *record)
{
    return (record_condition(record, WORKLOAD_FINISHED) || record_workload_is_deleted(record)) &&
           !meta_has_finalizer(&record->workload->meta, FINALIZER_IN_USE);
}

char *
receipt_due(const struct job_log *log, const struct workload_record *record, usec_t expiring)
{
    const struct workload *workload = record->workload;
    if (!workload || record->workload_gone || workload_is_let_go(record) ||
        !(record->history_revision || condition_find(&workload->conditions, WORKLOAD_EVICTED))) {
        return NULL;
    }
    struct segment_entry stored = receipt_find(log, workload, 0);
    return stored.revision > read_annotation(workload).revision &&
                   stored.ended * USEC_SECOND <= expiring
               ? xasprintf("%" PRIu32 " %" PRIu32 " %s", stored.revision, stored.ended,
                           workload->meta.uid)
               : NULL;
}
