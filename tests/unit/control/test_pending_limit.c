/* perUser.pending on a replica whose watches lag as the test wishes.  No job has quota to start. */
#include "unit/control/simulated_cluster.h"
#include "usher/base/log.h"
#include "usher/control/submissions.h"
#include "usher/jobs/user.h"

#define LIMIT 2

static void
open_limited(void)
{
    open_cluster(0);
    create("clusterqueues", sample("{metadata: {name: free}}"));
    create("localqueues", sample("{metadata: {name: r, namespace: ns}, spec: {clusterQueue: q}}"));
    create("localqueues",
           sample("{metadata: {name: free, namespace: ns}, spec: {clusterQueue: free}}"));
    create("queuepolicies", sample("{metadata: {name: p}, spec: {perUser: {pending: %d},"
                                   " target: {kind: ClusterQueue, name: q},"
                                   " exceptions: [{users: [ci], perUser: {pending: 3}}]}}",
                                   LIMIT));
    settle();
}

/* A pod of ann's, as the mutating webhook is asked about it.  An empty name is to be generated. */
static struct submission
pod(const char *name)
{
    static int serial;
    serial++;
    return (struct submission){
        .request = sample_keep_text(xasprintf("request-%d", serial)),
        .object = sample("{apiVersion: v1, kind: Pod, status: {phase: Pending}, metadata:"
                         " {namespace: ns, name: '%s', labels: {" LABEL_QUEUE_NAME ": q}},"
                         " spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}",
                         name),
        .namespace = "ns",
        .local_queue = "q",
        .user = "ann",
        .queued_at = now + serial,
        .n_workloads = 1,
    };
}

static struct submission
member(const char *name, const char *group)
{
    struct submission submission = pod(name);
    submission.pod_group = group;
    return submission;
}

static const char *
refusal(struct submission submission)
{
    struct buf message = {0};
    bool allowed = control_allow_submission(control, &submission, &message);
    assert_int_equal(allowed, !message.length);
    return sample_keep_text(buf_steal(&message));
}

static bool
allows(struct submission submission)
{
    return !*refusal(submission);
}

/* How many more the user could submit. */
static int
room(const char *user)
{
    struct submission probe = pod("probe");
    probe.user = user;
    probe.is_dry_run = true;
    while (allows(probe)) {
        probe.n_workloads++;
    }
    return probe.n_workloads - 1;
}

static void
stamp(const struct submission *submission)
{
    set_text((cJSON *) submission->object, "metadata.annotations", ANNOTATION_QUEUED_AT,
             xstrdup(usec_format_micro(submission->queued_at).text));
}

/* Stores the pod.  A group has two. */
static void
store(struct submission submission, const char *name)
{
    cJSON *object = (cJSON *) submission.object;
    stamp(&submission);
    set_text(object, "metadata", "name", xstrdup(name));
    if (submission.pod_group) {
        set_text(object, "metadata.labels", LABEL_POD_GROUP, xstrdup(submission.pod_group));
        set_text(object, "metadata.annotations", ANNOTATION_POD_GROUP_TOTAL, xstrdup("2"));
    }
    user_set(object, submission.user);
    pod_make_managed(object, true);
    create("pods", object);
}

/* Delivers what is stored, and lets too little time pass for anything to lapse. */
static void
catch_up(void)
{
    for (int round = 0; round < 10; round++) {
        VEC_FOR_EACH (informer, &informers) {
            watch_until(*informer, journal.n);
        }
        now += 100 * USEC_MS;
        turn();
    }
}

TEST(a_burst_is_held_to_the_limit_before_any_of_it_is_seen)
{
    open_limited();
    assert_true(allows(pod("a")));
    assert_true(allows(pod("")));
    assert_string_equal(refusal(pod("c")),
                        "QueuePolicy p limits user \"ann\" to 2 pending job(s) in ClusterQueue q "
                        "(perUser.pending), and they have 2; submit it again when some have "
                        "started, or delete some");
    assert_int_equal(room("bob"), LIMIT);
    assert_int_equal(room(NULL), LIMIT);
    assert_int_equal(room("ci"), 3);
    close_cluster();
}

TEST(what_never_appears_lapses)
{
    open_limited();
    assert_true(allows(pod("a")));
    now += 5 * USEC_SECOND - USEC_MS;
    assert_int_equal(room("ann"), LIMIT - 1);
    now += USEC_MS;
    assert_int_equal(room("ann"), LIMIT);
    close_cluster();
}

TEST(a_job_counts_once_from_its_review_to_its_deletion)
{
    static const char *const names[] = {"a", ""};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        open_limited();
        struct submission first = pod(names[i]);
        assert_true(allows(first));
        store(first, "a");
        VEC_FOR_EACH (informer, &informers) {
            watch_until(*informer, journal.n);
        }
        assert_int_equal(room("ann"), LIMIT - 1); /* Seen, but not yet by the scheduler. */
        catch_up();
        assert_int_equal(room("ann"), LIMIT - 1);
        delete_all("pods");
        settle();
        assert_int_equal(room("ann"), LIMIT);
        close_cluster();
    }
}

TEST(a_second_review_of_one_object_takes_no_second_place)
{
    open_limited();
    struct submission named = pod("a"), nameless = pod(""), reinvoked = pod("");
    assert_true(allows(named) && allows(nameless));
    assert_true(allows(nameless) && allows(pod("a")));
    stamp(&nameless);
    reinvoked.object = nameless.object;
    assert_true(allows(reinvoked));
    assert_false(allows(pod("")));
    close_cluster();
}

TEST(a_name_that_is_taken_takes_no_place)
{
    open_limited();
    store(pod("a"), "a");
    settle();
    assert_true(allows(pod("a")));
    assert_int_equal(room("ann"), LIMIT - 1);
    close_cluster();
}

TEST(a_group_takes_one_place_and_is_let_in_whole)
{
    open_limited();
    assert_true(allows(pod("a")));
    assert_true(allows(member("g0", "g")));
    assert_false(allows(member("h0", "h")));
    assert_false(allows(member("h1", "h")));
    assert_true(allows(member("g1", "g")));

    store(pod("a"), "a");
    store(member("g0", "g"), "g0");
    settle();
    assert_true(allows(member("g1", "g")));
    assert_int_equal(room("ann"), 0);
    store(member("g1", "g"), "g1");
    settle();
    assert_int_equal(room("ann"), 0);
    assert_true(allows(member("replacement", "g")));
    close_cluster();
}

TEST(only_a_move_from_outside_the_target_needs_a_place)
{
    open_limited();
    assert_true(allows(pod("a")));
    struct submission within = pod("b"), inward = pod("c"), further = pod("d");
    within.is_update = inward.is_update = further.is_update = true;
    within.old_local_queue = "r";
    inward.old_local_queue = further.old_local_queue = "free";
    assert_true(allows(within));
    assert_true(allows(inward));
    assert_false(allows(further));
    close_cluster();
}

TEST(a_resumed_job_counts_once_from_its_review_on)
{
    open_limited();
    struct submission held = pod("a"), resumed = pod("a");
    set_text((cJSON *) held.object, "metadata.annotations", ANNOTATION_HOLD, xstrdup("true"));
    store(held, "a");
    settle();
    assert_int_equal(room("ann"), LIMIT);

    resumed.is_update = resumed.is_resume = true;
    assert_true(allows(resumed));
    patch_object(find("pods", "a"), KUBE_MERGE_PATCH,
                 sample("{metadata: {annotations: {" ANNOTATION_HOLD ": null}}}"));
    for (int round = 0; round < 10; round++) {
        VEC_FOR_EACH (informer, &informers) {
            watch_until(*informer, journal.n);
        }
        turn();
        assert_int_equal(room("ann"), LIMIT - 1);
    }
    settle();
    assert_int_equal(room("ann"), LIMIT - 1);
    close_cluster();
}

TEST(a_standby_counts_what_others_let_in)
{
    open_limited();
    crash();
    control = control_create(NULL, &config);
    store(pod("a"), "a");
    settle();
    assert_int_equal(count("workloads"), 0);
    assert_int_equal(room("ann"), LIMIT - 1);
    close_cluster();
}

int
main(void)
{
    if (!log_set_level("error")) {
        return EXIT_FAILURE;
    }
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_burst_is_held_to_the_limit_before_any_of_it_is_seen),
        SAMPLE_TEST(what_never_appears_lapses),
        SAMPLE_TEST(a_job_counts_once_from_its_review_to_its_deletion),
        SAMPLE_TEST(a_second_review_of_one_object_takes_no_second_place),
        SAMPLE_TEST(a_name_that_is_taken_takes_no_place),
        SAMPLE_TEST(a_group_takes_one_place_and_is_let_in_whole),
        SAMPLE_TEST(only_a_move_from_outside_the_target_needs_a_place),
        SAMPLE_TEST(a_resumed_job_counts_once_from_its_review_on),
        SAMPLE_TEST(a_standby_counts_what_others_let_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
