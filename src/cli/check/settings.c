/* settings.c: finds settings that have no effect, and cycles of cohorts. */
#include <string.h>

#include "findings.h"
#include "usher/base/spell.h"

#define MAX_NAMES_IN_CYCLE 8

/* A cohort, whether or not an object defines it. */
struct audit_cohort {
    atom_t name;
    struct audit_cohort *parent;
    const struct audit_cohort *root;         /* In or under a cycle, one of the cycle's cohorts. */
    const struct audit_cohort *reached_from; /* The 'start' of the find_root() that passed it. */
    bool in_cycle;
};

struct audit_cohorts {
    struct audit *audit;
    struct table by_name;
    struct table lenders; /* By (root, "FLAVOR RESOURCE"): an object that lends that quota. */
    struct table shared;  /* The same keys, where more than one object lends. */
};

/* The object that is being checked. */
struct audit_subject {
    struct audit_cohorts *cohorts;
    const struct audit_object *object;
    const struct audit_cohort *root; /* Of its tree.  NULL for a ClusterQueue without a cohort. */
    struct field top, spec;
};

static bool
is_kind(const struct audit_object *object, const char *kind)
{
    return str_equal(object->kind, kind);
}

static struct audit_cohort *
ensure_cohort(struct audit_cohorts *cohorts, const char *name)
{
    void *owner = cohorts->audit->owner;
    struct audit_cohort *cohort = table_find(&cohorts->by_name, NULL, atom_find(name));
    if (name && !cohort) {
        cohort =
            rc_copy(owner, &(struct audit_cohort){.name = rc_atom(owner, name)}, 1, sizeof *cohort);
        table_put(&cohorts->by_name, NULL, cohort->name, cohort);
    }
    return cohort;
}

static struct audit_cohort *
cohort_of(struct audit_cohorts *cohorts, const struct audit_object *object)
{
    return is_kind(object, "Cohort") ? ensure_cohort(cohorts, object->name)
           : is_kind(object, "ClusterQueue")
               ? ensure_cohort(cohorts, json_string(object->json, "spec.cohortName"))
               : NULL;
}

static void
find_root(struct audit_cohort *start)
{
    struct audit_cohort *top = start;
    for (; top->parent && !top->reached_from; top = top->parent) {
        top->reached_from = start;
    }
    if (top->reached_from == start) { /* The walk reached a cohort twice, so there is a cycle. */
        for (struct audit_cohort *cohort = top; cohort && !cohort->in_cycle;
             cohort = cohort->parent) {
            cohort->in_cycle = true;
        }
    }
    const struct audit_cohort *root = top->root ? top->root : top;
    for (struct audit_cohort *cohort = start; cohort && !cohort->root; cohort = cohort->parent) {
        cohort->root = root;
    }
}

typedef void quota_fn(const struct audit_subject *subject, const struct field *quota, atom_t pair);

static void
visit_quotas(const struct audit_subject *subject, quota_fn *visit)
{
    FIELD_FOR_EACH (group, FIELD_AT(&subject->spec, "resourceGroups")) {
        FIELD_FOR_EACH (flavor, FIELD_AT(&group, "flavors")) {
            FIELD_FOR_EACH (quota, FIELD_AT(&flavor, "resources")) {
                visit(subject, &quota,
                      rc_printf(subject->cohorts->audit->owner, "%s %s",
                                str_or(json_string(flavor.json, "name"), ""),
                                str_or(json_string(quota.json, "name"), "")));
            }
        }
    }
}

static bool
is_zero(const struct field *field)
{
    quantity_t quantity;
    return field->json && quantity_decode(field->json, &quantity) && !quantity;
}

static void
count_lender(const struct audit_subject *subject, const struct field *quota, atom_t pair)
{
    bool keeps_all =
        is_kind(subject->object, "ClusterQueue") && is_zero(FIELD_AT(quota, "lendingLimit"));
    if (subject->root && !is_zero(FIELD_AT(quota, "nominalQuota")) && !keeps_all &&
        table_put(&subject->cohorts->lenders, subject->root, pair, subject->object)) {
        table_put(&subject->cohorts->shared, subject->root, pair, subject->object);
    }
}

static bool
can_borrow(const struct audit_subject *subject, atom_t pair)
{
    const struct audit_object *lender = table_find(&subject->cohorts->lenders, subject->root, pair);
    return subject->root && (subject->cohorts->audit->partial ||
                             table_find(&subject->cohorts->shared, subject->root, pair) ||
                             (lender && lender != subject->object));
}

static void
check_resource_name(const struct config *config, const struct field *name)
{
    static const char *const natives[] = {"cpu", "memory", "ephemeral-storage", "pods"};
    const char *text = str_or(field_string(name), "cpu");
    if (config && VEC_FIND(&config->resources.device_mappings, resource, atom_find(text))) {
        return;
    }
    struct spelling spelling = {.typed = text};
    for (size_t i = 0; i < ARRAY_SIZE(natives); i++) {
        spell_consider(&spelling, natives[i]);
    }
    spelling.best = !strcasecmp(text, "gpu") ? "nvidia.com/gpu" : spelling.best;
    if (spelling.best && !str_equal(spelling.best, text)) {
        field_fail(name, FIELD_INVALID, "no pod can request this; did you mean %s?", spelling.best);
    }
}

static void
check_quota(const struct audit_subject *subject, const struct field *quota, atom_t pair)
{
    struct field name = field_get(quota, "name"), nominal = field_get(quota, "nominalQuota");
    struct field limit = field_get(quota, "borrowingLimit");
    quantity_t amount;
    check_resource_name(subject->cohorts->audit->config, &name);
    if (str_equal(field_string(&name), "memory") && nominal.json &&
        quantity_decode(nominal.json, &amount) && amount > 0 && amount < 1024 * QUANTITY_ONE) {
        field_fail(&nominal, FIELD_INVALID, "this is in bytes; add a unit, such as Gi");
    }
    if (limit.json && !is_zero(&limit) && !can_borrow(subject, pair)) {
        field_fail(&limit, FIELD_FORBIDDEN,
                   "has no effect: nobody else in the cohort lends this flavor and resource");
    }
}

static void
note_quota(const struct audit_subject *subject, const struct field *quota, atom_t pair)
{
    struct field nominal = field_get(quota, "nominalQuota");
    if (is_zero(&nominal) &&
        (is_zero(FIELD_AT(quota, "borrowingLimit")) || !can_borrow(subject, pair))) {
        field_fail(&nominal, FIELD_FORBIDDEN,
                   "is 0 and none can be borrowed, so no job that asks for it can start here");
    }
}

/* Reports the field at 'path' of the spec, if it is set to something other than 'usual'. */
static void
report_setting(const struct audit_subject *subject, const char *path, const char *usual,
               const char *why)
{
    struct field field = field_get(&subject->spec, path);
    if (field.json && (!usual || !str_equal(field_string(&field), usual))) {
        field_fail(&field, FIELD_FORBIDDEN, "has no effect %s", why);
    }
}

static void
check_weight(const struct audit_subject *subject, const char *parent_key)
{
    const struct config *config = subject->cohorts->audit->config;
    quantity_t weight;
    const cJSON *json = json_get(subject->spec.json, "fairSharing.weight");
    if (!json || !quantity_decode(json, &weight) || weight == QUANTITY_ONE) {
        return;
    }
    if (!json_get(subject->spec.json, parent_key)) {
        report_setting(subject, "fairSharing.weight", NULL, "on what is in no cohort");
    } else if (config && !config->sched.fair_sharing && !config->sched.history.window) {
        report_setting(subject, "fairSharing.weight", NULL,
                       "unless the Configuration has fairSharing or usageHistory");
    }
}

static bool
has_choice_of_flavors(const cJSON *spec)
{
    JSON_FOR_EACH (group, json_get(spec, "resourceGroups")) {
        if (json_count(json_get(group, "flavors")) > 1) {
            return true;
        }
    }
    return false;
}

static void
check_cluster_queue(const struct audit_subject *subject)
{
    const cJSON *spec = subject->spec.json;
    const struct config *config = subject->cohorts->audit->config;
    struct field selector = field_get(&subject->spec, "namespaceSelector");
    struct field groups = field_get(&subject->spec, "resourceGroups");
    if (!selector.json) {
        field_fail(&selector, FIELD_REQUIRED,
                   "is missing, so the queue admits nothing; {} selects every namespace");
    }
    if (!json_first(groups.json)) {
        field_fail(&groups, FIELD_REQUIRED,
                   "lists no flavor, so no job that asks for a resource can start");
    }
    if (!subject->root) {
        report_setting(subject, "preemption.reclaimWithinCohort", "Never", "without a cohortName");
        report_setting(subject, "preemption.borrowWithinCohort.policy", "Never",
                       "without a cohortName");
        report_setting(subject, "flavorFungibility.whenCanBorrow", "MayStopSearch",
                       "without a cohortName");
    }
    if (str_equal(str_or(json_string(spec, "preemption.borrowWithinCohort.policy"), "Never"),
                  "Never")) {
        report_setting(subject, "preemption.borrowWithinCohort.maxPriorityThreshold", NULL,
                       "while the policy is Never");
    }
    if (!has_choice_of_flavors(spec)) {
        const char *why = "where no resource group has two flavors";
        report_setting(subject, "flavorFungibility.whenCanBorrow", "MayStopSearch", why);
        report_setting(subject, "flavorFungibility.whenCanPreempt", "TryNextFlavor", why);
    }
    if (config && !config->sched.admission_fair_sharing && !config->sched.history.window) {
        report_setting(subject, "admissionScope.admissionMode", "NoAdmissionFairSharing",
                       "unless the Configuration has admissionFairSharing or usageHistory");
    }
    report_setting(subject, "concurrentAdmissionPolicy", NULL, "in Usher");
    check_weight(subject, "cohortName");
}

static void
check_cohort(const struct audit_subject *subject)
{
    const struct audit_cohort *start = cohort_of(subject->cohorts, subject->object);
    check_weight(subject, "parentName");
    if (!start || !start->in_cycle) {
        return;
    }
    struct buf names = {0};
    const struct audit_cohort *cohort = start->parent;
    for (size_t n = 1; cohort != start && n < MAX_NAMES_IN_CYCLE; cohort = cohort->parent, n++) {
        buf_printf(&names, "%s -> ", cohort->name);
    }
    field_fail(FIELD_AT(&subject->spec, "parentName"), FIELD_FORBIDDEN,
               "makes a cycle, under which nothing is admitted: %s -> %s%s%s", start->name,
               buf_string(&names), cohort == start ? "" : "... -> ", start->name);
    buf_destroy(&names);
}

static void
check_subject(const struct audit_subject *subject)
{
    struct audit *audit = subject->cohorts->audit;
    visit_quotas(subject, check_quota);
    if (is_kind(subject->object, "Cohort")) {
        check_cohort(subject);
    } else if (is_kind(subject->object, "ClusterQueue")) {
        check_cluster_queue(subject);
    } else if (is_kind(subject->object, "ProvisioningRequestConfig")) {
        FIELD_FOR_EACH (resource, FIELD_AT(&subject->spec, "managedResources")) {
            check_resource_name(audit->config, &resource);
        }
    }
    audit_report(audit, subject->object, SEVERITY_WARNING, subject->top.errors);
    if (is_kind(subject->object, "ClusterQueue")) {
        visit_quotas(subject, note_quota);
        audit_report(audit, subject->object, SEVERITY_NOTE, subject->top.errors);
    }
}

static void
count_lenders(const struct audit_subject *subject)
{
    visit_quotas(subject, count_lender);
}

static void
visit_subjects(struct audit_cohorts *cohorts, void (*visit)(const struct audit_subject *))
{
    VEC_FOR_EACH (object, &cohorts->audit->objects) {
        const struct audit_cohort *cohort = cohort_of(cohorts, *object);
        struct field_errors errors = {0};
        struct audit_subject subject = {.cohorts = cohorts,
                                        .object = *object,
                                        .root = cohort ? cohort->root : NULL,
                                        .top = field_root((*object)->json, &errors)};
        subject.spec = field_get(&subject.top, "spec");
        visit(&subject);
    }
}

void
settings_check(struct audit *audit)
{
    struct audit_cohorts cohorts = {.audit = audit};
    VEC_FOR_EACH (object, &audit->objects) {
        struct audit_cohort *cohort = cohort_of(&cohorts, *object);
        if (cohort && is_kind(*object, "Cohort")) {
            cohort->parent =
                ensure_cohort(&cohorts, json_string((*object)->json, "spec.parentName"));
        }
    }
    TABLE_FOR_EACH (struct audit_cohort, cohort, &cohorts.by_name) {
        find_root(cohort);
    }
    visit_subjects(&cohorts, count_lenders);
    visit_subjects(&cohorts, check_subject);
    table_destroy(&cohorts.shared);
    table_destroy(&cohorts.lenders);
    table_destroy(&cohorts.by_name);
}
