/* provisioning_cases.h: the words for tables of cases about provisioning.  No garbage collector
 * runs in them. */
#pragma once

#include "unit/control/cases.h"

static UNUSED void
do_create_cluster_scoped(const struct action *action)
{
    cJSON *object = sample("%s", action->base);
    merge(object, sample("{metadata: {name: %s}}", strchr(action->target, '/') + 1));
    merge(object, sample("%s", action->yaml));
    create(plural_of(action->target), object);
}

/* clang-format off */
#define CLUSTER_SCOPED(target, base_, yaml) {do_create_cluster_scoped, target, yaml, .base = (base_)}
/* clang-format on */

#define FLAVOR(name, yaml) CLUSTER_SCOPED("resourceflavors/" name, "{}", yaml)
#define CONFIG_NAMED(name, yaml)                                                                   \
    CLUSTER_SCOPED("provisioningrequestconfigs/" name, "{spec: {provisioningClassName: class}}",   \
                   yaml)
#define CHECK_NAMED(name)                                                                          \
    CLUSTER_SCOPED("admissionchecks/" name,                                                        \
                   "{spec: {controllerName: " CONTROLLER_PROVISIONING "}}",                        \
                   "{spec: {parameters: {apiGroup: " KUEUE_GROUP                                   \
                   ", kind: ProvisioningRequestConfig, name: " name "}}}")
#define OUTSIDE_CHECK(name)                                                                        \
    CLUSTER_SCOPED("admissionchecks/" name, "{spec: {controllerName: example.com/other}}",         \
                   WITH_CONDITION("Active", "True", "reason: Active"))
#define QUEUE_CHECKS(list)                                                                         \
    PATCH("clusterqueues/q", "{spec: {admissionChecksStrategy: {admissionChecks: " list "}}}")

/* The queue has the check "c", whose config is CONFIG. */
#define PROVISIONING(yaml)                                                                         \
    CONFIG_NAMED("c", yaml), CHECK_NAMED("c"), QUEUE_CHECKS("[{name: c}]"), RUN(2)
#define CONFIG "provisioningrequestconfigs/c"

/* The Job "j" holds quota, and has its first request. */
#define REQUESTED(yaml) PROVISIONING(yaml), JOB("j", "{}"), SETTLE

#define REQUEST(attempt) "provisioningrequests/*-c-" attempt
#define POD_TEMPLATE(attempt, set) "podtemplates/ppt-*-c-" attempt "-" set

#define IS_TRUE(type) CONDITION(type, "True", "message: " type " here")
#define PROVIDER_SAYS(attempt, conditions)                                                         \
    PATCH(REQUEST(attempt), "{status: {conditions: [" conditions "]}}"), SETTLE

#define CHECK_IS(fields)                                                                           \
    STORED(ITS_WORKLOAD, "{status: {admissionChecks: [{name: c, " fields "}]}}")
#define JOB_RUNS STORED("jobs/j", "{spec: {suspend: false}}")
#define JOB_WAITS STORED("jobs/j", "{spec: {suspend: true}}")
#define IS_ACTIVE(status, rest) STORED("admissionchecks/c", WITH_CONDITION("Active", status, rest))

/* This many objects of a kind exist now, or were ever created. */
static UNUSED void
expect_count(const struct action *action)
{
    size_t n = 0;
    VEC_FOR_EACH (entry, &objects) {
        n += str_equal(entry->plural, action->target) && (action->yaml || !entry->deleted);
    }
    if (n != (size_t) action->seconds) {
        fail_msg("action %zu: the count of %s is %zu", action_number, action->target, n);
    }
}

/* clang-format off */
#define EXIST(n, plural) {expect_count, plural, .seconds = (n)}
#define WERE_MADE(n, plural) {expect_count, plural, "ever", .seconds = (n)}
/* clang-format on */
