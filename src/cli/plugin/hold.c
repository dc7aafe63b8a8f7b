/* usher hold, resume and readmit.
 *
 * A batch user may edit a job but only read its Workload, so these commands set usher/hold on the
 * job and wait for the Workload to follow.  If the Workload has no job, or was not deactivated by a
 * hold, they edit the Workload itself, which takes an admin's rights. */
#include <string.h>

#include "cli/output/term.h"
#include "row_object.h"
#include "selection.h"
#include "usher/base/clock.h"
#include "usher/jobs/queued_pod.h"
#include "usher/model/names.h"

#define POLL_INTERVAL (200 * USEC_MS)

enum {
    FLAG_SELECTOR = N_REMOTE_FLAGS,
    FLAG_ALL,
    FLAG_TIMEOUT,
    FIRST_OPERAND,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_SELECTOR] = SELECTOR_FLAG("Instead of names: all jobs with these labels, like team=a"),
    [FLAG_ALL] = {"all-namespaces", NULL, "With -l, every namespace that you may see", false},
    [FLAG_TIMEOUT] = {"timeout", "DURATION", "How long to wait for each job. Default: 5m", false},
};

struct hold_target {
    struct remote *remote;
    usec_t deadline;
    char *name;          /* As kubectl prints it, like "job.batch/train". */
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
add_path(const struct row_object *object, struct buf *path)
{
    kube_path(&object->resource, object->namespace, object->name, NULL, path);
}

static void
target_init(struct hold_target *target, struct remote *remote, const cJSON *row)
{
    *target = (struct hold_target){.remote = remote};
    struct row_object object;
    row_object_init_workload(&object, row);
    add_path(&object, &target->workload_path);

    const char *pod = json_string(row, "job.pod"); /* A group is held through one of its pods. */
    if (pod) {
        row_object_init_pod(&object, row, pod);
    } else {
        row_object_init(&object, row);
    }
    target->is_plain_pod = !pod && str_equal(object.resource.kind, pod_kind.kind);
    if (!str_equal(object.resource.group, KUEUE_GROUP)) {
        add_path(&object, &target->job_path);
    }
    target->name = row_object_name(&object);
}

static void
target_destroy(struct hold_target *target)
{
    rc_unref(target->workload);
    buf_destroy(&target->workload_path);
    buf_destroy(&target->job_path);
    free(target->name);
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
            remote_set_error(target->remote, "timed out: %s %s", target->name, otherwise);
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
    term_line(stdout, "%s %s", target->name, outcome);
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
            target->name, why.data);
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
    bool was_active = target->workload && target->workload->active && !target->workload->held;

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
           report(target, was_active ? "unchanged" : "resumed");
}

static bool
readmit(struct hold_target *target)
{
    if (target->is_plain_pod) {
        remote_set_error(target->remote, "%s would be deleted, and cannot start again",
                         target->name);
        return false;
    }
    return hold(target) &&
           await(target, has_stopped, "still has its quota, and stays held until you resume it") &&
           resume(target);
}

/* One command's action on each of its jobs.  As in kubectl, a failure does not stop the others. */
struct batch {
    struct remote *remote;
    action_fn *action;
    bool from_last; /* What -l matches is taken from the back of its queue. */
    usec_t timeout;

    void *owner;
    struct table done; /* By namespace and name: a job can have several Workloads. */
    int status;
};

static void
act_on_row(struct batch *batch, const cJSON *row, bool once)
{
    struct hold_target target;
    target_init(&target, batch->remote, row);
    target.deadline = clock_monotonic() + batch->timeout;
    bool repeated = table_put(&batch->done, rc_atom(batch->owner, json_string(row, "namespace")),
                              rc_atom(batch->owner, target.name), batch);
    if (str_equal(json_string(row, "state"), "Finished")) {
        batch->status = command_fail(xasprintf("%s has finished", target.name));
    } else if (str_equal(json_string(row, "state"), "Deleted")) {
        batch->status = command_fail(xasprintf("%s was deleted", target.name));
    } else if (!(once && repeated) && !batch->action(&target)) {
        batch->status = remote_fail(batch->remote);
    }
    target_destroy(&target);
}

static void
act_on_named(struct batch *batch, const char *name)
{
    cJSON *view = views_get(batch->remote, false, "workload", STRINGS("name", name));
    if (view) {
        act_on_row(batch, json_get(view, "workload"), false);
    } else {
        batch->status = remote_fail(batch->remote);
    }
    json_free(view);
}

static void
act_on_matches(struct batch *batch, struct selection *selection)
{
    struct remote *remote = batch->remote;
    row_texts rows = {0};
    cJSON *view = views_get_rows(remote, selection->all, "jobs", STRINGS("reasons", "false"),
                                 INT64_MAX, &rows);
    bool listed = view && selection_filter(selection, &rows);
    batch->status = !listed                            ? remote_fail(remote)
                    : table_count(&selection->refused) ? EXIT_FAILURE
                                                       : EXIT_SUCCESS;
    for (size_t i = 0; listed && i < rows.n; i++) {
        cJSON *row = json_parse_string(rows.items[batch->from_last ? rows.n - 1 - i : i]);
        if (!str_equal(json_string(row, "state"), "Ending")) {
            act_on_row(batch, row, true);
        }
        json_free(row);
    }
    if (listed && !table_count(&batch->done)) {
        term_line(stderr, "No job that runs or waits%s%s matches %s.",
                  selection->all ? "" : " in namespace ", selection->all ? "" : remote->namespace,
                  selection->selector);
    }
    VEC_DESTROY_WITH(&rows, free);
    json_free(view);
}

static int
act_on_each(struct batch batch, const char *const *values)
{
    const char *timeout = str_or(values[FLAG_TIMEOUT], "5m");
    if (!usec_parse_duration(timeout, &batch.timeout) || batch.timeout < 0 ||
        batch.timeout > USEC_NEVER / 2) {
        return command_misused(batch.remote->command, "--timeout is a duration like 90s, not",
                               timeout, NULL);
    }
    struct selection selection;
    batch.owner = rc_new(0);
    batch.status =
        selection_init(&selection, batch.remote, values[FLAG_SELECTOR], values[FLAG_ALL]);
    if (!batch.status && selection.selector) {
        act_on_matches(&batch, &selection);
    }
    for (const char *const *name = values + FIRST_OPERAND; *name; name++) {
        act_on_named(&batch, *name);
    }
    selection_destroy(&selection);
    table_destroy(&batch.done);
    rc_unref(batch.owner);
    return batch.status;
}

static bool
hold_and_wait(struct hold_target *target)
{
    return set_hold(target, true) &&
           await(target, has_stopped, "is held, but has its quota until its pods end") &&
           report(target, "held");
}

/* If a job that runs were held first, its quota would start one that is about to be held. */
static int
hold_each(struct remote *remote, const char *const *values)
{
    return act_on_each(
        (struct batch){remote, values[FLAG_TIMEOUT] ? hold_and_wait : hold, .from_last = true},
        values);
}

static int
resume_each(struct remote *remote, const char *const *values)
{
    return act_on_each((struct batch){remote, .action = resume}, values);
}

static int
readmit_each(struct remote *remote, const char *const *values)
{
    return act_on_each((struct batch){remote, .action = readmit}, values);
}

/* An empty selector would match every job, and is more likely a variable that was not set. */
static int
run(const struct command *command, const char *const *values)
{
    const char *selector = values[FLAG_SELECTOR], *name = values[FIRST_OPERAND];
    if (selector && !selector[strspn(selector, " \t\r\n")]) {
        return command_misused(command, "--selector needs a label, not", selector, NULL);
    }
    if (name && (selector || values[FLAG_ALL])) {
        return command_misused(
            command, selector ? "-l does not go with the name" : "-A does not go with the name",
            name, NULL);
    }
    if (!name && !selector) {
        return command_misused(command, "missing -l, or the argument", "JOB...", NULL);
    }
    return remote_run(command, values);
}

const struct command hold_command = {
    .name = "hold",
    .summary = "Stop jobs, and take them out of their queues",
    .operand = "[JOB...]",
    .details = "A running job loses its pods. Only with --timeout does this wait for them to end.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
    .run_remote = hold_each,
};

const struct command resume_command = {
    .name = "resume",
    .summary = "Put jobs back in their queues",
    .operand = "[JOB...]",
    .details = "This undoes a hold, and a deactivation at a time limit or a retry limit.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
    .run_remote = resume_each,
};

const struct command readmit_command = {
    .name = "readmit",
    .summary = "Stop jobs and queue them again, to choose flavors and nodes afresh",
    .operand = "[JOB...]",
    .details = "Each is held until its quota is free, and then resumed. If you interrupt this,\n"
               "resume the job yourself.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
    .run_remote = readmit_each,
};
