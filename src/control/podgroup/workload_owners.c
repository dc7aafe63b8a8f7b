#include "workload_owners.h"

#include "control/api/patch.h"

static bool
is_pod(const cJSON *owner)
{
    return str_equal(json_string(owner, "apiVersion"), pod_kind.version) &&
           str_equal(json_string(owner, "kind"), pod_kind.kind) && json_string(owner, "uid");
}

static bool
is_declared(const cJSON *workload)
{
    return str_equal(meta_annotation(workload, ANNOTATION_GROUP_WORKLOAD), "true");
}

bool
workload_owners_name_pods(const cJSON *workload)
{
    JSON_FOR_EACH (owner, json_get(workload, "metadata.ownerReferences")) {
        if (is_pod(owner)) {
            return true;
        }
    }
    return is_declared(workload);
}

static atom_t
replica_scope(const struct pod_group *group)
{
    return str_or(group->other_owner, group->namespace);
}

void
workload_owners_clear(struct pod_group *group)
{
    struct table *replicas = &group->groups->replicas;
    if (table_find(replicas, replica_scope(group), group->replica) == group) {
        table_remove(replicas, replica_scope(group), group->replica);
    }
    atom_set(&group->replica, NULL);
    TABLE_DESTROY_WITH(&group->owners, atom_unref);
    atom_set(&group->other_owner, NULL);
}

void
workload_owners_read(struct pod_group *group, const struct workload *workload, const cJSON *json)
{
    workload_owners_clear(group);
    group->declared = is_declared(json);
    group->has_pod_owner = false;
    group->summary.owner_kind = NULL;
    JSON_FOR_EACH (owner, json_get(json, "metadata.ownerReferences")) {
        const char *text = json_string(owner, "uid");
        group->has_pod_owner |= is_pod(owner);
        if (!is_pod(owner)) {
            atom_set(&group->other_owner, text);
            group->summary.owner_kind = serving_kind_of(owner);
        } else if (!str_equal(text, workload->owner.uid)) {
            atom_t uid = atom_new(text);
            atom_unref(table_put(&group->owners, NULL, uid, uid));
        }
    }
    char *replica = group->declared ? serving_group_key_of_workload(json) : NULL;
    atom_set(&group->replica, replica);
    free(replica);
    if (group->replica) {
        table_put(&group->groups->replicas, replica_scope(group), group->replica, group);
    }
}

const struct pod_group *
workload_owners_find_replica(const struct pod_groups *groups, const struct serving_owner *owner,
                             int32_t index)
{
    const struct meta *meta = &owner->job.meta;
    char *text = serving_group_key(owner, index);
    atom_t replica = atom_find(text);
    free(text);
    const struct pod_group *group = table_find(&groups->replicas, meta->uid, replica);
    if (!group) {
        group = table_find(&groups->replicas, meta->namespace, replica);
    }
    return group && (!group->summary.owner || group->summary.owner->job.meta.uid == meta->uid)
               ? group
               : NULL;
}

static void
add_owner(cJSON *owners, const struct job *job)
{
    cJSON *owner = json_add(owners, NULL, job_owner_reference(job));
    json_remove(owner, "controller");
    json_remove(owner, "blockOwnerDeletion");
}

/* An owner does not adopt its own orphan, since the cache may not yet show that it is deleted. */
void
workload_owners_adopt(const struct pod_group *group, const struct workload *workload, cJSON **patch)
{
    const struct job *owner = &group->summary.owner->job;
    if (!group->other_owner && workload->job_uid != owner->meta.uid) {
        cJSON *owners = json_new_array();
        add_owner(owners, owner);
        patch_set(patch, "metadata", "ownerReferences", owners);
        patch_set_string(patch, "metadata.labels", LABEL_JOB_UID, owner->meta.uid);
    }
}

bool
workload_owners_include(const struct pod_group *group, const struct workload *workload,
                        const struct queued_pod *pod)
{
    atom_t uid = pod->job.meta.uid;
    return workload && (uid == workload->owner.uid || table_find(&group->owners, NULL, uid));
}

bool
workload_owners_want(const struct group_member *member)
{
    return member->state <= MEMBER_SUCCEEDED && !member->pod->job.meta.deleting;
}

void
workload_owners_write(const struct pod_group *group, cJSON **patch)
{
    cJSON *owners = json_new_array();
    size_t n = 0;
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        if (workload_owners_want(member) && n++ < MAX_OWNERS) {
            add_owner(owners, &member->pod->job);
        }
    }
    if (n) {
        patch_set(patch, "metadata", "ownerReferences", owners);
    } else {
        json_free(owners);
    }
}
