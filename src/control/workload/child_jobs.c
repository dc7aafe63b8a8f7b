#include "child_jobs.h"

#include "control/quota/release.h"
#include "control/reconcile/pairing.h"
#include "usher/jobs/job_patch.h"

/* Time for a suspended job's own controller to stop its children. */
#define STRAY_AFTER (10 * USEC_SECOND)

/* The children of one job. */
struct child_jobs {
    atom_t owner_uid;
    struct table jobs; /* By (NULL, UID). */
};

/* NULL unless 'job' is a child. */
static atom_t
owner_of(const struct control *control, const struct job *job)
{
    return job && job_watch_of_owner(control, &job->owner) ? job->owner.uid : NULL;
}

static void
child_jobs_destroy(struct control *control, struct child_jobs *children)
{
    table_remove(&control->child_jobs, NULL, children->owner_uid);
    table_destroy(&children->jobs);
    atom_unref(children->owner_uid);
    free(children);
}

static void
add_child(struct control *control, const struct job *job)
{
    struct child_jobs *children = table_find(&control->child_jobs, NULL, job->owner.uid);
    if (!children) {
        children = xcalloc(1, sizeof *children);
        children->owner_uid = atom_ref(job->owner.uid);
        table_put(&control->child_jobs, NULL, children->owner_uid, children);
    }
    table_put(&children->jobs, NULL, job->meta.uid, job);
}

static void
remove_child(struct control *control, const struct job *job)
{
    struct child_jobs *children = table_find(&control->child_jobs, NULL, job->owner.uid);
    table_remove(&children->jobs, NULL, job->meta.uid);
    if (!table_count(&children->jobs)) {
        child_jobs_destroy(control, children);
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
touch_ancestor(struct control *control, const struct job *child)
{
    const struct job *top;
    struct workload_record *record =
        records_find_ancestor(control, child->meta.namespace, &child->owner, &top);
    if (record) {
        record_enqueue(record);
    }
}

void
child_index_job_changed(struct control *control, const struct store_change *change)
{
    const struct job *old = change->old, *new = change->new;
    atom_t was = owner_of(control, old), is = owner_of(control, new);
    if (was && was != is) {
        remove_child(control, old);
    }
    if (is) {
        add_child(control, new);
    }
    if ((was || is) && state_differs(old, new)) {
        touch_ancestor(control, was ? old : new);
    }
}

void
child_index_destroy(struct control *control)
{
    TABLE_FOR_EACH (struct child_jobs, children, &control->child_jobs) {
        child_jobs_destroy(control, children);
    }
}

/* A clean-up that its owner awaits is left out, so that it is not stopped. */
static void
add_descendants(const struct workload_record *record, atom_t owner_uid, bool awaits_cleanup,
                int depth, job_vec *jobs)
{
    const struct child_jobs *children = table_find(&record->control->child_jobs, NULL, owner_uid);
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
    job_vec jobs = {0};
    add_descendants(record, record->owner_uid, record->job && record->job->awaits_cleanup, 0,
                    &jobs);
    return jobs;
}

struct child_jobs_state
child_jobs_state(const struct workload_record *record)
{
    struct child_jobs_state state = {0};
    state.cleaning_up = record->job && !record->job_gone && record->job->awaits_cleanup;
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

const struct job *
children_find_stray(const struct workload_record *record)
{
    bool must_stop = record_job_is_over(record) ? record_must_end_pods(record)
                                                : record->managed && record->job->suspended &&
                                                      (!record_holds_quota(record) ||
                                                       release_has_taken(record, STRAY_AFTER));
    const struct job *stray = NULL;
    job_vec jobs = must_stop ? child_jobs_list(record) : (job_vec){0};
    VEC_FOR_EACH (job, &jobs) {
        stray = !stray && child_is_running(*job) ? *job : stray;
    }
    VEC_DESTROY(&jobs);
    return stray;
}

const struct job *
children_find_unrestored(const struct workload_record *record)
{
    bool restored = record_job_is_over(record) ? !record_holds_quota(record)
                                               : record->managed && job_is_stopped(record->job) &&
                                                     !record->launcher_prepared;
    const struct job *found = NULL;
    job_vec jobs = restored ? child_jobs_list(record) : (job_vec){0};
    VEC_FOR_EACH (each, &jobs) {
        const struct job *job = *each;
        if (!found && job->suspended && job->started && !job->meta.deleting) {
            found = job;
        }
    }
    VEC_DESTROY(&jobs);
    return found;
}
