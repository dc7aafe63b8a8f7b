/* accuracy.h: compares estimates with real starts, and corrects the ranges of new estimates.
 *
 * A forecast cannot see later arrivals, and has errors of its own.  So each end of a range is
 * scaled by the factor that would have left one in ten of the latest starts beyond that end.
 * Each footing has its own factors, so that well-founded estimates do not narrow thin ones. */
#pragma once

#include "usher/forecast/forecast.h"

/* How many of the latest starts are used. */
#define ACCURACY_WINDOW 1000

/* An estimate as it was given, kept until its workload starts. */
struct issued_estimate {
    usec_t made_at;            /* 0 for none. */
    float wait, least, most;   /* In seconds from 'made_at'. */
    float raw_least, raw_most; /* The range before correction. */
    enum estimate_footing footing;
};

struct accuracy_figures {
    uint64_t n_scored, n_in_range; /* Of all starts. */
    usec_t median_error;           /* Over the last ACCURACY_WINDOW starts, like 'coverage'. */
    double coverage;
};

struct accuracy;

struct accuracy *accuracy_create(void);
void accuracy_destroy(struct accuracy *accuracy);

/* Corrects the range of 'estimate', which is known and was made at 'now'.  Returns what to
 * score. */
struct issued_estimate accuracy_issue(struct accuracy *accuracy, usec_t now,
                                      struct estimate *estimate);

/* Records the real 'start' of a workload, and returns whether it was in the issued range. */
bool accuracy_score(struct accuracy *accuracy, const struct issued_estimate *issued, usec_t start);

struct accuracy_figures accuracy_figures(const struct accuracy *accuracy);
