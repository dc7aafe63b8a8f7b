/* summary.h: the figures of a simulation. */
#pragma once

#include "replay.h"
#include "usher/base/json.h"

struct summary_options {
    usec_t interval;      /* The period of the shares over time; 0 to choose one. */
    const char *resource; /* The resource of those shares; NULL to choose one. */
};

/* Returns the figures as `usher simulate -o json` prints them; or NULL and a message that the
 * caller frees. */
cJSON *summary_create(const struct replay *replay, const struct summary_options *options,
                      char **error);

/* Appends 'summary' as tables. */
void summary_print(const cJSON *summary, struct buf *out);

/* Appends CSV with a row for each job. */
void summary_print_jobs(const struct replay *replay, struct buf *out);

/* Adds utilisation and shares to 'summary'.  'entries' maps each queue's model object to its JSON
 * in 'summary'.  Returns NULL, or a message that the caller frees. */
char *summary_add_usage(const struct replay *replay, const struct summary_options *options,
                        const struct table *entries, cJSON *summary);

/* Adds "budgets" and "reservations" to 'summary'. */
void summary_add_policies(const struct replay *replay, cJSON *summary);

static inline double
to_seconds(usec_t duration)
{
    return (double) duration / USEC_SECOND;
}
