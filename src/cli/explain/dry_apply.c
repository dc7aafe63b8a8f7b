#include "dry_apply.h"

#include <string.h>

#include "cli/command/manifest_files.h"
#include "cli/output/term.h"
#include "cli/plugin/view_client.h"
#include "usher/base/rc.h"
#include "usher/base/spell.h"
#include "usher/base/yaml.h"
#include "usher/jobs/queued_pod.h"
#include "usher/model/meta.h"
#include "usher/model/names.h"

#define LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

/* One object of a file. */
struct manifest {
    atom_t file;
    cJSON *json;
    const cJSON *kind; /* Its item in the view "kinds". */
    atom_t group, version;
};

typedef VEC(struct manifest) manifest_vec;

static void PRINTF_LIKE(3, 4)
    report(const struct manifest *manifest, const char *severity, const char *format, ...)
{
    char *message = FORMAT_VARARGS(format);
    const char *name = str_or(json_string(manifest->json, "metadata.name"),
                              json_string(manifest->json, "metadata.generateName"));
    term_line(stderr, "%s: %s:%d: %s%s%s: %s", severity, manifest->file, yaml_line(manifest->json),
              str_or(json_string(manifest->json, "kind"), "object"), name ? " " : "",
              str_or(name, ""), message);
    free(message);
}

const char *
dry_apply_source(const struct dry_apply *apply)
{
    return str_equal(apply->files, "-") ? "standard input" : apply->files;
}

static void
add_documents(atom_t file, const cJSON *documents, manifest_vec *manifests)
{
    JSON_FOR_EACH (json, documents) {
        const char *kind = json_string(json, "kind");
        if (json_is_array(json_get(json, "items")) && (!kind || strstr(kind, "List"))) {
            add_documents(file, json_get(json, "items"), manifests);
        } else {
            VEC_PUSH(manifests, (struct manifest){file, .json = json_copy(json)});
        }
    }
}

static bool
read_files(struct dry_apply *apply, struct remote *remote, manifest_vec *manifests)
{
    path_vec paths = {0};
    char *error = manifest_files_list(apply->files, apply->recursive, &paths);
    for (size_t i = 0; !error && i < paths.n; i++) {
        bool is_stdin = str_equal(paths.items[i], "-");
        cJSON *documents = yaml_load_file(is_stdin ? "/dev/stdin" : paths.items[i], &error);
        add_documents(rc_atom(apply->owner, is_stdin ? "<stdin>" : paths.items[i]), documents,
                      manifests);
        json_free(documents);
    }
    VEC_DESTROY_WITH(&paths, free);
    if (error) {
        remote_set_error(remote, "%s", error);
    } else if (!manifests->n) {
        remote_set_error(remote, "there is no object in %s", dry_apply_source(apply));
    }
    free(error);
    return !error && manifests->n;
}

static const char *
namespace_of(const struct manifest *manifest)
{
    return str_nonempty(json_string(manifest->json, "metadata.namespace"));
}

/* The path of the object with this name or, if that is NULL, of its kind. */
static struct buf
path_of(const struct manifest *manifest, const char *name)
{
    struct kube_resource resource = {str_or(manifest->group, ""), manifest->version,
                                     views_text(manifest->kind, "resource"), ""};
    struct buf path = {0};
    kube_path(&resource, namespace_of(manifest), name, NULL, &path);
    return path;
}

/* 'manager' is NULL except for a server-side apply. */
static cJSON *
send_dry_run(struct remote *remote, const struct manifest *manifest, enum kube_verb verb,
             const cJSON *body, const char *manager)
{
    struct buf path =
        path_of(manifest, verb == KUBE_POST ? NULL : json_string(manifest->json, "metadata.name"));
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

/* Someone who may look and not edit still gets an answer.  Warns and returns true if the last call
 * failed for want of a right. */
static bool
waive_right(const struct remote *remote, const struct manifest *manifest)
{
    bool lacks_right = remote->status == 403 && strstr(remote->error, "is forbidden: User");
    if (lacks_right) {
        report(manifest, "Warning", "you may not apply it, so it is taken as written, unchecked");
    }
    return lacks_right;
}

/* Takes out what the API server keeps, which a file has if it was saved by `kubectl get`. */
static void
remove_server_fields(cJSON *object)
{
    cJSON *metadata = json_edit(object, "metadata");
    for (const char *const *key =
             STRINGS("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields");
         *key; key++) {
        json_remove(metadata, *key);
    }
    json_remove(json_edit(metadata, "annotations"), LAST_APPLIED);
}

/* Applies the object in the way that it was last applied: on the server if some manager did that,
 * and otherwise as kubectl does by default.  Returns the result, or NULL after an error. */
static cJSON *
update(struct remote *remote, const struct manifest *manifest, const cJSON *live)
{
    cJSON *last =
        json_parse_string(json_member_string(json_get(live, "metadata.annotations"), LAST_APPLIED));
    const char *manager = NULL;
    JSON_FOR_EACH (entry, last ? NULL : json_get(live, "metadata.managedFields")) {
        if (str_equal(json_string(entry, "operation"), "Apply") &&
            !json_get(entry, "subresource")) {
            manager = json_string(entry, "manager");
        }
    }
    remove_server_fields(last);
    json_remove(last, "status");
    if (json_get(live, "metadata.annotations")) {
        json_ensure(manifest->json, "metadata.annotations"); /* Other writers' annotations stay. */
    }
    cJSON *patch = three_way_patch(last, manifest->json, live);
    cJSON *result = manager
                        ? send_dry_run(remote, manifest, KUBE_APPLY_PATCH, manifest->json, manager)
                    : patch ? send_dry_run(remote, manifest, KUBE_MERGE_PATCH, patch, NULL)
                            : json_copy(live);
    if (!result && waive_right(remote, manifest)) {
        result = json_copy(live);
        apply_merge_patch(result, patch);
    }
    json_free(patch);
    json_free(last);
    return result;
}

/* Takes 'object'. */
static void
add_change(struct dry_apply *apply, const struct manifest *manifest, cJSON *object,
           const char *action)
{
    if (!json_get(object, "metadata.name")) {
        json_adopt_string(
            json_edit(object, "metadata"), "name",
            xasprintf("%snew%zu", views_text(object, "metadata.generateName"), apply->n_jobs + 1));
    }
    cJSON *change = json_add_object(apply->changes, NULL);
    json_copy_member(change, "kind", object);
    json_add_string(change, "namespace", namespace_of(manifest));
    json_add_string(change, "name", json_string(object, "metadata.name"));
    json_add_string(change, "action", action);
    json_add(json_edit(apply->body, "items"), NULL, object);
    apply->n_jobs += json_bool(manifest->kind, "job", false);
}

/* Whether the last call failed only because the files make the object's namespace. */
static bool
awaits_namespace(const struct dry_apply *apply, const struct remote *remote,
                 const struct manifest *manifest)
{
    JSON_FOR_EACH (change, remote->status == 404 ? apply->changes : NULL) {
        if (str_equal(json_string(change, "kind"), "Namespace") &&
            str_equal(json_string(change, "name"), namespace_of(manifest))) {
            return true;
        }
    }
    return false;
}

static void
handle_failure(struct dry_apply *apply, struct remote *remote, const struct manifest *manifest,
               const char *action)
{
    if (waive_right(remote, manifest) || awaits_namespace(apply, remote, manifest)) {
        add_change(apply, manifest, json_copy(manifest->json), action);
    } else if (remote->status) {
        report(manifest, "error", "%s", remote->error);
        apply->n_refused++;
    }
}

/* A Job that was saved by `kubectl get` has the selector that the API server made for the first. */
static void
remove_generated_selector(cJSON *job)
{
    if (!str_equal(json_string(job, "kind"), "Job") ||
        json_bool(job, "spec.manualSelector", false)) {
        return;
    }
    json_remove(json_edit(job, "spec"), "selector");
    for (const char *const *key = STRINGS("controller-uid", "batch.kubernetes.io/controller-uid",
                                          "job-name", "batch.kubernetes.io/job-name");
         *key; key++) {
        json_remove(json_edit(job, "metadata.labels"), *key);
        json_remove(json_edit(job, "spec.template.metadata.labels"), *key);
    }
}

static void
rename_job(const struct manifest *manifest)
{
    cJSON *metadata = json_edit(manifest->json, "metadata");
    report(manifest, "Warning",
           "it exists already, so this is about a second one, by another name");
    json_set(metadata, "generateName",
             json_adopt_string(NULL, NULL, xasprintf("%s-", views_text(metadata, "name"))));
    json_remove(metadata, "name");
    remove_generated_selector(manifest->json);

    /* A second pod in the same group would be one too many for it. */
    for (const char *const *key = STRINGS("labels", "annotations"); *key; key++) {
        cJSON *map = json_edit(metadata, *key);
        const char *group = json_member_string(map, LABEL_POD_GROUP);
        if (group) {
            json_set(map, LABEL_POD_GROUP,
                     json_adopt_string(NULL, NULL, xasprintf("%.56s-second", group)));
        }
    }
}

static void
try_object(struct dry_apply *apply, struct remote *remote, const struct manifest *manifest)
{
    const char *name = str_nonempty(json_string(manifest->json, "metadata.name"));
    struct buf path = path_of(manifest, name);
    cJSON *live = name ? remote_call(remote, KUBE_GET, path.data, NULL) : NULL;
    buf_destroy(&path);
    if (name && !live && remote->status != 404) {
        handle_failure(apply, remote, manifest, "applied");
        return;
    }
    if (live && json_bool(manifest->kind, "job", false)) {
        json_free(live);
        live = NULL;
        if (!apply->submits_again) {
            report(manifest, "Warning", "it exists already, and changes to a job are not tried");
            return;
        }
        rename_job(manifest);
    }

    const char *action = live ? "configured" : "created";
    cJSON *result = live ? update(remote, manifest, live)
                         : send_dry_run(remote, manifest, KUBE_POST, manifest->json, NULL);
    remove_server_fields(result);
    remove_server_fields(live);
    if (!result) {
        handle_failure(apply, remote, manifest, action);
    } else if (live && json_equal(json_get(result, "metadata"), json_get(live, "metadata")) &&
               json_equal(json_get(result, "spec"), json_get(live, "spec")) &&
               (json_get(live, "spec") || json_equal(result, live))) {
        json_free(result);
    } else {
        add_change(apply, manifest, result, action);
    }
    json_free(live);
}

/* Sets the manifest's 'kind', if Usher reads that.  Returns a problem that the caller frees, or
 * NULL. */
static char *
identify(struct dry_apply *apply, const cJSON *kinds, struct manifest *manifest)
{
    const char *api_version = str_nonempty(json_string(manifest->json, "apiVersion"));
    const char *name = json_string(manifest->json, "kind");
    if (!api_version || !name || !json_is_object(json_get(manifest->json, "metadata"))) {
        return xstrdup("expected a Kubernetes object, with apiVersion, kind and metadata");
    }
    const char *slash = strchr(api_version, '/');
    manifest->group =
        slash ? rc_printf(apply->owner, "%.*s", (int) (slash - api_version), api_version) : NULL;
    manifest->version = rc_atom(apply->owner, slash ? slash + 1 : api_version);
    struct spelling spelling = {.typed = name};
    JSON_FOR_EACH (kind, kinds) {
        bool in_group = str_equal(str_nonempty(json_string(kind, "group")), manifest->group);
        if (in_group && str_equal(json_string(kind, "kind"), name)) {
            manifest->kind = kind;
            return NULL;
        }
        if (in_group) {
            spell_consider(&spelling, json_string(kind, "kind"));
        }
    }
    return str_equal(manifest->group, KUEUE_GROUP) && spelling.best
               ? xasprintf("kind: is unknown; did you mean %s?", spelling.best)
               : NULL;
}

static char *
set_namespace(const struct dry_apply *apply, const char *fallback, const struct manifest *manifest)
{
    cJSON *metadata = json_edit(manifest->json, "metadata");
    const char *own = namespace_of(manifest);
    if (!json_bool(manifest->kind, "namespaced", false)) {
        json_remove(metadata, "namespace");
    } else if (!own) {
        json_set_string(metadata, "namespace", fallback);
    } else if (apply->namespace && !str_equal(own, apply->namespace)) {
        return xasprintf("metadata.namespace: is %s, but -n says %s", own, apply->namespace);
    }
    return NULL;
}

/* Turns a CronJob into the next Job that it would make. */
static void
take_next_job(cJSON *cron_job)
{
    cJSON *template = json_copy(json_get(cron_job, "spec.jobTemplate"));
    cJSON *metadata = json_ensure(template, "metadata");
    json_set_string(metadata, "namespace", json_string(cron_job, "metadata.namespace"));
    json_remove(metadata, "name");
    json_set(
        metadata, "generateName",
        json_adopt_string(NULL, NULL, xasprintf("%s-", views_text(cron_job, "metadata.name"))));
    json_set_string(cron_job, "kind", "Job");
    json_set(cron_job, "metadata", json_copy(metadata));
    json_set(cron_job, "spec", json_copy(json_get(template, "spec")));
    json_free(template);
}

static void
try_all(struct dry_apply *apply, struct remote *remote, const manifest_vec *manifests)
{
    const char *fallback = remote->namespace;
    for (size_t i = manifests->n; !apply->namespace && i--;) {
        remote->namespace =
            str_or(rc_atom(apply->owner, namespace_of(&manifests->items[i])), remote->namespace);
    }
    cJSON *kinds = views_get(remote, true, "kinds", NULL);
    for (size_t i = 0; kinds && remote->status && i < manifests->n; i++) {
        struct manifest *manifest = &manifests->items[i];
        if (apply->submits_again && str_equal(json_string(manifest->json, "kind"), "CronJob") &&
            json_is_object(json_get(manifest->json, "spec.jobTemplate.spec"))) {
            take_next_job(manifest->json);
        }
        char *problem = identify(apply, json_get(kinds, "items"), manifest);
        problem = problem || !manifest->kind ? problem : set_namespace(apply, fallback, manifest);
        if (problem) {
            report(manifest, "error", "%s", problem);
            apply->n_refused++;
        } else if (manifest->kind) {
            remove_server_fields(manifest->json);
            json_remove(manifest->json, "status");
            try_object(apply, remote, manifest);
        } else if (meta_has_label(manifest->json, LABEL_QUEUE_NAME) ||
                   json_get(manifest->json, "spec.template") ||
                   json_get(manifest->json, "spec.jobTemplate")) {
            report(manifest, "Warning", "passed over, since Usher does not queue that kind here");
        }
        free(problem);
    }
    if (kinds && remote->status) {
        free(remote->error);
        remote->error = NULL;
    }
    json_free(kinds);
}

bool
dry_apply_run(struct dry_apply *apply, struct remote *remote)
{
    apply->owner = rc_new(0);
    apply->body = json_new_object();
    apply->changes = json_new_array();
    json_add_array(apply->body, "items");
    manifest_vec manifests = {0};
    if (read_files(apply, remote, &manifests)) {
        try_all(apply, remote, &manifests);
    }
    VEC_FOR_EACH (manifest, &manifests) {
        json_free(manifest->json);
    }
    VEC_DESTROY(&manifests);
    return !remote->error;
}

cJSON *
dry_apply_ask(const struct dry_apply *apply, struct remote *remote, const char *name)
{
    cJSON *view = views_post(remote, name, apply->body);
    JSON_FOR_EACH (warning, json_get(view, "warnings")) {
        term_line(stderr, "Warning: %s %s: %s", views_text(warning, "kind"),
                  views_text(warning, "name"), views_text(warning, "message"));
    }
    return view;
}

int
dry_apply_finish(struct dry_apply *apply, const struct remote *remote)
{
    if (!remote->error && apply->n_refused && json_first(apply->changes)) {
        term_line(stderr, "error: the answer leaves out %zu object%s that cannot be applied",
                  apply->n_refused, term_plural((int64_t) apply->n_refused));
    }
    json_free(apply->body);
    json_free(apply->changes);
    rc_unref(apply->owner);
    return remote->error ? remote_fail(remote) : apply->n_refused ? EXIT_FAILURE : EXIT_SUCCESS;
}
