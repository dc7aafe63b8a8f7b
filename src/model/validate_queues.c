/* The rules for ClusterQueues, Cohorts, ResourceFlavors and ProvisioningRequestConfigs. */
#include "usher/model/validate.h"

#include "usher/model/meta.h"
#include "usher/model/names.h"
#include "usher/model/provisioning.h"

/* The CRDs' limits.  Checking them again bounds the searches below for any input. */
#define MAX_GROUPS 16
#define MAX_LIST_LENGTH 64
#define MAX_TAINTS 8

#define MAX_NAMES_IN_ALL 256
#define MAX_QUOTAS_PER_GROUP 512

typedef VEC(const char *) name_vec;

static bool
names_contain(const name_vec *names, const char *name)
{
    VEC_FOR_EACH (each, names) {
        if (str_equal(*each, name)) {
            return true;
        }
    }
    return false;
}

static void
names_add_unique(name_vec *names, const struct field *name)
{
    if (names_contain(names, field_string(name))) {
        field_fail(name, FIELD_DUPLICATE, "may appear only once, in one resource group");
    }
    VEC_PUSH(names, field_string(name));
}

/* A ClusterQueue or a Cohort whose resource groups are being walked. */
struct tree_member_check {
    bool is_cohort, has_parent;
    name_vec flavors, resources;
};

static bool
check_limit(const struct tree_member_check *member, const struct field *field, quantity_t *limit)
{
    if (field->json && !member->has_parent) {
        field_fail(field, FIELD_INVALID, "must not be set without spec.%s",
                   member->is_cohort ? "parentName" : "cohortName");
    }
    return validate_quantity(field, limit);
}

static void
check_quota(const struct tree_member_check *member, const struct field *quota)
{
    struct field lending_field = field_get(quota, "lendingLimit");
    quantity_t nominal, borrowing, lending;

    bool has_nominal = validate_quantity(FIELD_AT(quota, "nominalQuota"), &nominal);
    check_limit(member, FIELD_AT(quota, "borrowingLimit"), &borrowing);
    /* A Cohort lends its members' quota as well as its own, so its limit may exceed its own. */
    if (check_limit(member, &lending_field, &lending) && has_nominal && lending > nominal &&
        !member->is_cohort) {
        field_fail(&lending_field, FIELD_INVALID, "must be less than or equal to the nominalQuota");
    }
}

static void
check_flavor_quotas(const struct tree_member_check *member, const struct field *flavor,
                    const cJSON *covered)
{
    struct field quotas = field_get(flavor, "resources");
    if (json_count(quotas.json) != json_count(covered)) {
        field_fail(&quotas, FIELD_INVALID, "must list exactly the coveredResources");
        return;
    }
    const cJSON *expected = json_first(covered);
    FIELD_FOR_EACH (quota, &quotas) {
        struct field name = field_get(&quota, "name");
        if (!json_equal(name.json, expected)) {
            field_fail(&name, FIELD_INVALID, "must match the name in coveredResources[%zu]",
                       quota.index);
        }
        check_quota(member, &quota);
        expected = expected->next;
    }
}

static void
check_group(struct tree_member_check *member, const struct field *group)
{
    struct field covered = field_get(group, "coveredResources");
    struct field flavors = field_get(group, "flavors");
    if (!field_check_length(&covered, MAX_LIST_LENGTH) ||
        !field_check_length(&flavors, MAX_LIST_LENGTH)) {
        return;
    }
    size_t n_quotas = json_count(covered.json) * json_count(flavors.json);
    if (n_quotas > MAX_QUOTAS_PER_GROUP) {
        field_fail(group, FIELD_INVALID,
                   "must have at most %d pairs of flavor and resource, and has %zu",
                   MAX_QUOTAS_PER_GROUP, n_quotas);
    }

    FIELD_FOR_EACH (resource, &covered) {
        field_check_qualified_name(&resource);
        names_add_unique(&member->resources, &resource);
    }
    FIELD_FOR_EACH (flavor, &flavors) {
        names_add_unique(&member->flavors, FIELD_AT(&flavor, "name"));
        check_flavor_quotas(member, &flavor, covered.json);
    }
}

static void
check_total(const struct field *groups, const name_vec *names, const char *what)
{
    if (names->n > MAX_NAMES_IN_ALL) {
        field_fail(groups, FIELD_INVALID, "must have at most %d %s in all, and has %zu",
                   MAX_NAMES_IN_ALL, what, names->n);
    }
}

static void
check_weight(const struct field *root)
{
    struct field field = field_get(root, "spec.fairSharing.weight");
    quantity_t billionths;
    if (validate_quantity(&field, &billionths) && billionths == 1) {
        field_fail(&field, FIELD_INVALID, "must be 0 or greater than 1n");
    }
}

static void
check_min_runtime(const struct field *root)
{
    struct field field = FIELD_ANNOTATION(root, ANNOTATION_MIN_RUNTIME);
    usec_t duration;
    if (field.json && (!usec_parse_duration(field_string(&field), &duration) || duration < 0)) {
        field_fail(&field, FIELD_INVALID, "must be a duration, such as 90s, 10m or 1h30m");
    }
}

static void
check_member(struct tree_member_check *member, const struct field *root)
{
    struct field groups = field_get(root, "spec.resourceGroups");
    if (field_check_length(&groups, MAX_GROUPS)) {
        FIELD_FOR_EACH (group, &groups) {
            check_group(member, &group);
        }
    }
    check_total(&groups, &member->flavors, "flavors");
    check_total(&groups, &member->resources, "resources");
    check_weight(root);
    check_min_runtime(root);
}

static void
member_destroy(struct tree_member_check *member)
{
    VEC_DESTROY(&member->flavors);
    VEC_DESTROY(&member->resources);
}

static void
check_requirement(const struct field *requirement)
{
    struct field key = field_get(requirement, "key"), op = field_get(requirement, "operator");
    struct field values = field_get(requirement, "values");
    const char *name = field_string(&op);

    field_check_qualified_name(&key);
    if (str_equal(name, "In") || str_equal(name, "NotIn")) {
        if (!json_first(values.json)) {
            field_fail(&values, FIELD_REQUIRED, "must be set when the operator is %s", name);
        }
    } else if (!str_equal(name, "Exists") && !str_equal(name, "DoesNotExist")) {
        field_fail(&op, FIELD_INVALID, "must be In, NotIn, Exists or DoesNotExist");
    } else if (json_first(values.json)) {
        field_fail(&values, FIELD_FORBIDDEN, "may not be set when the operator is %s", name);
    }
    FIELD_FOR_EACH (value, &values) {
        field_check_label_value(&value);
    }
}

static void
check_selector(const struct field *selector)
{
    field_check_labels(FIELD_AT(selector, "matchLabels"));
    FIELD_FOR_EACH (requirement, FIELD_AT(selector, "matchExpressions")) {
        check_requirement(&requirement);
    }
}

static void
check_admission_checks(const struct field *checks, const name_vec *flavors)
{
    if (!field_check_length(checks, MAX_LIST_LENGTH)) {
        return;
    }
    FIELD_FOR_EACH (check, checks) {
        struct field on_flavors = field_get(&check, "onFlavors");
        if (!field_check_length(&on_flavors, MAX_LIST_LENGTH)) {
            continue;
        }
        FIELD_FOR_EACH (flavor, &on_flavors) {
            if (!names_contain(flavors, field_string(&flavor))) {
                field_fail(&flavor, FIELD_UNSUPPORTED, "must be a flavor in spec.resourceGroups");
            }
        }
    }
}

static int32_t
check_runtime(const struct field *field)
{
    int32_t seconds = meta_parse_seconds(field_string(field));
    if (field->json && !seconds) {
        field_fail(field, FIELD_INVALID, "must be a positive duration, such as 30m or 12h");
    }
    return seconds;
}

static void
check_backfill(const struct field *root)
{
    struct field backfill = FIELD_ANNOTATION(root, ANNOTATION_BACKFILL);
    struct field usual = FIELD_ANNOTATION(root, ANNOTATION_DEFAULT_RUNTIME);
    struct field most = FIELD_ANNOTATION(root, ANNOTATION_MAX_RUNTIME);
    field_check_true_or_false(&backfill);
    int32_t usual_seconds = check_runtime(&usual), most_seconds = check_runtime(&most);
    if (most_seconds && usual_seconds > most_seconds) {
        field_fail(&usual, FIELD_INVALID, "must not exceed " ANNOTATION_MAX_RUNTIME);
    }
}

static void
check_cluster_queue(const struct field *root, const void *aux UNUSED)
{
    struct tree_member_check member = {.has_parent =
                                           json_string(root->json, "spec.cohortName") != NULL};
    check_member(&member, root);
    check_backfill(root);
    check_selector(FIELD_AT(root, "spec.namespaceSelector"));
    check_admission_checks(FIELD_AT(root, "spec.admissionChecksStrategy.admissionChecks"),
                           &member.flavors);
    member_destroy(&member);
}

void
validate_cluster_queue(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    field_validate(object, old, check_cluster_queue, NULL, errors);
}

static void
check_cohort(const struct field *root, const void *aux UNUSED)
{
    struct tree_member_check member = {
        .is_cohort = true, .has_parent = json_string(root->json, "spec.parentName") != NULL};
    struct field fence = FIELD_ANNOTATION(root, ANNOTATION_PREEMPTION_FENCE);
    check_member(&member, root);
    field_check_true_or_false(&fence);
    member_destroy(&member);
}

void
validate_cohort(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    field_validate(object, old, check_cohort, NULL, errors);
}

static void
check_taint(const struct field *taint)
{
    struct field key = field_get(taint, "key"), value = field_get(taint, "value");
    field_check_qualified_name(&key);
    field_check_label_value(&value);
    for (const cJSON *other = json_first(taint->parent->json); other != taint->json;
         other = other->next) {
        if (json_equal(json_get(other, "key"), key.json) &&
            json_equal(json_get(other, "effect"), json_get(taint->json, "effect"))) {
            field_fail(taint, FIELD_DUPLICATE, "taints must be unique by key and effect");
            return;
        }
    }
}

static void
check_flavor(const struct field *root, const void *aux UNUSED)
{
    struct field taints = field_get(root, "spec.nodeTaints");
    struct field from_nodes = FIELD_ANNOTATION(root, ANNOTATION_QUOTA_FROM_NODES);
    field_check_true_or_false(&from_nodes);
    field_check_labels(FIELD_AT(root, "spec.nodeLabels"));
    if (field_check_length(&taints, MAX_TAINTS)) {
        FIELD_FOR_EACH (taint, &taints) {
            check_taint(&taint);
        }
    }
    field_check_tolerations(FIELD_AT(root, "spec.tolerations"));
}

void
validate_flavor(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    field_validate(object, old, check_flavor, NULL, errors);
}

static void
check_provisioning_config(const struct field *root, const void *aux UNUSED)
{
    struct field field = FIELD_ANNOTATION(root, ANNOTATION_PROVISIONING_TIMEOUT);
    usec_t duration;
    if (field.json && (!usec_parse_duration(field_string(&field), &duration) || duration <= 0)) {
        field_fail(&field, FIELD_INVALID, "must be a duration above 0, such as 30m or 2h");
    }
}

void
validate_provisioning_config(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    field_validate(object, old, check_provisioning_config, NULL, errors);
}
