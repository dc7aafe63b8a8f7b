/* attempt.h: what one provisioning check asks for on behalf of one Workload, and the request that
 * serves it.  An attempt is worked out from the cache each time, and is valid until that changes.
 */
#pragma once

#include "owned_objects.h"
#include "request_source.h"

/* One pod set of a request, which stands for one or more of the Workload's. */
struct merged_set {
    size_t first; /* The index of the Workload's pod set that gives it a name and a template. */
    int32_t count;
};

struct attempt {
    const struct workload *workload;
    const struct check_state *state;
    const struct admission_check *check;
    const struct provisioning_config *config; /* NULL if the check has none. */

    int64_t number; /* The first is 1. */
    bool needed;    /* The reservation is live, and includes a pod set. */

    /* The current request, or NULL.  While the source is missing, it may yet prove outdated. */
    const struct provisioning_request *request;

    atom_t error; /* Why the attempt's objects cannot be written, or NULL. */

    bool needs_source;
    const struct request_source *source;  /* NULL if it is not needed, or has not been read. */
    struct merged_set sets[MAX_POD_SETS]; /* Only with 'source'. */
    size_t n_sets;
};

/* Returns false unless 'state', of the Workload's checks, is a provisioning check. */
bool attempt_find(const struct provisioning *provisioning, const struct workload *workload,
                  const struct check_state *state, struct attempt *attempt) MUST_USE;

/* Nothing is decided about an attempt for which this is true. */
static inline bool
attempt_awaits_source(const struct attempt *attempt)
{
    return attempt->needs_source && !attempt->source;
}

/* How many pods of 'set' a request for 'admission' would ask for, and how many the attempt does. */
int32_t provisioning_count(const struct provisioning_config *config,
                           const struct admission *admission, const struct pod_set *set);
int32_t attempt_count(const struct attempt *attempt, const struct pod_set *set);

/* Kueue's names.  The caller frees them. */
char *attempt_request_name(const struct attempt *attempt);
char *attempt_template_name(const struct attempt *attempt, const struct merged_set *set);
