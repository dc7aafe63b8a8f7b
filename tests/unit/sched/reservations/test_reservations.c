/* Reservations: who may start before and during a window, and who is in its way. */
#include <string.h>

#include "sched/state/state.h"
#include "unit/model/sample.h"
#include "unit/sched/script.h"
#include "usher/forecast/simulator.h"
#include "usher/model/names.h"
#include "usher/sched/reservations.h"

#define ON_COHORT "target: {kind: Cohort, name: c}, "
#define ON_QUEUE "target: {kind: ClusterQueue, name: a}, "
#define FOUR_FOR_SPEECH ON_COHORT "resources: {gpu: 4}, for: [speech]"
#define IN_COHORT "cohortName: c, "
#define STRICT "queueingStrategy: StrictFIFO, "
#define PREEMPTS "preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}"
#define NO_LIMIT 0

/* The harness's clock starts at 2027-01-15T08:00:00Z.  Times here are hours after that. */
#define HOUR_0 (INT64_C(1800000000) * USEC_SECOND)

static void
reserve(const char *name, int start, int hours, const char *spec)
{
    script_apply(
        "{kind: Reservation, metadata: {name: %s}, spec: {start: '%s', duration: %dh, %s}}", name,
        usec_format(HOUR_0 + start * USEC_HOUR).text, hours, spec);
    script_settle();
}

static void
go_to(int hour)
{
    the_harness->now = HOUR_0 + hour * USEC_HOUR;
    script_settle();
}

static struct test_job *
submit(const char *name, const char *queue, int priority, int gpus, int hours)
{
    struct test_job *job =
        script_submit(name, queue, priority, sample_keep_text(xasprintf("gpu: %d", gpus)), "");
    job->workload.time_limit = hours * USEC_HOUR;
    harness_update(the_harness, job);
    return job;
}

static struct test_job *
run(const char *name, const char *queue, int priority, int gpus, int hours)
{
    struct test_job *job = submit(name, queue, priority, gpus, hours);
    script_settle();
    return job;
}

/* The cohort has 8 GPUs, all of them in queue a.  Queue speech may not borrow. */
static void
add_cohort(const char *spec)
{
    script_queue("a", "f gpu=8", sample_keep_text(xasprintf(IN_COHORT "%s", spec)));
    script_queue("speech", "f gpu=0/0", IN_COHORT PREEMPTS);
}

static const char *
names_of(const sched_owner_vec *owners)
{
    struct buf names = {0};
    VEC_FOR_EACH (owner, owners) {
        buf_separate(&names, " ");
        buf_add_string(&names, ((const struct test_job *) *owner)->workload.name);
    }
    const char *text = sample_keep_text(xstrdup(buf_string(&names)));
    buf_destroy(&names);
    return text;
}

/* Like "gpu 4 of 8, 2 in use, others 6; in the way: x y; " and then any warning. */
static const char *
status_of(const char *name)
{
    struct reservation_status status = {0};
    struct buf text = {0};
    sched_reservation_status(the_harness->sched, atom_find(name), &status);
    VEC_FOR_EACH (amount, &status.amounts) {
        buf_printf(&text, "%s %d of %d, %d in use, others %d; ", amount->resource,
                   (int) amount->reserved, (int) amount->total, (int) amount->in_use,
                   (int) amount->others);
    }
    buf_printf(&text, "in the way: %s; %s", names_of(&status.in_the_way),
               buf_string(&status.warning));
    reservation_status_destroy(&status);
    return sample_keep_text(buf_steal(&text));
}

static const char *
problem_of(const char *name)
{
    struct buf text = {0};
    const struct policy *policy =
        sched_policy(the_harness->sched, POLICY_RESERVATION, atom_find(name));
    const char *reason = sched_policy_problem(the_harness->sched, policy, &text);
    char *whole = xasprintf("%s: %s", str_or(reason, "None"), buf_string(&text));
    buf_destroy(&text);
    return sample_keep_text(whole);
}

#define EXPECT_STATUS(name, part) sample_expect_part(status_of(name), part)

TEST(before_maintenance_only_a_job_that_ends_in_time_starts)
{
    add_cohort(STRICT);
    reserve("down", 4, 2, ON_COHORT);
    run("endless", "a", 0, 1, NO_LIMIT);
    run("long", "a", 0, 1, 5);
    run("short", "a", 0, 1, 3);
    script_run("empty", "a", 0, "");
    EXPECT_RUNNING("short");
    assert_string_equal(
        script_why("long"),
        "Pending: Reservation down keeps all quota of Cohort c for maintenance from "
        "2027-01-15T12:00:00Z until 2027-01-15T14:00:00Z. A job whose time limit "
        "ends by 2027-01-15T12:00:00Z may start");
    EXPECT_WHY("empty", "Reservation down keeps all quota");

    sched_owner_vec held_back = {0};
    sched_reservation_held_back(the_harness->sched, atom_find("down"), &held_back);
    assert_int_equal(held_back.n, 3);
    VEC_DESTROY(&held_back);

    script_finish("short");
    go_to(4);
    run("brief", "a", 0, 1, 1);
    EXPECT_RUNNING("");
    assert_string_equal(script_why("brief"),
                        "Pending: Reservation down keeps all quota of Cohort c "
                        "for maintenance until 2027-01-15T14:00:00Z");
    assert_int_equal(sched_next_deadline(the_harness->sched), HOUR_0 + 6 * USEC_HOUR);
    go_to(6);
    EXPECT_RUNNING("endless long empty brief");
    assert_int_equal(sched_next_deadline(the_harness->sched), USEC_NEVER);
    assert_string_equal(problem_of("down"), "Ended: The Reservation ended at 2027-01-15T14:00:00Z");
}

TEST(the_time_limit_may_be_the_queues_and_is_unknown_with_admission_checks)
{
    add_cohort("");
    script_annotate("ClusterQueue", "a", ANNOTATION_DEFAULT_RUNTIME, "1h");
    script_apply("{kind: AdmissionCheck, metadata: {name: ok}, spec: {controllerName: x},"
                 " status: {conditions: [{type: Active, status: 'True'}]}}");
    script_queue("checked", "f gpu=1",
                 IN_COHORT "admissionChecksStrategy: {admissionChecks: [{name: ok}]}");
    reserve("down", 4, 2, ON_COHORT);
    run("default", "a", 0, 1, NO_LIMIT);
    run("unsure", "checked", 0, 1, 1);
    EXPECT_RUNNING("default");
    EXPECT_WHY("unsure", "Reservation down keeps");
    assert_null(strstr(script_why("unsure"), "time limit"));
}

TEST(jobs_that_end_before_the_start_do_not_count)
{
    add_cohort("");
    reserve("r", 4, 2, FOUR_FOR_SPEECH);
    run("short", "a", 0, 3, 1);
    run("long", "a", 0, 4, NO_LIMIT);
    run("more", "a", 0, 1, NO_LIMIT);
    EXPECT_RUNNING("short long");
    EXPECT_WHY("more", "Pending: Reservation r keeps 4 of gpu for speech from 2027-01-15T12:00:00Z "
                       "until 2027-01-15T14:00:00Z, and beside it 1 more is needed. A job whose");
    EXPECT_STATUS("r", "gpu 4 of 8, 0 in use, others 4; in the way: ; ");

    harness_job(the_harness, "long")->workload.time_limit = USEC_HOUR;
    harness_update(the_harness, harness_job(the_harness, "long"));
    script_settle();
    EXPECT_RUNNING("short long more");
}

TEST(a_waiting_job_stops_being_allowed_and_then_blocks_nobody)
{
    add_cohort(STRICT);
    reserve("down", 12, 2, ON_COHORT);
    run("running", "a", 0, 6, 3);
    struct test_job *head = run("head", "a", 0, 4, 10);
    run("small", "a", 0, 1, 1);
    EXPECT_RUNNING("running");

    int n_waits = head->n_waits;
    the_harness->now = sched_next_deadline(the_harness->sched);
    assert_int_equal(the_harness->now, HOUR_0 + 2 * USEC_HOUR + 1);
    script_settle();
    EXPECT_RUNNING("running small");
    EXPECT_WHY("head", "Pending: Reservation down");
    assert_int_equal(head->n_waits, n_waits + 1);
}

TEST(shapes_are_split_only_by_time_limits_that_differ_for_a_reservation)
{
    script_queue("a", "f gpu=0 cpu=0", "");
    script_queue("b", "f gpu=0", "");
    reserve("r", 100, 2, ON_QUEUE "resources: {gpu: 1}");
    const int limits[] = {1, 2, 3, 101, 102, NO_LIMIT};
    for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
        submit(sample_keep_text(xasprintf("a%zu", i)), "a", 0, 1, limits[i]);
        submit(sample_keep_text(xasprintf("b%zu", i)), "b", 0, 1, limits[i]);
    }
    assert_int_equal(table_count(&the_harness->sched->shapes), 3);
    go_to(100);
    assert_int_equal(table_count(&the_harness->sched->shapes), 2);
}

TEST(an_amount_without_a_flavor_is_a_total_and_one_with_it_spares_the_others)
{
    script_queue("a", "f gpu=4, g gpu=4", "");
    reserve("r", 0, 2, ON_QUEUE "resources: {gpu: 3}");
    run("first", "a", 0, 4, NO_LIMIT);
    run("second", "a", 0, 2, NO_LIMIT);
    EXPECT_RUNNING("first");
    script_finish("first");
    script_finish("second");

    reserve("r", 0, 2, ON_QUEUE "flavor: f");
    struct test_job *job = run("third", "a", 0, 1, NO_LIMIT);
    assert_string_equal(job->workload.admission->assignments.items[0].grants.items[0].flavor, "g");
}

TEST(pod_sets_count_together_and_a_job_that_may_shrink_does)
{
    script_queue("a", "f gpu=8, g gpu=2", STRICT);
    reserve("r", 0, 2, ON_QUEUE "resources: {gpu: 5}");
    const char *set =
        "count: 3, template: {spec: {containers: [{resources: {requests: {gpu: 1}}}]}}";
    script_submit("pair", "a", 0, "",
                  sample_keep_text(xasprintf("podSets: [{name: x, %s}, {name: y, %s}]", set, set)));
    struct test_job *elastic = script_submit("elastic", "a", 0, "gpu: 1", "pods: 8, minPods: 2");
    script_settle();
    EXPECT_RUNNING("elastic");
    assert_int_equal(elastic->workload.admission->assignments.items[0].count, 5);
    EXPECT_WHY("pair", "Pending: Reservation r keeps 5 of gpu");
}

TEST(a_named_queue_passes_its_own_limits_only_during_the_window)
{
    add_cohort(PREEMPTS);
    script_patch("ClusterQueue", "speech", "spec: {queueingStrategy: StrictFIFO}");
    reserve("r", 4, 2, FOUR_FOR_SPEECH);
    struct test_job *paper = run("paper", "speech", 0, 3, NO_LIMIT);
    assert_string_equal(script_why("paper"), "Pending: the job fits only within Reservation r, "
                                             "which begins at 2027-01-15T12:00:00Z");
    go_to(4);
    run("extra", "speech", 0, 2, NO_LIMIT);
    EXPECT_RUNNING("paper");
    EXPECT_WHY("extra", "insufficient unused quota for gpu in flavor f, 1 more needed");
    EXPECT_STATUS("r", "gpu 4 of 8, 3 in use, others 0");

    run("beside", "a", 0, 4, NO_LIMIT);
    run("owner", "a", 0, 4, NO_LIMIT);
    EXPECT_RUNNING("paper beside");
    assert_false(sched_is_overdrawn(the_harness->sched, paper->entry));

    script_finish("owner");
    go_to(6);
    harness_restart(the_harness, 1);
    script_settle();
    EXPECT_RUNNING("paper beside");
    assert_false(sched_is_overdrawn(the_harness->sched, paper->entry));
    run("reclaims", "a", 0, 4, NO_LIMIT);
    EXPECT_RUNNING("beside reclaims");
}

TEST(it_passes_lending_limits_and_caps_and_the_others_keep_the_rest)
{
    script_cohort("capped", "f gpu=0/1", "parentName: c");
    script_queue("a", "f gpu=4//0", IN_COHORT);
    script_queue("b", "f gpu=4//0", IN_COHORT);
    script_queue("speech", "f gpu=0", "cohortName: capped");
    reserve("r", 0, 2, FOUR_FOR_SPEECH);
    run("paper", "speech", 0, 4, NO_LIMIT);
    run("a1", "a", 0, 3, NO_LIMIT);
    run("b2", "b", 0, 2, NO_LIMIT);
    run("b1", "b", 0, 1, NO_LIMIT);
    EXPECT_RUNNING("paper a1 b1");

    go_to(2);
    script_finish("b1");
    EXPECT_RUNNING("paper a1");
}

TEST(it_makes_no_new_quota)
{
    add_cohort("");
    struct test_job *old = run("old", "a", 0, 6, NO_LIMIT);
    reserve("r", 0, 2, FOUR_FOR_SPEECH);
    run("paper", "speech", 0, 4, NO_LIMIT);
    run("draft", "speech", 0, 2, NO_LIMIT);
    EXPECT_RUNNING("old draft");
    EXPECT_STATUS("r", "gpu 4 of 8, 2 in use, others 6; in the way: old; ");

    script_queue("a", "f gpu=7", IN_COHORT);
    assert_true(sched_is_overdrawn(the_harness->sched, old->entry));
}

static void
play_reclaim(void)
{
    add_cohort(PREEMPTS);
    script_queue("speech", "f gpu=0", IN_COHORT);
    reserve("r", 0, 2, FOUR_FOR_SPEECH);
    run("paper", "speech", 0, 4, NO_LIMIT);
    run("beyond", "speech", 1, 2, NO_LIMIT);
    run("owner", "a", 9, 4, NO_LIMIT);
    EXPECT_RUNNING("paper owner");
    script_finish("beyond");
    script_queue("speech", "f gpu=0/0", IN_COHORT PREEMPTS);
    run("urgent", "speech", 5, 4, NO_LIMIT);
    EXPECT_RUNNING("owner urgent");
}

TEST(only_what_is_beyond_the_amount_is_reclaimed)
{
    play_reclaim();
}

TEST(also_under_fair_sharing)
{
    the_harness->policy.fair_sharing = true;
    play_reclaim();
}

TEST(a_job_that_a_reservation_keeps_waiting_preempts_nobody)
{
    add_cohort(PREEMPTS);
    reserve("r", 4, 2, FOUR_FOR_SPEECH);
    run("low", "a", 0, 4, NO_LIMIT);
    run("fits-quota", "a", 9, 2, NO_LIMIT);
    run("too-large", "a", 9, 6, NO_LIMIT);
    EXPECT_RUNNING("low");
    assert_int_equal(the_harness->n_evictions, 0);
}

TEST(a_job_that_is_short_of_quota_keeps_its_place)
{
    add_cohort(STRICT);
    run("old", "a", 0, 7, NO_LIMIT);
    reserve("r", 4, 2, FOUR_FOR_SPEECH);
    run("head", "a", 0, 4, NO_LIMIT);
    run("small", "a", 0, 1, 1);
    EXPECT_RUNNING("old");
    script_finish("old");
    EXPECT_RUNNING("head small");
}

TEST(and_preempts_only_victims_that_leave_it_room)
{
    add_cohort(PREEMPTS);
    reserve("r", 4, 2, FOUR_FOR_SPEECH);
    run("long", "a", 5, 4, NO_LIMIT);
    run("short", "a", 0, 4, 1);
    run("middle", "a", 3, 4, NO_LIMIT);
    assert_int_equal(the_harness->n_evictions, 0);
    EXPECT_WHY("middle", "4 more needed, Reservation r keeps 4 of gpu");
    run("high", "a", 9, 4, NO_LIMIT);
    EXPECT_RUNNING("short high");
}

TEST(no_victim_is_evicted_whose_grace_period_would_outlast_the_chance)
{
    add_cohort(PREEMPTS);
    struct test_job *low = run("low", "a", 0, 8, NO_LIMIT);
    low->workload.grace_period = 2 * USEC_HOUR;
    harness_update(the_harness, low);
    reserve("down", 4, 2, ON_COHORT);
    run("late", "a", 9, 8, 3);
    EXPECT_RUNNING("low");
    run("in-time", "a", 9, 8, 1);
    EXPECT_RUNNING("in-time");
}

TEST(a_preemptor_does_not_start_on_reserved_quota_while_its_victim_stops)
{
    add_cohort(PREEMPTS);
    reserve("r", 0, 2, FOUR_FOR_SPEECH);
    run("paper", "speech", 0, 4, NO_LIMIT);
    run("low", "a", 0, 4, NO_LIMIT)->stops_late = true;
    run("high", "a", 9, 4, NO_LIMIT);
    script_finish("paper");
    EXPECT_RUNNING("low!");
    script_stop("low");
    EXPECT_RUNNING("high");
}

TEST(backfill_leaves_the_head_its_room_beside_a_reservation)
{
    add_cohort("");
    script_annotate("ClusterQueue", "a", ANNOTATION_BACKFILL, "true");
    reserve("r", 4, 2, FOUR_FOR_SPEECH);
    run("short", "a", 0, 6, 1);
    run("too-large", "a", 0, 5, NO_LIMIT);
    run("head", "a", 0, 4, NO_LIMIT);
    run("endless", "a", 0, 1, NO_LIMIT);
    run("passes", "a", 0, 1, 2);
    EXPECT_RUNNING("short passes");
    EXPECT_WHY("head", "It holds the backfill reservation");
}

TEST(a_reserved_queue_neither_lends_nor_borrows_across_the_window)
{
    script_queue("a", "f gpu=4", IN_COHORT);
    script_queue("b", "f gpu=4", IN_COHORT);
    reserve("r", 4, 2, ON_QUEUE "resources: {gpu: 3}");
    run("a-borrows", "a", 0, 2, NO_LIMIT);
    run("b-borrows", "b", 0, 6, NO_LIMIT);
    run("b-short", "b", 0, 8, 1);
    EXPECT_RUNNING("b-short");
    script_finish("b-short");
    EXPECT_WHY("b-borrows", "Pending: Reservation r keeps 3 of gpu for maintenance");
    run("b-beside", "b", 0, 5, NO_LIMIT);
    EXPECT_RUNNING("b-beside");
}

TEST(what_is_lent_beside_a_reservation_can_be_reclaimed)
{
    script_queue("a", "f gpu=4", IN_COHORT PREEMPTS);
    script_queue("b", "f gpu=4", IN_COHORT PREEMPTS);
    script_queue("guest", "f gpu=0", IN_COHORT);
    reserve("r", 4, 2, ON_QUEUE "resources: {gpu: 3}");
    run("guest4", "guest", 0, 4, NO_LIMIT);
    run("guest1", "guest", 0, 1, NO_LIMIT);
    run("a1", "a", 0, 1, NO_LIMIT);
    EXPECT_RUNNING("guest4 a1");
    run("b3", "b", 0, 3, NO_LIMIT);
    EXPECT_RUNNING("guest1 a1 b3");
}

TEST(under_a_sub_cohort_the_rest_of_the_tree_keeps_its_own_quota)
{
    script_cohort("c", "", "parentName: root");
    script_queue("a", "f gpu=4//0", IN_COHORT);
    script_queue("speech", "f gpu=0/0", IN_COHORT);
    script_queue("outside", "f gpu=4", "cohortName: root");
    reserve("r", 0, 2, ON_COHORT "for: [speech]");
    run("paper", "speech", 0, 4, NO_LIMIT);
    run("more", "speech", 0, 1, NO_LIMIT);
    run("a1", "a", 0, 1, NO_LIMIT);
    run("own", "outside", 0, 4, NO_LIMIT);
    EXPECT_RUNNING("paper own");
}

TEST(overlapping_amounts_add_up_and_consecutive_ones_do_not)
{
    add_cohort("");
    script_queue("vision", "f gpu=0/0", IN_COHORT);
    reserve("first", 2, 2, ON_COHORT "resources: {gpu: 3}, for: [speech]");
    reserve("second", 3, 2, ON_COHORT "resources: {gpu: 3}, for: [vision]");
    run("five", "a", 0, 5, NO_LIMIT);
    EXPECT_RUNNING("");
    EXPECT_WHY("five", "Reservation second keeps 3 of gpu for vision from 2027-01-15T11:00:00Z");
    reserve("second", 4, 2, ON_COHORT "resources: {gpu: 3}, for: [vision]");
    EXPECT_RUNNING("five");

    go_to(2);
    run("outlasts", "speech", 0, 3, NO_LIMIT);
    run("ends", "speech", 0, 3, 1);
    EXPECT_RUNNING("five ends");
    EXPECT_WHY("outlasts", "Reservation second");
}

TEST(two_reserved_queues_do_not_cover_for_each_other)
{
    script_queue("a", "f gpu=4", IN_COHORT);
    script_queue("b", "f gpu=4", IN_COHORT);
    script_queue("guest", "f gpu=1", IN_COHORT);
    reserve("a", 2, 2, ON_QUEUE);
    reserve("b", 2, 2, "target: {kind: ClusterQueue, name: b}");
    run("borrows", "guest", 0, 2, NO_LIMIT);
    run("own", "guest", 0, 1, NO_LIMIT);
    EXPECT_RUNNING("own");
}

TEST(maintenance_stops_a_queue_that_another_reservation_names)
{
    add_cohort("");
    reserve("r", 0, 2, FOUR_FOR_SPEECH);
    reserve("down", 0, 1, ON_COHORT);
    run("paper", "speech", 0, 4, NO_LIMIT);
    EXPECT_RUNNING("");
    EXPECT_STATUS("r", "it overlaps Reservation down, and 4 more of gpu is reserved than there is");
    go_to(1);
    EXPECT_RUNNING("paper");
}

TEST(no_more_jobs_are_evicted_than_needed)
{
    add_cohort("");
    run("small", "a", 0, 1, NO_LIMIT);
    struct test_job *large = run("large", "a", 1, 4, NO_LIMIT);
    run("high", "a", 2, 2, NO_LIMIT);
    run("short", "a", 0, 1, 1);
    large->stops_late = true;
    reserve("r", 4, 2, FOUR_FOR_SPEECH ", evict: true");
    run("paper", "speech", 0, 4, NO_LIMIT);
    EXPECT_STATUS("r", "others 7; in the way: large; ");
    EXPECT_RUNNING("small large high short");

    go_to(4);
    EXPECT_RUNNING("small large! high short");
    assert_string_equal(large->eviction_message, "r");
    harness_restart(the_harness, 1);
    script_stop("large");
    EXPECT_RUNNING("small high short paper");
    assert_int_equal(the_harness->n_evictions, 1);
}

TEST(an_edit_evicts_at_once_and_maintenance_spares_nobody)
{
    add_cohort("");
    run("job", "a", 0, 1, NO_LIMIT);
    script_run("empty", "a", 0, "");
    reserve("down", 0, 2, ON_COHORT);
    EXPECT_RUNNING("job empty");
    EXPECT_STATUS("down", "in the way: job empty; ");
    reserve("down", 0, 2, ON_COHORT "evict: true");
    EXPECT_RUNNING("");
    go_to(2);
    EXPECT_RUNNING("job empty");
}

TEST(outside_the_target_only_borrowers_are_evicted)
{
    script_queue("a", "f gpu=4", IN_COHORT);
    script_queue("b", "f gpu=4", IN_COHORT);
    script_queue("guest", "f gpu=0", IN_COHORT);
    run("own", "b", 0, 4, NO_LIMIT);
    run("borrower", "guest", 9, 2, NO_LIMIT);
    reserve("down", 0, 2, ON_QUEUE "evict: true");
    EXPECT_RUNNING("own");
}

TEST(a_job_does_not_grow_back_into_a_reservation)
{
    add_cohort("");
    struct test_job *job = script_submit("set", "a", 0, "gpu: 1", "pods: 6");
    struct test_job *model = script_submit("model", "none", 0, "gpu: 1", "pods: 2");
    script_settle();
    const struct demand *whole = rc_ref(job->workload.demand);
    RC_SET(job->workload.demand, model->workload.demand);
    harness_update(the_harness, job);
    assert_true(sched_can_regrow(the_harness->sched, job->entry, whole));
    reserve("r", 4, 2, FOUR_FOR_SPEECH);
    assert_false(sched_can_regrow(the_harness->sched, job->entry, whole));
    rc_unref(whole);
}

TEST(a_mistake_shows_and_does_no_harm)
{
    add_cohort("");
    script_queue("elsewhere", "f gpu=1", "");
    reserve("flavor", 0, 2, ON_COHORT "flavor: h200, evict: true");
    reserve("typo", 0, 2, ON_COHORT "for: [speach], evict: true");
    reserve("some", 0, 2, ON_COHORT "resources: {tpu: 2}, for: [speech, elsewhere]");
    run("job", "a", 0, 8, NO_LIMIT);
    EXPECT_RUNNING("job");
    assert_string_equal(problem_of("flavor"),
                        "FlavorNotFound: spec.flavor: ResourceFlavor h200 doesn't exist");
    assert_string_equal(problem_of("typo"),
                        "QueueNotFound: spec.for: ClusterQueue speach doesn't exist");
    EXPECT_STATUS("some", "spec.resources: Cohort c has only 0 of tpu, so that is reserved and not "
                          "2; spec.for: ClusterQueue elsewhere is outside Cohort c");

    script_finish("job");
    reserve("large", 0, 2, ON_COHORT "resources: {gpu: 64}, for: [speech]");
    run("nine", "speech", 0, 9, NO_LIMIT);
    run("eight", "speech", 0, 8, NO_LIMIT);
    EXPECT_RUNNING("eight");
    EXPECT_STATUS("large", "has only 8 of gpu, so that is reserved and not 64");
}

static void
note_start(void *starts, struct simulator_job *job UNUSED, usec_t now)
{
    buf_printf(starts, "%d ", (int) ((now - HOUR_0) / USEC_HOUR));
}

TEST(a_simulation_evicts_and_runs_past_the_window)
{
    add_cohort("");
    struct test_job *running = run("job", "a", 0, 8, NO_LIMIT);
    reserve("down", 4, 2, ON_COHORT "evict: true");

    static const struct simulator_listener listener = {.started = note_start};
    struct buf starts = {0};
    struct simulator *simulator =
        simulator_create(the_harness->sched, the_harness->now, &listener, &starts);
    struct simulator_job job = {.runtime = 10 * USEC_HOUR};
    simulator_submit(simulator, &job, &running->workload);
    for (simulator_decide(simulator); !simulator_is_idle(simulator); simulator_decide(simulator)) {
        simulator_advance(simulator, simulator_next_event(simulator));
    }
    assert_string_equal(buf_string(&starts), "6 ");
    simulator_destroy(simulator);
    buf_destroy(&starts);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(before_maintenance_only_a_job_that_ends_in_time_starts),
        HARNESS_TEST(the_time_limit_may_be_the_queues_and_is_unknown_with_admission_checks),
        HARNESS_TEST(jobs_that_end_before_the_start_do_not_count),
        HARNESS_TEST(a_waiting_job_stops_being_allowed_and_then_blocks_nobody),
        HARNESS_TEST(shapes_are_split_only_by_time_limits_that_differ_for_a_reservation),
        HARNESS_TEST(an_amount_without_a_flavor_is_a_total_and_one_with_it_spares_the_others),
        HARNESS_TEST(pod_sets_count_together_and_a_job_that_may_shrink_does),
        HARNESS_TEST(a_named_queue_passes_its_own_limits_only_during_the_window),
        HARNESS_TEST(it_passes_lending_limits_and_caps_and_the_others_keep_the_rest),
        HARNESS_TEST(it_makes_no_new_quota),
        HARNESS_TEST(only_what_is_beyond_the_amount_is_reclaimed),
        HARNESS_TEST(also_under_fair_sharing),
        HARNESS_TEST(a_job_that_a_reservation_keeps_waiting_preempts_nobody),
        HARNESS_TEST(a_job_that_is_short_of_quota_keeps_its_place),
        HARNESS_TEST(and_preempts_only_victims_that_leave_it_room),
        HARNESS_TEST(no_victim_is_evicted_whose_grace_period_would_outlast_the_chance),
        HARNESS_TEST(a_preemptor_does_not_start_on_reserved_quota_while_its_victim_stops),
        HARNESS_TEST(backfill_leaves_the_head_its_room_beside_a_reservation),
        HARNESS_TEST(a_reserved_queue_neither_lends_nor_borrows_across_the_window),
        HARNESS_TEST(what_is_lent_beside_a_reservation_can_be_reclaimed),
        HARNESS_TEST(under_a_sub_cohort_the_rest_of_the_tree_keeps_its_own_quota),
        HARNESS_TEST(overlapping_amounts_add_up_and_consecutive_ones_do_not),
        HARNESS_TEST(two_reserved_queues_do_not_cover_for_each_other),
        HARNESS_TEST(maintenance_stops_a_queue_that_another_reservation_names),
        HARNESS_TEST(no_more_jobs_are_evicted_than_needed),
        HARNESS_TEST(an_edit_evicts_at_once_and_maintenance_spares_nobody),
        HARNESS_TEST(outside_the_target_only_borrowers_are_evicted),
        HARNESS_TEST(a_job_does_not_grow_back_into_a_reservation),
        HARNESS_TEST(a_mistake_shows_and_does_no_harm),
        HARNESS_TEST(a_simulation_evicts_and_runs_past_the_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
