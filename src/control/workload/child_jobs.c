#include "child_jobs.h"

struct child_index {
    struct records *records;
    struct table by_owner; /* Each struct child_jobs, by (NULL, the owner's UID). */
};

/* The children of one job. */
struct child_jobs {
    atom_t owner_uid;
    struct table jobs; /* By (NULL, UID). */
};

/* NULL unless 'job' is a child. */
static atom_t
owner_of(const struct child_index *index, const struct job *job)
{
    return job && job_watch_of_owner(index->records->cache, &job->owner) ? job->owner.uid : NULL;
}

static void
child_jobs_destroy(struct child_index *index, struct child_jobs *children)
{
    table_remove(&index->by_owner, NULL, children->owner_uid);
    table_destroy(&children->jobs);
    atom_unref(children->owner_uid);
    free(children);
}

static void
add_child(struct child_index *index, const struct job *job)
{
    struct child_jobs *children = table_find(&index->by_owner, NULL, job->owner.uid);
    if (!children) {
        children = xcalloc(1, sizeof *children);
        children->owner_uid = atom_ref(job->owner.uid);
        table_put(&index->by_owner, NULL, children->owner_uid, children);
    }
    table_put(&children->jobs, NULL, job->meta.uid, job);
}

static void
remove_child(struct child_index *index, const struct job *job)
{
    struct child_jobs *children = table_find(&index->by_owner, NULL, job->owner.uid);
    table_remove(&children->jobs, NULL, job->meta.uid);
    if (!table_count(&children->jobs)) {
        child_jobs_destroy(index, children);
    }
}

bool
child_is_running(const struct job *job)
{
    return job->outcome == JOB_UNFINISHED && !job->suspended && !job->meta.deleting;
}

static bool
state_differs(const struct job *a, const struct job *b)
{
    return !a || !b || a->meta.generation != b->meta.generation || a->owner.uid != b->owner.uid ||
           a->meta.deleting != b->meta.deleting || a->outcome != b->outcome ||
           a->stopped != b->stopped || a->active != b->active || a->lacks_pods != b->lacks_pods ||
           a->awaits_cleanup != b->awaits_cleanup;
}

static void
on_job(void *aux, const struct store_change *change)
{
    struct child_index *index = aux;
    const struct job *old = change->old, *new = change->new;
    atom_t was = owner_of(index, old), is = owner_of(index, new);
    if (was && was != is) {
        remove_child(index, old);
    }
    if (is) {
        add_child(index, new);
    }
    if ((was || is) && state_differs(old, new)) {
        const struct job *child = was ? old : new, *top;
        struct workload_record *record =
            records_find_ancestor(index->records, child->meta.namespace, &child->owner, &top);
        if (record) {
            record_enqueue(record);
        }
    }
}

void
child_index_create(struct records *records)
{
    struct child_index *index = records->child_index = xcalloc(1, sizeof *index);
    index->records = records;
    VEC_FOR_EACH (watch, &records->cache->jobs->kinds) {
        store_subscribe((*watch)->store, on_job, index);
    }
}

void
child_index_destroy(struct child_index *index)
{
    TABLE_FOR_EACH (struct child_jobs, children, &index->by_owner) {
        child_jobs_destroy(index, children);
    }
    free(index);
}

/* A clean-up job that its owner waits for is left out, so that Usher does not suspend it. */
static void
add_descendants(const struct workload_record *record, atom_t owner_uid, bool awaits_cleanup,
                int depth, job_vec *jobs)
{
    const struct child_jobs *children =
        table_find(&record->records->child_index->by_owner, NULL, owner_uid);
    if (!children || depth == MAX_ANCESTORS) {
        return;
    }
    TABLE_FOR_EACH (const struct job, job, &children->jobs) {
        /* Anybody can write an owner reference, and it counts only within a namespace. */
        if (job->meta.namespace == record->namespace) {
            if (job->outcome == JOB_UNFINISHED && !(awaits_cleanup && job->is_cleanup)) {
                VEC_PUSH(jobs, job);
            }
            add_descendants(record, job->meta.uid, job->awaits_cleanup, depth + 1, jobs);
        }
    }
}

job_vec
child_jobs_list(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    job_vec jobs = {0};
    add_descendants(record, record->owner->uid, job && job->awaits_cleanup, 0, &jobs);
    return jobs;
}

struct child_jobs_state
child_jobs_state(const struct workload_record *record)
{
    const struct job *own = record->owner->gone ? NULL : record->owner->job;
    struct child_jobs_state state = {.cleaning_up = own && own->awaits_cleanup};
    job_vec jobs = child_jobs_list(record);
    VEC_FOR_EACH (each, &jobs) {
        const struct job *job = *each;
        state.running |= child_is_running(job);
        state.resuming |= child_is_running(job) && job->stopped == JOB_SAYS_YES;
        state.lacks_pods |= child_is_running(job) && job->lacks_pods;
        state.cleaning_up |= job->awaits_cleanup;
        if (!job->meta.deleting) {
            state.unanswered |= job->suspended && job->started && job->stopped == JOB_SAYS_NO;
            state.active |= job->active;
        }
    }
    state.unanswered |= state.cleaning_up;
    VEC_DESTROY(&jobs);
    return state;
}

int64_t
child_jobs_count_pods(const struct workload_record *record, atom_t pod_set)
{
    int64_t count = 0;
    job_vec jobs = child_jobs_list(record);
    VEC_FOR_EACH (job, &jobs) {
        VEC_FOR_EACH (set, (*job)->pod_sets) {
            bool meant =
                set->name == pod_set || !pod_sets_find(record->workload->pod_sets, set->name);
            count += meant && child_is_running(*job) ? set->count : 0;
        }
    }
    VEC_DESTROY(&jobs);
    return count;
}
