#include "children.h"

#include "intake.h"

/* The busy children of one job. */
struct brood {
    atom_t owner_uid;
    size_t n;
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
    atom_unref(brood->owner_uid);
    free(brood);
}

static void
count_in(struct control *control, atom_t owner_uid)
{
    struct brood *brood = table_find(&control->broods, NULL, owner_uid);
    if (!brood) {
        brood = xcalloc(1, sizeof *brood);
        brood->owner_uid = atom_ref(owner_uid);
        table_put(&control->broods, NULL, owner_uid, brood);
    }
    brood->n++;
}

static void
count_out(struct control *control, atom_t owner_uid)
{
    struct brood *brood = table_find(&control->broods, NULL, owner_uid);
    if (--brood->n) {
        return;
    }
    struct unit *unit = unit_find_by_owner(control, owner_uid);
    if (unit) {
        unit_touch(unit);
    }
    brood_destroy(control, brood);
}

void
children_job_changed(struct control *control, const struct store_change *change)
{
    atom_t old = busy_under(control, change->old), new = busy_under(control, change->new);
    if (new) {
        count_in(control, new);
    }
    if (old) {
        count_out(control, old);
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
