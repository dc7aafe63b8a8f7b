#include "workload_draft.h"

#include <string.h>

#include "pod_samples.h"

struct draft_role {
    struct group_member *first;
    int32_t count;
};

struct draft_roles {
    struct draft_role roles[MAX_POD_SETS];
    size_t n_roles;
    int32_t size;
    usec_t complete_at;
};

static bool
is_candidate(const struct classification *classes, const struct group_member *member)
{
    return (member->state == MEMBER_GATED || member->state == MEMBER_MISMATCHED) &&
           member->pod->job.suspended && classes->is_group == (member->pod->group != NULL);
}

static atom_t
role_of(const struct group_member *member)
{
    return queued_pod_set(member->pod)->name;
}

void
draft_check_agreement(struct job *job, const struct queued_pod *leader,
                      const struct queued_pod *pod)
{
    const char *name = pod->job.meta.name;
    if (pod->job.meta.error && pod->group) {
        JOB_FAIL(job, "pod %s: %s", name, pod->job.meta.error);
    } else if (pod->job.meta.error) {
        JOB_FAIL(job, "%s", pod->job.meta.error);
    } else if (pod->job.queue_name != leader->job.queue_name || pod->total != leader->total) {
        JOB_FAIL(job, "pods %s and %s differ in %s", leader->job.meta.name, name,
                 pod->total != leader->total ? ANNOTATION_POD_GROUP_TOTAL : LABEL_QUEUE_NAME);
    }
}

static void
add_member(struct draft_roles *drafted, struct group_member *member, struct job *job)
{
    struct draft_role *role = drafted->roles;
    while (role < drafted->roles + drafted->n_roles && role_of(role->first) != role_of(member)) {
        role++;
    }
    if (role == drafted->roles + MAX_POD_SETS) {
        JOB_FAIL(job, "its pods have more than %d shapes, and a Workload has no more pod sets",
                 MAX_POD_SETS);
        return;
    }
    if (role == drafted->roles + drafted->n_roles) {
        drafted->roles[drafted->n_roles++].first = member;
    } else if (role->first->pod->usage != member->pod->usage) {
        JOB_FAIL(job, "pods %s and %s have the role %s, but ask for different resources",
                 role->first->pod->job.meta.name, member->pod->job.meta.name, role_of(member));
    }
    role->count++;
    drafted->size++;
    drafted->complete_at = member->arrived;
}

static void
collect_members(struct pod_group *group, const struct classification *classes, struct job *job,
                struct draft_roles *drafted)
{
    const struct queued_pod *leader = classes->leader->pod;
    int32_t needed = leader->fast_admission ? 1 : leader->total;
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        if (is_candidate(classes, member) && drafted->size < needed && !job->meta.error) {
            draft_check_agreement(job, leader, member->pod);
            add_member(drafted, member, job);
        }
    }
    if (drafted->size < needed && classes->is_group) {
        JOB_FAIL(job, "it needs %d pods that can run, and has fewer", leader->total);
    } else if (drafted->size < needed) {
        JOB_FAIL(job, "it has started without quota");
    } else if (leader->fast_admission) {
        drafted->roles[0].count = leader->total;
    }
}

static int
compare_roles(const void *a, const void *b)
{
    return strcmp(role_of(((const struct draft_role *) a)->first),
                  role_of(((const struct draft_role *) b)->first));
}

static cJSON *
compose(const struct pod_group *group, const struct draft_roles *drafted, const struct job *job)
{
    cJSON *objects = json_new_array();
    struct pod_role roles[MAX_POD_SETS];
    for (size_t i = 0; i < drafted->n_roles; i++) {
        const struct queued_pod *pod = drafted->roles[i].first->pod;
        cJSON *object = json_add(objects, NULL, json_parse_string(samples_find(group, pod)));
        roles[i] = (struct pod_role){pod, object, drafted->roles[i].count};
    }
    cJSON *workload = pods_compose_workload(job, roles, drafted->n_roles, group->runtime->config);
    json_free(objects);
    return workload;
}

cJSON *
draft_compose(struct pod_group *group, struct classification *classes, struct job *job)
{
    struct draft_roles drafted = {0};
    collect_members(group, classes, job, &drafted);
    for (size_t i = 0; i < drafted.n_roles && !job->meta.error; i++) {
        struct group_member *first = drafted.roles[i].first;
        first->unread = !samples_find(group, first->pod);
        classes->has_unread |= first->unread;
    }
    if (classes->has_unread) {
        JOB_FAIL(job, "it has changed, and is being read again");
    }
    if (job->meta.error) {
        return NULL;
    }
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        if (is_candidate(classes, member) && drafted.size-- > 0) {
            member->state = MEMBER_GATED;
        }
    }
    qsort(drafted.roles, drafted.n_roles, sizeof *drafted.roles, compare_roles);
    classes->queued_at = drafted.complete_at;
    return compose(group, &drafted, job);
}

static bool
waits_beside(const struct queued_pod *other, const struct queued_pod *pod)
{
    return other->job.suspended && !other->job.meta.deleting && !other->job.meta.error &&
           other->total == pod->total && other->job.meta.name != pod->job.meta.name;
}

size_t
draft_known_pod_sets(const struct pod_group *group, const struct queued_pod *pod,
                     struct pod_set *sets)
{
    sets[0] = *queued_pod_set(pod);
    int32_t size = sets[0].count = pod->fast_admission ? pod->total : 1;
    size_t n = 1;
    if (!group) {
        return n;
    }
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        size_t i = 0;
        while (i < n && sets[i].name != role_of(member)) {
            i++;
        }
        if (size >= pod->total || i == MAX_POD_SETS || !waits_beside(member->pod, pod)) {
            continue;
        }
        if (i == n) {
            sets[n++] = *queued_pod_set(member->pod);
        } else {
            sets[i].count++;
        }
        size++;
    }
    return n;
}
