#include "made_for.h"

#include <inttypes.h>
#include <stdio.h>

#define VERSION_PREFIX "1-"

bool
reservation_is_live(const struct workload *workload)
{
    return workload && workload->admission && !workload->meta.deleting &&
           !condition_if_true(&workload->conditions, WORKLOAD_EVICTED) &&
           !condition_if_true(&workload->conditions, WORKLOAD_FINISHED);
}

struct made_for_text
made_for_format(const struct workload *workload)
{
    const struct condition *reserved =
        condition_find(&workload->conditions, WORKLOAD_QUOTA_RESERVED);
    uint64_t hash = hash_add(0, reserved ? (uint64_t) reserved->since : 0);
    VEC_FOR_EACH (evictions, &workload->extras->evictions) {
        hash = hash_add(hash, (uint64_t) evictions->count);
    }
    VEC_FOR_EACH (assignment, &workload->admission->assignments) {
        hash = hash_add(hash, (uint64_t) assignment->count);
        VEC_FOR_EACH (grant, &assignment->grants) {
            hash = hash_string(grant->flavor, hash);
        }
    }
    struct made_for_text result;
    snprintf(result.text, sizeof result.text, VERSION_PREFIX "%016" PRIx64, hash);
    return result;
}

bool
made_for_matches(const struct provisioning_object *object, const struct workload *workload)
{
    if (object->owner.uid != workload->meta.uid) {
        return false;
    }
    if (object->made_for && str_has_prefix(object->made_for, VERSION_PREFIX)) {
        return str_equal(object->made_for, made_for_format(workload).text);
    }
    /* Kueue's objects have no annotation, and serve until the Workload is next evicted. */
    const struct condition *evicted = condition_find(&workload->conditions, WORKLOAD_LAST_EVICTION);
    return !evicted || evicted->since <= object->meta.created;
}
