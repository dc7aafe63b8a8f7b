#include "intake.h"

#include "announce.h"
#include "children.h"
#include "control/pods/pods.h"
#include "shadow.h"
#include "usher/base/clock.h"
#include "writes.h"

/* How far the webhook's stamp may be from the job's creation: it can be edited afterwards. */
#define STAMP_TOLERANCE (10 * USEC_SECOND)

struct job_store *
intake_kind_store(const struct control *control, const struct job_kind *kind)
{
    VEC_FOR_EACH (jobs, &control->job_stores) {
        if ((*jobs)->kind == kind) {
            return *jobs;
        }
    }
    return NULL;
}

const struct job_kind *
control_job_kind(const struct control *control, const char *api_version, const char *kind)
{
    return job_catalog_find(control->catalog, api_version, kind);
}

struct job_store *
intake_owner_store(const struct control *control, const struct owner_ref *owner)
{
    return owner->uid ? intake_kind_store(
                            control, control_job_kind(control, owner->api_version, owner->kind))
                      : NULL;
}

struct job_store *
intake_unit_store(const struct unit *unit)
{
    return unit->job ? intake_kind_store(unit->control, unit->job->kind)
                     : intake_owner_store(unit->control, &unit->workload->owner);
}

const char *
intake_list_error(const struct unit *unit)
{
    const struct job_store *jobs = unit->job || unit->workload ? intake_unit_store(unit) : NULL;
    return jobs ? jobs->store.list_error : NULL;
}

const struct job *
intake_find_owner(const struct job_store *jobs, atom_t namespace, const struct owner_ref *owner)
{
    const struct job *job = store_get(&jobs->store, namespace, atom_find(owner->name));
    return job && str_equal(job->meta.uid, owner->uid) ? job : NULL;
}

static bool
asks_for_queue(const struct control *control, const struct job *job)
{
    return (job->queue_name || control->config->manage_unlabelled_jobs) && !job->ignored;
}

enum ancestry {
    ANCESTRY_NONE,
    ANCESTRY_QUEUED,
    ANCESTRY_UNSEEN,
};

static enum ancestry
trace_ancestry(const struct control *control, atom_t namespace, const struct owner_ref *owner)
{
    for (int depth = 0; depth < MAX_ANCESTORS; depth++) {
        const struct job_store *jobs = intake_owner_store(control, owner);
        if (!jobs) {
            break;
        }
        const struct job *parent = intake_find_owner(jobs, namespace, owner);
        if (!parent) {
            return ANCESTRY_UNSEEN;
        }
        if (asks_for_queue(control, parent)) {
            return ANCESTRY_QUEUED;
        }
        owner = &parent->owner;
    }
    return ANCESTRY_NONE;
}

struct unit *
intake_find_ancestor(const struct control *control, atom_t namespace, const struct owner_ref *owner,
                     const struct job **top)
{
    *top = NULL;
    for (int depth = 0; depth < MAX_ANCESTORS && owner->uid; depth++) {
        struct unit *unit = unit_find_by_owner(control, owner->uid);
        if (unit && unit->namespace == namespace && (unit->managed || unit->workload)) {
            return unit;
        }
        const struct job_store *jobs = intake_owner_store(control, owner);
        const struct job *job = jobs ? intake_find_owner(jobs, namespace, owner) : NULL;
        if (!job) {
            break;
        }
        *top = job;
        owner = &job->owner;
    }
    return NULL;
}

bool
control_has_queued_ancestor(const struct control *control, const char *namespace,
                            const struct owner_ref *owner)
{
    return trace_ancestry(control, atom_find(namespace), owner) != ANCESTRY_NONE;
}

bool
control_has_unseen_ancestor(const struct control *control, const char *namespace,
                            const struct owner_ref *owner)
{
    return trace_ancestry(control, atom_find(namespace), owner) == ANCESTRY_UNSEEN;
}

bool
intake_manages_namespace(const struct control *control, const struct namespace_info *namespace)
{
    return namespace && selector_matches(&control->config->managed_namespaces, &namespace->labels);
}

/* Also notes a job whose answer must wait for its owner. */
static bool
manages_job(struct control *control, const struct job *job)
{
    table_remove(&control->unsettled_jobs, NULL, job->meta.uid);
    if (!asks_for_queue(control, job) ||
        !intake_manages_namespace(
            control, control_get(control, STORE_NAMESPACES, NULL, job->meta.namespace))) {
        return false;
    }
    enum ancestry ancestry = trace_ancestry(control, job->meta.namespace, &job->owner);
    if (ancestry == ANCESTRY_UNSEEN) {
        table_put(&control->unsettled_jobs, NULL, job->meta.uid, job);
    }
    return ancestry == ANCESTRY_NONE;
}

usec_t
intake_arrival_time(const struct job *job, const struct store *store)
{
    if (job->queued_at && llabs(job->queued_at - job->meta.created) <= STAMP_TOLERANCE) {
        return job->queued_at;
    }
    return store_is_listing(store) ? 0 : clock_stamp();
}

/* Returns a new reference to the name of the Workload that 'job' should have, or NULL if that is
 * another job's. */
static atom_t
free_name(const struct control *control, const struct job *job)
{
    char *wanted = job->prebuilt_workload ? xstrdup(job->prebuilt_workload)
                                          : job_workload_name(job, control->config);
    const struct unit *unit = unit_find(control, job->meta.namespace, atom_find(wanted));
    bool taken = unit && (unit->job || (unit->workload && unit->workload->owner.uid));
    atom_t name = taken ? NULL : atom_new(wanted);
    free(wanted);
    return name;
}

static struct unit *
seat_job(struct control *control, const struct job *job)
{
    atom_t name = free_name(control, job);
    struct unit *unit = unit_find(control, job->meta.namespace, name);
    if (!unit) {
        unit = unit_create(control, job->meta.namespace, name);
    }
    if (!name) {
        table_put(&control->unsettled_jobs, NULL, job->meta.uid, job);
    }
    atom_unref(name);
    unit_set_owner(unit, job->meta.uid);
    unit->queued_at = intake_arrival_time(job, &intake_kind_store(control, job->kind)->store);
    return unit;
}

/* 'json' is NULL when it is not the job itself that changed. */
static void
take_job(struct control *control, const struct job *job, const cJSON *json)
{
    bool managed = manages_job(control, job);
    struct unit *unit = unit_find_by_owner(control, job->meta.uid);
    if (unit && !unit->workload && unit->job &&
        (!unit->name || unit->job->prebuilt_workload != job->prebuilt_workload)) {
        unit_drop_job(unit);
        unit = NULL;
    }
    if (!unit && managed && job->outcome == JOB_UNFINISHED && !job->meta.deleting) {
        unit = seat_job(control, job);
    }
    if (unit) {
        RC_SET(unit->job, job);
        unit->managed = managed;
        unit->job_gone = false;
        unit_set_draft(unit, json);
        writes_wake(unit);
    }
}

static void
job_changed(struct control *control, const struct store_change *change)
{
    children_job_changed(control, change);
    if (!change->new) {
        table_remove(&control->unsettled_jobs, NULL, change->meta->uid);
        struct unit *unit = unit_find_by_owner(control, change->meta->uid);
        if (unit) {
            unit->job_gone = true;
            writes_wake(unit);
        }
        return;
    }
    take_job(control, change->new, change->json);
}

static bool
can_settle(const struct control *control, const struct job *job)
{
    if (trace_ancestry(control, job->meta.namespace, &job->owner) == ANCESTRY_UNSEEN) {
        return false;
    }
    const struct unit *unit = unit_find_by_owner(control, job->meta.uid);
    if (!unit || unit->name) {
        return true;
    }
    atom_t name = free_name(control, job);
    bool is_free = name != NULL;
    atom_unref(name);
    return is_free;
}

void
intake_settle(struct control *control)
{
    VEC(const struct job *) ready = {0};
    TABLE_FOR_EACH (const struct job, job, &control->unsettled_jobs) {
        if (can_settle(control, job)) {
            VEC_PUSH(&ready, job);
        }
    }
    VEC_FOR_EACH (job, &ready) {
        take_job(control, *job, NULL);
    }
    VEC_DESTROY(&ready);
}

void
intake_namespace_changed(struct control *control, const struct store_change *change)
{
    bool toggled = intake_manages_namespace(control, change->old) !=
                   intake_manages_namespace(control, change->new);
    if (toggled || change->meta->deleting) {
        pods_touch(control, change->meta->name);
    }
    if (!toggled) {
        return;
    }
    VEC_FOR_EACH (jobs, &control->job_stores) {
        TABLE_FOR_EACH (const struct job, job, &(*jobs)->store.objects) {
            if (job->meta.namespace == change->meta->name) {
                take_job(control, job, NULL);
            }
        }
    }
}

/* A Workload belongs with the job that its owner reference names, whatever its own name.  Of two
 * that name one job, the one with quota is kept. */
static void
pair_workload(struct unit *unit)
{
    struct control *control = unit->control;
    const struct owner_ref *owner = &unit->workload->owner;
    const struct job_store *jobs = intake_owner_store(control, owner);
    if (!owner->uid || owner->uid == unit->owner_uid || (!jobs && !unit->job && !unit->owner_uid)) {
        return;
    }
    const struct job *ousted = unit->job_gone ? NULL : rc_ref(unit->job);
    unit_drop_job(unit);
    if (ousted) {
        take_job(control, ousted, NULL);
        rc_unref(ousted);
    }

    struct unit *rival = unit_find_by_owner(control, owner->uid);
    if (!jobs ||
        (rival && rival->workload && (rival->workload->admission || !unit->workload->admission))) {
        return;
    }
    if (rival) {
        unit_drop_job(rival);
    }
    unit_set_owner(unit, owner->uid);
    const struct job *job = intake_find_owner(jobs, unit->namespace, owner);
    if (job) {
        take_job(control, job, NULL);
    }
}

void
intake_workload_changed(struct control *control, const struct store_change *change)
{
    if (control->shadow && change->old && change->new) {
        shadow_compare(control->shadow, change->old, change->new);
    }
    struct unit *unit = unit_find(control, change->meta->namespace, change->meta->name);
    if (!unit) {
        unit = unit_create(control, change->meta->namespace, change->meta->name);
    }
    if (!change->new) {
        unit->workload_gone = true;
        pods_workload_changed(unit, NULL);
    } else {
        if (unit->workload_gone) {
            unit_drop_workload(unit);
            if (unit->job_gone) {
                unit_drop_job(unit);
            }
        }
        RC_SET(unit->workload, change->new);
        succession_observe(unit, change->old);
        if (!pods_workload_changed(unit, change->json)) {
            pair_workload(unit);
        }
        intent_observe(unit, change->old);
        announce_checks(unit, change->old);
    }
    writes_wake(unit);
}

static int
compare_creation(const void *a, const void *b)
{
    const struct meta *x = &(*(struct unit *const *) a)->job->meta;
    const struct meta *y = &(*(struct unit *const *) b)->job->meta;
    return x->created != y->created ? COMPARE(x->created, y->created)
                                    : COMPARE(x->version, y->version);
}

void
intake_order_listed_jobs(struct control *control)
{
    VEC(struct unit *) listed = {0};
    LIST_FOR_EACH (link, &control->units) {
        struct unit *unit = CONTAINER_OF(link, struct unit, link);
        if (unit->job && !unit->workload && !unit->queued_at) {
            VEC_PUSH(&listed, unit);
        }
    }
    VEC_SORT(&listed, compare_creation);

    /* Late in their second, behind the jobs of that second that an earlier leader did see. */
    usec_t previous = 0;
    VEC_FOR_EACH (unit, &listed) {
        usec_t late = (*unit)->job->meta.created + USEC_SECOND - USEC_MS;
        usec_t now = clock_stamp();
        (*unit)->queued_at = previous = MAX(previous + 1, MIN(late, now));
    }
    VEC_DESTROY(&listed);
}

static const void *
decode_job(const struct store *store, const cJSON *object)
{
    return job_decode(CONTAINER_OF(store, struct job_store, store)->kind, object);
}

void
intake_init(struct control *control)
{
    control->catalog = job_catalog_create(control->config);
    VEC_FOR_EACH (kind, &control->catalog->kinds) {
        if (!config_has_framework(control->config, kind->framework)) {
            continue;
        }
        struct job_store *jobs = xcalloc(1, sizeof *jobs);
        jobs->kind = kind;
        jobs->type = (struct store_type){
            .resource = {kind->group, kind->version, kind->plural, kind->kind},
            .optional = !kind->built_in,
            .dispensable = true,
            .decode = decode_job,
            .changed = job_changed,
        };
        store_init(&jobs->store, control, &jobs->type);
        VEC_PUSH(&control->job_stores, jobs);
    }
}

void
intake_destroy(struct control *control)
{
    VEC_FOR_EACH (jobs, &control->job_stores) {
        store_destroy(&(*jobs)->store);
        free(*jobs);
    }
    VEC_DESTROY(&control->job_stores);
    job_catalog_destroy(control->catalog);
    table_destroy(&control->unsettled_jobs);
}
