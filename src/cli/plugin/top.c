/* usher top: sets usher/top on the job's Workload, which takes an admin's rights, or else on the
 * job, and waits for the Workload's usher/place to answer. */
#include <inttypes.h>

#include "cli/output/term.h"
#include "job_target.h"
#include "usher/base/clock.h"
#include "view_client.h"

enum {
    FLAG_TIMEOUT = N_REMOTE_FLAGS,
    OPERAND,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_TIMEOUT] = {"timeout", "DURATION", "How long to wait for the answer. Default: 1m", false},
};

struct top_request {
    struct job_target target;
    usec_t time;
    bool as_admin;
};

static bool
check_waits(struct job_target *target, const cJSON *row)
{
    const char *state = views_text(row, "state");
    if (str_equal(state, "Inactive")) {
        remote_set_error(target->remote, "%s is held or deactivated; resume it first",
                         target->name);
    } else if (!str_equal(state, "Pending")) {
        remote_set_error(target->remote, "%s does not wait: its state is %s", target->name, state);
    } else if (!json_get(row, "position")) {
        remote_set_error(target->remote, "%s is in no queue: %s", target->name,
                         views_text(row, "message"));
    }
    return !target->remote->error;
}

/* A new job has its position a moment before it has its Workload. */
static bool
await_workload(struct job_target *target)
{
    while (job_target_read_workload(target) && !target->workload) {
        if (!job_target_pause(target, "has no Workload yet")) {
            return false;
        }
    }
    return target->workload;
}

static bool
annotate(struct top_request *request, const struct buf *path, const char *uid)
{
    return job_target_patch(&request->target, path, "metadata.annotations", ANNOTATION_TOP,
                            json_adopt_string(NULL, NULL, top_request_encode(request->time, uid)));
}

static bool
send_request(struct top_request *request)
{
    struct job_target *target = &request->target;
    request->time = clock_wall();
    request->as_admin = annotate(request, &target->workload_path, target->workload->meta.uid);
    if (request->as_admin || target->remote->status != 403 || !target->job_path.length) {
        return request->as_admin;
    }
    cJSON *job = remote_call(target->remote, KUBE_GET, target->job_path.data, NULL);
    bool sent = job && annotate(request, &target->job_path, views_text(job, "metadata.uid"));
    json_free(job);
    return sent;
}

static bool
is_answered(const struct job_target *target)
{
    const struct top_request *request = CONTAINER_OF(target, const struct top_request, target);
    const struct place *place = target->workload->extras->place;
    return condition_if_true(&target->workload->conditions, WORKLOAD_FINISHED) ||
           (place &&
            request->time == (request->as_admin ? place->admin_request : place->job_request));
}

static bool
report(const struct top_request *request, const char *name)
{
    const struct job_target *target = &request->target;
    cJSON *view = views_get(target->remote, false, "workload", STRINGS("name", name));
    const cJSON *row = json_get(view, "workload");
    if (json_get(row, "position")) {
        term_line(stdout,
                  "%s is first among %s jobs of its priority, at position %" PRId64
                  " in ClusterQueue %s",
                  target->name, request->as_admin ? "everyone's" : "its user's",
                  (int64_t) json_int32(row, "position", 0) + 1, views_text(row, "clusterQueue"));
    } else if (row) {
        term_line(stdout, "%s no longer waits: its state is %s", target->name,
                  views_text(row, "state"));
    }
    json_free(view);
    return !target->remote->error;
}

static int
put_first(struct remote *remote, const char *const *values)
{
    usec_t timeout;
    if (job_target_read_timeout(remote, str_or(values[FLAG_TIMEOUT], "1m"), &timeout)) {
        return EXIT_USAGE;
    }
    cJSON *view = views_get(remote, false, "workload", STRINGS("name", values[OPERAND]));
    if (!view) {
        return remote_fail(remote);
    }
    struct top_request request = {0};
    struct job_target *target = &request.target;
    job_target_init(target, remote, json_get(view, "workload"));
    target->deadline = clock_monotonic() + timeout;
    bool done = check_waits(target, json_get(view, "workload")) && await_workload(target) &&
                send_request(&request) &&
                job_target_await(target, is_answered, "has yet to move; the request stands") &&
                report(&request, values[OPERAND]);
    job_target_destroy(target);
    json_free(view);
    return done ? EXIT_SUCCESS : remote_fail(remote);
}

const struct command top_command = {
    .name = "top",
    .summary = "Put a waiting job first among your jobs of its priority",
    .operand = "JOB",
    .details = "Your other jobs move back, and nobody else's does. If you may patch its Workload,\n"
               "the job goes first among everyone's instead. It preempts nobody.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = put_first,
};
