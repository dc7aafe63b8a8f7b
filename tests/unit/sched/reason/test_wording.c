/* Which stored messages count as the wording of a reason: amounts may differ, and nothing else. */
#include "unit/test.h"
#include "usher/sched/wait_reason.h"

static const struct sched_workload digits = {.namespace = "1a", .name = "2b"};

static const struct {
    struct wait_clause clause;
    const char *message;
    bool matches;
} cases[] = {
#define IN_USE                                                                                     \
    {                                                                                              \
        WAIT_QUOTA_IN_USE, "memory", {"1a"}, .amounts = { 1024 }                                   \
    }
    {IN_USE, "insufficient unused quota for memory in flavor 1a, 1Ki more needed", true},
    {IN_USE, "insufficient unused quota for memory in flavor 1a, 1536Mi more needed", true},
    {IN_USE, "insufficient unused quota for memory in flavor 2b, 1Ki more needed", false},
    {IN_USE, "insufficient unused quota for memory in flavor 1a, 1Ki more needed. And more", false},
    {IN_USE, "insufficient unused quota for memory in flavor 1a, 1Ki", false},
    {IN_USE, "", false},

#define MIN_RUNTIME                                                                                \
    {                                                                                              \
        WAIT_MIN_RUNTIME, .n_workloads = 1, .workloads = { &digits }                               \
    }
    {MIN_RUNTIME, "Preemption waits until 2027-01-05T08:00:00Z, for the minimum runtime of 1a/2b",
     true},
    {MIN_RUNTIME, "Preemption waits until 1970-01-01T00:00:00Z, for the minimum runtime of 1a/3c",
     false},
    {MIN_RUNTIME, "Preemption waits until 1970-01-01T00:00:00Z, for the minimum runtime of 3c/2b",
     false},

#define LAYER                                                                                      \
    {                                                                                              \
        WAIT_LAYER, .names = {"1rack"}, .amounts = { 1, 2 }                                        \
    }
    {LAYER, "10/20 slice(s) fit on level 1rack", true},
    {LAYER, "1/2 slice(s) fit on level 2rack", false},

#define MAXIMUM                                                                                    \
    {                                                                                              \
        WAIT_COHORT_MAXIMUM, "cpu", {"1a", "f"}, .amounts = { 1000, 500 }                          \
    }
    {MAXIMUM, "Cohort 1a may use at most 2500m of cpu in flavor f, and uses 2", true},
    {MAXIMUM, "Cohort 2b may use at most 1 of cpu in flavor f, and uses 500m", false},

#define AT_LIMIT                                                                                   \
    {                                                                                              \
        WAIT_USER_RUNNING, .names = {"p", "ana"}, .amounts = { 4, 4 }                              \
    }
    {AT_LIMIT, "QueuePolicy p limits user ana to 4 running job(s), and they have 5", true},
    {AT_LIMIT, "QueuePolicy p limits user ana to 2 running job(s), and they have 4", false},
    {{WAIT_BUDGET_RESETS, .amounts = {USEC_DAY}},
     "The Budget resets at 1970-01-02T00:00:00Z",
     true},
    {{WAIT_BUDGET_RESETS, .amounts = {USEC_DAY}},
     "The Budget resets at 1970-01-09T00:00:00Z",
     false},

    {{WAIT_INVALID, .error = "slice size 3 is odd"}, "slice size 3 is odd", true},
    {{WAIT_INVALID, .error = "slice size 3 is odd"}, "slice size 5 is odd", false},
};

TEST(only_amounts_may_differ)
{
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct wait_reason reason = {0};
        wait_reason_add(&reason, &cases[i].clause);
        if (wait_reason_matches(&reason, cases[i].message) != cases[i].matches) {
            fail_msg("wrong for \"%s\"", cases[i].message);
        }
        wait_reason_destroy(&reason);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_amounts_may_differ)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
