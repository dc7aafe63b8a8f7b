/* usher handback: makes Kueue the field manager of the Workload statuses that Usher wrote.
 *
 * Kueue clears a field of a Workload's status by leaving it out of a server-side apply, which works
 * only if no other field manager owns the field.  Without this command, an admission that Usher
 * wrote would outlast its eviction, and Kueue's webhook would refuse the next admission. */
#include <stdlib.h>

#include "cli/command/remote.h"
#include "usher/model/names.h"
#include "usher/model/workload.h"

#define MAX_PASSES 5
#define RECLAIMABLE "f:reclaimablePods"

static const struct kube_resource workloads = {KUEUE_GROUP, KUEUE_VERSION, "workloads", "Workload"};

struct handback {
    struct remote *remote;
    size_t n_found; /* In the last pass. */
    size_t n_patched;
    bool failed;
};

static const cJSON *
find_entry(const cJSON *entries, const char *manager, const char *operation)
{
    JSON_FOR_EACH (entry, entries) {
        if (str_equal(json_string(entry, "manager"), manager) &&
            str_equal(json_string(entry, "operation"), operation) &&
            str_equal(json_string(entry, "subresource"), "status")) {
            return entry;
        }
    }
    return NULL;
}

static const cJSON *
own_entry(const cJSON *workload)
{
    return find_entry(json_get(workload, "metadata.managedFields"), "usher", "Update");
}

/* Merges 'more' into 'set', both in the format FieldsV1.  There an empty object stands for the
 * field itself, and an object with members needs the member "." to say the same. */
static void
merge_field_sets(cJSON *set, const cJSON *more)
{
    cJSON *present = (cJSON *) json_member(set, more->string);
    if (!present) {
        json_add(set, more->string, json_copy(more));
        return;
    }
    if (!json_first(present) != !json_first(more) && !json_member(present, ".")) {
        json_add_object(present, ".");
    }
    JSON_FOR_EACH (field, more) {
        merge_field_sets(present, field);
    }
}

/* Returns the set of status fields that 'manager' has applied, creating its entry if needed. */
static cJSON *
applied_by(cJSON *entries, const char *manager)
{
    cJSON *entry = (cJSON *) find_entry(entries, manager, "Apply");
    if (!entry) {
        entry = json_add_object(entries, NULL);
        json_add_string(entry, "manager", manager);
        json_add_string(entry, "operation", "Apply");
        json_add_string(entry, "subresource", "status");
        json_add_string(entry, "fieldsType", "FieldsV1");
    }
    json_set_string(entry, "apiVersion", KUEUE_API_VERSION);
    return json_ensure(entry, "fieldsV1.f:status");
}

static cJSON *
compose_patch(const cJSON *workload)
{
    const cJSON *own = own_entry(workload);
    cJSON *patch = json_new_object(), *metadata = json_add_object(patch, "metadata");
    json_add_string(metadata, "resourceVersion", json_string(workload, "metadata.resourceVersion"));
    cJSON *entries = json_add_array(metadata, "managedFields");
    JSON_FOR_EACH (entry, json_get(workload, "metadata.managedFields")) {
        if (entry != own) {
            json_add(entries, NULL, json_copy(entry));
        }
    }
    JSON_FOR_EACH (field, json_get(own, "fieldsV1.f:status")) {
        bool is_reclaimable = str_equal(field->string, RECLAIMABLE);
        merge_field_sets(
            applied_by(entries, is_reclaimable ? "kueue-reclaimable-pods" : "kueue-admission"),
            field);
    }
    return patch;
}

static bool
needs_handing_back(const cJSON *workload)
{
    const cJSON *finished =
        json_find(json_get(workload, "status.conditions"), "type", WORKLOAD_FINISHED);
    return !str_equal(json_string(finished, "status"), "True") && own_entry(workload);
}

static void
hand_back(void *handback_, const cJSON *workload)
{
    if (!needs_handing_back(workload)) {
        return;
    }
    struct handback *handback = handback_;
    struct remote *remote = handback->remote;
    const char *namespace = str_or(json_string(workload, "metadata.namespace"), "");
    const char *name = str_or(json_string(workload, "metadata.name"), "");
    struct buf path = {0};
    kube_path(&workloads, namespace, name, NULL, &path);
    cJSON *patch = compose_patch(workload);
    json_free(remote_call(remote, KUBE_MERGE_PATCH, path.data, patch));
    json_free(patch);
    buf_destroy(&path);

    handback->n_found++;
    if (!remote->error) {
        handback->n_patched++;
    } else if (remote->status != 404 && remote->status != 409) {
        handback->failed = true;
        command_fail(xasprintf("Workload %s/%s: %s", namespace, name, remote->error));
    }
}

static void
run_pass(struct handback *handback, const char *namespace)
{
    handback->n_found = 0;
    /* A list's continue token expires after some minutes (410).  The next pass handles the rest. */
    if (!remote_list(handback->remote, &workloads, namespace, hand_back, handback) &&
        !(handback->remote->status == 410 && handback->n_found)) {
        handback->failed = true;
        remote_fail(handback->remote);
    }
}

/* The server silently ignores bad managedFields, so only a pass that finds nothing proves
 * success. */
static int
hand_back_all(struct remote *remote, const char *const *values)
{
    if (str_nonempty(values[FLAG_NAMESPACE]) && !remote_check_namespace(remote)) {
        return remote_fail(remote);
    }
    struct handback handback = {.remote = remote};
    for (int i = 0; i < MAX_PASSES && !handback.failed; i++) {
        run_pass(&handback, values[FLAG_NAMESPACE] ? remote->namespace : NULL);
        if (!handback.n_found && !handback.failed) {
            printf("%zu Workload(s) handed back\n", handback.n_patched);
            return EXIT_SUCCESS;
        }
    }
    return handback.failed
               ? EXIT_FAILURE
               : command_fail(xasprintf("Usher still owns the status of %zu Workload(s); "
                                        "has it stopped?",
                                        handback.n_found));
}

static const struct flag flags[] = {REMOTE_FLAGS_WITH("Default: all namespaces")};

const struct command handback_command = {
    .name = "handback",
    .summary = "Prepare Workloads for Kueue, once Usher has stopped",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = hand_back_all,
};
