/* rules.c: what a cluster refuses in an object that fits its schema.
 *
 * Most checks are the webhooks' own functions.  The rest are copies of the CRDs' CEL rules, which
 * Usher cannot run.  The tests compare the copies with a real API server. */

#include "findings.h"
#include "usher/jobs/serving_owner.h"
#include "usher/model/names.h"
#include "usher/model/validate.h"
#include "usher/model/validate_policy.h"

#define MAX_LEVELS 16

/* KubeRay's CRDs serve this beside the version that Usher watches, and the API server converts. */
#define OLDER_RAY_VERSION "ray.io/v1alpha1"

static bool
is(const struct field *parent, const char *path, const char *fallback, const char *value)
{
    return str_equal(str_or(json_string(parent->json, path), fallback), value);
}

static void
refuse_if(bool wrong, const struct field *parent, const char *path, const char *detail)
{
    if (wrong) {
        field_fail(FIELD_AT(parent, path), FIELD_FORBIDDEN, "%s", detail);
    }
}

static void
check_cluster_queue(const struct field *spec)
{
    refuse_if(json_get(spec->json, "flavorFungibility.preference") &&
                  !(is(spec, "flavorFungibility.whenCanBorrow", "", "TryNextFlavor") &&
                    is(spec, "flavorFungibility.whenCanPreempt", "TryNextFlavor", "TryNextFlavor")),
              spec, "flavorFungibility.preference",
              "needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor");
    refuse_if(is(spec, "preemption.reclaimWithinCohort", "Never", "Never") &&
                  !is(spec, "preemption.borrowWithinCohort.policy", "Never", "Never"),
              spec, "preemption.borrowWithinCohort.policy",
              "needs a reclaimWithinCohort other than Never");
}

static void
check_flavor(const struct field *spec)
{
    refuse_if(json_get(spec->json, "topologyName") &&
                  !json_first(json_get(spec->json, "nodeLabels")),
              spec, "topologyName", "needs at least one entry in nodeLabels");
    FIELD_FOR_EACH (toleration, FIELD_AT(spec, "tolerations")) {
        bool exists = is(&toleration, "operator", "", "Exists");
        refuse_if(!exists && !json_get(toleration.json, "key"), &toleration, "operator",
                  "must be Exists in a toleration without a key");
        refuse_if(exists && json_get(toleration.json, "value"), &toleration, "value",
                  "does not go with the operator Exists");
        refuse_if(json_get(toleration.json, "tolerationSeconds") &&
                      !is(&toleration, "effect", "", "NoExecute"),
                  &toleration, "tolerationSeconds", "needs the effect NoExecute");
    }
}

static void
check_topology(const struct field *spec)
{
    struct field levels = field_get(spec, "levels");
    if (json_count(levels.json) > MAX_LEVELS) {
        return;
    }
    FIELD_FOR_EACH (level, &levels) {
        refuse_if(level.json->next && is(&level, "nodeLabel", "", LABEL_HOSTNAME), &level,
                  "nodeLabel", LABEL_HOSTNAME " can only be the last level");
        for (const cJSON *other = json_first(levels.json); other != level.json;
             other = other->next) {
            refuse_if(json_equal(other, level.json), &level, "nodeLabel", "is already a level");
        }
    }
}

static void
check_local_queue(const struct field *spec)
{
    validate_quantity(FIELD_AT(spec, "fairSharing.weight"), &(quantity_t){0});
}

static void
check_job(struct audit *audit, const struct audit_object *object, struct field_errors *errors)
{
    const struct config *config = audit->config;
    struct job_context setting = {.topology_aware = !config || config->topology_aware};
    const char *api_version = json_string(object->json, "apiVersion");
    const struct job_kind *kind = job_catalog_find(audit->catalog, api_version, object->kind);
    const struct job_kind *same_name = job_kind_find(api_version, object->kind);
    if (kind || (same_name && str_equal(api_version, OLDER_RAY_VERSION))) {
        job_validate(kind ? kind : same_name, object->json, NULL, &setting, errors);
    } else if (same_name) {
        job_validate_version(same_name, object->json, errors);
    } else if (serving_kind_of(object->json)) {
        kind = serving_kind_of(object->json);
        /* Findings point into the copy, whose values keep their lines. */
        cJSON *marked = json_add(audit->documents, NULL, json_copy(object->json));
        serving_owner_mark(kind, marked, NULL, &setting);
        serving_owner_validate(kind, marked, NULL, &setting, errors);
    } else {
        pod_validate(object->json, NULL, &setting, errors);
    }
}

void
rules_check(struct audit *audit, const struct audit_object *object)
{
    static const struct {
        const char *kind;
        void (*webhook)(const cJSON *, const cJSON *, struct field_errors *);
        void (*check_spec)(const struct field *);
    } kinds[] = {
        {"Budget", validate_policy, NULL},
        {"ClusterQueue", validate_cluster_queue, check_cluster_queue},
        {"Cohort", validate_cohort, NULL},
        {"LocalQueue", NULL, check_local_queue},
        {"ProvisioningRequestConfig", validate_provisioning_config, NULL},
        {"QueuePolicy", validate_policy, NULL},
        {"Reservation", validate_policy, NULL},
        {"ResourceFlavor", validate_flavor, check_flavor},
        {"Topology", NULL, check_topology},
        {"Workload", validate_workload, NULL},
    };
    struct field_errors errors = {0};
    struct field root = field_root(object->json, &errors), spec = field_get(&root, "spec");
    if (object->is_job) {
        check_job(audit, object, &errors);
    }
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (kinds[i].webhook && str_equal(kinds[i].kind, object->kind)) {
            kinds[i].webhook(object->json, NULL, &errors);
        }
        if (kinds[i].check_spec && str_equal(kinds[i].kind, object->kind)) {
            kinds[i].check_spec(&spec);
        }
    }
    audit_report(audit, object, SEVERITY_ERROR, &errors);
}
