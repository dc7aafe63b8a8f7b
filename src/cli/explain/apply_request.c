#include "apply_request.h"

#include <string.h>

/* 'manager' is NULL except for a server-side apply. */
static cJSON *
send_dry_run(struct remote *remote, const struct manifest *manifest, enum kube_verb verb,
             const cJSON *body, const char *manager)
{
    struct buf path = manifest_path(
        manifest, verb == KUBE_POST ? NULL : json_string(manifest->json, "metadata.name"));
    kube_query(&path, "dryRun", "All");
    kube_query(&path, "fieldValidation", "Strict");
    kube_query(&path, "fieldManager", manager);
    kube_query(&path, "force", manager ? "true" : NULL);
    cJSON *result = remote_call(remote, verb, path.data, body);
    buf_destroy(&path);
    return result;
}

/* The merge patch of a client-side apply: it sets what 'wanted' has and 'live' lacks, and removes
 * what 'last' had and 'wanted' no longer has.  Returns NULL if there is nothing to change. */
static cJSON *
three_way_patch(const cJSON *last, const cJSON *wanted, const cJSON *live)
{
    cJSON *patch = json_new_object();
    JSON_FOR_EACH (member, json_is_object(last) ? last : NULL) {
        if (!json_member(wanted, member->string) && json_member(live, member->string)) {
            json_add_null(patch, member->string);
        }
    }
    JSON_FOR_EACH (member, wanted) {
        const cJSON *now = json_member(live, member->string);
        if (json_is_object(member) && json_is_object(now)) {
            json_add(patch, member->string,
                     three_way_patch(json_member(last, member->string), member, now));
        } else if (json_is_null(member) ? now != NULL : !json_equal(member, now)) {
            json_set(patch, member->string, json_copy(member));
        }
    }
    if (json_first(patch)) {
        return patch;
    }
    json_free(patch);
    return NULL;
}

static void
apply_merge_patch(cJSON *object, const cJSON *patch)
{
    JSON_FOR_EACH (member, patch) {
        cJSON *part = (cJSON *) json_member(object, member->string);
        if (json_is_null(member)) {
            json_remove(object, member->string);
        } else if (json_is_object(member) && json_is_object(part)) {
            apply_merge_patch(part, member);
        } else {
            json_set(object, member->string, json_copy(member));
        }
    }
}

bool
apply_request_waive_right(const struct remote *remote, const struct manifest *manifest)
{
    bool lacks_right = remote->status == 403 && strstr(remote->error, "is forbidden: User");
    if (lacks_right) {
        manifest_report(manifest, "Warning",
                        "you may not apply it, so it is taken as written, unchecked");
    }
    return lacks_right;
}

cJSON *
apply_request_send(struct remote *remote, const struct manifest *manifest, const cJSON *live)
{
    if (!live) {
        return send_dry_run(remote, manifest, KUBE_POST, manifest->json, NULL);
    }
    cJSON *last =
        json_parse_string(json_member_string(json_get(live, "metadata.annotations"), LAST_APPLIED));
    const char *manager = NULL;
    JSON_FOR_EACH (entry, last ? NULL : json_get(live, "metadata.managedFields")) {
        if (str_equal(json_string(entry, "operation"), "Apply") &&
            !json_get(entry, "subresource")) {
            manager = json_string(entry, "manager");
        }
    }
    manifest_remove_server_fields(last);
    json_remove(last, "status");
    if (json_get(live, "metadata.annotations")) {
        json_ensure(manifest->json, "metadata.annotations"); /* Other writers' annotations stay. */
    }
    cJSON *patch = three_way_patch(last, manifest->json, live);
    cJSON *result = manager
                        ? send_dry_run(remote, manifest, KUBE_APPLY_PATCH, manifest->json, manager)
                    : patch ? send_dry_run(remote, manifest, KUBE_MERGE_PATCH, patch, NULL)
                            : json_copy(live);
    if (!result && apply_request_waive_right(remote, manifest)) {
        result = json_copy(live);
        apply_merge_patch(result, patch);
    }
    json_free(patch);
    json_free(last);
    return result;
}
