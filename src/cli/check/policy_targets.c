/* policy_targets.c: compares the kinds of policy.usher with the queues in the same files. */
#include "findings.h"
#include "usher/base/clock.h"
#include "usher/model/validate_policy.h"

struct decoded_objects {
    struct table cluster_queues, cohorts, local_queues, flavors;
    bool has_policies;
};

static void
add_decoded(struct audit *audit, struct table *table, const struct audit_object *object,
            const void *decoded)
{
    table_put(table, object->namespace, object->name, rc_adopt(audit->owner, decoded));
}

static void
decode_object(struct audit *audit, const struct audit_object *object, struct decoded_objects *all)
{
    if (str_equal(object->kind, "ClusterQueue")) {
        add_decoded(audit, &all->cluster_queues, object, cluster_queue_decode(object->json));
    } else if (str_equal(object->kind, "Cohort")) {
        add_decoded(audit, &all->cohorts, object, cohort_decode(object->json));
    } else if (str_equal(object->kind, "LocalQueue")) {
        add_decoded(audit, &all->local_queues, object, local_queue_decode(object->json));
    } else if (str_equal(object->kind, "ResourceFlavor")) {
        add_decoded(audit, &all->flavors, object, flavor_decode(object->json));
    }
}

void
policy_targets_check(struct audit *audit)
{
    struct decoded_objects all = {0};
    VEC_FOR_EACH (object, &audit->objects) {
        all.has_policies |= policy_kind_of((*object)->json) != N_POLICY_KINDS;
    }
    VEC_FOR_EACH (object, &audit->objects) {
        if (all.has_policies && str_nonempty((*object)->name)) {
            decode_object(audit, *object, &all);
        }
    }
    struct policy_context context = {
        .cluster_queues = &all.cluster_queues,
        .cohorts = &all.cohorts,
        .local_queues = &all.local_queues,
        .flavors = &all.flavors,
        .absence = "these files have no",
        .partial = audit->partial,
        .now = clock_wall(),
    };
    VEC_FOR_EACH (object, &audit->objects) {
        struct field_errors warnings = {0};
        policy_find_warnings((*object)->json, &context, &warnings);
        audit_report(audit, *object, SEVERITY_WARNING, &warnings);
    }
    table_destroy(&all.cluster_queues);
    table_destroy(&all.cohorts);
    table_destroy(&all.local_queues);
    table_destroy(&all.flavors);
}
