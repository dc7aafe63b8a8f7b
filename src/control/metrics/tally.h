/* tally.h: counters and histograms, kept by subject.  A series begins with its first event. */
#pragma once

#include "subject.h"
#include "usher/base/table.h"

enum tally_id {
    TALLY_ATTEMPTS,
    TALLY_ATTEMPT_TIME,
    TALLY_PASS_TIME,
    TALLY_CREATION_TIME,
    TALLY_RESERVED,
    TALLY_RESERVED_WAIT,
    TALLY_ADMITTED,
    TALLY_ADMITTED_WAIT,
    TALLY_CHECKS_WAIT,
    TALLY_READY_WAIT,
    TALLY_ADMITTED_TO_READY,
    TALLY_FINISHED,
    TALLY_EVICTED,
    TALLY_EVICTED_ONCE,
    TALLY_READY_TO_EVICTED,
    TALLY_EVICTION_TIME,
    TALLY_PREEMPTED,
    TALLY_UNGATE_TIME,
    N_TALLIES,
};

#define TALLY_MAX_LABELS 3

struct tally_event {
    enum tally_id id;
    const char *labels[TALLY_MAX_LABELS]; /* Values, in the order of the metric's keys. */
    usec_t duration;                      /* For a histogram. */
};

/* A zeroed one is empty. */
struct tallies {
    struct table accounts[N_SUBJECT_KINDS]; /* By namespace and name. */
};

void tallies_destroy(struct tallies *tallies);

/* Does nothing if subjects of that kind have no such metric. */
void tallies_count(struct tallies *tallies, const struct subject *subject,
                   const struct tally_event *event);

bool tallies_have(const struct tallies *tallies, const struct subject *subject);
void tallies_forget(struct tallies *tallies, const struct subject *subject);
void tallies_render(const struct tallies *tallies, struct exposition *out);
