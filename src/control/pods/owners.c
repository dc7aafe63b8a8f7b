#include "owners.h"

#include "../edit.h"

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
owners_speak_of_pods(const cJSON *workload)
{
    JSON_FOR_EACH (owner, json_get(workload, "metadata.ownerReferences")) {
        if (is_pod(owner)) {
            return true;
        }
    }
    return is_declared(workload);
}

void
owners_clear(struct group *group)
{
    TABLE_FOR_EACH (const char, uid, &group->owners) {
        atom_unref(uid);
    }
    table_destroy(&group->owners);
    atom_set(&group->other_owner, NULL);
}

void
owners_read(struct group *group, const struct workload *workload, const cJSON *json)
{
    owners_clear(group);
    group->declared = is_declared(json);
    group->has_pod_owner = false;
    JSON_FOR_EACH (owner, json_get(json, "metadata.ownerReferences")) {
        const char *text = json_string(owner, "uid");
        group->has_pod_owner |= is_pod(owner);
        if (!is_pod(owner)) {
            atom_set(&group->other_owner, text);
        } else if (!str_equal(text, workload->owner.uid)) {
            atom_t uid = atom_new(text);
            atom_unref(table_put(&group->owners, NULL, uid, uid));
        }
    }
}

bool
owners_include(const struct group *group, const struct workload *workload,
               const struct queued_pod *pod)
{
    atom_t uid = pod->job.meta.uid;
    return workload && (uid == workload->owner.uid || table_find(&group->owners, NULL, uid));
}

bool
owners_want(const struct group_member *member)
{
    return member->standing <= STANDING_SUCCEEDED && !member->pod->job.meta.deleting;
}

void
owners_write(const struct group *group, cJSON **patch)
{
    cJSON *owners = json_new_array();
    size_t n = 0;
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        if (owners_want(member) && n++ < MAX_OWNERS) {
            cJSON *owner = json_add(owners, NULL, job_owner_reference(&member->pod->job));
            json_remove(owner, "controller");
            json_remove(owner, "blockOwnerDeletion");
        }
    }
    if (n) {
        edit_set(patch, "metadata", "ownerReferences", owners);
    } else {
        json_free(owners);
    }
}
