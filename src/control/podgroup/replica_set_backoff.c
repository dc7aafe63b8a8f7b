#include "replica_set_backoff.h"

/* How long a backoff outlasts the last of its pods, whose replacement may be slow to come. */
#define RETENTION (10 * USEC_MINUTE)

struct backoff {
    struct pod_groups *groups;
    atom_t replica_set; /* Its UID. */
    int32_t count;      /* Of tries.  Above backoffLimitCount, no more are allowed. */
    usec_t until;
    bool has_ended; /* It has been reset, so the count in a Workload may be outdated. */
    size_t n_groups;
    struct timer expiry;
};

static void
destroy(struct backoff *backoff)
{
    table_remove(&backoff->groups->backoffs, NULL, backoff->replica_set);
    timer_cancel(backoff->groups->runtime->loop, &backoff->expiry);
    atom_unref(backoff->replica_set);
    free(backoff);
}

void
replica_set_backoff_destroy_all(struct pod_groups *groups)
{
    TABLE_FOR_EACH (struct backoff, backoff, &groups->backoffs) {
        destroy(backoff);
    }
}

static void
on_expiry(struct timer *timer)
{
    destroy(CONTAINER_OF(timer, struct backoff, expiry));
}

void
replica_set_backoff_leave(struct pod_group *group)
{
    if (group->backoff && !--group->backoff->n_groups) {
        timer_start(group->runtime->loop, &group->backoff->expiry, RETENTION);
    }
    group->backoff = NULL;
}

/* Makes the ReplicaSet's backoff the group's, if it has one or 'create' is set. */
static struct backoff *
join(struct pod_group *group, atom_t replica_set, bool create)
{
    struct pod_groups *groups = group->groups;
    struct backoff *backoff = table_find(&groups->backoffs, NULL, replica_set);
    if (!backoff && create) {
        backoff = xcalloc(1, sizeof *backoff);
        backoff->groups = groups;
        backoff->replica_set = atom_ref(replica_set);
        backoff->expiry.fire = on_expiry;
        table_put(&groups->backoffs, NULL, backoff->replica_set, backoff);
    }
    if (backoff && backoff != group->backoff) {
        replica_set_backoff_leave(group);
        timer_cancel(groups->runtime->loop, &backoff->expiry);
        backoff->n_groups++;
        group->backoff = backoff;
    }
    return backoff;
}

void
replica_set_backoff_end(struct pod_group *group)
{
    struct backoff *backoff = group->backoff;
    if (backoff && backoff->count) {
        backoff->count = 0;
        backoff->until = 0;
        backoff->has_ended = true;
        group_enqueue_namespace(group->groups, group->namespace);
    }
}

static void
raise_to(struct pod_group *group, int32_t count, usec_t until)
{
    struct backoff *backoff = group->backoff;
    backoff->until = MAX(backoff->until, until);
    if (count > backoff->count) {
        backoff->count = count;
        group_enqueue_namespace(group->groups, group->namespace);
    }
}

static void
learn(struct pod_group *group, const struct workload *workload, const struct job *pod)
{
    const struct condition *evicted = condition_if_true(&workload->conditions, WORKLOAD_EVICTED);
    const char *reason = evicted ? evicted->reason : NULL;
    const struct workload_extras *stored = workload->extras;
    int32_t limit = group->runtime->config->pods_ready.backoff_limit;
    bool past_limit = str_equal(reason, EVICTION_DEACTIVATED_DUE_TO CAUSE_RETRY_LIMIT);
    if (past_limit || str_equal(reason, EVICTION_PODS_READY_TIMEOUT)) {
        if (!group->eviction_counted) {
            join(group, pod->owner.uid, true);
            raise_to(group, past_limit ? MIN(limit, INT32_MAX - 1) + 1 : stored->requeue_count,
                     stored->requeue_at);
            group->eviction_counted = true;
        }
    } else if (stored->requeue_count && pod->ready != JOB_SAYS_YES &&
               !join(group, pod->owner.uid, true)->has_ended) {
        raise_to(group, stored->requeue_count, evicted ? 0 : stored->requeue_at);
    }
}

/* Why the pod must wait, which the caller frees; or NULL if requeueState already holds it back. */
static char *
find_obstacle(struct pod_group *group, const struct classification *classes, const struct job *pod)
{
    const struct backoff *backoff = group->backoff;
    int32_t limit = group->runtime->config->pods_ready.backoff_limit;
    if (limit >= 0 && backoff->count > limit) {
        return xasprintf("pods of ReplicaSet %s did not turn ready, and backoffLimitCount allows "
                         "no more tries; change the template, or hold and resume the Deployment",
                         pod->owner.name);
    }
    if (backoff->until <= classes->now ||
        (classes->workload && classes->workload->extras->requeue_count >= backoff->count)) {
        return NULL;
    }
    group_enqueue_after(group, backoff->until - classes->now);
    return xasprintf("pods of ReplicaSet %s did not turn ready, so it backs off until %s",
                     pod->owner.name, usec_format(backoff->until).text);
}

void
replica_set_backoff_apply(struct pod_group *group, const struct classification *classes,
                          struct job *job)
{
    const struct queued_pod *pod = classes->leader ? classes->leader->pod : NULL;
    if (!pod || !str_equal(pod->job.owner.kind, "ReplicaSet") ||
        !group->runtime->config->pods_ready.enabled) {
        return;
    }
    if (classes->workload) {
        learn(group, classes->workload, &pod->job);
    }
    if (!join(group, pod->job.owner.uid, false)) {
        return;
    }
    if (job->hold) {
        replica_set_backoff_end(group);
    }
    bool waits = classes->n[MEMBER_GATED] && !(classes->workload && classes->workload->admission);
    char *obstacle = waits ? find_obstacle(group, classes, &pod->job) : NULL;
    if (!obstacle) {
        return;
    }
    if (classes->workload) {
        error_set_once(job, &job->meta.error, "%s", obstacle);
    } else {
        /* A gate is used, since an error would also keep the Workload from being created. */
        job->gated_by = rc_atom(job, "usher/backoff");
    }
    if (cache_may_write(group->cache)) {
        group_warn(group, pod, "BackOff", "The pod waits: %s", obstacle);
    }
    free(obstacle);
}

void
replica_set_backoff_report(const struct pod_group *group, struct status_edit *edit)
{
    const struct backoff *backoff = group->backoff;
    int32_t stored = edit->workload->extras->requeue_count;
    if (!backoff || !edit->workload->active ||
        (edit->admission && conditions_if_true(&edit->conditions, WORKLOAD_EVICTED))) {
        return;
    }
    if (stored < backoff->count && !edit->workload->admission) {
        patch_set_int(&edit->patch, "status.requeueState", "count", backoff->count);
        if (!edit->admission && backoff->until > MAX(edit->now, edit->requeue_at)) {
            status_edit_set_requeue_time(edit, backoff->until);
        }
    } else if (stored > backoff->count && backoff->has_ended) {
        patch_set(&edit->patch, "status.requeueState", "count", NULL);
        status_edit_set_requeue_time(edit, 0);
    }
}
