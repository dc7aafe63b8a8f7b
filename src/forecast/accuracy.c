#include "usher/forecast/accuracy.h"

#include <math.h>
#include <string.h>

/* The correction is updated after this many new starts. */
#define MIN_SCORES 20

/* Until then, the late end is scaled by this.  A forecast sees neither later arrivals nor the
 * moments that controllers take to hand quota over, and both delay a start. */
#define FIRST_LATER 1.1

/* Waits are compared by ratio.  This many seconds are added to each, so short waits do not
 * dominate. */
#define RATIO_OFFSET 60.0

/* Stored times are whole seconds. */
#define TOLERANCE 1.0

/* The correction for the estimates of one footing. */
struct correction {
    /* Ring buffers of the factors by which a start missed each end of the uncorrected range. */
    float early[ACCURACY_WINDOW], late[ACCURACY_WINDOW];
    uint64_t n_scored;

    uint64_t n_applied; /* 'n_scored' when 'earlier' and 'later' were set. */
    double earlier, later;
};

struct accuracy {
    uint64_t n_scored, n_in_range;
    float errors[ACCURACY_WINDOW]; /* A ring buffer, like 'in_range'. */
    bool in_range[ACCURACY_WINDOW];
    struct correction corrections[N_FOOTINGS];
};

struct accuracy *
accuracy_create(void)
{
    struct accuracy *accuracy = xcalloc(1, sizeof *accuracy);
    for (size_t i = 0; i < N_FOOTINGS; i++) {
        accuracy->corrections[i].earlier = 1;
        accuracy->corrections[i].later = FIRST_LATER;
    }
    return accuracy;
}

void
accuracy_destroy(struct accuracy *accuracy)
{
    free(accuracy);
}

static size_t
n_recent(uint64_t n_scored)
{
    return (size_t) MIN(n_scored, ACCURACY_WINDOW);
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

/* The range of a guess is never narrowed: that other guesses came true is no evidence for this one.
 */
static const struct correction *
update_correction(struct accuracy *accuracy, enum estimate_footing footing)
{
    struct correction *correction = &accuracy->corrections[footing];
    if (correction->n_scored >= correction->n_applied + MIN_SCORES) {
        size_t n = n_recent(correction->n_scored);
        double least = footing == FOOTING_GUESS ? 1 : 0;
        correction->n_applied = correction->n_scored;
        correction->earlier = MAX(percentile(correction->early, n, 90), least);
        correction->later = MAX(percentile(correction->late, n, 90), least);
    }
    return correction;
}

struct issued_estimate
accuracy_issue(struct accuracy *accuracy, usec_t now, struct estimate *estimate)
{
    const struct correction *correction = update_correction(accuracy, estimate->footing);
    usec_t wait = estimate->start - now;
    usec_t least = estimate->earliest - now, most = estimate->latest - now;
    usec_t lower = scale_wait(least, 1 / correction->earlier),
           upper = scale_wait(most, correction->later);
    estimate->earliest = now + MIN(MAX(lower, 0), wait);
    estimate->latest = now + MAX(upper, wait);
    return (struct issued_estimate){
        .made_at = now,
        .wait = (float) seconds(wait),
        .least = (float) seconds(estimate->earliest - now),
        .most = (float) seconds(estimate->latest - now),
        .raw_least = (float) seconds(least),
        .raw_most = (float) seconds(most),
        .footing = estimate->footing,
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

    struct correction *correction = &accuracy->corrections[issued->footing];
    slot = correction->n_scored++ % ACCURACY_WINDOW;
    correction->early[slot] = (float) ((issued->raw_least + RATIO_OFFSET) / (wait + RATIO_OFFSET));
    correction->late[slot] = (float) ((wait + RATIO_OFFSET) / (issued->raw_most + RATIO_OFFSET));
    return in_range;
}

struct accuracy_figures
accuracy_figures(const struct accuracy *accuracy)
{
    size_t n = n_recent(accuracy->n_scored), n_in_range = 0;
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
