/* job_rules.h: what a job's owner asks of its start, in usher/after and usher/sweep. */
#pragma once

#include "usher/model/meta.h"

enum awaited_outcome {
    AWAIT_SUCCEEDED,
    AWAIT_FAILED,
    AWAIT_ENDED,
};

/* Why a dependency is not met yet.  The controller finds that out, for the scheduler to say. */
enum dependency_state {
    DEPENDENCY_UNFINISHED,
    DEPENDENCY_ABSENT,     /* The namespace has no such queued job yet. */
    DEPENDENCY_IMPOSSIBLE, /* The job has ended in another way. */
    DEPENDENCY_CYCLE,      /* The job waits for this one, directly or through others. */
};

struct dependency {
    atom_t job; /* The name of a queued job of the same namespace. */
    enum awaited_outcome outcome;
    enum dependency_state state;
};

/* Interned. */
struct job_rules {
    atom_t sweep;
    int32_t sweep_limit; /* 0 for none. */
    SPAN(struct dependency) after;
};

/* Returns a new reference to a copy of 'draft', or NULL if that asks for nothing. */
const struct job_rules *job_rules_make(const struct job_rules *draft);
