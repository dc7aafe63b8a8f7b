#include "usher/control/job_lookup.h"

#include "control/reconcile/pairing.h"
#include "usher/jobs/job_update.h"

const struct job *
control_find_job(const struct control *control, const char *group, const char *plural,
                 const char *namespace, const char *name)
{
    VEC_FOR_EACH (jobs, &control->job_watches) {
        const struct job_kind *kind = (*jobs)->kind;
        if (str_equal(kind->group, group) && str_equal(kind->plural, plural)) {
            return store_get(&(*jobs)->store, atom_find(namespace), atom_find(name));
        }
    }
    return NULL;
}

const struct job *
control_find_owner(const struct control *control, const char *namespace,
                   const struct owner_ref *owner)
{
    const struct job_watch *jobs = job_watch_of_owner(control, owner);
    return jobs ? job_watch_find_owner(jobs, atom_find(namespace), owner) : NULL;
}

const struct job *
control_find_wrapper(const struct control *control, const char *plural, const char *namespace,
                     const char *name)
{
    VEC_FOR_EACH (jobs, &control->job_watches) {
        if (!str_equal((*jobs)->kind->kind, "AppWrapper")) {
            continue;
        }
        TABLE_FOR_EACH (const struct job, job, &(*jobs)->store.objects) {
            if (job->started && str_equal(job->meta.namespace, namespace) &&
                job_find_wrapped(job, plural, name)) {
                return job;
            }
        }
    }
    return NULL;
}
