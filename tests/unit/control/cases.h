/* cases.h: runs a table of cases against the whole controller, on the simulated API server.
 *
 * A case is a list of actions and expectations.  The controller runs only during RUN, SETTLE and
 * the SENDS macros, and no other actor does anything that the case does not say.  State goes in as
 * API objects, and answers come out as requests and stored objects, so no case depends on how
 * src/control is arranged.
 *
 * A case starts with the LocalQueue and ClusterQueue "q", of 4 CPUs, and the ready node "node".
 * Objects are named "PLURAL/NAME", where NAME may be a shell pattern, and are written in YAML. */
#pragma once

#include <fnmatch.h>
#include <stdio.h>

#include "simulated_cluster.h"
#include "usher/base/log.h"
#include "usher/query/views.h"

#define MAX_ACTIONS 40

struct action {
    void (*run)(const struct action *);
    const char *target, *yaml;
    const char *base, *owner;
    double seconds;
    enum kube_class class;
};

struct table_case {
    const char *name;
    struct action actions[MAX_ACTIONS];
};

static size_t action_number;  /* For failure messages.  The first is 1. */
static const char *unwatched; /* The plural of a kind whose watch brings nothing, or NULL. */

/* Changes to the cluster. */

static const char *
plural_of(const char *target)
{
    return sample_keep_text(xstrndup(target, strcspn(target, "/")));
}

static struct change *
lookup(const char *target)
{
    const char *plural = plural_of(target), *pattern = target + strlen(plural) + 1;
    FOR_EACH (entry, plural) {
        if (!fnmatch(pattern, json_string(entry->object, "metadata.name"), 0)) {
            return entry;
        }
    }
    return NULL;
}

static struct change *
require(const char *target)
{
    struct change *entry = lookup(target);
    if (!entry) {
        fail_msg("action %zu: there is no %s", action_number, target);
    }
    return entry;
}

static UNUSED void
do_create(const struct action *action)
{
    cJSON *object = sample("%s", action->base);
    merge(object, sample("{metadata: {namespace: ns, name: %s}}", strchr(action->target, '/') + 1));
    if (action->owner) {
        const cJSON *owner = require(action->owner)->object;
        merge(object,
              sample("{metadata: {ownerReferences: [{controller: true, apiVersion: %s,"
                     " kind: %s, name: %s, uid: %s}]}}",
                     json_string(owner, "apiVersion"), json_string(owner, "kind"),
                     json_string(owner, "metadata.name"), json_string(owner, "metadata.uid")));
    }
    merge(object, sample("%s", action->yaml));
    create(plural_of(action->target), object);
}

static UNUSED void
do_patch(const struct action *action)
{
    patch_object(require(action->target), KUBE_MERGE_PATCH, sample("%s", action->yaml));
}

static UNUSED void
do_delete(const struct action *action)
{
    set_grace(require(action->target), (int) action->seconds);
}

static UNUSED void
do_restart(const struct action *action)
{
    crash();
    unlistable = action->target;
    boot();
}

static UNUSED void
do_stand_by(const struct action *action)
{
    crash();
    control = control_create(NULL, &config);
}

static UNUSED void
do_stall_watch(const struct action *action)
{
    unwatched = action->target;
}

/* The watch of the kind ends, and each list of it fails from now on. */
static UNUSED void
do_fail_lists(const struct action *action)
{
    unlistable = action->target;
    VEC_FOR_EACH (informer, &informers) {
        if (str_equal((*informer)->plural, unlistable)) {
            informer_relist(*informer);
            (*informer)->ops->listing((*informer)->aux);
        }
    }
}

static UNUSED void
do_time_out(const struct action *action)
{
    answer(0, true);
}

static UNUSED void
do_land(const struct action *action)
{
    advance(0);
}

/* Running the controller. */

static bool
is_background(const struct flight *flight)
{
    const char *plural = plural_in(flight->request.path.data);
    return strstr(plural, "queues") || str_equal(plural, "resourceflavors") ||
           str_equal(plural, "events") || strstr(flight->request.path.data, POLICY_GROUP);
}

/* Runs the controller until it sends a request about a job, a pod or a Workload, which is left in
 * flight and returned; or until the time 'end', and then returns NULL. */
static const struct flight *
next_request(usec_t end)
{
    for (usec_t idle = 0; now < end;) {
        while (flights.n) {
            advance(0);
        }
        for (size_t i = 0; i < informers.n; i++) {
            struct informer *informer = informers.items[i];
            if (!informer->synced) {
                list(informer);
            } else if (!str_equal(informer->plural, unwatched)) {
                watch_until(informer, journal.n);
            }
        }
        turn();
        while (!flights.n && !list_is_empty(&queue)) {
            send_next();
        }
        if (flights.n && !is_background(flights.items[0])) {
            return flights.items[0];
        }
        /* The clock speeds up while nothing happens, and slows down again before 'end'. */
        idle = flights.n ? 0 : idle + MIN(idle, end - now) / 4 + USEC_MS / 4;
        now += MIN(idle, MAX(end - now, 0)) / 4;
    }
    return NULL;
}

static void
do_run(const struct action *action)
{
    usec_t end = now + (usec_t) (action->seconds * USEC_SECOND);
    for (size_t n = 0; next_request(end); n++) {
        assert_in_range(n, 0, 1000);
    }
}

/* Expectations.  They print with fprintf(), because cmocka cuts long messages short. */

/* Whether 'actual' has all that 'expected' has.  A string is a shell pattern, the items of a list
 * may come in any order, and an empty list must be empty.  A null matches a missing member unless
 * 'is_patch', since in a patch only a null removes a field. */
static bool
matches(const cJSON *actual, const cJSON *expected, bool is_patch)
{
    if (!actual && !json_is_object(expected)) {
        return json_is_null(expected) && !is_patch;
    }
    if (cJSON_IsString(expected) && cJSON_IsString(actual)) {
        return !fnmatch(expected->valuestring, actual->valuestring, 0);
    }
    if (!json_first(expected)) {
        return json_equal(actual, expected);
    }
    JSON_FOR_EACH (part, expected) {
        bool found =
            json_is_object(expected) &&
            matches(cJSON_GetObjectItemCaseSensitive(actual, part->string), part, is_patch);
        JSON_FOR_EACH (item, json_is_array(expected) ? actual : NULL) {
            found |= matches(item, part, is_patch);
        }
        if (!found) {
            return false;
        }
    }
    return true;
}

static const char *
text_of(const cJSON *json)
{
    return json ? sample_keep_text(json_to_string(json)) : "";
}

/* Like "PATCH workloads/job-j-1a2b3/status". */
static const char *
request_line(const struct kube_request *request)
{
    static const char *const verbs[] = {
        [KUBE_GET] = "GET",       [KUBE_POST] = "POST",         [KUBE_PUT] = "PUT",
        [KUBE_DELETE] = "DELETE", [KUBE_MERGE_PATCH] = "PATCH", [KUBE_JSON_PATCH] = "PATCH",
    };
    const char *path = strstr(request->path.data, plural_in(request->path.data));
    return sample_keep_text(
        xasprintf("%s %.*s", verbs[request->verb], (int) strcspn(path, "?"), path));
}

static UNUSED void
expect_request(const struct action *action)
{
    const struct flight *flight = next_request(now + (usec_t) (action->seconds * USEC_SECOND));
    if (!flight && action->target) {
        fail_msg("action %zu: nothing was sent in place of %s", action_number, action->target);
    } else if (flight && (!action->target || flight->class != action->class ||
                          fnmatch(action->target, request_line(&flight->request), FNM_PATHNAME) ||
                          (action->yaml &&
                           !matches(flight->request.body, sample("%s", action->yaml), true)))) {
        fprintf(stderr, "action %zu: sent in class %d\n%s %s\nand not in class %d\n%s %s\n",
                action_number, flight->class, request_line(&flight->request),
                text_of(flight->request.body), action->class, str_or(action->target, "nothing"),
                str_or(action->yaml, ""));
        fail();
    }
}

static UNUSED void
expect_stored(const struct action *action)
{
    const struct change *entry = action->yaml ? require(action->target) : lookup(action->target);
    if (entry && !(action->yaml && matches(entry->object, sample("%s", action->yaml), false))) {
        fprintf(stderr, "action %zu: %s is\n%s\nand not\n%s\n", action_number, action->target,
                text_of(entry->object), str_or(action->yaml, "gone"));
        fail();
    }
}

/* 'base' is the view's parameters, and 'owner' its scope. */
static UNUSED void
expect_view(const struct action *action)
{
    struct buf text = {0};
    views_render(control, views_find(action->target), sample("%s", action->base),
                 sample("%s", action->owner), &text);
    cJSON *view = json_parse_string(text.data);
    bool right = view && matches(view, sample("%s", action->yaml), false);
    if (!right) {
        fprintf(stderr, "action %zu: the view is\n%s\nand not\n%s\n", action_number, text.data,
                action->yaml);
    }
    json_free(view);
    buf_destroy(&text);
    assert_true(right);
}

/* The words of a table. */

/* clang-format off */
#define CREATE(target, base_, yaml, owner_) \
    {do_create, target, yaml, .base = (base_), .owner = (owner_)}
#define PATCH(target, yaml) {do_patch, target, yaml}
#define DELETE(target) {do_delete, target}
#define DELETE_WITH_GRACE(target, grace) {do_delete, target, .seconds = (grace)}
#define RESTART {do_restart}
#define RESTART_UNABLE_TO_LIST(plural) {do_restart, plural}
#define RESTART_AS_STANDBY {do_stand_by}
#define STALL_WATCH(plural) {do_stall_watch, plural}
#define FAIL_LISTS(plural) {do_fail_lists, plural}
#define RUN(duration) {do_run, .seconds = (duration)}
#define SETTLE RUN(0.5)

/* SENDS leaves its request in flight.  The request lands and is answered when the controller next
 * runs, unless these say otherwise. */
#define LANDS {do_land}
#define TIMES_OUT {do_time_out}

#define SENDS(class_, line, body) {expect_request, line, body, .seconds = 2, .class = (class_)}
#define SENDS_NOTHING_FOR(duration) {expect_request, .seconds = (duration)}
#define STORED(target, yaml) {expect_stored, target, yaml}
#define GONE(target) {expect_stored, target}
#define VIEW_IN(scope, view, parameters, yaml) {expect_view, view, yaml, parameters, scope}
#define VIEW(view, parameters, yaml) VIEW_IN("[]", view, parameters, yaml)
/* clang-format on */

/* Objects.  Each job has one pod, which needs the whole quota. */

#define POD_SPEC "{containers: [{name: c, resources: {requests: {cpu: 4}}}]}"
#define TEMPLATE "{spec: " POD_SPEC "}"
#define QUEUED "metadata: {labels: {" LABEL_QUEUE_NAME ": q, " LABEL_PRIORITY_CLASS ": low}}"
#define JOB_FIELDS "apiVersion: batch/v1, kind: Job, spec: {suspend: true, template: " TEMPLATE "}"

#define JOB(name, yaml) CREATE("jobs/" name, "{" JOB_FIELDS ", " QUEUED "}", yaml, NULL)
#define CHILD_JOB(name, owner, yaml) CREATE("jobs/" name, "{" JOB_FIELDS "}", yaml, owner)
#define JOBSET(name)                                                                               \
    CREATE("jobsets/" name, "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, " QUEUED "}",    \
           "{spec: {suspend: true, replicatedJobs: [{name: main,"                                  \
           " template: {spec: {template: " TEMPLATE "}}}]}}",                                      \
           NULL)
#define WORKLOAD(name, owner, yaml)                                                                \
    CREATE("workloads/" name,                                                                      \
           "{spec: {queueName: q, podSets: [{name: main, count: 1, template: " TEMPLATE "}]}}",    \
           yaml, owner)
#define POD(name, owner, yaml)                                                                     \
    CREATE("pods/" name,                                                                           \
           "{metadata: {labels: {" LABEL_POD_SET ": main}}, spec: " POD_SPEC                       \
           ", status: {phase: Pending}}",                                                          \
           yaml, owner)

/* The Workload of the job "j", of any kind. */
#define ITS_WORKLOAD "workloads/*-j-*"

#define CONDITION(type, status, rest) "{type: " type ", status: '" status "', " rest "}"
#define WITH_CONDITION(type, status, rest)                                                         \
    "{status: {conditions: [" CONDITION(type, status, rest) "]}}"

#define ON_NODE "{spec: {nodeName: node}, status: {phase: Running}}"
#define POD_ENDED "{status: {phase: Failed}}"
#define HIGH_PRIORITY "{metadata: {labels: {" LABEL_PRIORITY_CLASS ": high}}}"
#define HELD "{metadata: {annotations: {usher/hold: 'true'}}}"
#define TIME_LIMIT(seconds) "{metadata: {labels: {" LABEL_MAX_EXEC_TIME ": '" seconds "'}}}"

/* What the Job controller reports. */
#define JOB_ACTIVE                                                                                 \
    "{status: {active: 1, ready: 1, conditions: [{type: Suspended,"                                \
    " status: 'False'}]}}"
#define JOB_SUSPENDED                                                                              \
    "{status: {active: 0, ready: 0, conditions: [{type: Suspended,"                                \
    " status: 'True'}]}}"
#define JOB_COMPLETE                                                                               \
    "{status: {active: 0, ready: 0, conditions: [{type: Complete,"                                 \
    " status: 'True'}]}}"

/* Usher's namespace exists, so that history can be stored. */
#define HAS_STORE                                                                                  \
    CREATE("namespaces/kueue-system", "{}", "{metadata: {namespace: null}}", NULL), SETTLE

/* The Job "j" has run for a while, as the pod "p". */
#define RUNNING_JOB                                                                                \
    JOB("j", "{}"), SETTLE, POD("p", "jobs/j", ON_NODE), PATCH("jobs/j", JOB_ACTIVE), RUN(5)

/* The Job "first" has the quota, and the Job "j" waits. */
#define WAITING_JOB JOB("first", "{}"), SETTLE, JOB("j", "{}"), RUN(5)

/* Running a table. */

static void
run_case(void **state)
{
    static const atom_t frameworks[] = {"batch/job",     "jobset.x-k8s.io/jobset",
                                        "ray.io/rayjob", "kubeflow.org/mpijob",
                                        "pod",           "statefulset"};
    const struct table_case *row = *state;
    unwatched = unlistable = NULL;
    open_cluster(QUOTA);
    crash();
    config.frameworks = (atom_span){frameworks, ARRAY_SIZE(frameworks)};
    config.keep_finished = config.keep_deactivated = 60 * USEC_MINUTE;
    create("nodes", sample("{metadata: {name: node},"
                           " status: {conditions: [{type: Ready, status: 'True'}]}}"));
    boot();
    do_run(&(struct action) SETTLE);
    for (size_t i = 0; i < MAX_ACTIONS && row->actions[i].run; i++) {
        action_number = i + 1;
        row->actions[i].run(&row->actions[i]);
    }
}

static int
end_case(void **state)
{
    close_cluster();
    return sample_teardown(state);
}

/* Returns the program's exit status. */
static int
run_cases(const struct table_case *cases, size_t n)
{
    if (!log_set_level("error")) {
        return EXIT_FAILURE;
    }
    struct CMUnitTest *tests = xcalloc(n, sizeof *tests);
    for (size_t i = 0; i < n; i++) {
        tests[i] = (struct CMUnitTest){cases[i].name, run_case, NULL, end_case, (void *) &cases[i]};
    }
    int failures = _cmocka_run_group_tests("cases", tests, n, NULL, NULL);
    free(tests);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
