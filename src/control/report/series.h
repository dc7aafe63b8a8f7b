/* series.h: counters and histograms, kept by subject.  A series begins with its first event. */
#pragma once

#include "subject.h"
#include "usher/base/table.h"

enum series_id {
    SERIES_ATTEMPTS,
    SERIES_ATTEMPT_TIME,
    SERIES_PASS_TIME,
    SERIES_CREATION_TIME,
    SERIES_RESERVED,
    SERIES_RESERVED_WAIT,
    SERIES_ADMITTED,
    SERIES_ADMITTED_WAIT,
    SERIES_CHECKS_WAIT,
    SERIES_READY_WAIT,
    SERIES_ADMITTED_TO_READY,
    SERIES_FINISHED,
    SERIES_EVICTED,
    SERIES_EVICTED_ONCE,
    SERIES_READY_TO_EVICTED,
    SERIES_EVICTION_TIME,
    SERIES_PREEMPTED,
    SERIES_UNGATE_TIME,
    N_SERIES,
};

#define SERIES_MAX_LABELS 3

struct series_event {
    enum series_id id;
    const char *labels[SERIES_MAX_LABELS]; /* Values, in the order of the metric's keys. */
    usec_t duration;                       /* For a histogram. */
};

/* A zeroed one is empty. */
struct series_set {
    struct table by_subject[N_SUBJECT_KINDS]; /* By namespace and name. */
};

void series_destroy(struct series_set *set);

/* Does nothing if subjects of that kind have no such metric. */
void series_count(struct series_set *set, const struct subject *subject,
                  const struct series_event *event);

void series_forget(struct series_set *set, const struct subject *subject);
void series_render(const struct series_set *set, struct exposition *out);
