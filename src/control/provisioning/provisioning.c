#include "provisioning.h"

#include "attempt.h"
#include "made_for.h"
#include "object_writer.h"

OPTIONAL_STORE_TYPE(config, provisioning_config_decode, KUEUE_GROUP, KUEUE_VERSION,
                    "provisioningrequestconfigs", "ProvisioningRequestConfig");
OPTIONAL_STORE_TYPE(request, provisioning_request_decode, PROVISIONING_GROUP, "v1",
                    "provisioningrequests", "ProvisioningRequest");
STORE_TYPE(template, provisioning_template_decode, "", "v1", "podtemplates", "PodTemplate");

static void
owned_destroy(struct owned_objects *owned)
{
    object_writer_destroy(owned);
    timer_cancel(owned->provisioning->records->runtime->loop, &owned->timer);
    table_remove(&owned->provisioning->owners, owned->namespace, owned->name);
    VEC_DESTROY(&owned->requests);
    VEC_DESTROY(&owned->templates);
    rc_unref(owned->source);
    atom_unref(owned->error);
    atom_unref(owned->error_check);
    atom_unref(owned->made_for);
    atom_unref(owned->namespace);
    atom_unref(owned->name);
    free(owned);
}

static bool
needs_source(const struct provisioning *provisioning, const struct workload *workload)
{
    for (size_t i = 0; workload && i < workload->extras->checks.n; i++) {
        struct attempt attempt;
        if (attempt_find(provisioning, workload, &workload->extras->checks.items[i], &attempt) &&
            attempt.needs_source) {
            return true;
        }
    }
    return false;
}

static void
on_timer(struct timer *timer)
{
    struct owned_objects *owned = CONTAINER_OF(timer, struct owned_objects, timer);
    const struct store *workloads = owned->provisioning->records->cache->workloads;
    if (!needs_source(owned->provisioning, store_get(workloads, owned->namespace, owned->name))) {
        RC_SET(owned->source, NULL);
        if (!owned->requests.n && !owned->templates.n && !owned->sent) {
            owned_destroy(owned);
            return;
        }
    }
    object_writer_run(owned);
}

/* Makes the Workload's entry if it has none, and has it looked at in this turn. */
static struct owned_objects *
wake(struct provisioning *provisioning, atom_t namespace, atom_t name)
{
    struct owned_objects *owned = table_find(&provisioning->owners, namespace, name);
    if (!owned) {
        owned = xmalloc(sizeof *owned);
        *owned = (struct owned_objects){provisioning, atom_ref(namespace), atom_ref(name),
                                        .timer.fire = on_timer};
        table_put(&provisioning->owners, namespace, name, owned);
    }
    timer_start(provisioning->records->runtime->loop, &owned->timer, 0);
    return owned;
}

/* What was read, and what failed, for one reservation says nothing of the next. */
static void
follow_reservation(struct owned_objects *owned, const struct workload *workload)
{
    struct made_for_text made_for = {""};
    if (reservation_is_live(workload)) {
        made_for = made_for_format(workload);
    }
    if (!str_equal(owned->made_for, made_for.text)) {
        atom_set(&owned->made_for, made_for.text);
        RC_SET(owned->source, NULL);
        atom_set(&owned->error, NULL);
        retry_reset(&owned->retry);
    }
}

static void
observe(struct provisioning *provisioning, const struct meta *meta, const struct workload *workload)
{
    if (owned_objects_find(provisioning, meta) || needs_source(provisioning, workload)) {
        follow_reservation(wake(provisioning, meta->namespace, meta->name), workload);
    }
}

static void
on_workload(void *aux, const struct store_change *change)
{
    struct provisioning *provisioning = aux;
    if (provisioning->configs->informer) {
        observe(provisioning, change->meta, change->new);
    }
}

void
provisioning_lead(struct provisioning *provisioning)
{
    if (!provisioning->configs->informer) {
        return;
    }
    TABLE_FOR_EACH (const struct workload, workload,
                    &provisioning->records->cache->workloads->objects) {
        observe(provisioning, &workload->meta, workload);
    }
    TABLE_FOR_EACH (struct owned_objects, owned, &provisioning->owners) {
        retry_reset(&owned->retry);
        wake(provisioning, owned->namespace, owned->name);
    }
}

static bool
has_checks_and_quota(const struct workload_record *record, const void *aux UNUSED)
{
    return record->workload && record->workload->admission && record->workload->extras->checks.n;
}

/* A list ends in a call of provisioning_lead(), so its objects need no look each. */
static void
on_settings(void *aux, const struct store_change *change UNUSED)
{
    struct provisioning *provisioning = aux;
    if (runtime_writes(provisioning->records->runtime)) {
        provisioning_lead(provisioning);
        records_enqueue_if(provisioning->records, has_checks_and_quota, NULL);
    }
}

static void
on_check(void *aux, const struct store_change *change)
{
    struct provisioning *provisioning = aux;
    const struct admission_check *check = (const struct admission_check *) change->meta;
    if (check->provisions && store_change_is_material(change)) {
        store_start(provisioning->configs);
        store_start(provisioning->requests);
        store_start(provisioning->templates);
        on_settings(provisioning, change);
    }
}

static bool
is_of_workload(const struct provisioning_object *object)
{
    return object && object->owner.name && str_equal(object->owner.kind, "Workload") &&
           str_has_prefix(str_or(object->owner.api_version, ""), KUEUE_GROUP "/");
}

/* Wakes the Workload that owns 'object', and returns its list of objects of that kind. */
static provisioning_object_vec *
wake_owner(struct provisioning *provisioning, const struct store *store,
           const struct provisioning_object *object)
{
    struct owned_objects *owned = wake(provisioning, object->meta.namespace, object->owner.name);
    struct workload_record *record =
        records_find(provisioning->records, owned->namespace, owned->name);
    if (record) {
        record_enqueue(record);
    }
    return store == provisioning->requests ? &owned->requests : &owned->templates;
}

static void
on_object(void *aux, const struct store_change *change)
{
    struct provisioning *provisioning = aux;
    const struct provisioning_object *old = change->old, *new = change->new;
    if (is_of_workload(old)) {
        provisioning_object_vec *objects = wake_owner(provisioning, change->store, old);
        size_t index = VEC_INDEX(objects, old);
        VEC_REMOVE(objects, index);
    } else if (old && change->store == provisioning->templates) {
        /* The request may need the template again. */
        const struct provisioning_object *request =
            store_get(provisioning->requests, old->meta.namespace, old->owner.name);
        if (is_of_workload(request)) {
            wake(provisioning, request->meta.namespace, request->owner.name);
        }
    }
    if (is_of_workload(new)) {
        provisioning_object_vec *objects = wake_owner(provisioning, change->store, new);
        VEC_PUSH(objects, new);
    }
}

void
provisioning_subscribe_configs(struct provisioning *provisioning, store_callback *callback,
                               void *aux)
{
    store_subscribe(provisioning->configs, callback, aux);
}

void
provisioning_create(struct records *records)
{
    struct cache *cache = records->cache;
    struct provisioning *provisioning = records->provisioning = xmalloc(sizeof *provisioning);
    *provisioning = (struct provisioning){
        .records = records,
        .configs = cache_add_watch(cache, &config_type, WATCH_OPTIONAL, STAGE_ON_DEMAND),
        .requests = cache_add_watch(cache, &request_type, WATCH_OPTIONAL, STAGE_ON_DEMAND),
        .templates = cache_add_watch(cache, &template_type, WATCH_OPTIONAL, STAGE_ON_DEMAND),
    };
    store_subscribe(cache->checks, on_check, provisioning);
    store_subscribe(cache->workloads, on_workload, provisioning);
    store_subscribe(provisioning->configs, on_settings, provisioning);
    store_subscribe(provisioning->requests, on_object, provisioning);
    store_subscribe(provisioning->templates, on_object, provisioning);
}

void
provisioning_destroy(struct provisioning *provisioning)
{
    TABLE_DESTROY_WITH(&provisioning->owners, owned_destroy);
    free(provisioning);
}
