/* Placement together with quota, flavors and preemption, through the scheduler's public calls. */
#include "unit/model/sample.h"
#include "unit/sched/stage.h"
#include "usher/model/names.h"

#define REQUIRE_RACK "'annotations': {'" ANNOTATION_REQUIRED_TOPOLOGY "': 'rack'}"
#define PREEMPTS "'preemption': {'withinClusterQueue': 'LowerPriority'}"
#define PLAIN "'queueingStrategy': 'BestEffortFIFO'"

#define APPLY(stage, ...) stage_apply(stage, sample(__VA_ARGS__))
#define SUBMIT(stage, ...) stage_submit(stage, sample(__VA_ARGS__))

static void
settle(struct stage *stage)
{
    assert_true(stage_settle(stage, STOP_OLDEST_FIRST));
}

/* Adds a job that requires a rack, and lets things settle. */
static struct actor *
run(struct stage *stage, const char *name, const char *queue, int priority, int pods, int gpus)
{
    stage->now += 3 * USEC_SECOND;
    struct actor *actor = SUBMIT(stage,
                                 "{'name': '%s', 'queue': '%s', 'priority': %d, 'pods': %d,"
                                 " 'requests': {'gpu': '%d'}, " REQUIRE_RACK "}",
                                 name, queue, priority, pods, gpus);
    settle(stage);
    return actor;
}

static void
add_node(struct stage *stage, const char *name, const char *rack, const char *pool, int gpus)
{
    APPLY(stage,
          "{'kind': 'Node', 'metadata': {'name': '%s', 'labels':"
          "  {'site': 'here', 'rack': '%s', 'pool': '%s', '" LABEL_HOSTNAME "': '%s'}},"
          " 'status': {'allocatable': {'gpu': '%d', 'pods': '110'},"
          "  'conditions': [{'type': 'Ready', 'status': 'True'}]}}",
          name, rack, pool, name, gpus);
}

/* A ClusterQueue and its LocalQueue.  'flavors' has one letter for each, all with this quota. */
static void
add_queue(struct stage *stage, const char *name, const char *flavors, int quota, const char *spec)
{
    struct buf list = {0};
    for (const char *flavor = flavors; *flavor; flavor++) {
        buf_separate(&list, ",");
        buf_printf(&list, "{'name': '%c', 'resources': [{'name': 'gpu', 'nominalQuota': %d}]}",
                   *flavor, quota);
    }
    APPLY(stage,
          "{'kind': 'ClusterQueue', 'metadata': {'name': '%s'}, 'spec': {'namespaceSelector': {},"
          " 'resourceGroups': [{'coveredResources': ['gpu'], 'flavors': [%s]}], %s}}",
          name, buf_string(&list), spec);
    APPLY(stage,
          "{'kind': 'LocalQueue', 'metadata': {'name': '%s', 'namespace': 'ns'},"
          " 'spec': {'clusterQueue': '%s'}}",
          name, name);
    buf_destroy(&list);
}

/* The flavors "a" and "b" have the nodes of those pools, and "z" has all. */
static struct stage *
set_up(bool fair_sharing)
{
    struct stage *stage = stage_create(fair_sharing);
    APPLY(stage, "{'kind': 'Topology', 'metadata': {'name': 'net'}, 'spec': {'levels':"
                 " [{'nodeLabel': 'rack'}, {'nodeLabel': '" LABEL_HOSTNAME "'}]}}");
    const char *labels[] = {"'pool': 'a'", "'pool': 'b'", "'site': 'here'"};
    for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
        APPLY(stage,
              "{'kind': 'ResourceFlavor', 'metadata': {'name': '%c'},"
              " 'spec': {'topologyName': 'net', 'nodeLabels': {%s}}}",
              "abz"[i], labels[i]);
    }
    return stage;
}

static void
tear_down(struct stage *stage)
{
    assert_int_equal(sched_recount(stage->sched), 0);
    stage_destroy(stage);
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
assert_waits(struct stage *stage, const struct actor *actor, const char *expected)
{
    struct buf message = {0};
    assert_non_null(sched_explain(stage->sched, actor->entry, stage->now, &message));
    assert_string_equal(buf_string(&message), expected);
    buf_destroy(&message);
}

TEST(a_later_flavor_with_free_nodes_is_used_before_anyone_is_evicted)
{
    struct stage *stage = set_up(false);
    add_node(stage, "n1", "r1", "a", 8);
    add_node(stage, "n2", "r2", "b", 8);
    add_queue(stage, "q", "ab", 100, PREEMPTS);
    assert_placed(run(stage, "low", "q", 1, 1, 8)->facts.admission, "n1:1");
    assert_placed(run(stage, "high", "q", 2, 1, 8)->facts.admission, "n2:1");
    assert_int_equal(stage->n_evictions, 0);
    tear_down(stage);
}

TEST(of_two_flavors_that_both_borrow_the_one_with_free_nodes_wins)
{
    struct stage *stage = set_up(false);
    add_node(stage, "n1", "r1", "a", 8);
    add_node(stage, "n2", "r2", "b", 8);
    add_queue(stage, "lender", "ab", 100, "'cohortName': 'c'");
    add_queue(stage, "q", "ab", 0,
              "'cohortName': 'c', 'flavorFungibility': {'whenCanBorrow': 'TryNextFlavor'}");
    assert_placed(run(stage, "first", "q", 0, 1, 8)->facts.admission, "n1:1");
    assert_placed(run(stage, "second", "q", 0, 1, 8)->facts.admission, "n2:1");
    tear_down(stage);
}

TEST(pod_sets_that_fit_only_in_another_order_are_admitted)
{
    struct stage *stage = set_up(false);
    add_node(stage, "n1", "r1", "a", 4);
    add_node(stage, "n2", "r2", "a", 3);
    add_queue(stage, "q", "a", 100, PLAIN);
#define REST                                                                                       \
    "'topologyRequest': {'required': 'rack'},"                                                     \
    " 'template': {'spec': {'containers': [{'resources': {'requests': {'gpu': '1'}}}]}}"
    struct actor *job = SUBMIT(stage, "{'name': 'j', 'queue': 'q', 'podSets': ["
                                      " {'name': 'x', 'count': 2, " REST "},"
                                      " {'name': 'y', 'count': 2, " REST "},"
                                      " {'name': 'z', 'count': 3, " REST "}]}");
    settle(stage);
    assert_placed(job->facts.admission, "n1:2 | n1:2 | n2:3");
    tear_down(stage);
}

TEST(one_older_job_is_evicted_instead_of_four_newer_ones)
{
    for (int fair_sharing = 0; fair_sharing < 2; fair_sharing++) {
        struct stage *stage = set_up(fair_sharing);
        add_node(stage, "n1", "r1", "a", 8);
        add_node(stage, "n2", "r2", "a", 8);
        add_queue(stage, "q", "a", 100, PREEMPTS);
        struct actor *old = run(stage, "old", "q", 1, 1, 8);
        for (char name[] = "new0"; name[3] < '4'; name[3]++) {
            run(stage, name, "q", 1, 1, 2);
        }

        assert_placed(run(stage, "high", "q", 2, 2, 4)->facts.admission, "n1:2");
        assert_int_equal(old->n_evictions, 1);
        assert_int_equal(stage->n_evictions, 1);
        tear_down(stage);
    }
}

TEST(a_job_that_holds_the_node_through_another_flavor_can_be_a_victim)
{
    struct stage *stage = set_up(false);
    add_node(stage, "n1", "r1", "a", 8);
    add_queue(stage, "q", "z", 100, PREEMPTS);
    struct actor *low = run(stage, "low", "q", 1, 1, 8);
    add_queue(stage, "q", "az", 100,
              PREEMPTS ", 'flavorFungibility': {'whenCanPreempt': 'MayStopSearch'}");

    struct actor *high = run(stage, "high", "q", 2, 1, 8);
    assert_string_equal(high->facts.admission->assignments.items[0].grants.items[0].flavor, "a");
    assert_int_equal(low->n_evictions, 1);
    tear_down(stage);
}

TEST(nobody_is_evicted_unless_a_domain_then_clears)
{
    struct stage *stage = set_up(false);
    add_node(stage, "n1", "r1", "a", 8);
    add_queue(stage, "q", "a", 100, PREEMPTS);
    run(stage, "keep", "q", 9, 1, 6);
    run(stage, "low", "q", 1, 1, 2);
    assert_placed(run(stage, "large", "q", 5, 1, 4)->facts.admission, "");
    assert_int_equal(stage->n_evictions, 0);
    tear_down(stage);
}

TEST(the_nodes_that_victims_free_are_kept_for_their_preemptor)
{
    struct stage *stage = set_up(false);
    add_node(stage, "n1", "r1", "a", 8);
    add_queue(stage, "q", "a", 100, PREEMPTS);
    add_queue(stage, "other", "z", 100, PLAIN);
    run(stage, "quick", "q", 1, 1, 4);
    struct actor *slow = run(stage, "slow", "q", 1, 1, 4);
    slow->lingers = true;

    struct actor *high = run(stage, "high", "q", 2, 1, 8);
    assert_placed(run(stage, "rival", "other", 9, 1, 4)->facts.admission, "");
    stage_stop(stage, slow);
    settle(stage);
    assert_placed(high->facts.admission, "n1:1");
    tear_down(stage);
}

/* Two jobs fill n1.  A third evicts both, and n2, which comes just then, has room for one. */
static struct stage *
evict_two(struct actor **lowest, struct actor **middle)
{
    struct stage *stage = set_up(false);
    add_node(stage, "n1", "r1", "a", 8);
    add_queue(stage, "q", "a", 100, PREEMPTS);
    *lowest = run(stage, "lowest", "q", 1, 1, 4);
    *middle = run(stage, "middle", "q", 2, 1, 4);
    (*lowest)->lingers = (*middle)->lingers = true;
    run(stage, "high", "q", 3, 1, 8);
    add_node(stage, "n2", "r2", "a", 4);
    stage_stop(stage, *lowest);
    settle(stage);
    return stage;
}

TEST(victims_that_stop_a_moment_apart_return_in_order)
{
    struct actor *lowest, *middle;
    struct stage *stage = evict_two(&lowest, &middle);
    stage_stop(stage, middle);
    settle(stage);
    assert_placed(middle->facts.admission, "n2:1");
    assert_int_equal(stage->n_evictions, 2);
    tear_down(stage);
}

TEST(a_slow_victim_holds_the_others_up_for_two_seconds_at_most)
{
    struct actor *lowest, *middle;
    struct stage *stage = evict_two(&lowest, &middle);
    assert_in_range(sched_next_deadline(stage->sched), stage->now, stage->now + 2 * USEC_SECOND);
    stage->now = sched_next_deadline(stage->sched);
    settle(stage);
    assert_placed(lowest->facts.admission, "n2:1");
    tear_down(stage);
}

TEST(every_pod_of_uneven_slices_is_placed_and_partial_admission_makes_none)
{
    struct stage *stage = set_up(false);
    add_node(stage, "n1", "r1", "a", 3);
    add_node(stage, "n2", "r1", "a", 2);
    add_queue(stage, "q", "a", 100, PLAIN);
    for (int pods = 5; pods <= 6; pods++) {
        struct actor *job = SUBMIT(stage,
                                   "{'name': 'j', 'queue': 'q', 'pods': %d, 'minPods': 3,"
                                   " 'requests': {'gpu': '1'}, 'annotations': {"
                                   "  '" ANNOTATION_SLICE_TOPOLOGY "': '" LABEL_HOSTNAME "',"
                                   "  '" ANNOTATION_SLICE_SIZE "': '2'}}",
                                   pods);
        settle(stage);
        assert_placed(job->facts.admission, pods == 5 ? "n2:2 n1:3" : "n1:2 n2:2");
        stage_finish(stage, job);
    }
    tear_down(stage);
}

TEST(of_two_queues_that_want_one_node_at_once_one_gets_it)
{
    struct stage *stage = set_up(false);
    add_node(stage, "n1", "r1", "a", 8);
    add_queue(stage, "q1", "a", 100, PLAIN);
    add_queue(stage, "q2", "z", 100, PLAIN);
    struct actor *first = SUBMIT(stage, "{'name': 'j1', 'queue': 'q1', 'requests': {'gpu': '5'}}");
    struct actor *second = SUBMIT(stage, "{'name': 'j2', 'queue': 'q2', 'requests': {'gpu': '5'}}");
    settle(stage);
    assert_placed(first->facts.admission, "n1:1");
    assert_waits(stage, second,
                 "couldn't assign flavors to pod set main: topology \"net\" doesn't allow to fit "
                 "any of 1 pod(s). Total nodes: 1; excluded: resource \"gpu\": 1");

    stage_finish(stage, first);
    settle(stage);
    assert_placed(second->facts.admission, "n1:1");
    tear_down(stage);
}

TEST(a_leader_that_requests_nothing_is_placed_by_its_own_selector)
{
    struct stage *stage = set_up(false);
    add_node(stage, "n1", "r1", "a", 8);
    add_node(stage, "n2", "r1", "b", 0);
    add_queue(stage, "q", "z", 100, PLAIN);
#define GROUP "'topologyRequest': {'required': 'rack', 'podSetGroupName': 'g'}"
    struct actor *job =
        SUBMIT(stage, "{'name': 'j', 'queue': 'q', 'podSets': ["
                      " {'name': 'leader', 'count': 1, " GROUP ", 'template': {'spec':"
                      "   {'nodeSelector': {'pool': 'b'}, 'containers': [{}]}}},"
                      " {'name': 'workers', 'count': 2, " GROUP ", 'template': {'spec':"
                      "   {'containers': [{'resources': {'requests': {'gpu': '4'}}}]}}}]}");
    settle(stage);
    assert_placed(job->facts.admission, "n2:1 | n1:2");
    tear_down(stage);
}

TEST(pods_that_request_nothing_are_admitted_under_a_quota_of_pods)
{
    struct stage *stage = set_up(false);
    add_node(stage, "n1", "r1", "a", 8);
    add_queue(stage, "q", "a", 100, PLAIN);
    APPLY(stage,
          "{'kind': 'ClusterQueue', 'metadata': {'name': 'q'}, 'spec': {"
          " 'namespaceSelector': {}, 'resourceGroups': [{'coveredResources': ['pods'],"
          " 'flavors': [{'name': 'a', 'resources': [{'name': 'pods', 'nominalQuota': 3}]}]}]}}");
    struct actor *job = SUBMIT(stage, "{'name': 'j', 'queue': 'q', 'pods': 3, " REQUIRE_RACK "}");
    settle(stage);
    assert_placed(job->facts.admission, "n1:3");
    tear_down(stage);
}

TEST(a_blocked_head_does_not_stall_the_replacement_of_a_node)
{
    struct stage *stage = set_up(true);
    add_node(stage, "n1", "r1", "a", 8);
    add_node(stage, "n2", "r1", "a", 8);
    add_node(stage, "n3", "r1", "a", 8);
    add_queue(stage, "q", "a", 100, "'queueingStrategy': 'StrictFIFO'");
    struct actor *job = run(stage, "running", "q", 0, 2, 8);
    assert_placed(run(stage, "head", "q", 9, 2, 8)->facts.admission, "");

    stage_delete(stage, "Node", "n1");
    settle(stage);
    atom_t failed = atom_new("n1");
    const struct admission *admission =
        sched_replace_nodes(stage->sched, job->entry, &(struct node_failures){{&failed, 1}});
    assert_placed(admission, "n3:1 n2:1");
    rc_unref(admission);
    atom_unref(failed);
    tear_down(stage);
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
