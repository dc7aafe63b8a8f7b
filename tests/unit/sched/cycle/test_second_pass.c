/* Delayed topology: quota is reserved without nodes, and a second pass places the pods. */
#include "unit/model/sample.h"
#include "unit/sched/script.h"
#include "usher/forecast/feasibility.h"
#include "usher/forecast/simulator.h"
#include "usher/model/names.h"

#define CHECKED "admissionChecksStrategy: {admissionChecks: [{name: nodes, onFlavors: [cloud]}]}"
#define PREEMPTS "preemption: {withinClusterQueue: LowerPriority}"
#define IN_RACK "annotations: {" ANNOTATION_REQUIRED_TOPOLOGY ": rack}"
#define POD_SET(name, count, requests, topology)                                                   \
    "{name: " name ", count: " #count ", topologyRequest: {" topology "},"                         \
    " template: {spec: {containers: [{resources: {requests: {" requests "}}}]}}}"

/* The flavors "cloud" and "own" have the nodes of those pools, and "any" has all. */
static void
set_up(const char *quotas, const char *spec)
{
    script_apply("{kind: Topology, metadata: {name: net}, spec: {levels:"
                 " [{nodeLabel: rack}, {nodeLabel: " LABEL_HOSTNAME "}]}}");
    static const char *const flavors[][2] = {
        {"cloud", "pool: cloud"}, {"own", "pool: own"}, {"any", "site: here"}};
    for (size_t i = 0; i < ARRAY_SIZE(flavors); i++) {
        script_apply("{kind: ResourceFlavor, metadata: {name: %s},"
                     " spec: {nodeLabels: {%s}, topologyName: net}}",
                     flavors[i][0], flavors[i][1]);
    }
    script_apply("{kind: AdmissionCheck, metadata: {name: nodes},"
                 " spec: {controllerName: " CONTROLLER_PROVISIONING "},"
                 " status: {conditions: [{type: Active, status: 'True'}]}}");
    script_queue("q", quotas, spec);
}

/* Each node has one GPU.  Its name begins with its rack's. */
static void
add_node(const char *name, const char *pool)
{
    script_apply("{kind: Node, metadata: {name: %s, labels:"
                 "  {site: here, pool: %s, rack: %.1s, " LABEL_HOSTNAME ": %s}},"
                 " status: {allocatable: {gpu: 1, cpu: 8, pods: 110},"
                 "  conditions: [{type: Ready, status: 'True'}]}}",
                 name, pool, name, name);
}

static void
wait_for(usec_t time)
{
    the_harness->now += time;
    script_settle();
}

/* A cloud node joins, well after the last. */
static void
join(const char *name)
{
    add_node(name, "cloud");
    wait_for(USEC_SECOND);
}

static void
reserve(const char *name, int priority, int pods, const char *more)
{
    script_submit(name, "q", priority, "gpu: 1",
                  sample_keep_text(xasprintf("pods: %d, " IN_RACK ", %s", pods, more)));
    script_settle();
}

static void
make_ready(const char *name)
{
    struct test_job *job = harness_job(the_harness, name);
    job->workload.placeable = true;
    harness_update(the_harness, job);
    script_settle();
}

/* Like "Ready a1 a2 | Pending", with a part for each pod set. */
static const char *
describe(const struct admission *admission)
{
    static const char *const states[] = {"-", "Pending", "Ready"};
    struct buf text = {0};
    for (size_t set = 0; admission && set < admission->assignments.n; set++) {
        const struct assignment *assignment = &admission->assignments.items[set];
        buf_separate(&text, " | ");
        buf_add_string(&text, states[assignment->delayed]);
        for (size_t i = 0; assignment->placement && i < assignment->placement->n_domains; i++) {
            buf_printf(&text, " %s", assignment->placement->values[i]);
        }
    }
    return admission ? sample_keep_text(buf_steal(&text)) : "";
}

#define EXPECT_PLACED(name, expected)                                                              \
    assert_string_equal(describe(harness_job(the_harness, name)->workload.admission), expected)

static const char *
failure(const char *name)
{
    return str_or(
        sched_placement_failure(the_harness->sched, harness_job(the_harness, name)->entry), "");
}

TEST(a_job_goes_from_no_nodes_to_placed)
{
    set_up("cloud gpu=8", CHECKED);
    reserve("j", 0, 2, "");
    EXPECT_PLACED("j", "Pending");
    assert_string_equal(failure("j"), "");

    make_ready("j");
    assert_string_equal(failure("j"), "couldn't assign flavors to pod set main: "
                                      "no topology domains at level: rack");
    join("a1");
    join("b1");
    sample_expect_part(failure("j"), "allows to fit only 1 out of 2 pod(s)");
    join("b2");
    EXPECT_PLACED("j", "Ready b1 b2");
    assert_string_equal(failure("j"), "");
}

TEST(free_nodes_are_not_used_until_the_checks_are_ready)
{
    set_up("cloud gpu=8", CHECKED);
    join("a1");
    reserve("j", 0, 1, "");
    wait_for(USEC_MINUTE);
    EXPECT_PLACED("j", "Pending");
    make_ready("j");
    EXPECT_PLACED("j", "Ready a1");
}

TEST(only_the_flavors_of_a_check_that_provisions_are_delayed)
{
    set_up("own gpu=8, cloud gpu=8", CHECKED);
    add_node("a1", "own");
    reserve("first", 0, 1, "");
    reserve("second", 0, 1, "");
    EXPECT_PLACED("first", "- a1");
    EXPECT_PLACED("second", "Pending");

    script_patch("AdmissionCheck", "nodes", "spec: {controllerName: example.com/other}");
    reserve("third", 0, 1, "");
    EXPECT_PLACED("third", "");
    EXPECT_WHY("third", "no topology domains at level: rack");
}

TEST(pod_sets_on_other_flavors_are_placed_at_once_and_stay)
{
    set_up("cloud gpu=8; own cpu=8", CHECKED);
    add_node("a1", "own");
    script_submit("j", "q", 0, "",
                  "podSets: [" POD_SET("head", 1, "cpu: 1", "required: rack") ", " POD_SET(
                      "workers", 1, "gpu: 1", "required: rack") ", " POD_SET("spare", 0, "gpu: 1",
                                                                             "required: rack") "]");
    script_settle();
    EXPECT_PLACED("j", "- a1 | Pending | -");
    make_ready("j");
    join("b1");
    EXPECT_PLACED("j", "- a1 | Ready b1 | -");
}

TEST(one_pod_set_still_cannot_have_two_flavors_with_a_topology)
{
    set_up("cloud gpu=8; own cpu=8", CHECKED);
    add_node("a1", "own");
    script_submit("j", "q", 0, "gpu: 1, cpu: 1", IN_RACK);
    script_settle();
    EXPECT_WHY("j", "more than one TAS flavor assigned: cloud, own");
}

TEST(a_leader_that_requests_nothing_is_placed_with_its_group)
{
    set_up("cloud gpu=8", CHECKED);
#define GROUP "required: rack, podSetGroupName: g"
    script_submit("j", "q", 0, "",
                  "podSets: [" POD_SET("leader", 1, "", GROUP) ", " POD_SET("workers", 2, "gpu: 1",
                                                                            GROUP) "]");
    script_settle();
    EXPECT_PLACED("j", "Pending | Pending");
    make_ready("j");
    join("a1");
    join("a2");
    EXPECT_PLACED("j", "Ready a1 | Ready a1 a2");
}

TEST(slices_that_no_nodes_could_hold_get_no_quota)
{
    set_up("cloud gpu=8", CHECKED);
    script_submit("j", "q", 0, "gpu: 1",
                  "pods: 2, annotations: {" ANNOTATION_REQUIRED_TOPOLOGY ": " LABEL_HOSTNAME
                  ", " ANNOTATION_SLICE_TOPOLOGY ": rack, " ANNOTATION_SLICE_SIZE ": '2'}");
    script_settle();
    EXPECT_WHY("j", "podset slice topology rack is above the podset topology");
}

TEST(a_partial_admission_is_placed_at_its_reserved_size)
{
    set_up("cloud gpu=2", CHECKED);
    reserve("j", 0, 3, "minPods: 1");
    make_ready("j");
    join("a1");
    EXPECT_PLACED("j", "Pending");
    add_node("a2", "cloud");
    join("a3");
    EXPECT_PLACED("j", "Ready a1 a2");
}

TEST(nodes_go_by_priority_and_then_by_age_also_after_a_restart)
{
    set_up("cloud gpu=8", CHECKED);
    reserve("older", 0, 1, "");
    reserve("newer", 0, 1, "");
    reserve("urgent", 1, 1, "");
    make_ready("newer");
    make_ready("older");
    make_ready("urgent");
    join("a1");
    EXPECT_PLACED("urgent", "Ready a1");
    harness_restart(the_harness, 1);
    join("a2");
    EXPECT_PLACED("older", "Ready a2");
    harness_copy(the_harness);
    script_finish("urgent");
    EXPECT_PLACED("newer", "Ready a1");
}

TEST(a_small_job_leaves_the_first_nodes_to_an_earlier_large_one)
{
    set_up("cloud gpu=8", CHECKED);
    reserve("large", 0, 2, "");
    reserve("small", 0, 1, "");
    make_ready("large");
    make_ready("small");
    join("a1");
    EXPECT_PLACED("small", "Pending");
    join("a2");
    EXPECT_PLACED("large", "Ready a1 a2");
    join("b1");
    EXPECT_PLACED("small", "Ready b1");
}

TEST(but_only_for_ten_seconds)
{
    set_up("cloud gpu=8", CHECKED);
    reserve("large", 0, 2, "");
    reserve("small", 0, 1, "");
    make_ready("large");
    make_ready("small");
    join("a1");
    usec_t joined = the_harness->now;
    while (!harness_job(the_harness, "small")->workload.admitted_at) {
        assert_in_range(sched_next_deadline(the_harness->sched), 0, joined + 10 * USEC_SECOND);
        wait_for(sched_next_deadline(the_harness->sched) - the_harness->now);
    }
    EXPECT_PLACED("small", "Ready a1");
}

TEST(and_not_if_the_earlier_one_selects_other_nodes)
{
    set_up("cloud gpu=8", CHECKED);
    reserve("large", 0, 2, "nodeSelector: {rack: b}");
    reserve("small", 0, 1, "nodeSelector: {rack: a}");
    make_ready("large");
    make_ready("small");
    join("a1");
    EXPECT_PLACED("small", "Ready a1");
}

TEST(a_new_node_goes_to_a_job_with_quota_before_one_that_waits_for_it)
{
    set_up("cloud gpu=8", CHECKED);
    script_queue("other", "any gpu=8", "");
    script_run("rival", "other", 9, "gpu: 1");
    reserve("j", 0, 1, "");
    make_ready("j");
    add_node("a1", "cloud");
    script_settle();
    EXPECT_PLACED("j", "Ready a1");
    EXPECT_PLACED("rival", "");
}

TEST(nodes_that_join_together_are_looked_at_together)
{
    set_up("cloud gpu=8", CHECKED);
    script_queue("other", "own gpu=8", "");
    script_run("elsewhere", "other", 0, "gpu: 1");
    reserve("j", 0, 2, "");
    make_ready("j");
    join("a1");
    add_node("a2", "cloud");
    script_settle();
    EXPECT_PLACED("j", "Pending");
    usec_t pause = sched_next_deadline(the_harness->sched) - the_harness->now;
    assert_in_range(pause, 0, 100 * USEC_MS);
    wait_for(pause);
    EXPECT_PLACED("j", "Ready a1 a2");
}

TEST(a_failure_is_told_at_growing_intervals_and_no_timer_runs_while_nothing_changes)
{
    set_up("cloud gpu=200", CHECKED);
    reserve("j", 0, 200, "");
    make_ready("j");
    for (int i = 0; i < 100; i++) {
        join(sample_keep_text(xasprintf("a%d", i)));
    }
    assert_in_range(harness_job(the_harness, "j")->n_waits, 2, 9);
    wait_for(USEC_MINUTE);
    sample_expect_part(failure("j"), "only 100 out of 200");
    assert_true(sched_next_deadline(the_harness->sched) == USEC_NEVER);
}

TEST(a_job_preempts_for_quota_alone_and_its_victim_is_not_placed)
{
    set_up("cloud gpu=2", CHECKED ", " PREEMPTS);
    reserve("low", 0, 2, "");
    make_ready("low");
    harness_job(the_harness, "low")->stops_late = true;
    reserve("high", 1, 1, "");
    assert_string_equal(describe(harness_job(the_harness, "high")->workload.claim->admission),
                        "Pending");
    harness_restart(the_harness, 1);
    join("a1");
    join("a2");
    EXPECT_RUNNING("low!");
    EXPECT_PLACED("low", "Pending");

    script_stop("low");
    make_ready("high");
    EXPECT_PLACED("high", "Ready a1");
}

TEST(the_second_pass_preempts_nothing_and_leaves_a_preemptor_its_nodes)
{
    set_up("cloud gpu=8", CHECKED ", " PREEMPTS);
    script_queue("other", "any gpu=8", PREEMPTS);
    join("a1");
    script_run("low", "other", 0, "gpu: 1")->stops_late = true;
    reserve("j", 9, 1, "");
    make_ready("j");
    EXPECT_RUNNING("low j");

    script_run("high", "other", 1, "gpu: 1");
    script_stop("low");
    EXPECT_PLACED("high", "- a1");
    EXPECT_PLACED("j", "Pending");
}

TEST(block_admission_does_not_hold_back_the_second_pass)
{
    the_harness->policy.block_admission = true;
    set_up("cloud gpu=8", CHECKED);
    reserve("j", 0, 1, "");
    reserve("next", 0, 1, "");
    make_ready("j");
    join("a1");
    EXPECT_PLACED("j", "Ready a1");
    EXPECT_WHY("next", "Waiting");
}

TEST(a_backfill_head_reserves_quota_and_no_nodes)
{
    set_up("cloud gpu=4", CHECKED);
    script_annotate("ClusterQueue", "q", ANNOTATION_BACKFILL, "true");
    reserve("first", 0, 2, "");
    reserve("head", 0, 3, "");
    reserve("later", 0, 2, "");
    EXPECT_RUNNING("first");
    script_finish("first");
    EXPECT_RUNNING("head");
}

TEST(pods_wait_for_a_missing_flavor_and_need_no_place_if_it_returns_without_a_topology)
{
    set_up("cloud gpu=8", CHECKED);
    reserve("j", 0, 1, "");
    harness_delete(the_harness, "ResourceFlavor", "cloud");
    make_ready("j");
    sample_expect_part(failure("j"), "Flavor \"cloud\" information missing");
    script_apply("{kind: ResourceFlavor, metadata: {name: cloud}}");
    wait_for(USEC_SECOND);
    EXPECT_PLACED("j", "Ready");
}

TEST(a_failed_node_is_replaced_afterwards)
{
    set_up("cloud gpu=8", CHECKED);
    reserve("j", 0, 1, "");
    make_ready("j");
    join("a1");
    join("a2");
    harness_delete(the_harness, "Node", "a1");
    atom_t failed = atom_find("a1");
    const struct admission *replaced =
        sched_replace_nodes(the_harness->sched, harness_job(the_harness, "j")->entry,
                            &(struct node_failures){{&failed, 1}});
    assert_string_equal(describe(sample_keep(replaced)), "Ready a2");
}

TEST(a_job_without_nodes_is_feasible_within_its_quota)
{
    set_up("cloud gpu=2", CHECKED ", stopPolicy: Hold");
    reserve("fits", 0, 2, "");
    reserve("too-large", 0, 3, "");
    script_patch("ClusterQueue", "q", "spec: {stopPolicy: None}");
    struct feasibility *feasibility = feasibility_create(the_harness->sched, the_harness->now);
    assert_null(feasibility_check(feasibility, &harness_job(the_harness, "fits")->workload,
                                  the_harness->now));
    sample_expect_part(feasibility_check(feasibility,
                                         &harness_job(the_harness, "too-large")->workload,
                                         the_harness->now),
                       "insufficient quota for gpu");
    feasibility_destroy(feasibility);
}

TEST(a_simulation_takes_the_nodes_to_come_at_once)
{
    set_up("cloud gpu=2", CHECKED);
    reserve("unplaced", 0, 2, "");
    make_ready("unplaced");
    reserve("waiting", 0, 2, "");

    static const struct simulator_listener no_listener;
    usec_t now = the_harness->now, start = now;
    struct simulator *simulator = simulator_create(the_harness->sched, now, &no_listener, NULL);
    struct simulator_job jobs[] = {{.runtime = USEC_HOUR}, {.runtime = USEC_HOUR}};
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
        simulator_submit(simulator, &jobs[i], &the_harness->jobs.items[i]->workload);
    }
    for (simulator_decide(simulator); !simulator_is_idle(simulator); simulator_decide(simulator)) {
        simulator_advance(simulator, now = simulator_next_event(simulator));
    }
    assert_int_equal(now - start, 2 * USEC_HOUR);
    simulator_destroy(simulator);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(a_job_goes_from_no_nodes_to_placed),
        HARNESS_TEST(free_nodes_are_not_used_until_the_checks_are_ready),
        HARNESS_TEST(only_the_flavors_of_a_check_that_provisions_are_delayed),
        HARNESS_TEST(pod_sets_on_other_flavors_are_placed_at_once_and_stay),
        HARNESS_TEST(one_pod_set_still_cannot_have_two_flavors_with_a_topology),
        HARNESS_TEST(a_leader_that_requests_nothing_is_placed_with_its_group),
        HARNESS_TEST(slices_that_no_nodes_could_hold_get_no_quota),
        HARNESS_TEST(a_partial_admission_is_placed_at_its_reserved_size),
        HARNESS_TEST(nodes_go_by_priority_and_then_by_age_also_after_a_restart),
        HARNESS_TEST(a_small_job_leaves_the_first_nodes_to_an_earlier_large_one),
        HARNESS_TEST(but_only_for_ten_seconds),
        HARNESS_TEST(and_not_if_the_earlier_one_selects_other_nodes),
        HARNESS_TEST(a_new_node_goes_to_a_job_with_quota_before_one_that_waits_for_it),
        HARNESS_TEST(nodes_that_join_together_are_looked_at_together),
        HARNESS_TEST(
            a_failure_is_told_at_growing_intervals_and_no_timer_runs_while_nothing_changes),
        HARNESS_TEST(a_job_preempts_for_quota_alone_and_its_victim_is_not_placed),
        HARNESS_TEST(the_second_pass_preempts_nothing_and_leaves_a_preemptor_its_nodes),
        HARNESS_TEST(block_admission_does_not_hold_back_the_second_pass),
        HARNESS_TEST(a_backfill_head_reserves_quota_and_no_nodes),
        HARNESS_TEST(
            pods_wait_for_a_missing_flavor_and_need_no_place_if_it_returns_without_a_topology),
        HARNESS_TEST(a_failed_node_is_replaced_afterwards),
        HARNESS_TEST(a_job_without_nodes_is_feasible_within_its_quota),
        HARNESS_TEST(a_simulation_takes_the_nodes_to_come_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
