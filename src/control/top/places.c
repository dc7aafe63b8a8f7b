#include "places.h"

#include "control/workload/assumed.h"

usec_t
record_queue_time(const struct workload_record *record)
{
    if (!record->workload) {
        return record->queued_at;
    }
    const struct condition *evicted = record_condition(record, WORKLOAD_EVICTED);
    if (evicted && (str_equal(evicted->reason, EVICTION_ADMISSION_CHECK) ||
                    (str_equal(evicted->reason, EVICTION_PODS_READY_TIMEOUT) &&
                     !record_config(record)->pods_ready.requeue_by_creation))) {
        /* Condition times are whole seconds.  Use the end of that second, so that a requeued
         * workload sorts after jobs created during it. */
        return evicted->since + USEC_SECOND - 1;
    }
    return record->workload->queued_at ? record->workload->queued_at
                                       : record->workload->meta.created;
}

const struct place *
record_place(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    const struct place *place = workload ? workload->extras->place : NULL;
    if (!place || !place->time || place->queued_at != record_queue_time(record)) {
        return NULL;
    }
    return !place->pinned_queue || (place->pinned_queue == workload->queue_name &&
                                    place->pinned_priority == workload->priority.value)
               ? place
               : NULL;
}
