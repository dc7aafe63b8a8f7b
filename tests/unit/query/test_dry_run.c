/* The views "submission" and "diff", against what then happens on the simulated API server. */
#include "child_views.h"

#define N_ROUNDS 250
#define N_QUEUES 3
#define PICK(...) (STRINGS(__VA_ARGS__)[sample_random(ARRAY_SIZE(STRINGS(__VA_ARGS__)) - 1)])

static size_t n_jobs;

/* The Job controller acknowledges each suspension and each start.  It makes no pods. */
static void
settle_jobs(void)
{
    for (size_t before = 0; before != journal.n;) {
        before = journal.n;
        settle();
        FOR_EACH (job, "jobs") {
            patch_object(job, KUBE_MERGE_PATCH,
                         sample("{status: {conditions: [{type: Suspended, status: '%s'}]}}",
                                json_bool(job->object, "spec.suspend", false) ? "True" : "False"));
        }
    }
}

static const char *
random_flavor(const char *name)
{
    return sample_keep_text(xasprintf("{name: %s, resources: [{name: cpu, nominalQuota: %d%s}]}",
                                      name, (int) sample_random(5),
                                      PICK("", "", ", borrowingLimit: 1", ", lendingLimit: 0")));
}

static cJSON *
random_cluster_queue(size_t index, bool preempts, bool may_stop)
{
    const char *first = random_flavor("f"), *second = sample_random(2) ? random_flavor("g") : "";
    const char *stop = may_stop ? PICK("None", "None", "None", "Hold", "HoldAndDrain") : "None";
    const char *strategy = PICK("BestEffortFIFO", "BestEffortFIFO", "StrictFIFO");
    const char *backfill = PICK("false", "false", "true");
    const char *within = preempts ? PICK("Never", "LowerPriority", "LowerPriority") : "Never";
    const char *reclaim = preempts ? PICK("Never", "Any", "Any") : "Never";
    return sample("{apiVersion: " KUEUE_GROUP "/" KUEUE_VERSION ", kind: ClusterQueue,"
                  " metadata: {name: q%zu, annotations: {" ANNOTATION_BACKFILL ": '%s'}},"
                  " spec: {namespaceSelector: {}, cohortName: c,"
                  " stopPolicy: %s, queueingStrategy: %s, preemption: {withinClusterQueue: %s,"
                  " reclaimWithinCohort: %s}, resourceGroups: [{coveredResources: [cpu],"
                  " flavors: [%s, %s]}]}}",
                  index, backfill, stop, strategy, within, reclaim, first, second);
}

static cJSON *
local_queue(size_t index, const char *stop)
{
    return sample("{apiVersion: " KUEUE_GROUP "/" KUEUE_VERSION ", kind: LocalQueue, metadata:"
                  " {name: q%zu, namespace: ns}, spec: {clusterQueue: q%zu, stopPolicy: %s}}",
                  index, index, stop);
}

static cJSON *
job(size_t queue, const char *class, int pods)
{
    return sample("{apiVersion: batch/v1, kind: Job, metadata: {name: j%zu, namespace: ns, labels:"
                  " {" LABEL_QUEUE_NAME ": q%zu, " LABEL_PRIORITY_CLASS ": %s, " LABEL_MAX_EXEC_TIME
                  ": '%s'}}, spec: {suspend: true, parallelism: %d, template: {spec: {containers:"
                  " [{name: c, resources: {requests: {cpu: 1}}}]}}}}",
                  n_jobs++, queue, class, PICK("3600", "36000"), pods);
}

static cJSON *
random_job(void)
{
    size_t queue = sample_random(N_QUEUES);
    const char *class = PICK("low", "high");
    return job(queue, class, 1 + (int) (sample_random(8) ? sample_random(4) : sample_random(16)));
}

static cJSON *
random_edit(void)
{
    size_t queue = sample_random(N_QUEUES);
    switch (sample_random(8)) {
    case 0:
        return local_queue(queue, PICK("None", "Hold", "HoldAndDrain"));
    case 1:
        return sample("{apiVersion: " KUEUE_GROUP "/" KUEUE_VERSION ", kind: WorkloadPriorityClass,"
                      " metadata: {name: low}, value: %s}",
                      PICK("1", "3"));
    default:
        return random_cluster_queue(queue, true, true);
    }
}

static void
apply(const cJSON *object)
{
    static const char *const plurals[] = {"jobs", "localqueues", "clusterqueues",
                                          "workloadpriorityclasses"};
    const char *plural =
        plurals[str_index(json_string(object, "kind"),
                          STRINGS("Job", "LocalQueue", "ClusterQueue", "WorkloadPriorityClass"),
                          ARRAY_SIZE(plurals))];
    struct change *entry = find(plural, json_string(object, "metadata.name"));
    if (entry) {
        patch_object(entry, KUBE_MERGE_PATCH, object);
    } else {
        create(plural, object);
    }
    settle_jobs();
}

static void
open_busy_queues(bool preempts)
{
    static const atom_t frameworks[] = {"batch/job"};
    n_jobs = 0;
    open_cluster(1000);
    crash();
    config.frameworks = (atom_span){frameworks, ARRAY_SIZE(frameworks)};
    config.sched.fair_sharing = !sample_random(3);
    config.sched.final_share_strategy = config.sched.initial_share_strategy = true;
    create("resourceflavors", sample("{metadata: {name: g}}"));
    for (size_t i = 0; i < N_QUEUES; i++) {
        create("clusterqueues", random_cluster_queue(i, preempts, false));
        create("localqueues", local_queue(i, "None"));
    }
    boot();
    settle();
    for (size_t i = 0; i < 8; i++) {
        create("jobs", random_job());
        now += USEC_SECOND;
    }
    settle_jobs();
}

static const cJSON *
try_object(const char *view, const cJSON *object, const cJSON *scope)
{
    cJSON *parameters = sample("{}");
    json_adopt_string(parameters, VIEWS_BODY,
                      xasprintf("{\"items\": [%s]}", sample_keep_text(json_to_string(object))));
    return ask(view, parameters, scope);
}

/* Asks the leader, or sometimes a standby that then takes over. */
static const cJSON *
ask_any_replica(const char *view, const cJSON *object)
{
    if (sample_random(4)) {
        return try_object(view, object, NULL);
    }
    crash();
    control = control_create(NULL, &config);
    settle();
    const cJSON *answer = try_object(view, object, NULL);
    control_lead(control);
    settle_jobs();
    return answer;
}

/* Sets of jobs, with a bit for each. */

static uint32_t
bit_of(const char *name)
{
    return 1U << str_to_count(name + 1);
}

static uint32_t
listed(const cJSON *list)
{
    uint32_t set = 0;
    JSON_FOR_EACH (item, list) {
        set |= bit_of(json_string(item, "job.name"));
    }
    return set;
}

static uint32_t
running(void)
{
    uint32_t set = 0;
    FOR_EACH (entry, "jobs") {
        bool runs = !json_bool(entry->object, "spec.suspend", false);
        set |= runs ? bit_of(json_string(entry->object, "metadata.name")) : 0;
    }
    return set;
}

static uint32_t
suspended_since(size_t version)
{
    uint32_t set = 0;
    for (const struct change *entry = journal.items + version; entry < journal.items + journal.n;
         entry++) {
        if (str_equal(entry->plural, "jobs") && json_bool(entry->object, "spec.suspend", false)) {
            set |= bit_of(json_string(entry->object, "metadata.name"));
        }
    }
    return set;
}

/* The jobs that ask for more than their queue could hold of any flavor.  One in a stopped queue is
 * not judged. */
static uint32_t
never_fitting(void)
{
    uint32_t set = 0;
    struct buf text = {0};
    views_render(control, views_find("tree"), sample("{}"), NULL, &text);
    const cJSON *tree = sample_keep_json(json_parse_string(text.data));
    buf_destroy(&text);
    FOR_EACH (entry, "jobs") {
        const cJSON *labels = json_get(entry->object, "metadata.labels");
        int64_t pods = json_int(entry->object, "spec.parallelism", 0), most = 0;
        const char *name = json_member_string(labels, LABEL_QUEUE_NAME);
        const cJSON *queue = json_find(json_get(tree, "clusterQueues"), "name", name);
        bool active =
            json_bool(json_find(json_get(tree, "localQueues"), "name", name), "active", false);
        JSON_FOR_EACH (pair, json_get(queue, "resources")) {
            most = MAX(most, json_int(pair, "capacity", 0));
        }
        set |= active && pods > most ? bit_of(json_string(entry->object, "metadata.name")) : 0;
    }
    return set;
}

static const char *
flavor_of(const char *job_name)
{
    FOR_EACH (workload, "workloads") {
        if (str_equal(json_string(object_controller(workload->object), "name"), job_name)) {
            const cJSON *sets = json_get(workload->object, "status.admission.podSetAssignments");
            return json_string(json_first(sets), "flavors.cpu");
        }
    }
    return NULL;
}

static void
expect_set(size_t round, const char *what, uint32_t said, uint32_t happened, const cJSON *answer)
{
    if (said != happened) {
        fprintf(stderr, "%s\n", sample_keep_text(json_to_string(answer)));
        fail_msg("round %zu: %s: said %#x, but it was %#x", round, what, said, happened);
    }
}

TEST(a_new_job_fares_as_the_answer_says)
{
    size_t n_now = 0, n_preempting = 0, n_waiting = 0, n_never = 0;
    for (size_t round = 0; round < N_ROUNDS; round++) {
        if (round % 5 == 0) {
            open_busy_queues(true);
        }
        const cJSON *object = random_job();
        const char *name = json_string(object, "metadata.name");
        const cJSON *item = json_first(json_get(ask_any_replica("submission", object), "items"));
        const char *outcome = json_string(item, "outcome");
        uint32_t before = running(), victims = listed(json_get(item, "preempts"));
        size_t version = journal.n;
        apply(object);

        bool starts = str_equal(outcome, "Now") || str_equal(outcome, "AfterOthers");
        bool never = str_equal(outcome, "Never");
        expect_set(round, "starts", starts ? bit_of(name) : 0, running() & bit_of(name), item);
        expect_set(round, "never", never ? bit_of(name) : 0, never_fitting() & bit_of(name), item);
        expect_set(round, "victims", victims, before & suspended_since(version), item);
        assert_true(str_equal(json_string(item, "workload.flavors.cpu"), flavor_of(name)));
        n_now += str_equal(outcome, "Now");
        n_preempting += victims != 0;
        n_waiting += str_equal(outcome, "Waits");
        n_never += never;
        if (round % 5 == 4) {
            close_cluster();
        }
    }
    assert_in_range(n_now, 5, N_ROUNDS);
    assert_in_range(n_preempting, 5, N_ROUNDS);
    assert_in_range(n_waiting, 5, N_ROUNDS);
    assert_in_range(n_never, 5, N_ROUNDS);
}

TEST(an_edit_has_the_effects_that_the_answer_says)
{
    size_t n_starting = 0, n_preempting = 0, n_draining = 0, n_never = 0;
    for (size_t round = 0; round < N_ROUNDS; round++) {
        if (round % 5 == 0) {
            open_busy_queues(round % 15 == 0);
        }
        const cJSON *object = random_edit(), *answer = ask_any_replica("diff", object);
        uint32_t before = running(), unfit = never_fitting();
        uint32_t starts = listed(json_get(answer, "starts"));
        uint32_t never = listed(json_get(answer, "neverFits"));
        size_t version = journal.n;
        apply(object);

        expect_set(round, "starts", starts, running() & ~before, answer);
        expect_set(round, "evictions", listed(json_get(answer, "evictions")),
                   before & suspended_since(version), answer);
        expect_set(round, "never", never & ~never_fitting(), 0, answer);
        expect_set(round, "newly never", never_fitting() & ~unfit & ~running() & ~never, 0, answer);
        n_starting += starts != 0;
        n_never += never != 0;
        n_preempting += json_find(json_get(answer, "evictions"), "reason", "Preempted") != NULL;
        n_draining +=
            json_find(json_get(answer, "evictions"), "reason", "ClusterQueueStopped") != NULL;
        if (round % 5 == 4) {
            close_cluster();
        }
    }
    assert_in_range(n_starting, 5, N_ROUNDS);
    assert_in_range(n_preempting, 5, N_ROUNDS);
    assert_in_range(n_draining, 5, N_ROUNDS);
    assert_in_range(n_never, 5, N_ROUNDS);
}

TEST(a_bad_or_foreign_object_is_refused_by_name)
{
    static const char *const cases[][2] = {
        {"7", "object without a name: kind: Usher reads no such kind"},
        {"{apiVersion: v1, kind: Secret, metadata: {name: s}}", "Secret s: kind:"},
        {"{apiVersion: batch/v1, kind: Job, metadata: 1}", "metadata.name: is missing"},
        {"{apiVersion: batch/v1, kind: Job, metadata: {name: j}}", "namespace: is missing"},
        {"{apiVersion: batch/v1, kind: Job, metadata: {name: j0, namespace: ns}}", "it exists"},
        {"{apiVersion: batch/v1, kind: Job, metadata: {name: j0, namespace: other}}",
         "Job j0: metadata.namespace: you may not see the namespace other"},
        {"{apiVersion: v1, kind: Namespace, metadata: {name: ns}}", "may see every namespace"},
        {"{apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: ns}}",
         "the kind has no namespaces"},
    };
    open_busy_queues(false);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const cJSON *object = json_first(sample("[%s]", cases[i][0]));
        sample_expect_part(json_string(try_object("diff", object, sample("[ns]")), ""),
                           cases[i][1]);
    }
    sample_expect_part(json_string(ask("submission", sample("{}"), NULL), ""), "needs a POST");
    close_cluster();
}

TEST(replicas_are_bounded_in_number_and_in_size)
{
    static const int cases[][2] = {{10001, 1}, {10000, 4000}};
    open_cluster(QUOTA);
    settle();
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const cJSON *object =
            sample("{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata:"
                   " {name: s, namespace: ns, annotations: {a: '%*d'}}, spec: {replicas: %d}}",
                   cases[i][1], 0, cases[i][0]);
        sample_expect_part(json_string(try_object("submission", object, NULL), ""),
                           "LeaderWorkerSet s: spec.replicas: one call can try");
    }
    close_cluster();
}

TEST(the_first_provisioning_check_is_taken_to_be_active_with_a_warning)
{
    open_busy_queues(false);
    cJSON *queue = random_cluster_queue(0, false, false);
    json_set(json_edit(queue, "spec"), "admissionChecksStrategy",
             json_copy(sample("{admissionChecks: [{name: c}]}")));
    const cJSON *check =
        sample("{apiVersion: " KUEUE_API_VERSION ", kind: AdmissionCheck, metadata: {name: c},"
               " spec: {controllerName: " CONTROLLER_PROVISIONING ", parameters:"
               " {apiGroup: " KUEUE_GROUP ", kind: ProvisioningRequestConfig, name: p}}}");
    cJSON *parameters = sample("{}");
    json_adopt_string(parameters, VIEWS_BODY,
                      xasprintf("{\"items\": [%s, %s]}", sample_keep_text(json_to_string(check)),
                                sample_keep_text(json_to_string(queue))));
    const cJSON *answer = ask("diff", parameters, NULL);
    sample_expect_part(json_string(json_first(json_get(answer, "warnings")), "message"),
                       "the first provisioning check");
    assert_null(json_find(json_get(answer, "queueProblems"), "reason", "AdmissionCheckInactive"));
    close_cluster();
}

int
main(void)
{
    log_errors_only();
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_new_job_fares_as_the_answer_says),
        SAMPLE_TEST(an_edit_has_the_effects_that_the_answer_says),
        SAMPLE_TEST(a_bad_or_foreign_object_is_refused_by_name),
        SAMPLE_TEST(replicas_are_bounded_in_number_and_in_size),
        SAMPLE_TEST(the_first_provisioning_check_is_taken_to_be_active_with_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
