#include "job_webhook.h"

#include <string.h>

#include "update_webhook.h"
#include "usher/base/clock.h"
#include "usher/model/names.h"

#define OWN_FIELD_MANAGER "usher"

bool
job_webhook_manages_namespace(const struct job_webhook *hook, const char *name)
{
    const struct selector *selector = &hook->config->managed_namespaces;
    const struct namespace_info *namespace = control_namespace(hook->control, name);
    if (namespace) {
        return selector_matches(selector, &namespace->labels);
    }
    struct label label = {atom_new("kubernetes.io/metadata.name"), atom_new(name)};
    bool matches = selector_matches(selector, &(label_span){&label, 1});
    atom_unref(label.key);
    atom_unref(label.value);
    return matches;
}

bool
job_webhook_is_own_write(const struct job_webhook *hook, const struct review *review)
{
    const char *user = str_or(json_string(review->request, "userInfo.username"), "");
    char *accounts = xasprintf("system:serviceaccount:%s:", hook->config->namespace);

    /* Usher may run under a person's name, so the user alone does not identify its writes; and
     * anyone can choose a field manager, so that alone does not either. */
    const char *own_name = own_user_name(hook->own_user);
    bool own =
        str_has_prefix(user, accounts) ||
        (str_equal(json_string(review->request, "options.fieldManager"), OWN_FIELD_MANAGER) &&
         (!own_name || str_equal(user, own_name)));
    free(accounts);
    return own;
}

bool
job_webhook_is_child(const struct job_webhook *hook, const struct review *review)
{
    struct owner_ref *owner = rc_new(sizeof *owner);
    owner_ref_decode(owner, review->object, owner);
    bool found =
        owner->kind && control_has_queued_ancestor(hook->control, review->namespace, owner);
    rc_unref(owner);
    return found;
}

void
job_webhook_require_seen_owner(const struct job_webhook *hook, struct review *review)
{
    struct owner_ref *owner = rc_new(sizeof *owner);
    owner_ref_decode(owner, review->object, owner);
    if (control_has_unseen_ancestor(hook->control, review->namespace, owner)) {
        field_fail(FIELD_AT(&review->root, "metadata.ownerReferences"), FIELD_FORBIDDEN,
                   "Usher cannot tell yet whether its owner is queued; try again");
        review_warn(review, "Usher has not seen its owner, or that one's");
    }
    rc_unref(owner);
}

struct job_context
job_webhook_context(const struct job_webhook *hook, const char *namespace)
{
    bool managed = job_webhook_manages_namespace(hook, namespace);
    return (struct job_context){
        .topology_aware = hook->config->topology_aware,
        .has_default_queue =
            managed && control_local_queue(hook->control, namespace, DEFAULT_LOCAL_QUEUE),
        .manages_unlabelled = managed && hook->config->manage_unlabelled_jobs,
    };
}

/* The value of a label that this request sets or changes, or NULL. */
static const char *
new_label(const struct review *review, const char *key)
{
    const char *value = meta_label(review->object, key);
    return str_equal(value, meta_label(review->old, key)) ? NULL : value;
}

void
job_webhook_set_suspend(const struct job_kind *kind, struct review *review, bool suspend)
{
    if (json_bool(review->object, kind->suspend_path, false) != suspend) {
        const char *dot = strrchr(kind->suspend_path, '.');
        char *parent = xstrndup(kind->suspend_path, (size_t) (dot - kind->suspend_path));
        review_set(review, parent, dot + 1, json_add_bool(NULL, NULL, suspend));
        free(parent);
    }
}

void
job_webhook_refuse_label(struct review *review, const struct job_kind *kind)
{
    if (new_label(review, LABEL_QUEUE_NAME)) {
        struct field queue = FIELD_LABEL(&review->root, LABEL_QUEUE_NAME);
        field_fail(&queue, FIELD_FORBIDDEN,
                   "Usher does not queue the kind %.63s here, so it would run outside quota%s%s",
                   str_or(json_string(review->object, "kind"), ""),
                   kind ? "; integrations.frameworks lacks " : "", kind ? kind->framework : "");
    }
}

/* Returns the object's kind if that is queued.  If not, a new queue label is refused. */
static const struct job_kind *
require_kind(const struct job_webhook *hook, struct review *review)
{
    const char *api_version = json_string(review->object, "apiVersion");
    const char *name = str_or(json_string(review->object, "kind"), "");
    const struct job_kind *kind = control_job_kind(hook->control, api_version, name);
    if (kind && config_has_framework(hook->config, kind->framework)) {
        return job_is_ignored(kind, review->object) ? NULL : kind;
    }
    if (job_webhook_is_child(hook, review)) {
        return NULL;
    }
    const struct job_kind *other_version = kind ? NULL : job_kind_find(api_version, name);
    if (!other_version) {
        job_webhook_refuse_label(review, kind);
    } else if (new_label(review, LABEL_QUEUE_NAME)) {
        job_validate_version(other_version, review->object, &review->errors);
    }
    return NULL;
}

bool
job_webhook_takes_default_queue(const struct review *review, const struct job_context *context)
{
    return context->has_default_queue && !meta_has_label(review->object, LABEL_QUEUE_NAME) &&
           (!review->old ||
            str_equal(meta_label(review->old, LABEL_QUEUE_NAME), DEFAULT_LOCAL_QUEUE));
}

static void
set_default_queue(struct review *review)
{
    review_set(review, "metadata.labels", LABEL_QUEUE_NAME,
               json_add_string(NULL, NULL, DEFAULT_LOCAL_QUEUE));
}

static void
mutate_creation(const struct job_webhook *hook, const struct job_kind *kind, struct review *review)
{
    struct job_context context = job_webhook_context(hook, review->namespace);

    /* A queue label suffices in any namespace, since the cached namespace labels may be stale. */
    bool labelled = meta_has_label(review->object, LABEL_QUEUE_NAME);
    if (!(labelled || context.has_default_queue || context.manages_unlabelled) ||
        job_webhook_is_child(hook, review)) {
        /* The job may get a queue label later, and must not keep a forged or copied queued-at. */
        review_put_string(review, "metadata.annotations", ANNOTATION_QUEUED_AT, NULL);
        return;
    }

    if (!labelled && context.has_default_queue) {
        set_default_queue(review);
    } else if (!labelled) {
        review_warn(review, "the job will stay suspended until it has the label " LABEL_QUEUE_NAME);
    }
    job_webhook_set_suspend(kind, review, true);
    review_set(review, "metadata.annotations", ANNOTATION_QUEUED_AT,
               json_add_string(NULL, NULL, usec_format_micro(clock_stamp()).text));
    job_validate(kind, review->object, NULL, &context, &review->errors);
    review->is_queued = true;
}

static bool
is_queued(const struct job_webhook *hook, const struct review *review, const cJSON *object)
{
    return (meta_has_label(object, LABEL_QUEUE_NAME) || hook->config->manage_unlabelled_jobs) &&
           job_webhook_manages_namespace(hook, review->namespace);
}

static void
mutate_update(const struct job_webhook *hook, const struct job_kind *kind, struct review *review)
{
    if (job_webhook_is_child(hook, review)) {
        update_webhook_mutate_child(hook, kind, review);
        return;
    }

    struct job_context context = job_webhook_context(hook, review->namespace);
    bool takes_default = job_webhook_takes_default_queue(review, &context);
    if (takes_default) {
        set_default_queue(review);
    }

    /* The validator refuses a queue label for a job that runs without one. */
    if ((takes_default || is_queued(hook, review, review->object)) &&
        (is_queued(hook, review, review->old) ||
         json_bool(review->old, kind->suspend_path, false))) {
        update_webhook_mutate(kind, review);
    }
}

void
job_webhook_mutate(void *aux, struct review *review)
{
    const struct job_webhook *hook = aux;
    const struct job_kind *kind = require_kind(hook, review);
    if (kind && !review->old) {
        mutate_creation(hook, kind, review);
    } else if (kind && !job_webhook_is_own_write(hook, review)) {
        mutate_update(hook, kind, review);
    }
}

static void
require_suspended(const struct job_kind *kind, struct review *review)
{
    struct field suspend = field_get(&review->root, kind->suspend_path);
    if (!review->errors.list.n && !json_bool(suspend.json, "", false)) {
        field_fail(&suspend, FIELD_REQUIRED,
                   "must be true, since Usher's mutating webhook did not see the job with its "
                   "queue label; the label came too late, or the webhook has no rule for %.253s",
                   str_or(json_string(review->object, "apiVersion"), ""));
    }
}

void
job_webhook_validate(void *aux, struct review *review)
{
    const struct job_webhook *hook = aux;
    const struct job_kind *kind = require_kind(hook, review);
    if (!kind || (review->old && job_webhook_is_own_write(hook, review))) {
        return;
    }
    struct job_context context = job_webhook_context(hook, review->namespace);
    bool labelled = meta_has_label(review->object, LABEL_QUEUE_NAME) ||
                    meta_has_label(review->old, LABEL_QUEUE_NAME);
    bool is_child = job_webhook_is_child(hook, review);
    if (!is_child && (labelled || context.manages_unlabelled)) {
        job_validate(kind, review->object, review->old, &context, &review->errors);
        if (!review->old) {
            require_suspended(kind, review);
        } else if (is_queued(hook, review, review->object)) {
            update_webhook_validate(kind, review);
        }
        review->is_queued = true;
    } else if (review->old) {
        job_validate_queued_at(review->object, review->old, &review->errors);
        if (is_child) {
            update_webhook_validate_child(hook, kind, review);
        }
    }
}
