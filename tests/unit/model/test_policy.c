#include "unit/test.h"

#include <string.h>

#include "sample.h"
#include "usher/model/validate_policy.h"
#include "validation.h"

#define OBJECT(kind, spec)                                                                         \
    "{apiVersion: policy.usher/v1, kind: " kind ", metadata: {name: p}, spec: {" spec "}}"
#define LAB "target: {kind: Cohort, name: lab}, "
#define POLICY(spec) OBJECT("QueuePolicy", LAB spec)
#define BUDGET(spec) OBJECT("Budget", LAB spec)
#define BUDGET_OF(target) OBJECT("Budget", "target: {" target "}, hours: {cpu: 1}")
#define WINDOW "start: '2027-01-05T08:00:00Z', duration: 1h, "
#define RESERVATION(spec) OBJECT("Reservation", LAB WINDOW spec)
#define STARTING(time) OBJECT("Reservation", LAB "duration: 1h, start: '" time "'")

TEST(a_target_has_a_kind_that_its_policy_allows_and_a_namespace_only_if_that_has_one)
{
    VALIDATION_EXPECT(
        validate_policy, {BUDGET_OF("kind: LocalQueue, namespace: ns, name: q")},
        {BUDGET_OF("kind: User, name: 'Ann <ann@example.com>'")},
        {BUDGET_OF("kind: User, name: ''"),
         "spec.target.name: Invalid value: \"\": must be a user"},
        {BUDGET_OF("kind: LocalQueue, name: q"), "spec.target.namespace: Required value"},
        {BUDGET_OF("kind: User, name: a, namespace: ns"), "only a LocalQueue has a namespace"},
        {BUDGET_OF("kind: clusterqueue, name: q"), "did you mean ClusterQueue?"},
        {BUDGET_OF("kind: Cohort, name: Lab"), "spec.target.name: Invalid value: \"Lab\""},
        {BUDGET_OF("kind: Cohort"), "spec.target.name: Required value"},
        {BUDGET_OF("name: q"), "spec.target.kind: Required value"},
        {OBJECT("Budget", "hours: {cpu: 1}"), "spec.target: Required value"},
        {OBJECT("QueuePolicy", "target: {kind: User, name: a}, fairBetweenUsers: true"),
         "spec.target.kind: Unsupported value: \"User\": must be ClusterQueue or Cohort"},
        {OBJECT("Reservation", WINDOW "target: {kind: LocalQueue, name: q}"),
         "must be ClusterQueue or Cohort"});
}

TEST(a_queue_policy_sets_something_and_no_limit_is_negative)
{
    VALIDATION_EXPECT(
        validate_policy, {POLICY("perUser: {running: 0, pending: 0, resources: {cpu: 0}}")},
        {POLICY("priority: {max: -5}")}, {POLICY("fairBetweenUsers: false")},
        {POLICY(""), "spec: Required value: must set perUser, priority"},
        {POLICY("perUser: {resources: {}}, priority: {}, exceptions: []"), "must set perUser"},
        {POLICY("perUser: {running: -1}"),
         "perUser.running: Invalid value: -1: must be at least 0"},
        {POLICY("perUser: {pending: '5'}"), "spec.perUser.pending: Invalid value: \"5\""},
        {POLICY("perUser: {pending: 1.5}"), "must be a whole number from 0 to 2147483647"},
        {POLICY("priority: {max: 3000000000}"), "spec.priority.max: Invalid value"},
        {POLICY("priority: 100"), "spec.priority: Invalid value: 100: must be a map, like {max"},
        {POLICY("perUser: {resources: {cpu: -1}}"), "spec.perUser.resources[cpu]: Invalid value"},
        {POLICY("perUser: {resources: {memory: 8GB}}"), "must be a quantity"},
        {POLICY("perUser: {resources: {'a b': 1}}"), "the key must name a resource"},
        {POLICY("fairBetweenUsers: 'yes'"), "must be true or false"});
}

TEST(a_user_has_one_exception_which_sets_something)
{
    VALIDATION_EXPECT(
        validate_policy, {POLICY("exceptions: [{users: [a, (unknown)], priority: {max: 1}}]")},
        {POLICY("exceptions: [{users: [a]}]"), "spec.exceptions[0]: Required value: must set"},
        {POLICY("exceptions: [{users: [], priority: {max: 1}}]"), "must list at least one user"},
        {POLICY("exceptions: [{users: [a], perUser: {running: -1}}]"),
         "spec.exceptions[0].perUser.running"},
        {POLICY("exceptions: [{users: [a], priority: {max: 1}},"
                " {users: [b, a], priority: {max: 2}}]"),
         "spec.exceptions[1].users[1]: Duplicate value: \"a\": is also in spec.exceptions[0]"});
}

TEST(aging_adds_something_after_some_time)
{
    VALIDATION_EXPECT(validate_policy, {POLICY("aging: {add: 1, every: 1s}")},
                      {POLICY("aging: {add: 0, every: 1h}"), "spec.aging.add: Invalid value: 0"},
                      {POLICY("aging: {every: 1h}"), "spec.aging.add: Required value"},
                      {POLICY("aging: {add: 1}"), "spec.aging.every: Required value"},
                      {POLICY("aging: {add: 1, every: 0s}"), "a duration of at least 1s"},
                      {POLICY("aging: {add: 1, every: 60}"), "a duration of at least 1s"});
}

TEST(a_budget_has_hours_and_known_choices)
{
    VALIDATION_EXPECT(
        validate_policy, {BUDGET("hours: {cpu: 0.5, memory: 1Ti, a.b/c: 0}, period: None")},
        {BUDGET(""), "spec.hours: Required value"}, {BUDGET("hours: {}"), "at least one resource"},
        {BUDGET("hours: 5000"), "must be a map of resources"},
        {BUDGET("hours: {cpu: 5h}"), "spec.hours[cpu]: Invalid value: \"5h\": must be a quantity"},
        {BUDGET("hours: {cpu: true}"), "must be a quantity"},
        {BUDGET("hours: {cpu: 1}, period: month"), "did you mean Month?"},
        {BUDGET("hours: {cpu: 1}, whenSpent: Stop"), "must be Hold or Demote"},
        {BUDGET("hours: {cpu: 1}, flavors: h100"), "spec.flavors: Invalid value: \"h100\""},
        {BUDGET("hours: {cpu: 1}, flavors: [H100]"), "spec.flavors[0]"});
}

TEST(a_reservation_has_a_time_with_an_offset_and_amounts_above_zero)
{
    VALIDATION_EXPECT(
        validate_policy, {RESERVATION("resources: {cpu: 1m}, for: [a], evict: true")},
        {RESERVATION("resources: {cpu: 0}"), "must be greater than 0"},
        {RESERVATION("for: ['']"), "spec.for[0]"}, {RESERVATION("evict: 'true'"), "spec.evict"},
        {OBJECT("Reservation", LAB "duration: 1h"), "spec.start: Required value"},
        {STARTING("2027-01-05T08:00:00"), "must be a time with its offset"},
        {STARTING("2027-01-05"), "must be a time with its offset"},
        {STARTING("2027-02-29T08:00:00Z"), "on a day that exists"},
        {STARTING("2027-01-05T08:00:00+25:00"), "spec.start"}, {STARTING("2028-02-29T08:00:00Z")});
}

TEST(times_and_durations_are_read_as_people_write_them)
{
    static const struct {
        const char *start, *duration;
        int minutes;
    } cases[] = {
        {"2027-01-05T08:00:00Z", "90m", 90},
        {"2027-01-05T13:30:00+05:30", "36h", 36 * 60},
        {"2027-01-04T23:00:00.000-0900", "2d", 48 * 60},
        {"2027-01-05 09:00:00 +01:00", "1d12h", 36 * 60},
        {"2027-01-05T09:00+01", "1w", 7 * 24 * 60},
        {"2027-01-05 08:00Z", "1.5h", 90},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct reservation *reservation =
            reservation_decode(sample(OBJECT("Reservation", LAB "start: '%s', duration: %s"),
                                      cases[i].start, cases[i].duration));
        assert_null(reservation->policy.meta.error);
        assert_string_equal(usec_format(reservation->start).text, "2027-01-05T08:00:00Z");
        assert_int_equal(reservation->end - reservation->start, cases[i].minutes * USEC_MINUTE);
        rc_unref(reservation);
    }
}

TEST(a_decoder_reports_what_validation_does)
{
    const struct budget *budget = budget_decode(sample(BUDGET("hours: {cpu: -1}")));
    assert_string_equal(budget->policy.meta.error,
                        "spec.hours[cpu]: Invalid value: -1: must be greater than or equal to 0");
    rc_unref(budget);
}

/* The cohort lab has the queue a, and through the cohort sub the queue b.  The queue c is alone. */
static char *
find_warnings(const char *policy, bool partial)
{
#define MEMBER(name, parent, flavor, resource, quota)                                              \
    sample("{metadata: {name: " name "}, spec: {" parent                                           \
           "resourceGroups: [{coveredResources: [" resource "], flavors: [{name: " flavor          \
           ", resources: [{name: " resource ", nominalQuota: " quota "}]}]}]}}")
    void *owner = rc_new(0);
    struct table queues = {0}, cohorts = {0}, local_queues = {0}, flavors = {0};
    const struct {
        struct table *table;
        const void *object;
    } objects[] = {
        {&queues, cluster_queue_decode(MEMBER("a", "cohortName: lab, ", "h100", "a.com/gpu", "8"))},
        {&queues, cluster_queue_decode(MEMBER("b", "cohortName: sub, ", "a100", "a.com/gpu", "4"))},
        {&queues, cluster_queue_decode(MEMBER("c", "", "plain", "cpu", "2"))},
        {&cohorts, cohort_decode(MEMBER("sub", "parentName: lab, ", "h100", "a.com/gpu", "1"))},
        {&cohorts, cohort_decode(sample("{metadata: {name: ring}, spec: {parentName: ring}}"))},
        {&local_queues, local_queue_decode(sample(
                            "{metadata: {name: main, namespace: ns}, spec: {clusterQueue: c}}"))},
        {&flavors, flavor_decode(sample("{metadata: {name: h100}}"))},
        {&flavors, flavor_decode(sample("{metadata: {name: a100}}"))},
        {&flavors, flavor_decode(sample("{metadata: {name: plain}}"))},
    };
    for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
        const struct meta *meta = rc_adopt(owner, objects[i].object);
        table_put(objects[i].table, meta->namespace, meta->name, meta);
    }
    struct policy_context context = {
        &queues,
        &cohorts,
        &local_queues,
        &flavors,
        "no",
        partial,
        usec_parse("2027-01-01T00:00:00Z"),
    };
    struct field_errors warnings = {0};
    struct buf text = {0};
    policy_find_warnings(sample("%s", policy), &context, &warnings);
    VEC_FOR_EACH (warning, &warnings.list) {
        buf_separate(&text, " | ");
        buf_printf(&text, "%s: %s", warning->path, warning->detail);
    }
    field_errors_destroy(&warnings);
    for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
        table_destroy(objects[i].table);
    }
    rc_unref(owner);
    return buf_steal(&text);
}

TEST(a_policy_is_compared_with_the_queues_that_it_names)
{
    static const struct {
        const char *policy, *expected;
        bool also_if_partial;
    } cases[] = {
        {POLICY("perUser: {resources: {a.com/gpu: 99}}"), ""},
        {BUDGET_OF("kind: LocalQueue, namespace: ns, name: main"), ""},
        {BUDGET_OF("kind: User, name: ann"), ""},
        {RESERVATION("resources: {a.com/gpu: 13}, for: [a, b]"), ""},
        {BUDGET_OF("kind: Cohort, name: lba"),
         "spec.target.name: no Cohort \"lba\"; did you mean lab?"},
        {BUDGET_OF("kind: Cohort, name: c"),
         "spec.target.name: no Cohort \"c\" (that is a ClusterQueue)"},
        {BUDGET_OF("kind: ClusterQueue, name: lab"), "spec.target.name: no ClusterQueue \"lab\""},
        {BUDGET_OF("kind: LocalQueue, namespace: other, name: main"),
         "spec.target.name: no LocalQueue \"other/main\""},
        {BUDGET_OF("kind: ClusterQueue, name: a"),
         "spec.hours[cpu]: the target has no quota of this resource", true},
        {POLICY("exceptions: [{users: [ann], perUser: {resources: {gpu: 1}}}]"),
         "spec.exceptions[0].perUser.resources[gpu]: the target has no quota of this resource; did "
         "you mean a.com/gpu?"},
        {BUDGET("hours: {a.com/gpu: 1}, flavors: [h10, plain]"),
         "spec.flavors[0]: no ResourceFlavor \"h10\"; did you mean h100? | "
         "spec.flavors[1]: the target has no quota of the flavor plain"},
        {RESERVATION("flavor: h100, resources: {a.com/gpu: 10}"),
         "spec.resources[a.com/gpu]: 10 is more than the target's quota of 9 in this flavor, and a "
         "Reservation makes no new quota"},
        {RESERVATION("for: [c, nobody]"),
         "spec.for[0]: ClusterQueue c is not under the target, so it cannot use what is reserved | "
         "spec.for[1]: no ClusterQueue \"nobody\""},
        {STARTING("2026-12-31T23:00:00Z"),
         "spec.start: the Reservation ended at 2027-01-01T00:00:00Z", true},
        {POLICY("aging: {add: 1, every: 1h, upTo: 0}"),
         "spec.aging.upTo: aging stops at the priority 0, so it raises no job of the default "
         "priority, 0",
         true},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_string_equal(sample_keep_text(find_warnings(cases[i].policy, false)),
                            cases[i].expected);
        assert_string_equal(sample_keep_text(find_warnings(cases[i].policy, true)),
                            cases[i].also_if_partial ? cases[i].expected : "");
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(
            a_target_has_a_kind_that_its_policy_allows_and_a_namespace_only_if_that_has_one),
        SAMPLE_TEST(a_queue_policy_sets_something_and_no_limit_is_negative),
        SAMPLE_TEST(a_user_has_one_exception_which_sets_something),
        SAMPLE_TEST(aging_adds_something_after_some_time),
        SAMPLE_TEST(a_budget_has_hours_and_known_choices),
        SAMPLE_TEST(a_reservation_has_a_time_with_an_offset_and_amounts_above_zero),
        SAMPLE_TEST(times_and_durations_are_read_as_people_write_them),
        SAMPLE_TEST(a_decoder_reports_what_validation_does),
        SAMPLE_TEST(a_policy_is_compared_with_the_queues_that_it_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
