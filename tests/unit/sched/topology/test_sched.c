/* Placement together with quota, flavors and preemption, through the scheduler's public calls. */
#include "unit/model/sample.h"
#include "unit/sched/harness.h"
#include "usher/model/names.h"

#define REQUIRE_RACK "'annotations': {'" ANNOTATION_REQUIRED_TOPOLOGY "': 'rack'}"
#define PREEMPTS "'preemption': {'withinClusterQueue': 'LowerPriority'}"
#define PLAIN "'queueingStrategy': 'BestEffortFIFO'"

#define APPLY(harness, ...) harness_apply(harness, sample(__VA_ARGS__))
#define SUBMIT(harness, ...) harness_submit(harness, sample(__VA_ARGS__))

static void
settle(struct harness *harness)
{
    assert_true(harness_settle(harness, STOP_OLDEST_FIRST));
}

/* Adds a job that requires a rack, and lets things settle. */
static struct test_job *
run(struct harness *harness, const char *name, const char *queue, int priority, int pods, int gpus)
{
    harness->now += 3 * USEC_SECOND;
    struct test_job *job = SUBMIT(harness,
                                  "{'name': '%s', 'queue': '%s', 'priority': %d, 'pods': %d,"
                                  " 'requests': {'gpu': '%d'}, " REQUIRE_RACK "}",
                                  name, queue, priority, pods, gpus);
    settle(harness);
    return job;
}

static void
add_node(struct harness *harness, const char *name, const char *rack, const char *pool, int gpus)
{
    APPLY(harness,
          "{'kind': 'Node', 'metadata': {'name': '%s', 'labels':"
          "  {'site': 'here', 'rack': '%s', 'pool': '%s', '" LABEL_HOSTNAME "': '%s'}},"
          " 'status': {'allocatable': {'gpu': '%d', 'pods': '110'},"
          "  'conditions': [{'type': 'Ready', 'status': 'True'}]}}",
          name, rack, pool, name, gpus);
}

/* A ClusterQueue and its LocalQueue.  'flavors' has one letter for each, all with this quota. */
static void
add_queue(struct harness *harness, const char *name, const char *flavors, int quota,
          const char *spec)
{
    struct buf list = {0};
    for (const char *flavor = flavors; *flavor; flavor++) {
        buf_separate(&list, ",");
        buf_printf(&list, "{'name': '%c', 'resources': [{'name': 'gpu', 'nominalQuota': %d}]}",
                   *flavor, quota);
    }
    APPLY(harness,
          "{'kind': 'ClusterQueue', 'metadata': {'name': '%s'}, 'spec': {'namespaceSelector': {},"
          " 'resourceGroups': [{'coveredResources': ['gpu'], 'flavors': [%s]}], %s}}",
          name, buf_string(&list), spec);
    APPLY(harness,
          "{'kind': 'LocalQueue', 'metadata': {'name': '%s', 'namespace': 'ns'},"
          " 'spec': {'clusterQueue': '%s'}}",
          name, name);
    buf_destroy(&list);
}

/* The flavors "a" and "b" have the nodes of those pools, and "z" has all. */
static struct harness *
set_up(bool fair_sharing)
{
    struct harness *harness = harness_create(fair_sharing);
    APPLY(harness, "{'kind': 'Topology', 'metadata': {'name': 'net'}, 'spec': {'levels':"
                   " [{'nodeLabel': 'rack'}, {'nodeLabel': '" LABEL_HOSTNAME "'}]}}");
    const char *labels[] = {"'pool': 'a'", "'pool': 'b'", "'site': 'here'"};
    for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
        APPLY(harness,
              "{'kind': 'ResourceFlavor', 'metadata': {'name': '%c'},"
              " 'spec': {'topologyName': 'net', 'nodeLabels': {%s}}}",
              "abz"[i], labels[i]);
    }
    return harness;
}

static void
tear_down(struct harness *harness)
{
    assert_int_equal(sched_recount(harness->sched), 0);
    harness_destroy(harness);
}

/* 'expected' is like "n1:2 n2:1 | n3:1", or "" for no admission. */
static void
assert_placed(const struct admission *admission, const char *expected)
{
    struct buf text = {0};
    for (size_t set = 0; admission && set < admission->assignments.n; set++) {
        const struct placement *placement = admission->assignments.items[set].placement;
        assert_non_null(placement);
        buf_separate(&text, " |");
        for (size_t i = 0; i < placement->n_domains; i++) {
            buf_separate(&text, " ");
            buf_printf(&text, "%s:%d", placement->values[i], placement->counts[i]);
        }
    }
    assert_string_equal(buf_string(&text), expected);
    buf_destroy(&text);
}

static void
assert_waits(struct harness *harness, const struct test_job *job, const char *expected)
{
    struct buf message = {0};
    assert_non_null(sched_explain(harness->sched, job->entry, harness->now, &message));
    assert_string_equal(buf_string(&message), expected);
    buf_destroy(&message);
}

TEST(a_later_flavor_with_free_nodes_is_used_before_anyone_is_evicted)
{
    struct harness *harness = set_up(false);
    add_node(harness, "n1", "r1", "a", 8);
    add_node(harness, "n2", "r2", "b", 8);
    add_queue(harness, "q", "ab", 100, PREEMPTS);
    assert_placed(run(harness, "low", "q", 1, 1, 8)->workload.admission, "n1:1");
    assert_placed(run(harness, "high", "q", 2, 1, 8)->workload.admission, "n2:1");
    assert_int_equal(harness->n_evictions, 0);
    tear_down(harness);
}

TEST(of_two_flavors_that_both_borrow_the_one_with_free_nodes_wins)
{
    struct harness *harness = set_up(false);
    add_node(harness, "n1", "r1", "a", 8);
    add_node(harness, "n2", "r2", "b", 8);
    add_queue(harness, "lender", "ab", 100, "'cohortName': 'c'");
    add_queue(harness, "q", "ab", 0,
              "'cohortName': 'c', 'flavorFungibility': {'whenCanBorrow': 'TryNextFlavor'}");
    assert_placed(run(harness, "first", "q", 0, 1, 8)->workload.admission, "n1:1");
    assert_placed(run(harness, "second", "q", 0, 1, 8)->workload.admission, "n2:1");
    tear_down(harness);
}

TEST(pod_sets_that_fit_only_in_another_order_are_admitted)
{
    struct harness *harness = set_up(false);
    add_node(harness, "n1", "r1", "a", 4);
    add_node(harness, "n2", "r2", "a", 3);
    add_queue(harness, "q", "a", 100, PLAIN);
#define REST                                                                                       \
    "'topologyRequest': {'required': 'rack'},"                                                     \
    " 'template': {'spec': {'containers': [{'resources': {'requests': {'gpu': '1'}}}]}}"
    struct test_job *job = SUBMIT(harness, "{'name': 'j', 'queue': 'q', 'podSets': ["
                                           " {'name': 'x', 'count': 2, " REST "},"
                                           " {'name': 'y', 'count': 2, " REST "},"
                                           " {'name': 'z', 'count': 3, " REST "}]}");
    settle(harness);
    assert_placed(job->workload.admission, "n1:2 | n1:2 | n2:3");
    tear_down(harness);
}

TEST(one_older_job_is_evicted_instead_of_four_newer_ones)
{
    for (int fair_sharing = 0; fair_sharing < 2; fair_sharing++) {
        struct harness *harness = set_up(fair_sharing);
        add_node(harness, "n1", "r1", "a", 8);
        add_node(harness, "n2", "r2", "a", 8);
        add_queue(harness, "q", "a", 100, PREEMPTS);
        struct test_job *old = run(harness, "old", "q", 1, 1, 8);
        for (char name[] = "new0"; name[3] < '4'; name[3]++) {
            run(harness, name, "q", 1, 1, 2);
        }

        assert_placed(run(harness, "high", "q", 2, 2, 4)->workload.admission, "n1:2");
        assert_int_equal(old->n_evictions, 1);
        assert_int_equal(harness->n_evictions, 1);
        tear_down(harness);
    }
}

TEST(a_job_that_holds_the_node_through_another_flavor_can_be_a_victim)
{
    struct harness *harness = set_up(false);
    add_node(harness, "n1", "r1", "a", 8);
    add_queue(harness, "q", "z", 100, PREEMPTS);
    struct test_job *low = run(harness, "low", "q", 1, 1, 8);
    add_queue(harness, "q", "az", 100,
              PREEMPTS ", 'flavorFungibility': {'whenCanPreempt': 'MayStopSearch'}");

    struct test_job *high = run(harness, "high", "q", 2, 1, 8);
    assert_string_equal(high->workload.admission->assignments.items[0].grants.items[0].flavor, "a");
    assert_int_equal(low->n_evictions, 1);
    tear_down(harness);
}

TEST(nobody_is_evicted_unless_a_domain_then_clears)
{
    struct harness *harness = set_up(false);
    add_node(harness, "n1", "r1", "a", 8);
    add_queue(harness, "q", "a", 100, PREEMPTS);
    run(harness, "keep", "q", 9, 1, 6);
    run(harness, "low", "q", 1, 1, 2);
    assert_placed(run(harness, "large", "q", 5, 1, 4)->workload.admission, "");
    assert_int_equal(harness->n_evictions, 0);
    tear_down(harness);
}

TEST(the_nodes_that_victims_free_are_kept_for_their_preemptor)
{
    struct harness *harness = set_up(false);
    add_node(harness, "n1", "r1", "a", 8);
    add_queue(harness, "q", "a", 100, PREEMPTS);
    add_queue(harness, "other", "z", 100, PLAIN);
    run(harness, "quick", "q", 1, 1, 4);
    struct test_job *slow = run(harness, "slow", "q", 1, 1, 4);
    slow->stops_late = true;

    struct test_job *high = run(harness, "high", "q", 2, 1, 8);
    assert_placed(run(harness, "rival", "other", 9, 1, 4)->workload.admission, "");
    harness_stop(harness, slow);
    settle(harness);
    assert_placed(high->workload.admission, "n1:1");
    tear_down(harness);
}

/* Two jobs fill n1.  A third evicts both, and n2, which comes just then, has room for one. */
static struct harness *
evict_two(struct test_job **lowest, struct test_job **middle)
{
    struct harness *harness = set_up(false);
    add_node(harness, "n1", "r1", "a", 8);
    add_queue(harness, "q", "a", 100, PREEMPTS);
    *lowest = run(harness, "lowest", "q", 1, 1, 4);
    *middle = run(harness, "middle", "q", 2, 1, 4);
    (*lowest)->stops_late = (*middle)->stops_late = true;
    run(harness, "high", "q", 3, 1, 8);
    add_node(harness, "n2", "r2", "a", 4);
    harness_stop(harness, *lowest);
    settle(harness);
    return harness;
}

TEST(victims_that_stop_a_moment_apart_return_in_order)
{
    struct test_job *lowest, *middle;
    struct harness *harness = evict_two(&lowest, &middle);
    harness_stop(harness, middle);
    settle(harness);
    assert_placed(middle->workload.admission, "n2:1");
    assert_int_equal(harness->n_evictions, 2);
    tear_down(harness);
}

TEST(a_slow_victim_holds_the_others_up_for_two_seconds_at_most)
{
    struct test_job *lowest, *middle;
    struct harness *harness = evict_two(&lowest, &middle);
    assert_in_range(sched_next_deadline(harness->sched), harness->now,
                    harness->now + 2 * USEC_SECOND);
    harness->now = sched_next_deadline(harness->sched);
    settle(harness);
    assert_placed(lowest->workload.admission, "n2:1");
    tear_down(harness);
}

TEST(every_pod_of_uneven_slices_is_placed_and_partial_admission_makes_none)
{
    struct harness *harness = set_up(false);
    add_node(harness, "n1", "r1", "a", 3);
    add_node(harness, "n2", "r1", "a", 2);
    add_queue(harness, "q", "a", 100, PLAIN);
    for (int pods = 5; pods <= 6; pods++) {
        struct test_job *job = SUBMIT(harness,
                                      "{'name': 'j', 'queue': 'q', 'pods': %d, 'minPods': 3,"
                                      " 'requests': {'gpu': '1'}, 'annotations': {"
                                      "  '" ANNOTATION_SLICE_TOPOLOGY "': '" LABEL_HOSTNAME "',"
                                      "  '" ANNOTATION_SLICE_SIZE "': '2'}}",
                                      pods);
        settle(harness);
        assert_placed(job->workload.admission, pods == 5 ? "n2:2 n1:3" : "n1:2 n2:2");
        harness_finish(harness, job);
    }
    tear_down(harness);
}

TEST(of_two_queues_that_want_one_node_at_once_one_gets_it)
{
    struct harness *harness = set_up(false);
    add_node(harness, "n1", "r1", "a", 8);
    add_queue(harness, "q1", "a", 100, PLAIN);
    add_queue(harness, "q2", "z", 100, PLAIN);
    struct test_job *first =
        SUBMIT(harness, "{'name': 'j1', 'queue': 'q1', 'requests': {'gpu': '5'}}");
    struct test_job *second =
        SUBMIT(harness, "{'name': 'j2', 'queue': 'q2', 'requests': {'gpu': '5'}}");
    settle(harness);
    assert_placed(first->workload.admission, "n1:1");
    assert_waits(harness, second,
                 "couldn't assign flavors to pod set main: topology \"net\" doesn't allow to fit "
                 "any of 1 pod(s). Total nodes: 1; excluded: resource \"gpu\": 1");

    harness_finish(harness, first);
    settle(harness);
    assert_placed(second->workload.admission, "n1:1");
    tear_down(harness);
}

TEST(a_leader_that_requests_nothing_is_placed_by_its_own_selector)
{
    struct harness *harness = set_up(false);
    add_node(harness, "n1", "r1", "a", 8);
    add_node(harness, "n2", "r1", "b", 0);
    add_queue(harness, "q", "z", 100, PLAIN);
#define GROUP "'topologyRequest': {'required': 'rack', 'podSetGroupName': 'g'}"
    struct test_job *job =
        SUBMIT(harness, "{'name': 'j', 'queue': 'q', 'podSets': ["
                        " {'name': 'leader', 'count': 1, " GROUP ", 'template': {'spec':"
                        "   {'nodeSelector': {'pool': 'b'}, 'containers': [{}]}}},"
                        " {'name': 'workers', 'count': 2, " GROUP ", 'template': {'spec':"
                        "   {'containers': [{'resources': {'requests': {'gpu': '4'}}}]}}}]}");
    settle(harness);
    assert_placed(job->workload.admission, "n2:1 | n1:2");
    tear_down(harness);
}

TEST(pods_that_request_nothing_are_admitted_under_a_quota_of_pods)
{
    struct harness *harness = set_up(false);
    add_node(harness, "n1", "r1", "a", 8);
    add_queue(harness, "q", "a", 100, PLAIN);
    APPLY(harness,
          "{'kind': 'ClusterQueue', 'metadata': {'name': 'q'}, 'spec': {"
          " 'namespaceSelector': {}, 'resourceGroups': [{'coveredResources': ['pods'],"
          " 'flavors': [{'name': 'a', 'resources': [{'name': 'pods', 'nominalQuota': 3}]}]}]}}");
    struct test_job *job =
        SUBMIT(harness, "{'name': 'j', 'queue': 'q', 'pods': 3, " REQUIRE_RACK "}");
    settle(harness);
    assert_placed(job->workload.admission, "n1:3");
    tear_down(harness);
}

TEST(a_blocked_head_does_not_stall_the_replacement_of_a_node)
{
    struct harness *harness = set_up(true);
    add_node(harness, "n1", "r1", "a", 8);
    add_node(harness, "n2", "r1", "a", 8);
    add_node(harness, "n3", "r1", "a", 8);
    add_queue(harness, "q", "a", 100, "'queueingStrategy': 'StrictFIFO'");
    struct test_job *job = run(harness, "running", "q", 0, 2, 8);
    assert_placed(run(harness, "head", "q", 9, 2, 8)->workload.admission, "");

    harness_delete(harness, "Node", "n1");
    settle(harness);
    atom_t failed = atom_new("n1");
    const struct admission *admission =
        sched_replace_nodes(harness->sched, job->entry, &(struct node_failures){{&failed, 1}});
    assert_placed(admission, "n3:1 n2:1");
    rc_unref(admission);
    atom_unref(failed);
    tear_down(harness);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_later_flavor_with_free_nodes_is_used_before_anyone_is_evicted),
        SAMPLE_TEST(of_two_flavors_that_both_borrow_the_one_with_free_nodes_wins),
        SAMPLE_TEST(pod_sets_that_fit_only_in_another_order_are_admitted),
        SAMPLE_TEST(one_older_job_is_evicted_instead_of_four_newer_ones),
        SAMPLE_TEST(a_job_that_holds_the_node_through_another_flavor_can_be_a_victim),
        SAMPLE_TEST(nobody_is_evicted_unless_a_domain_then_clears),
        SAMPLE_TEST(the_nodes_that_victims_free_are_kept_for_their_preemptor),
        SAMPLE_TEST(victims_that_stop_a_moment_apart_return_in_order),
        SAMPLE_TEST(a_slow_victim_holds_the_others_up_for_two_seconds_at_most),
        SAMPLE_TEST(every_pod_of_uneven_slices_is_placed_and_partial_admission_makes_none),
        SAMPLE_TEST(of_two_queues_that_want_one_node_at_once_one_gets_it),
        SAMPLE_TEST(a_leader_that_requests_nothing_is_placed_by_its_own_selector),
        SAMPLE_TEST(pods_that_request_nothing_are_admitted_under_a_quota_of_pods),
        SAMPLE_TEST(a_blocked_head_does_not_stall_the_replacement_of_a_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
