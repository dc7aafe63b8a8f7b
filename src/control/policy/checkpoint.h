/* checkpoint.h: the spending that a Budget's status has stored, and what that was counted for. */
#pragma once

#include "usher/base/json.h"
#include "usher/sched/policy.h"

/* A status has hours to this many decimals. */
#define CHECKPOINT_DECIMALS 6
#define CHECKPOINT_PRECISION 1e-6

/* What a figure counts, as two hashes, so that a status names no user. */
struct count_key {
    uint64_t spec;  /* The target, flavors and period.  A figure of another 'spec' is of no use. */
    uint64_t scope; /* The resources, the target's ClusterQueues, and whether history was read. */
};

struct checkpoint {
    struct count_key key;
    usec_t period_start, observed_at;
    SPAN(struct spending) resources; /* With only 'resource', 'spent' and 'spent_at'. */
};

uint64_t count_key_spec(const struct budget *budget);
uint64_t count_key_resources(const struct budget *budget);

/* Returns a new counted object, or NULL if 'status' has no checkpoint of this version. */
const struct checkpoint *checkpoint_decode(const cJSON *status);

/* Whether 'checkpoint', which may be NULL, has what 'budget' had spent in the period of 'now'. */
bool checkpoint_applies(const struct checkpoint *checkpoint, const struct budget *budget,
                        usec_t now);

/* The text of 'status.countedFor'.  The caller frees it. */
char *count_key_format(struct count_key key);
