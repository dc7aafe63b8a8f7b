#include "device_watches.h"

#include "control/pods/resource_claims.h"
#include "control/workload/pod_defaults.h"
#include "usher/sched/devices.h"

/* No event says that a watch is refused, or that a kind without a CRD has come. */
#define CHECK_PERIOD (2 * USEC_SECOND)

/* After a class or a template has gone, the catalog keeps the sums of its filters this long. */
#define TRIM_DELAY (10 * USEC_MINUTE)

#define DRA_GROUP "resource.k8s.io"

OPTIONAL_STORE_TYPE(class, device_class_decode, DRA_GROUP, "v1", "deviceclasses", "DeviceClass");
OPTIONAL_STORE_TYPE(template, claim_template_decode, DRA_GROUP, "v1", "resourceclaimtemplates",
                    "ResourceClaimTemplate");

static bool
has_mappings(const struct device_watches *watches)
{
    return watches->records->runtime->config->resources.device_mappings.n;
}

static bool
needs_slices(const struct device_watches *watches)
{
    return has_mappings(watches) || cache_requires(watches->records->cache->nodes);
}

static const void *
decode_slice(const struct store_type *type, const cJSON *object)
{
    struct device_watches *watches = CONTAINER_OF(type, struct device_watches, slice_type);
    watches->dropped_slices |= !needs_slices(watches);
    return needs_slices(watches) ? resource_slice_decode(object) : NULL;
}

/* Which records a change concerns. */

/* A list ends with every record enqueued, so its objects need not look through the records. */
static void
enqueue_if(const struct device_watches *watches,
           bool (*filter)(const struct workload_record *, const void *aux), const void *aux)
{
    if (!runtime_is_listing(watches->records->runtime)) {
        records_enqueue_if(watches->records, filter, aux);
    }
}

/* 'aux' is the meta of the template to look for, or NULL for any resource claim. */
static bool
has_resource_claims(const struct workload_record *record, const void *aux)
{
    const struct meta *template = aux;
    if (!record->entry || (template && template->namespace != record->namespace)) {
        return false;
    }
    VEC_FOR_EACH (pods, sched_workload(record->entry)->demand) {
        if (template ? VEC_FIND(&pods->spec->claims, template_name, template->name) != NULL
                     : pods->spec->claims.n || record_group(record)->claims) {
            return true;
        }
    }
    return false;
}

/* 'resource' is an extended resource that a class has just come to back, or NULL. */
static bool
may_use_classes(const struct workload_record *record, const void *resource)
{
    if (!record->entry) {
        return false;
    }
    VEC_FOR_EACH (pods, sched_workload(record->entry)->demand) {
        if (pods->devices || (resource && amounts_get(&pods->node, resource))) {
            return true;
        }
    }
    return false;
}

/* The catalog may forget a question that a waiting record still has, so all ask again. */
static void
trim(struct timer *timer)
{
    struct device_watches *watches = CONTAINER_OF(timer, struct device_watches, trim);
    device_catalog_trim(watches->objects.catalog);
    enqueue_if(watches, has_resource_claims, NULL);
}

static void
trim_later(struct device_watches *watches)
{
    if (has_mappings(watches) && !timer_is_armed(&watches->trim)) {
        timer_start(watches->records->runtime->loop, &watches->trim, TRIM_DELAY);
    }
}

static void
on_class(void *aux, const struct store_change *change)
{
    struct device_watches *watches = aux;
    const struct device_class *old = change->old, *new = change->new;
    device_objects_set_class(&watches->objects, change->meta->name, new);
    sched_set_device_class(watches->records->sched, change->meta->name, new);
    if (!old || !new || old->filter != new->filter || old->meta.error != new->meta.error ||
        old->extended_resource != new->extended_resource) {
        enqueue_if(watches, may_use_classes, new ? new->extended_resource : NULL);
        trim_later(watches);
    }
}

static void
on_template(void *aux, const struct store_change *change)
{
    struct device_watches *watches = aux;
    const struct claim_template *old = change->old, *new = change->new;
    device_objects_set_template(&watches->objects, change->meta->namespace, change->meta->name,
                                new);
    if (!old || !new || old->spec != new->spec) {
        enqueue_if(watches, has_resource_claims, change->meta);
        trim_later(watches);
    }
}

static void
on_slice(void *aux, const struct store_change *change)
{
    struct device_watches *watches = aux;
    device_catalog_set_slice(watches->objects.catalog, change->meta->name, change->new);
    if (device_catalog_take_change(watches->objects.catalog)) {
        enqueue_if(watches, has_resource_claims, NULL);
    }
}

static void
share_slice(void *aux, atom_t name, const struct resource_slice *slice)
{
    sched_set_slice(((struct device_watches *) aux)->records->sched, name, slice);
}

static void
on_counted_slice(void *aux, atom_t name, const struct resource_slice *slice)
{
    struct device_watches *watches = aux;
    if (cache_requires(watches->records->cache->nodes)) {
        share_slice(watches, name, slice);
    }
}

void
device_watches_share_slices(struct device_watches *watches)
{
    device_catalog_visit(watches->objects.catalog, share_slice, watches);
}

void
device_watches_relist(struct device_watches *watches)
{
    if (watches->dropped_slices && needs_slices(watches)) {
        watches->dropped_slices = false;
        informer_relist(watches->stores[DEVICE_SLICES]->informer);
    }
}

/* Returns whether '*known' has changed. */
static bool
note_error(const struct store *store, atom_t *known)
{
    const char *error = store && store->informer
                            ? str_or(cache_list_error(store), informer_error(store->informer))
                            : NULL;
    bool changed = !str_equal(error, *known);
    if (changed) {
        atom_set(known, error);
    }
    return changed;
}

void
device_watches_note_errors(struct device_watches *watches)
{
    struct device_objects *objects = &watches->objects;
    bool changed = note_error(watches->stores[DEVICE_CLASSES], &objects->classes_error);
    changed |= note_error(watches->stores[DEVICE_TEMPLATES], &objects->templates_error);
    changed |= note_error(watches->stores[DEVICE_SLICES], &objects->slices_error);
    if (changed) {
        enqueue_if(watches, NULL, NULL);
    }
}

static void
check(struct timer *timer)
{
    struct device_watches *watches = CONTAINER_OF(timer, struct device_watches, check);
    for (size_t kind = 0; kind < N_DEVICE_KINDS; kind++) {
        if (watches->stores[kind]->informer) {
            informer_probe(watches->stores[kind]->informer);
        }
    }
    const struct store *claims = watches->records->resource_claims->store;
    if (claims->informer) {
        informer_probe(claims->informer);
    }
    device_watches_note_errors(watches);
    timer_start(watches->records->runtime->loop, timer, CHECK_PERIOD);
}

static void
watch(struct device_watches *watches, enum device_kind kind, const struct store_type *type,
      enum watch_stage stage, store_callback *callback)
{
    watches->stores[kind] = cache_add_watch(watches->records->cache, type, WATCH_OPTIONAL, stage);
    store_subscribe(watches->stores[kind], callback, watches);
}

void
device_watches_create(struct records *records)
{
    struct device_watches *watches = records->devices = xmalloc(sizeof *watches);
    *watches = (struct device_watches){
        .records = records,
        .objects.catalog = device_catalog_create(on_counted_slice, watches),
        .slice_type = {{DRA_GROUP, "v1", "resourceslices", "ResourceSlice"},
                       .may_be_absent = true,
                       .decode = decode_slice},
        .check.fire = check,
        .trim.fire = trim,
    };
    records->pod_defaults->devices = &watches->objects;
    if (records->runtime->config->resources.claims != CLAIMS_CHARGED) {
        return;
    }
    watch(watches, DEVICE_CLASSES, &class_type, STAGE_FIRST, on_class);
    watch(watches, DEVICE_TEMPLATES, &template_type, STAGE_FIRST, on_template);
    /* After flavors, which tell whether slices are needed. */
    watch(watches, DEVICE_SLICES, &watches->slice_type, STAGE_JOBS, on_slice);
    if (has_mappings(watches)) {
        timer_start(records->runtime->loop, &watches->check, CHECK_PERIOD);
    }
}

void
device_watches_destroy(struct device_watches *watches)
{
    struct device_objects *objects = &watches->objects;
    timer_cancel(watches->records->runtime->loop, &watches->check);
    timer_cancel(watches->records->runtime->loop, &watches->trim);
    atom_unref(objects->classes_error);
    atom_unref(objects->templates_error);
    atom_unref(objects->slices_error);
    device_catalog_destroy(objects->catalog);
    device_objects_destroy(objects);
    free(watches);
}

bool
record_has_newer_template(const struct workload_record *record, const struct pod_spec *spec,
                          usec_t time)
{
    VEC_FOR_EACH (claim, &spec->claims) {
        const struct meta *template = table_find(&record->records->devices->objects.templates,
                                                 record->namespace, claim->template_name);
        if (template && template->created > time) {
            return true;
        }
    }
    return false;
}
