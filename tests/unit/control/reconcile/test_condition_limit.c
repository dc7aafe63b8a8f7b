/* A Workload that other controllers have given many conditions. */
#include "unit/control/devices/device_cases.h"

static void
do_add_conditions(const struct action *action)
{
    cJSON *patch = sample("{status: {conditions: []}}");
    for (int i = 0; i < (int) action->seconds; i++) {
        json_add(json_edit(patch, "status.conditions"), NULL,
                 json_copy(sample("{type: Other%d, status: 'True', reason: Set}", i)));
    }
    patch_object(require(ITS_WORKLOAD), KUBE_MERGE_PATCH, patch);
}

static void
expect_conditions(const struct action *action)
{
    const cJSON *conditions = json_get(require(ITS_WORKLOAD)->object, "status.conditions");
    assert_int_equal(json_count(conditions), (size_t) action->seconds);
}

/* clang-format off */
#define OTHERS_SET(n) {do_add_conditions, .seconds = (n)}
#define HAS_CONDITIONS(n) {expect_conditions, .seconds = (n)}
/* clang-format on */

/* Its admission brings QuotaReserved, Admitted, State and DeviceCharge. */
#define CHARGED_THE_MOST                                                                           \
    MAPPED, CLASS(""), SLICE("a", TWO), CLAIM_TEMPLATE(ALL_GPUS), SETTLE,                          \
        WORKLOAD("w-j-w", NULL,                                                                    \
                 "{spec: {podSets: [{name: main, count: 1, template: {spec: {" CLAIMS "}}}]}}")

static const struct table_case cases[] = {
    {"all conditions are stored while they fit",
     {CHARGED_THE_MOST, OTHERS_SET(12), CHARGED("gpus: '2'"), HAS_CONDITIONS(16),
      HAS("DeviceCharge", "True", "reason: UpperBound")}},
    {"one that only informs is left out, and causes no further write",
     {CHARGED_THE_MOST, OTHERS_SET(13), CHARGED("gpus: '2'"), HAS_CONDITIONS(16),
      HAS("Admitted", "True", "reason: Admitted"), HAS("Other12", "True", "reason: Set"),
      PATCH(ITS_WORKLOAD, "{metadata: {labels: {a: b}}}"), SENDS_NOTHING_FOR(60)}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
