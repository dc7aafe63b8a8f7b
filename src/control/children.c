#include "children.h"

#include "intake.h"

/* The busy children of one job. */
struct brood {
    atom_t owner_uid;
    struct table jobs; /* By (NULL, UID). */
};

/* NULL unless 'job' is a busy child. */
static atom_t
busy_under(const struct control *control, const struct job *job)
{
    bool busy = job && job->outcome == JOB_UNFINISHED && (!job->suspended || job->active);
    return busy && intake_owner_store(control, &job->owner) ? job->owner.uid : NULL;
}

static void
brood_destroy(struct control *control, struct brood *brood)
{
    table_remove(&control->broods, NULL, brood->owner_uid);
    table_destroy(&brood->jobs);
    atom_unref(brood->owner_uid);
    free(brood);
}

static void
touch_owner(struct control *control, atom_t owner_uid)
{
    struct unit *unit = unit_find_by_owner(control, owner_uid);
    if (unit) {
        unit_touch(unit);
    }
}

static void
add_child(struct control *control, const struct job *job)
{
    struct brood *brood = table_find(&control->broods, NULL, job->owner.uid);
    if (!brood) {
        brood = xcalloc(1, sizeof *brood);
        brood->owner_uid = atom_ref(job->owner.uid);
        table_put(&control->broods, NULL, brood->owner_uid, brood);
    }
    table_put(&brood->jobs, NULL, job->meta.uid, job);
}

static void
remove_child(struct control *control, const struct job *job)
{
    struct brood *brood = table_find(&control->broods, NULL, job->owner.uid);
    table_remove(&brood->jobs, NULL, job->meta.uid);
    if (!table_count(&brood->jobs)) {
        touch_owner(control, brood->owner_uid);
        brood_destroy(control, brood);
    }
}

void
children_job_changed(struct control *control, const struct store_change *change)
{
    const struct job *old = change->old, *new = change->new;
    atom_t was = busy_under(control, old), is = busy_under(control, new);
    if (was && was != is) {
        remove_child(control, old);
    }
    if (is) {
        add_child(control, new);
        if (!new->suspended && (was != is || old->suspended)) {
            touch_owner(control, is);
        }
    }
}

void
children_destroy(struct control *control)
{
    TABLE_FOR_EACH (struct brood, brood, &control->broods) {
        brood_destroy(control, brood);
    }
}

bool
children_are_busy(const struct unit *unit)
{
    return table_find(&unit->control->broods, NULL, unit->job->meta.uid) != NULL;
}

const struct job *
children_find_stray(const struct unit *unit)
{
    if (!unit->managed || !unit_job_is_live(unit) || !unit->job->suspended ||
        (unit->workload && unit->workload->admission && !unit_is(unit, WORKLOAD_FINISHED))) {
        return NULL;
    }
    const struct brood *brood = table_find(&unit->control->broods, NULL, unit->job->meta.uid);
    if (brood) {
        TABLE_FOR_EACH (const struct job, job, &brood->jobs) {
            /* Anybody can write an owner reference, and it counts only within a namespace. */
            if (!job->suspended && !job->meta.deleting && job->meta.namespace == unit->namespace) {
                return job;
            }
        }
    }
    return NULL;
}
