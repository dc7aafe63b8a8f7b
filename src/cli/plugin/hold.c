/* usher hold, resume and readmit.
 *
 * A batch user may edit a job but only read its Workload, so these commands set usher/hold on the
 * job and wait for the Workload to follow.  If the Workload has no job, or was not deactivated by a
 * hold, they edit the Workload itself, which takes an admin's rights. */
#include <string.h>

#include "cli/output/term.h"
#include "job_target.h"
#include "selection.h"
#include "usher/base/clock.h"
#include "usher/model/names.h"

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

typedef bool action_fn(struct job_target *target);

static bool
set_active(struct job_target *target, bool active)
{
    return job_target_patch(target, &target->workload_path, "spec", "active",
                            json_add_bool(NULL, NULL, active));
}

static bool
set_hold(struct job_target *target, bool hold)
{
    if (!target->job_path.length) {
        return set_active(target, !hold);
    }
    return job_target_patch(target, &target->job_path, "metadata.annotations", ANNOTATION_HOLD,
                            hold ? json_add_string(NULL, NULL, "true") : json_add_null(NULL, NULL));
}

static bool
is_held(const struct job_target *target)
{
    return target->workload->held;
}

static bool
is_released(const struct job_target *target)
{
    return !target->workload->held;
}

static bool
has_stopped(const struct job_target *target)
{
    const struct workload *workload = target->workload;
    return !workload->admission &&
           (!workload->active || condition_if_true(&workload->conditions, WORKLOAD_FINISHED));
}

/* Usher takes three writes to deactivate a Workload, and only the last says why. */
static bool
is_settled(const struct job_target *target)
{
    return !condition_if_true(&target->workload->conditions, WORKLOAD_DEACTIVATION_TARGET);
}

static bool
report(const struct job_target *target, const char *outcome)
{
    term_line(stdout, "%s %s", target->name, outcome);
    fflush(stdout);
    return true;
}

static bool
hold(struct job_target *target)
{
    return set_hold(target, true) && report(target, "held");
}

/* Sets spec.active on a Workload that was deactivated by something other than a hold. */
static bool
reactivate(struct job_target *target)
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
resume(struct job_target *target)
{
    if (!job_target_await(target, is_settled, "is still being deactivated")) {
        return false;
    }
    bool was_active = target->workload && target->workload->active && !target->workload->held;

    /* To undo a deactivation at a limit without an admin's rights, hold the job first: the hold
     * replaces the limit as the cause, and lifting the hold then reactivates the Workload. */
    if (target->job_path.length && target->workload && workload_is_past_limit(target->workload) &&
        !(set_hold(target, true) && job_target_await(target, is_held, "is held; try again"))) {
        return false;
    }
    if (!set_hold(target, false) ||
        !job_target_await(target, is_released, "is not yet back in its queue")) {
        return false;
    }
    return (!target->workload || target->workload->active || reactivate(target)) &&
           report(target, was_active ? "unchanged" : "resumed");
}

static bool
readmit(struct job_target *target)
{
    if (target->is_plain_pod) {
        remote_set_error(target->remote, "%s would be deleted, and cannot start again",
                         target->name);
        return false;
    }
    return hold(target) &&
           job_target_await(target, has_stopped,
                            "still has its quota, and stays held until you resume it") &&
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
    struct job_target target;
    job_target_init(&target, batch->remote, row);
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
    job_target_destroy(&target);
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
    if (job_target_read_timeout(batch.remote, str_or(values[FLAG_TIMEOUT], "5m"), &batch.timeout)) {
        return EXIT_USAGE;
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
hold_and_wait(struct job_target *target)
{
    return set_hold(target, true) &&
           job_target_await(target, has_stopped, "is held, but has its quota until its pods end") &&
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
