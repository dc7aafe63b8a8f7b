/* job_rules.h: what a job's owner asks of its start, in usher/after and usher/sweep. */
#pragma once

#include "usher/base/buf.h"
#include "usher/model/meta.h"

#define MAX_DEPENDENCIES 1000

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

/* The texts of the three annotations.  Each is NULL if it is absent. */
struct job_rules_text {
    const char *after, *sweep, *sweep_limit;
};

struct job_rules_error {
    const char *key; /* The annotation that is wrong, or NULL. */
    char cause[160]; /* It quotes nothing but valid names. */
};

/* Returns as job_rules_make(), with every dependency DEPENDENCY_UNFINISHED, in the order given and
 * each once.  On failure it returns NULL and sets 'error->key'.  'own_name' may be NULL. */
const struct job_rules *job_rules_parse(struct job_rules_text text, const char *own_name,
                                        struct job_rules_error *error);

/* Likewise from the annotations of a job or a Workload. */
const struct job_rules *job_rules_read(const cJSON *object, struct job_rules_error *error);

/* Likewise, but 'owner' keeps the result, and 'meta' gets the error. */
const struct job_rules *job_rules_decode(void *owner, const cJSON *object, struct meta *meta);

/* Appends to a list in the form of usher/after. */
void dependency_print(const struct dependency *dependency, struct buf *list);

/* Adds the annotations that ask for 'rules', which may be NULL.  In a merge patch, those that must
 * be absent are null. */
void job_rules_encode(const struct job_rules *rules, bool is_patch, cJSON *annotations);

/* usher/met: the dependencies of a Workload that are met for good, as the 'after' of the result.
 * Any other text, or NULL, gives NULL.  The caller frees the encoding of such a 'list'. */
const struct job_rules *met_dependencies_decode(const char *text);
char *met_dependencies_encode(const char *list);
