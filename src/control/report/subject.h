/* subject.h: what a series is about. */
#pragma once

#include "usher/base/exposition.h"
#include "usher/model/config.h"
#include "usher/model/queues.h"

enum subject_kind {
    SUBJECT_CLUSTER_QUEUE,
    SUBJECT_LOCAL_QUEUE,
    SUBJECT_COHORT,
    SUBJECT_DAEMON,
    N_SUBJECT_KINDS,
};

struct subject {
    enum subject_kind kind;
    atom_t namespace, name; /* NULL where they do not apply. */
};

/* Has the samples that follow name 'subject'. */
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
