#include "usage_annotations.h"

#include <math.h>
#include <stdio.h>

#include "control/api/patch.h"
#include "usher/base/log.h"
#include "usher/model/names.h"
#include "usher/sched/history.h"

#define ANNOTATIONS "metadata.annotations"
#define TOLERANCE 0.01

void
usage_annotations_read(struct usage_annotations *annotations, const cJSON *object)
{
    atom_set(&annotations->weight, meta_annotation(object, ANNOTATION_EFFECTIVE_WEIGHT));
    atom_set(&annotations->usage, meta_annotation(object, ANNOTATION_PAST_USAGE));
    atom_set(&annotations->warning, meta_annotation(object, ANNOTATION_USAGE_WARNING));
}

static void
want(cJSON **patch, const char *key, const char *stored, const char *value)
{
    if (!str_equal(stored, value)) {
        patch_set_string(patch, ANNOTATIONS, key, value);
    }
}

static bool
is_near(const char *stored, double value, double tolerance)
{
    return stored && fabs(strtod(stored, NULL) - value) <= tolerance;
}

/* Small drifts are not written, except that a usage that has decayed to 0 is shown exactly. */
static void
want_figures(cJSON **patch, const struct usage_annotations *stored,
             const struct history_figures *present)
{
    double weight = present->effective_weight;
    if (present->used <= 0 || !is_near(stored->weight, weight, TOLERANCE * weight) ||
        !is_near(stored->usage, present->used, TOLERANCE)) {
        char text[32];
        snprintf(text, sizeof text, "%.4g", weight);
        want(patch, ANNOTATION_EFFECTIVE_WEIGHT, stored->weight, text);
        snprintf(text, sizeof text, "%.4g", round(present->used * 1e4) / 1e4);
        want(patch, ANNOTATION_PAST_USAGE, stored->usage, text);
    }
}

static void
want_warning(struct records *records, cJSON **patch, const struct meta *object, const char *stored,
             atom_t root)
{
    char *warning = root ? xasprintf("All quota under Cohort %s is the queues' own nominalQuota, "
                                     "which usage history never takes away. Move the quota that "
                                     "is to be shared over time to the Cohort",
                                     root)
                         : NULL;
    want(patch, ANNOTATION_USAGE_WARNING, stored, warning);
    if (warning && !stored) {
        struct event_subject subject = {&records->cache->cluster_queues->type->resource, NULL,
                                        object->name, object->uid};
        event_emit(records->runtime->events, &subject, EVENT_ROUTINE_WARNING, "NoSharedQuota", "%s",
                   warning);
        LOG_WARN("usage history has no quota to share out", "clusterQueue", object->name, "advice",
                 warning);
    }
    free(warning);
}

cJSON *
usage_annotations_plan(struct records *records, enum queue_kind kind, const struct meta *object,
                       const struct usage_annotations *stored)
{
    if (kind != KIND_COHORT && kind != KIND_CLUSTER_QUEUE && kind != KIND_LOCAL_QUEUE) {
        return NULL;
    }
    struct history_subject subject = {
        .kind = kind == KIND_COHORT          ? HISTORY_COHORT
                : kind == KIND_CLUSTER_QUEUE ? HISTORY_CLUSTER_QUEUE
                                             : HISTORY_LOCAL_QUEUE,
        .namespace = object->namespace,
        .name = object->name,
    };
    struct history_figures present;
    cJSON *patch = NULL;
    if (sched_history_figures(records->sched, &subject, &present)) {
        want_figures(&patch, stored, &present);
    } else {
        want(&patch, ANNOTATION_EFFECTIVE_WEIGHT, stored->weight, NULL);
        want(&patch, ANNOTATION_PAST_USAGE, stored->usage, NULL);
    }
    want_warning(records, &patch, object, stored->warning, present.root_without_quota);
    return patch;
}
