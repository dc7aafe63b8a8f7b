/* key_table.h: every label and annotation of Usher and of Kueue, and where each has an effect. */
#pragma once

#include "usher/base/buf.h"

/* Bits.  One object's metadata can be several places at once: a Pod is a job and a template too. */
enum key_place {
    ON_CLUSTER_QUEUE = 1 << 0,
    ON_COHORT = 1 << 1,
    ON_JOB = 1 << 2,
    ON_BATCH_JOB = 1 << 3,
    ON_POD = 1 << 4,
    ON_TEMPLATE = 1 << 5,
    ON_WORKLOAD = 1 << 6,
    ON_FLAVOR = 1 << 7,
    ON_PROVISIONING_CONFIG = 1 << 8,
};

enum key_form {
    AS_LABEL = 1 << 0,
    AS_ANNOTATION = 1 << 1,
};

/* A key that people set. */
struct user_key {
    const char *key;
    unsigned places, forms;
};

const struct user_key *user_key_find(const char *key);

/* Whether 'key' has the prefix "usher/" or "kueue.x-k8s.io/", but neither project defines it. */
bool key_is_unknown(const char *key);

/* The key that an unknown 'key' most likely stands for, or NULL.  Keys of 'places' come first. */
const char *key_nearest(const char *key, unsigned places);

/* The key that 'key' is but for a misspelt prefix, as in "kueue.k8s.io/queue-name"; or NULL. */
const char *key_with_right_prefix(const char *key);

/* Appends the names of 'places', like "ClusterQueue or Cohort". */
void key_places_print(unsigned places, struct buf *out);
