/* summary.h: the figures of a simulation. */
#pragma once

#include "replay.h"
#include "usher/base/json.h"

struct summary_options {
    usec_t interval;      /* Of the shares over time; 0 to choose one. */
    const char *resource; /* That they are shares of; NULL to choose one. */
};

/* Returns the figures as `usher simulate -o json` prints them; or NULL and a message that the
 * caller frees. */
cJSON *summary_create(const struct replay *replay, const struct summary_options *options,
                      char **error);

/* Appends the same as tables. */
void summary_print(const cJSON *summary, struct buf *out);

/* Appends CSV with a row for each job. */
void summary_print_jobs(const struct replay *replay, struct buf *out);

/* From usage.c: adds use and shares to the summary, whose queues 'entries' has by their model
 * objects.  Returns NULL, or a message that the caller frees. */
char *summary_add_usage(const struct replay *replay, const struct summary_options *options,
                        const struct table *entries, cJSON *summary);

static inline double
to_seconds(usec_t duration)
{
    return (double) duration / USEC_SECOND;
}
