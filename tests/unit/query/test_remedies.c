/* The search for remedies, at moments that an end-to-end test cannot choose. */
#include "child_views.h"

static void
add_strict_queue(const char *name, int cpus)
{
    create("clusterqueues",
           sample("{metadata: {name: %s}, spec: {namespaceSelector: {}, cohortName: c,"
                  " queueingStrategy: StrictFIFO, resourceGroups: [{coveredResources: [cpu],"
                  " flavors: [{name: f, resources: [{name: cpu, nominalQuota: %d}]}]}]}}",
                  name, cpus));
    create("localqueues",
           sample("{metadata: {name: %s, namespace: ns}, spec: {clusterQueue: %s}}", name, name));
}

static void
submit(const char *name, const char *local_queue, int cpus)
{
    create("workloads",
           sample("{metadata: {name: %s, namespace: ns}, spec: {queueName: %s, podSets:"
                  " [{name: main, count: %d, template: {spec: {containers:"
                  " [{name: c, resources: {requests: {cpu: 1}}}]}}}]}}",
                  name, local_queue, cpus));
    settle();
}

static const char *
explain(const char *name)
{
    return sample_keep_text(
        json_to_string(ask("explain", sample("{namespace: ns, name: %s}", name), NULL)));
}

/* A change to any queue has the scheduler rebuild its trees, and so forget which heads stand in the
 * way of others until its next pass. */
TEST(a_blocker_is_found_between_a_change_to_another_queue_and_the_next_pass)
{
    open_cluster(QUOTA);
    add_strict_queue("lender", 4);
    add_strict_queue("borrower", 0);
    submit("first", "lender", 2);
    submit("head", "lender", 3);
    submit("job", "borrower", 1);
    sample_expect_part(explain("job"), "Deactivate Workload ns/head");

    add_strict_queue("newcomer", 0);
    VEC_FOR_EACH (informer, &informers) {
        watch_until(*informer, journal.n);
    }
    sample_expect_part(explain("job"), "Deactivate Workload ns/head");
    close_cluster();
}

/* 'plural' is like "budgets". */
static void
add_policy(const char *plural, const char *spec)
{
    create(plural, sample("{metadata: {name: p}, spec: {%s}}", spec));
    settle();
}

TEST(a_raised_budget_pays_for_the_job_and_is_offered_with_the_quota_that_it_lacks)
{
    open_cluster(QUOTA);
    add_strict_queue("own", 4);
    add_policy("budgets", "target: {kind: User, name: (unknown)}, hours: {cpu: 0}");
    submit("job", "own", 3);
    submit("large", "own", 125);
    sample_expect_part(explain("job"), "\"Raise Budget p to 3 hours of cpu\"");
    sample_expect_part(explain("large"), "to 130 hours of cpu, and give ClusterQueue own 12");
    close_cluster();
}

TEST(a_queue_is_offered_a_share_of_a_reservation_that_has_begun)
{
    open_cluster(QUOTA);
    add_strict_queue("own", 1);
    add_strict_queue("other", 1);
    add_policy("reservations", "target: {kind: Cohort, name: c}, start: '2020-01-01T00:00:00Z', "
                               "duration: 36500d, resources: {cpu: 2}, for: [other]");
    submit("job", "own", 1);
    sample_expect_part(explain("job"), "Let ClusterQueue own share Reservation p");
    close_cluster();
}

int
main(void)
{
    if (!log_set_level("error")) {
        return EXIT_FAILURE;
    }
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_blocker_is_found_between_a_change_to_another_queue_and_the_next_pass),
        SAMPLE_TEST(a_raised_budget_pays_for_the_job_and_is_offered_with_the_quota_that_it_lacks),
        SAMPLE_TEST(a_queue_is_offered_a_share_of_a_reservation_that_has_begun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
