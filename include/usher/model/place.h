/* place.h: usher/top, which asks that a waiting job go first, and usher/place, which answers.
 *
 * Both contain the UID of the object that they are on.  So neither has an effect if it is written
 * at submission, or copied from another object. */
#pragma once

#include "usher/model/meta.h"

/* The time at which usher/top was set on 'object', or 0.  That time identifies the request. */
usec_t top_request_read(const cJSON *object);

/* The value of usher/top for the object with this UID.  The caller frees it. */
char *top_request_encode(usec_t time, const char *uid);

struct place {
    usec_t time;      /* The Workload is ordered as if queued then.  0 if it was never moved. */
    usec_t queued_at; /* 'time' replaces this, and lapses if the Workload queues anew. */

    /* Set if an admin has put it first.  'time' then holds only in this queue, at this priority. */
    atom_t pinned_queue;
    int32_t pinned_priority;

    usec_t job_request, admin_request; /* The last that were answered: of the job, and its own. */

    /* The request of another job that last moved it back, and where it was before that. */
    usec_t moved_for, moved_from;
};

/* Returns NULL unless 'workload' has a valid usher/place. */
const struct place *place_decode(void *owner, const cJSON *workload);

/* The caller frees the result. */
char *place_encode(const struct place *place, const char *uid);
