#include "job_ends.h"

struct named_jobs {
    atom_t namespace, name;
    bool ended, failed;
    struct table waiters; /* Of struct simulator_job, by (NULL, job). */
};

static atom_t
name_of(const struct sched_workload *workload)
{
    return str_or(workload->job_name, workload->name);
}

static struct named_jobs *
ensure(struct job_ends *ends, atom_t namespace, atom_t name)
{
    struct named_jobs *found = table_find(&ends->names, namespace, name);
    if (!found) {
        found = xmalloc(sizeof *found);
        *found = (struct named_jobs){atom_ref(namespace), .name = atom_ref(name)};
        table_put(&ends->names, namespace, name, found);
    }
    return found;
}

static void
job_name_destroy(struct named_jobs *name)
{
    atom_unref(name->namespace);
    atom_unref(name->name);
    table_destroy(&name->waiters);
    free(name);
}

void
job_ends_destroy(struct job_ends *ends)
{
    TABLE_DESTROY_WITH(&ends->names, job_name_destroy);
}

/* Brings the job's dependencies up to date, and returns how many it had. */
static size_t
update(struct job_ends *ends, const struct simulator_job *job)
{
    struct sched_workload workload = *sched_workload(job->entry);
    if (!workload.rules) {
        return 0;
    }
    struct job_rules draft = *workload.rules;
    VEC(struct dependency) unmet = {0};
    VEC_FOR_EACH (dependency, &draft.after) {
        const struct named_jobs *name =
            table_find(&ends->names, workload.namespace, dependency->job);
        if (!name->ended) {
            VEC_PUSH(&unmet, *dependency);
        } else if (dependency->outcome == (name->failed ? AWAIT_SUCCEEDED : AWAIT_FAILED)) {
            VEC_PUSH(&unmet, (struct dependency){dependency->job, dependency->outcome,
                                                 DEPENDENCY_IMPOSSIBLE});
        }
    }
    size_t n = draft.after.n;
    draft.after.items = unmet.items;
    draft.after.n = unmet.n;
    workload.rules = job_rules_make(&draft);
    sched_update(ends->sched, job->entry, &workload);
    rc_unref(workload.rules);
    VEC_DESTROY(&unmet);
    return n;
}

void
job_ends_add(struct job_ends *ends, struct simulator_job *job)
{
    const struct sched_workload *workload = sched_workload(job->entry);
    struct named_jobs *own = table_find(&ends->names, workload->namespace, name_of(workload));
    if (own) {
        own->ended = false;
    }
    if (workload->rules && workload->rules->after.n) {
        VEC_FOR_EACH (dependency, &workload->rules->after) {
            table_put(&ensure(ends, workload->namespace, dependency->job)->waiters, NULL, job, job);
        }
        update(ends, job);
    }
}

void
job_ends_remove(struct job_ends *ends, struct simulator_job *job)
{
    const struct sched_workload *workload = sched_workload(job->entry);
    if (workload->rules) {
        VEC_FOR_EACH (dependency, &workload->rules->after) {
            table_remove(&ensure(ends, workload->namespace, dependency->job)->waiters, NULL, job);
        }
    }
}

size_t
job_ends_finish(struct job_ends *ends, const struct simulator_job *job)
{
    const struct sched_workload *workload = sched_workload(job->entry);
    struct named_jobs *name = ensure(ends, workload->namespace, name_of(workload));
    name->ended = true;
    name->failed = job->fails;
    size_t work = 0;
    TABLE_FOR_EACH (const struct simulator_job, waiter, &name->waiters) {
        work += update(ends, waiter);
        const struct job_rules *rules = sched_workload(waiter->entry)->rules;
        if (!rules || !VEC_FIND(&rules->after, job, name->name)) {
            table_remove(&name->waiters, NULL, waiter);
        }
    }
    return work;
}
