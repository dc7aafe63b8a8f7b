/* usher hold, resume and readmit.
 *
 * A batch user may edit a job but only read its Workload, so these commands set usher/hold on the
 * job and wait for the Workload to follow.  If the Workload has no job, or was not deactivated by a
 * hold, they edit the Workload itself, which takes an admin's rights. */
#include <string.h>

#include "cli/output/term.h"
#include "usher/base/clock.h"
#include "usher/jobs/queued_pod.h"
#include "usher/model/names.h"
#include "view_client.h"

#define POLL_INTERVAL (200 * USEC_MS)

enum {
    FLAG_TIMEOUT = N_REMOTE_FLAGS,
    FIRST_OPERAND,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_TIMEOUT] = {"timeout", "DURATION", "How long to wait for each job. Default: 5m", false},
};

struct hold_target {
    struct remote *remote;
    usec_t deadline;
    struct buf name;     /* As kubectl prints it, like "job.batch/train". */
    struct buf job_path; /* Empty if there is no job of a kind that Usher runs. */
    struct buf workload_path;
    bool is_plain_pod;
    const struct workload *workload; /* As last read.  NULL if there is none yet. */
};

typedef bool action_fn(struct hold_target *target);

static bool
read_workload(struct hold_target *target)
{
    cJSON *json = remote_call(target->remote, KUBE_GET, target->workload_path.data, NULL);
    rc_unref(target->workload);
    target->workload = json ? workload_decode(json) : NULL;
    json_free(json);
    return target->workload || target->remote->status == 404;
}

static void
set_paths(struct hold_target *target, const cJSON *item)
{
    static const struct kube_resource workloads = {KUEUE_GROUP, KUEUE_VERSION, "workloads",
                                                   "Workload"};
    const char *namespace = target->remote->namespace, *name = views_text(item, "name");
    const char *api_version = views_text(item, "job.apiVersion");
    const char *kind_name = views_text(item, "job.kind"), *slash = strchr(api_version, '/');
    const struct job_kind *kind = job_kind_find(api_version, kind_name);
    const char *plural = str_or(json_string(item, "job.resource"), kind ? kind->plural : NULL);
    char *group = xstrndup(api_version, strcspn(api_version, "/"));
    struct kube_resource resource = workloads;
    kube_path(&workloads, namespace, name, NULL, &target->workload_path);
    const char *pod = json_string(item, "job.pod"); /* A group is held through one of its pods. */
    target->is_plain_pod = !slash && str_equal(kind_name, pod_kind.kind);
    bool of_pods = pod || target->is_plain_pod;
    if (of_pods || (plural && slash)) {
        resource = of_pods ? (struct kube_resource){"", "v1", pod_kind.plural, pod_kind.kind}
                           : (struct kube_resource){group, slash + 1, plural, kind_name};
        name = str_or(pod, views_text(item, "job.name"));
        kube_path(&resource, namespace, name, NULL, &target->job_path);
    }
    buf_add_string(&target->name, resource.kind);
    str_to_lower(target->name.data);
    buf_printf(&target->name, "%s%s/%s", *resource.group ? "." : "", resource.group, name);
    free(group);
}

static bool
find(struct hold_target *target, const char *name)
{
    cJSON *view = views_get(target->remote, false, "workload", STRINGS("name", name));
    if (!view) {
        return false;
    }
    set_paths(target, json_get(view, "workload"));
    bool finished = str_equal(json_string(view, "workload.state"), "Finished");
    json_free(view);
    if (finished) {
        remote_set_error(target->remote, "%s has finished", target->name.data);
    }
    return !finished;
}

/* Sets 'key' of 'map' in the object at 'path' to 'value', which it frees. */
static bool
patch(struct hold_target *target, const struct buf *path, const char *map, const char *key,
      cJSON *value)
{
    cJSON *body = json_new_object();
    json_add(json_ensure(body, map), key, value);
    cJSON *reply = remote_call(target->remote, KUBE_MERGE_PATCH, path->data, body);
    json_free(reply);
    json_free(body);
    return !target->remote->error;
}

static bool
set_active(struct hold_target *target, bool active)
{
    return patch(target, &target->workload_path, "spec", "active",
                 json_add_bool(NULL, NULL, active));
}

static bool
set_hold(struct hold_target *target, bool hold)
{
    if (!target->job_path.length) {
        return set_active(target, !hold);
    }
    return patch(target, &target->job_path, "metadata.annotations", ANNOTATION_HOLD,
                 hold ? json_add_string(NULL, NULL, "true") : json_add_null(NULL, NULL));
}

/* Polls until the Workload is gone or 'is_done'.  'otherwise' describes the state after a
 * timeout. */
static bool
await(struct hold_target *target, bool (*is_done)(const struct workload *), const char *otherwise)
{
    while (read_workload(target)) {
        if (!target->workload || is_done(target->workload)) {
            return true;
        }
        if (clock_monotonic() >= target->deadline) {
            remote_set_error(target->remote, "timed out: %s %s", target->name.data, otherwise);
            return false;
        }
        remote_sleep(target->remote, POLL_INTERVAL);
    }
    return false;
}

static bool
is_held(const struct workload *workload)
{
    return workload->held;
}

static bool
is_released(const struct workload *workload)
{
    return !workload->held;
}

static bool
has_stopped(const struct workload *workload)
{
    return !workload->admission &&
           (!workload->active || condition_if_true(&workload->conditions, WORKLOAD_FINISHED));
}

/* Usher takes three writes to deactivate a Workload, and only the last says why. */
static bool
is_settled(const struct workload *workload)
{
    return !condition_if_true(&workload->conditions, WORKLOAD_DEACTIVATION_TARGET);
}

static bool
report(const struct hold_target *target, const char *outcome)
{
    term_line(stdout, "%s %s", target->name.data, outcome);
    fflush(stdout);
    return true;
}

static bool
hold(struct hold_target *target)
{
    return set_hold(target, true) && report(target, "held");
}

/* Sets spec.active on a Workload that was deactivated by something other than a hold. */
static bool
reactivate(struct hold_target *target)
{
    if (set_active(target, true)) {
        return true;
    }
    const struct condition *evicted =
        condition_if_true(&target->workload->conditions, WORKLOAD_EVICTED);
    if (target->remote->status == 403) {
        struct buf why = {0};
        term_add(&why, str_or(evicted ? evicted->message : NULL, "The workload is deactivated"));
        remote_set_error(
            target->remote,
            "%s is not held, and only someone who may edit Workloads can resume it\n%s",
            target->name.data, why.data);
        buf_destroy(&why);
    }
    return false;
}

static bool
resume(struct hold_target *target)
{
    if (!await(target, is_settled, "is still being deactivated")) {
        return false;
    }
    /* To undo a deactivation at a limit without an admin's rights, hold the job first: the hold
     * replaces the limit as the cause, and lifting the hold then reactivates the Workload. */
    if (target->job_path.length && target->workload && workload_is_past_limit(target->workload) &&
        !(set_hold(target, true) && await(target, is_held, "is held; try again"))) {
        return false;
    }
    if (!set_hold(target, false) || !await(target, is_released, "is not yet back in its queue")) {
        return false;
    }
    return (!target->workload || target->workload->active || reactivate(target)) &&
           report(target, "resumed");
}

static bool
readmit(struct hold_target *target)
{
    if (target->is_plain_pod) {
        remote_set_error(target->remote, "%s would be deleted, and cannot start again",
                         target->name.data);
        return false;
    }
    return hold(target) &&
           await(target, has_stopped, "still has its quota, and stays held until you resume it") &&
           resume(target);
}

/* As in kubectl, a failure on one job does not stop the others. */
static int
act_on_each(struct remote *remote, const char *const *values, action_fn *action)
{
    usec_t timeout;
    if (!usec_parse_duration(str_or(values[FLAG_TIMEOUT], "5m"), &timeout) || timeout < 0 ||
        timeout > USEC_NEVER / 2) {
        return command_misused(remote->command, "--timeout is a duration like 90s, not",
                               values[FLAG_TIMEOUT], NULL);
    }
    int status = EXIT_SUCCESS;
    for (const char *const *name = values + FIRST_OPERAND; *name; name++) {
        struct hold_target target = {.remote = remote, .deadline = clock_monotonic() + timeout};
        if (!find(&target, *name) || !action(&target)) {
            status = remote_fail(remote);
        }
        rc_unref(target.workload);
        buf_destroy(&target.workload_path);
        buf_destroy(&target.job_path);
        buf_destroy(&target.name);
    }
    return status;
}

static bool
hold_and_wait(struct hold_target *target)
{
    return set_hold(target, true) &&
           await(target, has_stopped, "is held, but has its quota until its pods end") &&
           report(target, "held");
}

static int
hold_each(struct remote *remote, const char *const *values)
{
    return act_on_each(remote, values, values[FLAG_TIMEOUT] ? hold_and_wait : hold);
}

static int
resume_each(struct remote *remote, const char *const *values)
{
    return act_on_each(remote, values, resume);
}

static int
readmit_each(struct remote *remote, const char *const *values)
{
    return act_on_each(remote, values, readmit);
}

const struct command hold_command = {
    .name = "hold",
    .summary = "Stop jobs, and take them out of their queues",
    .operand = "JOB...",
    .details = "A running job loses its pods. Only with --timeout does this wait for them to end.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = hold_each,
};

const struct command resume_command = {
    .name = "resume",
    .summary = "Put jobs back in their queues",
    .operand = "JOB...",
    .details = "This undoes a hold, and a deactivation at a time limit or a retry limit.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = resume_each,
};

const struct command readmit_command = {
    .name = "readmit",
    .summary = "Stop jobs and queue them again, to choose flavors and nodes afresh",
    .operand = "JOB...",
    .details = "Each is held until its quota is free, and then resumed. If you interrupt this,\n"
               "resume the job yourself.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = readmit_each,
};
