#include "key_table.h"

#include <string.h>

#include "usher/base/spell.h"
#include "usher/jobs/queued_pod.h"
#include "usher/jobs/user.h"
#include "usher/model/provisioning.h"

#define USHER_PREFIX "usher/"
#define KUEUE_PREFIX KUEUE_GROUP "/"

/* A name this long that is part of a known one, like "queue", is taken to stand for that. */
#define SHORTEST_PART 4

static const struct user_key rows[] = {
    {LABEL_QUEUE_NAME, ON_JOB, AS_LABEL},
    {LABEL_PRIORITY_CLASS, ON_JOB, AS_LABEL},
    {LABEL_MAX_EXEC_TIME, ON_JOB, AS_LABEL},
    {LABEL_PREBUILT_WORKLOAD, ON_JOB, AS_LABEL | AS_ANNOTATION},
    {ANNOTATION_ELASTIC, ON_JOB | ON_WORKLOAD, AS_ANNOTATION},
    {ANNOTATION_GATED_BY, ON_JOB | ON_WORKLOAD, AS_ANNOTATION},
    {ANNOTATION_HOLD, ON_JOB | ON_WORKLOAD, AS_ANNOTATION},
    {ANNOTATION_EXPECTED_RUNTIME, ON_JOB | ON_WORKLOAD, AS_ANNOTATION},
    {ANNOTATION_AFTER, ON_JOB | ON_WORKLOAD, AS_ANNOTATION},
    {ANNOTATION_SWEEP, ON_JOB | ON_WORKLOAD, AS_ANNOTATION},
    {ANNOTATION_SWEEP_LIMIT, ON_JOB | ON_WORKLOAD, AS_ANNOTATION},
    {ANNOTATION_MIN_PARALLELISM, ON_BATCH_JOB, AS_ANNOTATION},
    {ANNOTATION_COMPLETIONS_EQUAL, ON_BATCH_JOB, AS_ANNOTATION},

    {ANNOTATION_REQUIRED_TOPOLOGY, ON_TEMPLATE, AS_ANNOTATION},
    {ANNOTATION_PREFERRED_TOPOLOGY, ON_TEMPLATE, AS_ANNOTATION},
    {ANNOTATION_UNCONSTRAINED_TOPOLOGY, ON_TEMPLATE, AS_ANNOTATION},
    {ANNOTATION_SLICE_TOPOLOGY, ON_TEMPLATE, AS_ANNOTATION},
    {ANNOTATION_SLICE_SIZE, ON_TEMPLATE, AS_ANNOTATION},
    {ANNOTATION_SLICE_CONSTRAINTS, ON_TEMPLATE, AS_ANNOTATION},
    {ANNOTATION_GROUP_NAME, ON_TEMPLATE, AS_ANNOTATION},
    {ANNOTATION_POD_INDEX_OFFSET, ON_TEMPLATE, AS_ANNOTATION},

    {LABEL_POD_GROUP, ON_POD, AS_LABEL | AS_ANNOTATION},
    {LABEL_POD_GROUP_INDEX, ON_POD, AS_LABEL},
    {ANNOTATION_POD_GROUP_INDEX_LABEL, ON_POD, AS_ANNOTATION},
    {ANNOTATION_POD_GROUP_TOTAL, ON_POD, AS_ANNOTATION},
    {ANNOTATION_POD_GROUP_FAST, ON_POD, AS_ANNOTATION},
    {ANNOTATION_POD_GROUP_SERVING, ON_POD, AS_ANNOTATION},
    {ANNOTATION_RETRIABLE, ON_POD, AS_ANNOTATION},

    {ANNOTATION_PREEMPTION_FENCE, ON_COHORT, AS_ANNOTATION},
    {ANNOTATION_MIN_RUNTIME, ON_CLUSTER_QUEUE | ON_COHORT, AS_ANNOTATION},
    {ANNOTATION_BACKFILL, ON_CLUSTER_QUEUE, AS_ANNOTATION},
    {ANNOTATION_DEFAULT_RUNTIME, ON_CLUSTER_QUEUE, AS_ANNOTATION},
    {ANNOTATION_MAX_RUNTIME, ON_CLUSTER_QUEUE, AS_ANNOTATION},
    {ANNOTATION_QUOTA_FROM_NODES, ON_FLAVOR, AS_ANNOTATION},
    {ANNOTATION_PROVISIONING_TIMEOUT, ON_PROVISIONING_CONFIG, AS_ANNOTATION},
};
static const SPAN(struct user_key) user_keys = {rows, ARRAY_SIZE(rows)};

/* These are accepted anywhere, since copies of stored objects carry them. */
static const char *const other_keys[] = {
    /* Written by Usher. */
    ANNOTATION_ADDED,
    ANNOTATION_CLAIM,
    ANNOTATION_CLASS_VALUE,
    ANNOTATION_EFFECTIVE_WEIGHT,
    ANNOTATION_GROUP_WORKLOAD,
    ANNOTATION_MADE_FOR,
    ANNOTATION_MET,
    ANNOTATION_PAST_USAGE,
    ANNOTATION_PLACE,
    ANNOTATION_QUEUED_AT,
    ANNOTATION_RECORDED,
    ANNOTATION_ROLE,
    ANNOTATION_STOPPING,
    ANNOTATION_SUSPENDING_PARENT,
    ANNOTATION_TOP,
    ANNOTATION_USAGE_WARNING,
    ANNOTATION_USER,
    ANNOTATION_WORKLOAD,
    LABEL_CLUSTER_QUEUE,
    LABEL_JOB_UID,
    LABEL_LOCAL_QUEUE,
    LABEL_MANAGED,
    LABEL_POD_SET,
    LABEL_USER_CHECKED,
    KUEUE_PREFIX "component-workload-index",
    KUEUE_PREFIX "job-owner-gvk",
    KUEUE_PREFIX "job-owner-name",
    USHER_PREFIX "config-checksum",
    USHER_PREFIX "history",
    USHER_PREFIX "set-aside",
    USHER_PREFIX "v1beta1",

    /* Of features of Kueue v0.19 that Usher lacks. */
    KUEUE_PREFIX "auto-generated",
    KUEUE_PREFIX "concurrent-admission-parent",
    KUEUE_PREFIX "multikueue-origin",
    KUEUE_PREFIX "multikueue-origin-uid",
    KUEUE_PREFIX "multikueue-worker-workload-pod",
    KUEUE_PREFIX "podset-replica-sizes",
    KUEUE_PREFIX "priority-boost",
    KUEUE_PREFIX "raycluster-generation",
    KUEUE_PREFIX "raycluster-podset-replica-sizes",
    KUEUE_PREFIX "safe-to-forcefully-delete",
    KUEUE_PREFIX "workload-allowed-resource-flavors",
    KUEUE_PREFIX "workload-slice-name",
    KUEUE_PREFIX "workload-slice-replacement-for",
};

static bool
has_own_prefix(const char *key)
{
    return str_has_prefix(key, USHER_PREFIX) || str_has_prefix(key, KUEUE_PREFIX);
}

/* What follows the prefix of a key that has one. */
static const char *
name_of(const char *key)
{
    return strchr(key, '/') + 1;
}

const struct user_key *
user_key_find(const char *key)
{
    VEC_FOR_EACH (row, &user_keys) {
        if (!strcmp(row->key, key)) {
            return row;
        }
    }
    return NULL;
}

bool
key_is_unknown(const char *key)
{
    return has_own_prefix(key) && !user_key_find(key) &&
           str_index(key, other_keys, ARRAY_SIZE(other_keys)) < 0;
}

/* Compares names without their prefixes, which would make any two short keys look alike. */
static const char *
nearest_of(const char *name, unsigned places)
{
    struct spelling spelling = {.typed = name};
    const char *nearest = NULL, *containing = NULL;
    VEC_FOR_EACH (row, &user_keys) {
        if (row->places & places) {
            spell_consider(&spelling, name_of(row->key));
            nearest = spelling.best == name_of(row->key) ? row->key : nearest;
            if (!containing && strlen(name) >= SHORTEST_PART && strstr(name_of(row->key), name)) {
                containing = row->key;
            }
        }
    }
    return str_or(nearest, containing);
}

const char *
key_nearest(const char *key, unsigned places)
{
    const char *nearest = nearest_of(name_of(key), places);
    return nearest ? nearest : nearest_of(name_of(key), ~places);
}

static bool
resembles_own_prefix(const char *key, size_t length)
{
    char *prefix = xstrndup(key, length);
    struct spelling spelling = {.typed = prefix};
    spell_consider(&spelling, USHER_PREFIX);
    spell_consider(&spelling, KUEUE_PREFIX);
    bool resembles =
        spelling.best || str_has_prefix(prefix, "usher") || str_has_prefix(prefix, "kueue");
    free(prefix);
    return resembles;
}

const char *
key_with_right_prefix(const char *key)
{
    size_t length = strlen(key);
    VEC_FOR_EACH (row, &user_keys) {
        size_t n = strlen(name_of(row->key));
        if (length > n && !strcmp(key + length - n, name_of(row->key)) &&
            strchr("/.-_", key[length - n - 1]) && !has_own_prefix(key) &&
            resembles_own_prefix(key, length - n)) {
            return row->key;
        }
    }
    return NULL;
}

void
key_places_print(unsigned places, struct buf *out)
{
    /* In the order of the bits. */
    static const char *const names[] = {"ClusterQueue",
                                        "Cohort",
                                        "job",
                                        "batch/v1 Job that is queued by itself",
                                        "queued Pod",
                                        "pod template",
                                        "Workload",
                                        "ResourceFlavor",
                                        "ProvisioningRequestConfig"};
    const char *separator = "";
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (places >> i & 1) {
            buf_printf(out, "%s%s", separator, names[i]);
            separator = " or ";
        }
    }
}
