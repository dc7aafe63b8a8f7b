#include "usher/forecast/accuracy.h"

#include <math.h>
#include <string.h>

/* The correction is updated after this many new starts. */
#define MIN_SCORES 20

/* Waits are compared by ratio.  This many seconds are added to each, so short waits do not
 * dominate. */
#define RATIO_OFFSET 60.0

/* Stored times are whole seconds. */
#define TOLERANCE 1.0

struct accuracy {
    uint64_t n_scored, n_in_range;

    /* Ring buffers.  'early' and 'late' are the factors by which a start missed each end of the
     * uncorrected range. */
    float errors[ACCURACY_WINDOW], early[ACCURACY_WINDOW], late[ACCURACY_WINDOW];
    bool in_range[ACCURACY_WINDOW];

    uint64_t n_applied; /* 'n_scored' when 'earlier' and 'later' were set. */
    double earlier, later;
};

struct accuracy *
accuracy_create(void)
{
    struct accuracy *accuracy = xcalloc(1, sizeof *accuracy);
    accuracy->earlier = accuracy->later = 1;
    return accuracy;
}

void
accuracy_destroy(struct accuracy *accuracy)
{
    free(accuracy);
}

static size_t
n_recent(const struct accuracy *accuracy)
{
    return (size_t) MIN(accuracy->n_scored, ACCURACY_WINDOW);
}

static int
compare_floats(const void *a, const void *b)
{
    return COMPARE(*(const float *) a, *(const float *) b);
}

static double
percentile(const float *values, size_t n, size_t percent)
{
    float sorted[ACCURACY_WINDOW];
    memcpy(sorted, values, n * sizeof *sorted);
    qsort(sorted, n, sizeof *sorted, compare_floats);
    return n ? sorted[n * percent / 100] : 0;
}

static double
seconds(usec_t duration)
{
    return (double) duration / USEC_SECOND;
}

static usec_t
scale_wait(usec_t wait, double factor)
{
    double change = (seconds(wait) + RATIO_OFFSET) * (factor - 1);
    return wait + llround(MIN(change, FORECAST_HORIZON_DAYS * 86400.0) * USEC_SECOND);
}

struct issued_estimate
accuracy_issue(struct accuracy *accuracy, usec_t now, struct estimate *estimate)
{
    if (accuracy->n_scored >= accuracy->n_applied + MIN_SCORES) {
        accuracy->n_applied = accuracy->n_scored;
        accuracy->earlier = percentile(accuracy->early, n_recent(accuracy), 90);
        accuracy->later = percentile(accuracy->late, n_recent(accuracy), 90);
    }
    usec_t wait = estimate->start - now;
    usec_t least = estimate->earliest - now, most = estimate->latest - now;
    usec_t lower = scale_wait(least, 1 / accuracy->earlier),
           upper = scale_wait(most, accuracy->later);
    estimate->earliest = now + MIN(MAX(lower, 0), wait);
    estimate->latest = now + MAX(upper, wait);
    return (struct issued_estimate){
        .made_at = now,
        .wait = (float) seconds(wait),
        .least = (float) seconds(estimate->earliest - now),
        .most = (float) seconds(estimate->latest - now),
        .raw_least = (float) seconds(least),
        .raw_most = (float) seconds(most),
    };
}

bool
accuracy_score(struct accuracy *accuracy, const struct issued_estimate *issued, usec_t start)
{
    float wait = (float) seconds(MAX(start - issued->made_at, 0));
    bool in_range = wait >= issued->least - TOLERANCE && wait <= issued->most + TOLERANCE;
    size_t slot = accuracy->n_scored++ % ACCURACY_WINDOW;
    accuracy->n_in_range += in_range;
    accuracy->in_range[slot] = in_range;
    accuracy->errors[slot] = fabsf(wait - issued->wait);
    accuracy->early[slot] = (float) ((issued->raw_least + RATIO_OFFSET) / (wait + RATIO_OFFSET));
    accuracy->late[slot] = (float) ((wait + RATIO_OFFSET) / (issued->raw_most + RATIO_OFFSET));
    return in_range;
}

struct accuracy_figures
accuracy_figures(const struct accuracy *accuracy)
{
    size_t n = n_recent(accuracy), n_in_range = 0;
    for (size_t i = 0; i < n; i++) {
        n_in_range += accuracy->in_range[i];
    }
    return (struct accuracy_figures){
        .n_scored = accuracy->n_scored,
        .n_in_range = accuracy->n_in_range,
        .median_error = llround(percentile(accuracy->errors, n, 50) * USEC_SECOND),
        .coverage = n ? (double) n_in_range / (double) n : 0,
    };
}
