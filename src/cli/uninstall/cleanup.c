/* usher cleanup: after Usher's removal, drops the finalizers and conversion webhooks that need it,
 * and withdraws its open ProvisioningRequests. */
#include <string.h>

#include "cli/command/remote.h"
#include "usher/jobs/queued_pod.h"
#include "usher/model/meta.h"
#include "usher/model/provisioning.h"

#define FIELD_MANAGER "usher-cleanup"
#define MAX_FIELD_MANAGERS 16
#define MAX_PASSES 5

#define WEBHOOKS_PATH                                                                              \
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/"                         \
    "kueue-mutating-webhook-configuration"
#define DEFINITIONS_PATH "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"

static const struct flag flags[] = {REMOTE_FLAGS_WITH(NULL)};

/* Usher has no MultiKueueClusters, but their CRD sends conversions to Usher after a takeover. */
static const char *const own_plurals[] = {
    "workloads",  "localqueues",     "clusterqueues",   "cohorts",
    "topologies", "resourceflavors", "admissionchecks", "multikueueclusters",
};

static bool
succeeds(struct remote *remote, enum kube_verb verb, const char *path, const cJSON *body)
{
    json_free(remote_call(remote, verb, path, body));
    return !remote->error;
}

/* Removes the array element at 'pointer', provided that it, or its 'member', is 'value'. */
static bool
remove_element(struct remote *remote, const char *path, const char *pointer, const char *member,
               const char *value)
{
    cJSON *patch = json_new_array();
    json_patch_add(patch, "test", pointer, member, json_add_string(NULL, NULL, value));
    json_patch_add(patch, "remove", pointer, NULL, NULL);
    bool removed = succeeds(remote, KUBE_JSON_PATCH, path, patch);
    json_free(patch);
    return removed;
}

/* Removes our entry from managedFields, which would make the next server-side apply conflict.  The
 * client drops managedFields from replies, so this tries each index in turn. */
static void
disown_fields(struct remote *remote, const char *path)
{
    bool done = false;
    for (int i = 0; i < MAX_FIELD_MANAGERS && !done; i++) {
        char *pointer = xasprintf("/metadata/managedFields/%d", i);
        done = remove_element(remote, path, pointer, "manager", FIELD_MANAGER);
        free(pointer);
    }
}

/* Without the webhook, conversion would corrupt objects, so only the stored version stays
 * served. */
static cJSON *
compose_no_conversion(const cJSON *definition)
{
    cJSON *patch = json_new_array();
    json_patch_add(patch, "add", "/spec", "conversion",
                   json_parse_string("{\"strategy\":\"None\"}"));
    size_t index = 0;
    JSON_FOR_EACH (version, json_get(definition, "spec.versions")) {
        char *pointer = xasprintf("/spec/versions/%zu", index++);
        json_patch_add(patch, "add", pointer, "served",
                       json_add_bool(NULL, NULL, json_bool(version, "storage", false)));
        free(pointer);
    }
    return patch;
}

static bool
end_conversion(struct remote *remote, const char *path, const cJSON *definition)
{
    const char *name = json_string(definition, "metadata.name");
    if (!str_equal(json_string(definition, "spec.conversion.strategy"), "Webhook")) {
        return true;
    }
    if (json_count(json_get(definition, "status.storedVersions")) > 1) {
        remote_set_error(remote,
                         "%s may have objects stored in an older version, which would lose fields "
                         "without conversion; install Usher again and migrate them first",
                         name);
        return false;
    }
    cJSON *patch = compose_no_conversion(definition);
    char *as_us = xasprintf("%s?fieldManager=" FIELD_MANAGER, path);
    bool ended = succeeds(remote, KUBE_JSON_PATCH, as_us, patch);
    free(as_us);
    json_free(patch);
    if (ended) {
        disown_fields(remote, path);
        printf("%s: conversion switched off\n", name);
    }
    return ended;
}

struct finalizer_removal {
    struct remote *remote;
    struct kube_resource resource;
    const char *finalizer;
    size_t n_removed;
    char *error; /* The last error of this pass, or NULL. */
};

static void
note_failure(struct finalizer_removal *removal, const char *subject)
{
    free(removal->error);
    removal->error = xasprintf("%s: %s", subject, removal->remote->error);
}

static void
remove_from_object(void *removal_, const cJSON *object)
{
    struct finalizer_removal *removal = removal_;
    size_t index = 0;
    const cJSON *finalizer = json_first(json_get(object, "metadata.finalizers"));
    for (; finalizer && !str_equal(json_string(finalizer, ""), removal->finalizer); index++) {
        finalizer = finalizer->next;
    }
    if (!finalizer) {
        return;
    }
    struct buf path = {0};
    kube_path(&removal->resource, json_string(object, "metadata.namespace"),
              json_string(object, "metadata.name"), NULL, &path);
    char *pointer = xasprintf("/metadata/finalizers/%zu", index);
    if (remove_element(removal->remote, buf_string(&path), pointer, NULL, removal->finalizer)) {
        removal->n_removed++;
    } else if (removal->remote->status != 404) {
        note_failure(removal, buf_string(&path));
    }
    free(pointer);
    buf_destroy(&path);
}

/* Makes one pass over all objects, and goes on after a failure.  Returns whether none failed. */
static bool
remove_from_all(struct finalizer_removal *removal)
{
    free(removal->error);
    removal->error = NULL;
    if (!remote_list(removal->remote, &removal->resource, NULL, remove_from_object, removal)) {
        note_failure(removal, removal->resource.plural);
    }
    return !removal->error;
}

/* Repeats a failed pass, because an object may have changed meanwhile, or an API server may not yet
 * have noticed that the webhooks are gone. */
static int
remove_finalizers(struct remote *remote, struct kube_resource resource, const char *finalizer)
{
    struct finalizer_removal removal = {remote, resource, .finalizer = finalizer};
    for (int pass = 1; !remove_from_all(&removal) && pass < MAX_PASSES; pass++) {
        remote_sleep(remote, USEC_SECOND);
    }
    if (removal.n_removed) {
        printf("%s: finalizer removed from %zu\n", resource.plural, removal.n_removed);
    }
    return removal.error ? command_fail(removal.error) : EXIT_SUCCESS;
}

static const char *
stored_version(const cJSON *definition)
{
    JSON_FOR_EACH (version, json_get(definition, "spec.versions")) {
        if (json_bool(version, "storage", false)) {
            return json_string(version, "name");
        }
    }
    return "";
}

static int
clean_own_kind(struct remote *remote, const char *plural)
{
    char *path = xasprintf(DEFINITIONS_PATH "%s." KUEUE_GROUP, plural);
    cJSON *definition = remote_call(remote, KUBE_GET, path, NULL);
    int status = EXIT_SUCCESS;
    if (definition) {
        status = end_conversion(remote, path, definition) ? EXIT_SUCCESS : remote_fail(remote);
        struct kube_resource resource = {KUEUE_GROUP, stored_version(definition), plural, NULL};
        status |= remove_finalizers(remote, resource, FINALIZER_IN_USE);
    } else if (remote->status != 404) {
        status = remote_fail(remote);
    }
    json_free(definition);
    free(path);
    return status;
}

static const struct kube_resource requests = {PROVISIONING_GROUP, "v1", "provisioningrequests",
                                              "ProvisioningRequest"};

struct withdrawal {
    struct remote *remote;
    size_t n_deleted;
    int status;
};

/* A running job's pods name its request, so one that is provisioned stays. */
static void
withdraw_if_open(void *withdrawal_, const cJSON *request)
{
    struct withdrawal *withdrawal = withdrawal_;
    const cJSON *provisioned =
        json_find(json_get(request, "status.conditions"), "type", "Provisioned");
    if (!meta_has_label(request, LABEL_MANAGED) ||
        !str_equal(json_string(object_controller(request), "kind"), "Workload") ||
        str_equal(json_string(provisioned, "status"), "True")) {
        return;
    }
    struct buf path = {0};
    kube_path(&requests, json_string(request, "metadata.namespace"),
              json_string(request, "metadata.name"), NULL, &path);
    if (succeeds(withdrawal->remote, KUBE_DELETE, path.data, NULL)) {
        withdrawal->n_deleted++;
    } else if (withdrawal->remote->status != 404) {
        withdrawal->status = remote_fail(withdrawal->remote);
    }
    buf_destroy(&path);
}

/* Otherwise a provider would go on to add nodes for jobs that nothing will start. */
static int
withdraw_requests(struct remote *remote)
{
    struct withdrawal withdrawal = {remote, .status = EXIT_SUCCESS};
    if (!remote_list(remote, &requests, NULL, withdraw_if_open, &withdrawal) &&
        remote->status != 404) {
        withdrawal.status = remote_fail(remote);
    }
    if (withdrawal.n_deleted) {
        printf("%s: %zu withdrawn\n", requests.plural, withdrawal.n_deleted);
    }
    return withdrawal.status;
}

/* Whether the object at 'path', which is part of an install, is known not to exist. */
static bool
is_gone(struct remote *remote, const char *path)
{
    if (succeeds(remote, KUBE_GET, path, NULL)) {
        remote_set_error(
            remote, "Usher or Kueue is still installed, since %s exists; remove the install first",
            strrchr(path, '/') + 1);
    }
    return remote->status == 404;
}

/* Whether the Service that converts Workloads is gone.  This detects a Kueue whose chart gave its
 * objects other names. */
static bool
converter_is_gone(struct remote *remote)
{
    static const struct kube_resource services = {"", "v1", "services", "Service"};
    cJSON *definition =
        remote_call(remote, KUBE_GET, DEFINITIONS_PATH "workloads." KUEUE_GROUP, NULL);
    const cJSON *service = json_get(definition, "spec.conversion.webhook.clientConfig.service");
    bool gone = definition || remote->status == 404;
    if (service) {
        struct buf path = {0};
        kube_path(&services, json_string(service, "namespace"), json_string(service, "name"), NULL,
                  &path);
        gone = is_gone(remote, buf_string(&path));
        buf_destroy(&path);
    }
    json_free(definition);
    return gone;
}

static int
clean_up(struct remote *remote, const char *const *values UNUSED)
{
    if (!is_gone(remote, WEBHOOKS_PATH) || !converter_is_gone(remote)) {
        return remote_fail(remote);
    }
    int status = withdraw_requests(remote);
    for (size_t i = 0; i < ARRAY_SIZE(own_plurals); i++) {
        status |= clean_own_kind(remote, own_plurals[i]);
    }
    static const struct kube_resource pods = {"", "v1", "pods", "Pod"};
    return status | remove_finalizers(remote, pods, KUEUE_GROUP "/managed");
}

const struct command cleanup_command = {
    .name = "cleanup",
    .summary = "After Usher's removal, drop its finalizers, conversion webhooks and requests",
    .details = "'make undeploy' and 'helm uninstall' run this. It starts no job.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = clean_up,
};
