/* The remedy that raises one user's limits in a QueuePolicy, by an exception for that user alone.
 */
#include <inttypes.h>

#include "obstacles.h"
#include "usher/model/names.h"

static const struct user_exception *
exception_of(const struct queue_policy *policy, atom_t user)
{
    return VEC_FIND(&policy->exceptions, user, user);
}

static cJSON *
encode_exception(const struct user_limits *usual, atom_t user, const struct user_limits *limits)
{
    cJSON *json = json_new_object();
    json_add_string(json_add_array(json, "users"), NULL, str_or(user, UNKNOWN_USER));
    if (limits->running != usual->running) {
        json_add_int(json_ensure(json, "perUser"), "running", limits->running);
    }
    if (limits->pending != usual->pending) {
        json_add_int(json_ensure(json, "perUser"), "pending", limits->pending);
    }
    VEC_FOR_EACH (limit, &limits->resources) {
        const struct amount *other = VEC_FIND(&usual->resources, resource, limit->resource);
        if (!other || other->value != limit->value) {
            json_add_string(json_ensure(json, "perUser.resources"), limit->resource,
                            amount_format(limit->resource, limit->value).text);
        }
    }
    if (limits->max_priority != usual->max_priority) {
        json_add_int(json_ensure(json, "priority"), "max", limits->max_priority);
    }
    return json;
}

/* Takes the user out of their present exception, and adds one with 'limits'.  The patch names no
 * other user, and fails if the policy has been edited since. */
static cJSON *
patch_exceptions(void *owner, const struct queue_policy *policy, atom_t user,
                 const struct user_limits *limits)
{
    cJSON *patch = json_new_array(), *added = encode_exception(&policy->limits, user, limits);
    json_patch_add(patch, "test", "/metadata", "generation",
                   json_add_int(NULL, NULL, policy->policy.meta.generation));
    const struct user_exception *old = exception_of(policy, user);
    if (old) {
        size_t n_users = 0;
        VEC_FOR_EACH (other, &policy->exceptions) {
            n_users += other->index == old->index;
        }
        const char *pointer = rc_printf(owner, "/spec/exceptions/%zu", old->index);
        json_patch_add(patch, "remove",
                       n_users > 1 ? rc_printf(owner, "%s/users/%zu", pointer, old->position)
                                   : pointer,
                       NULL, NULL);
    }
    if (policy->exceptions.n) {
        json_patch_add(patch, "add", "/spec/exceptions", "-", added);
    } else {
        cJSON *list = json_new_array();
        json_add(list, NULL, added);
        json_patch_add(patch, "add", "/spec", "exceptions", list);
    }
    return patch;
}

static void
draft_exception(struct remedy *remedy, const struct queue_policy *policy, atom_t user,
                const struct user_limits *limits)
{
    struct queue_policy *draft = remedy_draft_policy(remedy, &policy->policy, sizeof *draft);
    struct user_exception *items = REMEDY_COPY_ITEMS(remedy, &policy->exceptions, 1);
    size_t at = 0, n = policy->exceptions.n;
    while (at < n && (uintptr_t) items[at].user < (uintptr_t) user) {
        at++;
    }
    if (!exception_of(policy, user)) {
        memmove(&items[at + 1], &items[at], (n++ - at) * sizeof *items);
    }
    items[at] = (struct user_exception){.user = user, .limits = *limits};
    draft->exceptions.items = items;
    draft->exceptions.n = n;
}

/* The first obstacle of a policy makes the change for all of them. */
static void
raise_limits(struct remedy *remedy, const struct obstacle *obstacle, const obstacle_vec *all)
{
    const struct queue_policy *policy = (const struct queue_policy *) obstacle->policy;
    atom_t user = record_known_user(remedy->record);
    struct user_limits limits = *queue_policy_limits(policy, user);
    struct amount *amounts = REMEDY_COPY_ITEMS(remedy, &limits.resources, 0);
    limits.resources.items = amounts;
    struct buf words = {0};
    VEC_FOR_EACH (each, all) {
        if (each->policy != obstacle->policy || !each->n) {
            continue;
        }
        if (each < obstacle) {
            return;
        }
        int64_t value = amount_multiply(each->n, each->step);
        buf_separate(&words, " and ");
        if (each->resource) {
            amounts[VEC_FIND(&limits.resources, resource, each->resource) - amounts].value = value;
            buf_printf(&words, "%s %s", amount_format(each->resource, value).text, each->resource);
        } else {
            limits.running = (int32_t) MIN(value, INT32_MAX);
            buf_printf(&words, "%" PRId32 " running job%s", limits.running, value == 1 ? "" : "s");
        }
    }
    cJSON *patch = patch_exceptions(remedy->view->owner, policy, user, &limits);
    draft_exception(remedy, policy, user, &limits);
    remedy_note(remedy, "UserLimit", BY_ADMIN, change_policy(remedy, &policy->policy, patch),
                "allow user %s %s, by an exception in QueuePolicy %s", str_or(user, UNKNOWN_USER),
                buf_string(&words), policy->policy.meta.name);
    buf_destroy(&words);
}

/* What a workload holds of 'resource', or else what it asks for. */
static int64_t
amount_of(const struct workload_record *record, atom_t resource)
{
    int64_t total = 0;
    VEC_FOR_EACH (pods, sched_workload(record->entry)->demand) {
        int64_t each = str_equal(resource, "pods") ? 1 : amounts_get(&pods->quota, resource);
        total = amount_add(total, amount_multiply(each, pods->count));
    }
    return total;
}

/* The workload, and those of its user under the policy that hold quota or may start before it. */
static record_vec
list_rivals(const struct remedy *base, const struct policy *policy)
{
    atom_t user = record_known_user(base->record);
    atom_vec queues = {0};
    record_vec rivals = {0};
    sched_target_queues(base->sched, &policy->target, &queues);
    RECORDS_FOR_EACH (other, base->record->records) {
        if (record_admission(other) && record_known_user(other) == user &&
            VEC_CONTAINS(&queues, record_admission(other)->cluster_queue)) {
            VEC_PUSH(&rivals, other);
        }
    }
    VEC_FOR_EACH (queue, &queues) {
        row_vec rows = {0};
        rows_add_pending(base->view->control, *queue, &rows);
        for (size_t i = 0; i < rows.n && rows.items[i].record != base->record; i++) {
            const struct sched_workload *other = sched_workload(rows.items[i].record->entry);
            if (other->user == user && !other->held && !(other->rules && other->rules->after.n)) {
                VEC_PUSH(&rivals, (struct workload_record *) rows.items[i].record);
            }
        }
        VEC_DESTROY(&rows);
    }
    VEC_PUSH(&rivals, base->record);
    VEC_DESTROY(&queues);
    return rivals;
}

static void
find_in_policy(const struct remedy *base, const struct policy *policy, obstacle_vec *obstacles)
{
    const struct user_limits *limits =
        queue_policy_limits((const struct queue_policy *) policy, record_known_user(base->record));
    if (limits->running == LIMIT_UNSET && !limits->resources.n) {
        return;
    }
    record_vec rivals = list_rivals(base, policy);
    if (limits->running != LIMIT_UNSET && rivals.n > (size_t) limits->running) {
        VEC_PUSH(obstacles, (struct obstacle){raise_limits, policy, NULL, 1, limits->running + 1,
                                              (int64_t) rivals.n});
    }
    VEC_FOR_EACH (limit, &limits->resources) {
        int64_t own = amount_of(base->record, limit->resource), total = 0;
        VEC_FOR_EACH (rival, &rivals) {
            total = amount_add(total, amount_of(*rival, limit->resource));
        }
        if (own && total > limit->value) {
            int64_t step = rounding_step(limit->resource, total);
            VEC_PUSH(obstacles, (struct obstacle){raise_limits, policy, limit->resource, step,
                                                  limit->value / step + 1, (total - 1) / step + 1});
        }
    }
    VEC_DESTROY(&rivals);
}

void
find_user_limit_obstacles(const struct remedy *base, obstacle_vec *obstacles)
{
    policy_vec policies = {0};
    sched_policies_over(base->sched, POLICY_QUEUE_POLICY, record_cluster_queue_name(base->record),
                        &policies);
    VEC_FOR_EACH (policy, &policies) {
        find_in_policy(base, *policy, obstacles);
    }
    VEC_DESTROY(&policies);
}
