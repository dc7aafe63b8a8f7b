#include "pairing.h"

#include "control/podgroup/pod_groups.h"
#include "control/report/job_events.h"
#include "control/shadow.h"
#include "control/workload/child_jobs.h"
#include "reconciler.h"
#include "usher/base/clock.h"

/* How far the webhook's stamp may be from the job's creation: it can be edited afterwards. */
#define STAMP_TOLERANCE (10 * USEC_SECOND)

struct job_watch *
job_watch_of_kind(const struct control *control, const struct job_kind *kind)
{
    VEC_FOR_EACH (jobs, &control->job_watches) {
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

struct job_watch *
job_watch_of_owner(const struct control *control, const struct owner_ref *owner)
{
    return owner->uid ? job_watch_of_kind(
                            control, control_job_kind(control, owner->api_version, owner->kind))
                      : NULL;
}

struct job_watch *
record_job_watch(const struct workload_record *record)
{
    return record->job ? job_watch_of_kind(record->control, record->job->kind)
                       : job_watch_of_owner(record->control, &record->workload->owner);
}

const char *
record_list_error(const struct workload_record *record)
{
    const struct job_watch *jobs =
        record->job || record->workload ? record_job_watch(record) : NULL;
    return jobs ? jobs->store.list_error : NULL;
}

const struct job *
job_watch_find_owner(const struct job_watch *jobs, atom_t namespace, const struct owner_ref *owner)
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
        const struct job_watch *jobs = job_watch_of_owner(control, owner);
        if (!jobs) {
            break;
        }
        const struct job *parent = job_watch_find_owner(jobs, namespace, owner);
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

struct workload_record *
records_find_ancestor(const struct control *control, atom_t namespace,
                      const struct owner_ref *owner, const struct job **top)
{
    *top = NULL;
    for (int depth = 0; depth < MAX_ANCESTORS && owner->uid; depth++) {
        struct workload_record *record = records_find_by_owner(control, owner->uid);
        if (record && record->namespace == namespace && (record->managed || record->workload)) {
            return record;
        }
        const struct job_watch *jobs = job_watch_of_owner(control, owner);
        const struct job *job = jobs ? job_watch_find_owner(jobs, namespace, owner) : NULL;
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
namespace_is_managed(const struct control *control, const struct namespace_info *namespace)
{
    return namespace && selector_matches(&control->config->managed_namespaces, &namespace->labels);
}

/* Also notes a job whose answer must wait for its owner. */
static bool
manages_job(struct control *control, const struct job *job)
{
    table_remove(&control->unpaired_jobs, NULL, job->meta.uid);
    if (!asks_for_queue(control, job) ||
        !namespace_is_managed(control,
                              control_get(control, STORE_NAMESPACES, NULL, job->meta.namespace))) {
        return false;
    }
    enum ancestry ancestry = trace_ancestry(control, job->meta.namespace, &job->owner);
    if (ancestry == ANCESTRY_UNSEEN) {
        table_put(&control->unpaired_jobs, NULL, job->meta.uid, job);
    }
    return ancestry == ANCESTRY_NONE;
}

usec_t
job_arrival_time(const struct job *job, const struct store *store)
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
    const struct workload_record *record =
        records_find(control, job->meta.namespace, atom_find(wanted));
    bool taken = record && (record->job || (record->workload && record->workload->owner.uid));
    atom_t name = taken ? NULL : atom_new(wanted);
    free(wanted);
    return name;
}

static struct workload_record *
seat_job(struct control *control, const struct job *job)
{
    atom_t name = free_name(control, job);
    struct workload_record *record = records_find(control, job->meta.namespace, name);
    if (!record) {
        record = record_create(control, job->meta.namespace, name);
    }
    if (!name) {
        table_put(&control->unpaired_jobs, NULL, job->meta.uid, job);
    }
    atom_unref(name);
    record_set_owner(record, job->meta.uid);
    record->queued_at = job_arrival_time(job, &job_watch_of_kind(control, job->kind)->store);
    return record;
}

/* 'json' is NULL when it is not the job itself that changed. */
static void
take_job(struct control *control, const struct job *job, const cJSON *json)
{
    bool managed = manages_job(control, job);
    struct workload_record *record = records_find_by_owner(control, job->meta.uid);
    if (record && !record->workload && record->job &&
        (!record->name || record->job->prebuilt_workload != job->prebuilt_workload)) {
        record_drop_job(record);
        record = NULL;
    }
    if (!record && managed && job->outcome == JOB_UNFINISHED && !job->meta.deleting) {
        record = seat_job(control, job);
    }
    if (record) {
        RC_SET(record->job, job);
        record->managed = managed;
        record->job_gone = false;
        record_set_draft(record, json);
        record_wake(record);
    }
}

static void
job_changed(struct control *control, const struct store_change *change)
{
    child_index_job_changed(control, change);
    if (!change->new) {
        table_remove(&control->unpaired_jobs, NULL, change->meta->uid);
        struct workload_record *record = records_find_by_owner(control, change->meta->uid);
        if (record) {
            record->job_gone = true;
            record_wake(record);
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
    const struct workload_record *record = records_find_by_owner(control, job->meta.uid);
    if (!record || record->name) {
        return true;
    }
    atom_t name = free_name(control, job);
    bool is_free = name != NULL;
    atom_unref(name);
    return is_free;
}

void
pairing_retry(struct control *control)
{
    VEC(const struct job *) ready = {0};
    TABLE_FOR_EACH (const struct job, job, &control->unpaired_jobs) {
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
pairing_namespace_changed(struct control *control, const struct store_change *change)
{
    bool toggled =
        namespace_is_managed(control, change->old) != namespace_is_managed(control, change->new);
    if (toggled || change->meta->deleting) {
        pod_groups_enqueue_namespace(control, change->meta->name);
    }
    if (!toggled) {
        return;
    }
    VEC_FOR_EACH (jobs, &control->job_watches) {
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
pair_workload(struct workload_record *record)
{
    struct control *control = record->control;
    const struct owner_ref *owner = &record->workload->owner;
    const struct job_watch *jobs = job_watch_of_owner(control, owner);
    if (!owner->uid || owner->uid == record->owner_uid ||
        (!jobs && !record->job && !record->owner_uid)) {
        return;
    }
    const struct job *ousted = record->job_gone ? NULL : rc_ref(record->job);
    record_drop_job(record);
    if (ousted) {
        take_job(control, ousted, NULL);
        rc_unref(ousted);
    }

    struct workload_record *rival = records_find_by_owner(control, owner->uid);
    if (!jobs || (rival && rival->workload &&
                  (rival->workload->admission || !record->workload->admission))) {
        return;
    }
    if (rival) {
        record_drop_job(rival);
    }
    record_set_owner(record, owner->uid);
    const struct job *job = job_watch_find_owner(jobs, record->namespace, owner);
    if (job) {
        take_job(control, job, NULL);
    }
}

void
pairing_workload_changed(struct control *control, const struct store_change *change)
{
    if (control->shadow && change->old && change->new) {
        shadow_compare(control->shadow, change->old, change->new);
    }
    struct workload_record *record =
        records_find(control, change->meta->namespace, change->meta->name);
    if (!record) {
        record = record_create(control, change->meta->namespace, change->meta->name);
    }
    if (!change->new) {
        record->workload_gone = true;
        pod_groups_workload_changed(record, NULL);
    } else {
        if (record->workload_gone) {
            record_drop_workload(record);
            if (record->job_gone) {
                record_drop_job(record);
            }
        }
        RC_SET(record->workload, change->new);
        leader_handover_observe(record, change->old);
        if (!pod_groups_workload_changed(record, change->json)) {
            pair_workload(record);
        }
        assumed_observe(record, change->old);
        job_events_checks(record, change->old);
    }
    record_wake(record);
}

static int
compare_creation(const void *a, const void *b)
{
    const struct meta *x = &(*(struct workload_record *const *) a)->job->meta;
    const struct meta *y = &(*(struct workload_record *const *) b)->job->meta;
    return x->created != y->created ? COMPARE(x->created, y->created)
                                    : COMPARE(x->version, y->version);
}

void
pairing_order_listed_jobs(struct control *control)
{
    VEC(struct workload_record *) listed = {0};
    LIST_FOR_EACH (link, &control->records) {
        struct workload_record *record = CONTAINER_OF(link, struct workload_record, link);
        if (record->job && !record->workload && !record->queued_at) {
            VEC_PUSH(&listed, record);
        }
    }
    VEC_SORT(&listed, compare_creation);

    /* Late in their second, behind the jobs of that second that an earlier leader did see. */
    usec_t previous = 0;
    VEC_FOR_EACH (record, &listed) {
        usec_t late = (*record)->job->meta.created + USEC_SECOND - USEC_MS;
        usec_t now = clock_stamp();
        (*record)->queued_at = previous = MAX(previous + 1, MIN(late, now));
    }
    VEC_DESTROY(&listed);
}

static const void *
decode_job(const struct store *store, const cJSON *object)
{
    return job_decode(CONTAINER_OF(store, struct job_watch, store)->kind, object);
}

void
pairing_init(struct control *control)
{
    control->catalog = job_catalog_create(control->config);
    VEC_FOR_EACH (kind, &control->catalog->kinds) {
        if (!config_has_framework(control->config, kind->framework)) {
            continue;
        }
        struct job_watch *jobs = xcalloc(1, sizeof *jobs);
        jobs->kind = kind;
        jobs->type = (struct store_type){
            .resource = {kind->group, kind->version, kind->plural, kind->kind},
            .optional = !kind->built_in,
            .dispensable = true,
            .decode = decode_job,
            .changed = job_changed,
        };
        store_init(&jobs->store, control, &jobs->type);
        VEC_PUSH(&control->job_watches, jobs);
    }
}

void
pairing_destroy(struct control *control)
{
    VEC_FOR_EACH (jobs, &control->job_watches) {
        store_destroy(&(*jobs)->store);
        free(*jobs);
    }
    VEC_DESTROY(&control->job_watches);
    job_catalog_destroy(control->catalog);
    table_destroy(&control->unpaired_jobs);
}
