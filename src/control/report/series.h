/* series.h: counters and histograms, kept by subject.  A series begins with its first event. */
#pragma once

#include "usher/base/exposition.h"
#include "usher/base/table.h"
#include "usher/model/config.h"
#include "usher/model/queues.h"

enum subject_kind {
    SUBJECT_CLUSTER_QUEUE,
    SUBJECT_LOCAL_QUEUE,
    SUBJECT_COHORT,
    SUBJECT_DAEMON,
    N_SUBJECT_KINDS,
};

/* What a series is about. */
struct subject {
    enum subject_kind kind;
    atom_t namespace, name; /* NULL where they do not apply. */
};

/* Labels the samples that follow with 'subject'. */
static inline void
subject_label(const struct subject *subject, struct exposition *out)
{
    static const char *const keys[N_SUBJECT_KINDS] = {"cluster_queue", "name", "cohort"};
    out->subject[0] = (struct exposition_label){keys[subject->kind], subject->name};
    out->subject[1] =
        (struct exposition_label){subject->namespace ? "namespace" : NULL, subject->namespace};
}

/* Whether the LocalQueue, which may be NULL, is one that has series. */
static inline bool
subject_is_selected(const struct config *config, const struct local_queue *queue)
{
    const struct selector *selector = &config->metrics.local_queue_selector;
    return queue && config->metrics.local_queues &&
           (!selector->present || selector_matches(selector, &queue->labels));
}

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

/* A zeroed set is empty. */
struct series_set {
    struct table by_subject[N_SUBJECT_KINDS]; /* Of struct subject_series, by subject. */
};

void series_destroy(struct series_set *set);

/* Does nothing if subjects of that kind have no such metric. */
void series_count(struct series_set *set, const struct subject *subject,
                  const struct series_event *event);

void series_forget(struct series_set *set, const struct subject *subject);
void series_render(const struct series_set *set, struct exposition *out);
