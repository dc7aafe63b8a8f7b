#include "remedy.h"

#include <ctype.h>
#include <string.h>

#include "control/reconcile/sched_sync.h"
#include "control/reconcile/workload_status.h"
#include "usher/base/clock.h"
#include "usher/base/offload.h"

#define MIB (INT64_C(1) << 20)

struct change_note {
    const struct change_note *previous;
    const char *type;
    enum remedy_author author;
    atom_t change; /* As JSON. */
    atom_t summary;
};

struct object_draft {
    const struct object_draft *previous;
    struct store *store;
    const struct meta *object;
};

static void *
owner_of(const struct remedy *remedy)
{
    return remedy->search->view->owner;
}

void
remedy_note(struct remedy *remedy, const char *type, enum remedy_author author, cJSON *change,
            const char *format, ...)
{
    char *text = json_to_string(change);
    struct change_note note = {remedy->notes, type, author, rc_atom(owner_of(remedy), text), NULL};
    if (format) {
        va_list args;
        va_start(args, format);
        char *summary = xvasprintf(format, args);
        va_end(args);
        note.summary = rc_atom(owner_of(remedy), summary);
        free(summary);
    }
    remedy->notes = rc_copy(owner_of(remedy), &note, 1, sizeof note);
    json_free(change);
    free(text);
}

/* Appends JSON as one word of a shell's command. */
static void
quote(const cJSON *json, struct buf *command)
{
    char *text = json_to_string(json);
    buf_add_char(command, '\'');
    for (const char *c = text; *c; c++) {
        buf_add(command, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
    }
    buf_add_char(command, '\'');
    free(text);
}

static void
add_type(cJSON *json, const struct kube_resource *resource)
{
    char *version =
        xasprintf("%s%s%s", resource->group, *resource->group ? "/" : "", resource->version);
    json_add_string(json, "apiVersion", version);
    json_add_string(json, "kind", resource->kind);
    free(version);
}

cJSON *
change_patch(const struct kube_resource *resource, const struct meta *object,
             const char *subresource, cJSON *patch)
{
    const char *type = json_is_array(patch) ? "json" : "merge";
    struct buf command = {0};
    buf_printf(&command, "kubectl patch %s %s", resource->plural, object->name);
    if (object->namespace) {
        buf_printf(&command, " -n %s", object->namespace);
    }
    if (subresource) {
        buf_printf(&command, " --subresource=%s", subresource);
    }
    buf_printf(&command, " --type=%s -p ", type);
    quote(patch, &command);

    cJSON *change = json_new_object();
    json_add_string(change, "action", "patch");
    add_type(change, resource);
    json_add_string(change, "namespace", object->namespace);
    json_add_string(change, "name", object->name);
    json_add_string(change, "subresource", subresource);
    json_add_string(change, "patchType", type);
    json_add(change, "patch", patch);
    json_add_string(change, "command", command.data);
    buf_destroy(&command);
    return change;
}

cJSON *
remedy_creation(cJSON *object)
{
    struct buf command = {0};
    buf_add_string(&command, "echo ");
    quote(object, &command);
    buf_add_string(&command, " | kubectl create -f -");

    cJSON *change = json_new_object();
    json_add_string(change, "action", "create");
    json_add(change, "object", object);
    json_add_string(change, "command", command.data);
    buf_destroy(&command);
    return change;
}

cJSON *
merge_patch(const char *path, const char *key, cJSON *value)
{
    cJSON *patch = NULL;
    patch_set(&patch, path, key, value);
    return patch;
}

void *
remedy_copy(const struct remedy *remedy, const void *object, size_t size)
{
    void *copy = memcpy(rc_new(size), object, size);
    rc_adopt(owner_of(remedy), copy);
    return copy;
}

void *
remedy_copy_items(const struct remedy *remedy, const void *items, size_t n, size_t extra,
                  size_t size)
{
    void *copy = rc_array(owner_of(remedy), n + extra, size);
    return n ? memcpy(copy, items, n * size) : copy;
}

static void
add_draft(struct remedy *remedy, struct store *store, const struct meta *object)
{
    struct object_draft draft = {remedy->drafts, store, object};
    remedy->drafts = rc_copy(owner_of(remedy), &draft, 1, sizeof draft);
}

static const struct meta *
latest(const struct object_draft *draft, struct store *store, const struct meta *object)
{
    while (draft && (draft->store != store || draft->object->name != object->name ||
                     draft->object->namespace != object->namespace)) {
        draft = draft->previous;
    }
    return draft ? draft->object : object;
}

void *
remedy_draft(struct remedy *remedy, struct store *store, const struct meta *object, size_t size)
{
    struct meta *copy = remedy_copy(remedy, latest(remedy->drafts, store, object), size);
    copy->generation++;
    add_draft(remedy, store, copy);
    return copy;
}

cJSON *
remedy_new_object(struct store *store, atom_t namespace, atom_t name)
{
    cJSON *object = json_new_object();
    add_type(object, &store->type->resource);
    cJSON *metadata = json_add_object(object, "metadata");
    json_add_string(metadata, "name", name);
    json_add_string(metadata, "namespace", namespace);
    return object;
}

void
remedy_create(struct remedy *remedy, struct store *store, cJSON *object, const char *detail)
{
    const struct meta *meta = rc_adopt(owner_of(remedy), store->type->decode(store->type, object));
    const char *kind = store->type->resource.kind;
    add_draft(remedy, store, meta);
    remedy_note(remedy, rc_printf(owner_of(remedy), "Create%s", kind), BY_ADMIN,
                remedy_creation(object), "create %s %s%s", kind, meta->name, detail);
}

static void
store_draft(struct control *control, struct store *store, const void *object)
{
    const struct meta *meta = object;
    table_put(&store->objects, meta->namespace, meta->name, object);
    if (store == control->cache.namespaces) {
        sched_set_namespace(control->sched, meta->name, object);
    } else if (store == control->cache.flavors) {
        sched_set_flavor(control->sched, meta->name, object);
    } else if (store == control->cache.topologies) {
        sched_set_topology(control->sched, meta->name, object);
    } else if (store == control->cache.cohorts) {
        sched_set_cohort(control->sched, meta->name, object);
    } else if (store == control->cache.cluster_queues) {
        sched_set_cluster_queue(control->sched, meta->name, object);
    } else if (store == control->cache.local_queues) {
        sched_set_local_queue(control->sched, meta->namespace, meta->name, object);
    } else if (store == control->cache.nodes) {
        sched_set_node(control->sched, meta->name, object);
    }
}

/* A job that is submitted again goes to the back, and has no past. */
static void
resubmit(struct remedy *remedy)
{
    struct workload_record *record = remedy->search->record;
    sched_sync_remove(record);
    assumed_clear(record);
    record->queued_at = remedy->search->view->now;
    if (remedy->job) {
        struct job *job = REMEDY_COPY(remedy, remedy->job);
        job->pod_sets = remedy->resubmitted;
        job->reclaimable.n = 0;
        remedy->job = job;
    }
    if (remedy->workload) {
        struct workload *workload = REMEDY_COPY(remedy, remedy->workload);
        workload->pod_sets = remedy->resubmitted;
        workload->queued_at = record->queued_at;
        struct workload_extras *extras = REMEDY_COPY(remedy, workload->extras);
        workload->conditions.n = extras->reclaimable.n = 0;
        extras->claim_text = NULL;
        workload->extras = extras;
        remedy->workload = workload;
    }
}

void
remedy_apply(struct remedy *remedy)
{
    struct workload_record *record = remedy->search->record;
    for (const struct object_draft *draft = remedy->drafts; draft; draft = draft->previous) {
        if (latest(remedy->drafts, draft->store, draft->object) == draft->object) {
            store_draft(remedy->search->control, draft->store, draft->object);
        }
    }
    if (remedy->stopped) {
        sched_sync_remove(remedy->stopped);
    }
    if (remedy->resubmitted) {
        resubmit(remedy);
    }
    record->owner->managed |=
        record->owner->job && !record->owner->job->queue_name && remedy->job->queue_name;
    record->owner->job = remedy->job;
    record->workload = remedy->workload;
    sched_sync(record, remedy->search->view->now);
    remedy->drafts = NULL;
    remedy->resubmitted = NULL;
}

/* One that waited must get its quota, and one that had it must get past its checks. */
static bool
has_started(const struct remedy_search *search)
{
    const struct workload_record *record = search->record;
    if (!record->workload || !record->workload->admission) {
        return record->assumed->admission != NULL;
    }
    struct status_edit edit;
    workload_status_plan(record, search->view->now, &edit);
    bool admitted = conditions_if_true(&edit.conditions, WORKLOAD_ADMITTED) != NULL;
    status_edit_destroy(&edit);
    return admitted;
}

/* Ends the workloads that 'record' has just preempted, and returns how many.  One that was evicted
 * before the trial is left, for nothing says that it will stop now. */
static int64_t
stop_victims(const struct workload_record *record)
{
    int64_t n = 0;
    for (size_t i = 0; record->assumed->claim && i < record->assumed->claim->victims.n; i++) {
        struct victim_key key = sched_victim_key(record->assumed->claim->victims.items[i]);
        struct workload_record *victim = records_find(record->records, key.namespace, key.name);
        if (victim && record_admission(victim) && !record_condition(victim, WORKLOAD_EVICTED)) {
            struct sched_workload scheduled = *sched_workload(victim->entry);
            scheduled.admission = NULL;
            scheduled.evicted = false;
            sched_update(record->records->sched, victim->entry, &scheduled);
            n++;
        }
    }
    return n;
}

/* Outputs the number of victims if the workload starts, and otherwise nothing. */
static void
run_trial(void *remedy_, struct buf *output)
{
    struct remedy *remedy = remedy_;
    const struct remedy_search *search = remedy->search;
    int64_t n_victims = 0;
    remedy_apply(remedy);
    for (bool more = true; more && !has_started(search);) {
        more = sched_pass(search->control->sched, search->view->now, ADMISSIONS_PER_PASS);
        int64_t n = stop_victims(search->record);
        n_victims += n;
        more |= n > 0;
    }
    if (has_started(search)) {
        buf_printf(output, "%lld", (long long) n_victims);
    }
}

bool
remedy_works(struct remedy *remedy)
{
    struct remedy_search *search = remedy->search;
    usec_t time_left = search->deadline - clock_monotonic();
    struct buf output = {0};
    search->complete &= time_left > 0 && offload_call(time_left, run_trial, remedy, &output);
    bool works = str_to_int64(buf_string(&output), &remedy->n_victims);
    buf_destroy(&output);
    return works;
}

void
remedy_offer(const struct remedy *remedy)
{
    VEC(const struct change_note *) notes = {0};
    for (const struct change_note *note = remedy->notes; note; note = note->previous) {
        VEC_PUSH(&notes, note);
    }
    cJSON *changes = json_new_array();
    struct buf summary = {0};
    bool by_admin = false;
    const char *type = NULL;
    while (notes.n) {
        const struct change_note *note = notes.items[--notes.n];
        json_add(changes, NULL, json_parse_string(note->change));
        type = note->type;
        by_admin |= note->author == BY_ADMIN;
        if (note->summary) {
            buf_separate(&summary, ", and ");
            buf_add_string(&summary, note->summary);
        }
    }
    if (summary.length) {
        summary.data[0] = (char) toupper((unsigned char) summary.data[0]);
    }

    cJSON *json = json_add_object(remedy->search->found, NULL);
    json_add_string(json, "type", type);
    json_add_string(json, "by", by_admin ? "admin" : "user");
    json_add_bool(json, "verified", true);
    json_add_string(json, "summary", buf_string(&summary));
    if (remedy->n_victims) {
        json_add_int(json, "preempts", remedy->n_victims);
    }
    json_add(json, "changes", changes);
    buf_destroy(&summary);
    VEC_DESTROY(&notes);
}

bool
remedy_try(struct remedy *remedy)
{
    bool works = remedy_works(remedy);
    if (works) {
        remedy_offer(remedy);
    }
    return works;
}

int64_t
remedy_find_greatest(const struct remedy *base, int64_t most, remedy_build_fn *build,
                     const void *aux, struct remedy *best)
{
    int64_t good = 0, bad = most + 1;
    while (good + 1 < bad) {
        int64_t n = good ? good + (bad - good) / 2 : 1;
        struct remedy remedy = *base;
        build(&remedy, aux, n);
        if (remedy_works(&remedy)) {
            *best = remedy;
            good = n;
        } else {
            bad = n;
        }
    }
    return good;
}

bool
remedy_try_greatest(const struct remedy *base, int64_t most, remedy_build_fn *build,
                    const void *aux)
{
    struct remedy best = *base;
    bool found = remedy_find_greatest(base, most, build, aux, &best) > 0;
    if (found) {
        remedy_offer(&best);
    }
    return found;
}

int64_t
rounding_step(atom_t resource, int64_t amount)
{
    if (str_equal(resource, "cpu")) {
        return amount > 1000 && amount % 1000 == 0 ? 1000 : amount > 100 ? 100 : 1;
    }
    return amount > 4096 * MIB  ? 1024 * MIB
           : amount > 256 * MIB ? 64 * MIB
           : amount > MIB       ? MIB
                                : 1;
}
