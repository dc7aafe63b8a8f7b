/* labels.h: labels, label selectors, taints and tolerations. */
#pragma once

#include "usher/model/meta.h"

struct label {
    atom_t key, value; /* An empty value is "", not NULL. */
};

/* Sorted by key. */
typedef SPAN(struct label) label_span;

void labels_decode(void *owner, const cJSON *map, label_span *labels);
atom_t labels_get(const label_span *labels, const char *key); /* NULL if absent. */
bool labels_equal(const label_span *a, const label_span *b);
bool labels_contain(const label_span *labels, const label_span *subset);

enum match_operator {
    MATCH_IN,
    MATCH_NOT_IN,
    MATCH_EXISTS,
    MATCH_DOES_NOT_EXIST,
    MATCH_GT,
    MATCH_LT,
};
extern const char *const match_operator_names[];

struct requirement {
    atom_t key;
    enum match_operator op;
    atom_span values;
};

typedef SPAN(struct requirement) requirement_span;

bool requirement_matches(const struct requirement *requirement, const label_span *labels);

/* A label selector, with matchLabels as MATCH_IN.  An absent selector matches nothing. */
struct selector {
    bool present;
    requirement_span requirements;
};

/* Returns NULL, or what is wrong, as an atom of 'owner'. */
atom_t selector_decode(void *owner, const cJSON *json, struct selector *selector);
bool selector_matches(const struct selector *selector, const label_span *labels);

enum taint_effect {
    EFFECT_ANY, /* In tolerations only. */
    EFFECT_NO_SCHEDULE,
    EFFECT_PREFER_NO_SCHEDULE,
    EFFECT_NO_EXECUTE,
};

struct taint {
    atom_t key, value;
    enum taint_effect effect;
};

struct toleration {
    atom_t key, value;
    enum match_operator op; /* MATCH_IN stands for Equal. */
    enum taint_effect effect;
    int64_t seconds; /* tolerationSeconds, or -1 for ever. */
};

typedef SPAN(struct taint) taint_span;
typedef SPAN(struct toleration) toleration_span;

void taints_decode(void *owner, const cJSON *array, taint_span *taints);
void tolerations_decode(void *owner, const cJSON *array, toleration_span *tolerations);
cJSON *toleration_encode(const struct toleration *toleration);
const char *taint_effect_name(enum taint_effect effect);

/* Whether the effect is NoSchedule or NoExecute. */
bool taint_blocks_scheduling(const struct taint *taint);

/* A toleration of 'taint', by preference one with no time limit, or NULL. */
const struct toleration *tolerations_find(const toleration_span *tolerations,
                                          const struct taint *taint);
