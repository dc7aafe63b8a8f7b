#include "dry_apply.h"

#include <string.h>

#include "apply_request.h"
#include "cli/output/term.h"
#include "cli/plugin/view_client.h"
#include "next_job.h"
#include "usher/base/spell.h"
#include "usher/model/meta.h"
#include "usher/model/names.h"

struct dry_apply
dry_apply_of_flags(const char *const *values)
{
    return (struct dry_apply){.files = values[FLAG_FILENAME],
                              .recursive = values[FLAG_RECURSIVE] != NULL,
                              .namespace = str_nonempty(values[FLAG_NAMESPACE])};
}

const char *
dry_apply_source(const struct dry_apply *apply)
{
    return str_equal(apply->files, "-") ? "standard input" : apply->files;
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
    json_add_string(change, "namespace", manifest_namespace(manifest));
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
            str_equal(json_string(change, "name"), manifest_namespace(manifest))) {
            return true;
        }
    }
    return false;
}

static void
handle_failure(struct dry_apply *apply, struct remote *remote, const struct manifest *manifest,
               const char *action)
{
    if (apply_request_waive_right(remote, manifest) || awaits_namespace(apply, remote, manifest)) {
        add_change(apply, manifest, json_copy(manifest->json), action);
    } else if (remote->status) {
        manifest_report(manifest, "error", "%s", remote->error);
        apply->n_refused++;
    }
}

static void
try_object(struct dry_apply *apply, struct remote *remote, const struct manifest *manifest)
{
    const char *name = str_nonempty(json_string(manifest->json, "metadata.name"));
    struct buf path = manifest_path(manifest, name);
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
            manifest_report(manifest, "Warning",
                            "it exists already, and changes to a job are not tried");
            return;
        }
        manifest_report(manifest, "Warning",
                        "it exists already, so this is about a second one, by another name");
        next_job_of_job(manifest->json);
    }

    const char *action = live ? "configured" : "created";
    cJSON *result = apply_request_send(remote, manifest, live);
    manifest_remove_server_fields(result);
    manifest_remove_server_fields(live);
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
    bool is_own =
        str_equal(manifest->group, KUEUE_GROUP) || str_equal(manifest->group, POLICY_GROUP);
    return is_own && spelling.best ? xasprintf("kind: is unknown; did you mean %s?", spelling.best)
                                   : NULL;
}

static char *
set_namespace(const struct dry_apply *apply, const char *fallback, const struct manifest *manifest)
{
    cJSON *metadata = json_edit(manifest->json, "metadata");
    const char *own = manifest_namespace(manifest);
    if (!json_bool(manifest->kind, "namespaced", false)) {
        json_remove(metadata, "namespace");
    } else if (!own) {
        json_set_string(metadata, "namespace", fallback);
    } else if (apply->namespace && !str_equal(own, apply->namespace)) {
        return xasprintf("metadata.namespace: is %s, but -n says %s", own, apply->namespace);
    }
    return NULL;
}

static void
try_all(struct dry_apply *apply, struct remote *remote, const manifest_vec *manifests)
{
    const char *fallback = remote->namespace;
    for (size_t i = manifests->n; !apply->namespace && i--;) {
        remote->namespace = str_or(rc_atom(apply->owner, manifest_namespace(&manifests->items[i])),
                                   remote->namespace);
    }
    cJSON *kinds = views_get(remote, true, "kinds", NULL);
    for (size_t i = 0; kinds && remote->status && i < manifests->n; i++) {
        struct manifest *manifest = &manifests->items[i];
        if (apply->submits_again && str_equal(json_string(manifest->json, "kind"), "CronJob") &&
            json_is_object(json_get(manifest->json, "spec.jobTemplate.spec"))) {
            next_job_of_cron_job(manifest->json);
        }
        char *problem = identify(apply, json_get(kinds, "items"), manifest);
        problem = problem || !manifest->kind ? problem : set_namespace(apply, fallback, manifest);
        if (problem) {
            manifest_report(manifest, "error", "%s", problem);
            apply->n_refused++;
        } else if (manifest->kind) {
            manifest_remove_server_fields(manifest->json);
            json_remove(manifest->json, "status");
            try_object(apply, remote, manifest);
        } else if (meta_has_label(manifest->json, LABEL_QUEUE_NAME) ||
                   json_get(manifest->json, "spec.template") ||
                   json_get(manifest->json, "spec.jobTemplate")) {
            manifest_report(manifest, "Warning",
                            "passed over, since Usher does not queue that kind here");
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
    char *error = manifests_read(apply->owner, apply->files, apply->recursive, &manifests);
    if (error) {
        remote_set_error(remote, "%s", error);
    } else if (!manifests.n) {
        remote_set_error(remote, "there is no object in %s", dry_apply_source(apply));
    } else {
        try_all(apply, remote, &manifests);
    }
    free(error);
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
