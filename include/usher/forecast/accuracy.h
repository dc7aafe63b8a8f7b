/* accuracy.h: how estimates compare with real starts, and ranges that allow for it.
 *
 * A forecast knows nothing of later arrivals, nor of its own blind spots.  So each end of a range
 * is moved by as much as would have left one in ten of the latest starts beyond it. */
#pragma once

#include "usher/forecast/forecast.h"

/* How many of the latest starts count. */
#define ACCURACY_WINDOW 1000

/* An estimate as it was given, kept until its workload starts. */
struct promise {
    usec_t made_at;          /* 0 for none. */
    float wait, least, most; /* In seconds from then. */
    float raw_least, raw_most;
};

struct accuracy_figures {
    uint64_t n_scored, n_in_range; /* Of all starts. */
    usec_t median_error;           /* This and the next are of the latest. */
    double coverage;
};

struct accuracy;

struct accuracy *accuracy_create(void);
void accuracy_destroy(struct accuracy *accuracy);

/* Corrects the range of a known estimate that was made at 'now'. */
struct promise accuracy_promise(struct accuracy *accuracy, usec_t now, struct estimate *estimate);

/* Takes in a real start, and returns whether it was in the range. */
bool accuracy_score(struct accuracy *accuracy, const struct promise *promise, usec_t start);

struct accuracy_figures accuracy_figures(const struct accuracy *accuracy);
