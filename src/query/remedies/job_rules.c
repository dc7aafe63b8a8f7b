/* Remedies that change usher/after or usher/sweep-limit, on the workload's own job only. */
#include <inttypes.h>

#include "obstacles.h"
#include "remedies.h"
#include "usher/base/spell.h"
#include "usher/model/names.h"

/* The sizes of a change to usher/after. */
enum {
    MEND_DEPENDENCIES = 1,
    DROP_DEPENDENCIES,
};

static void
raise_sweep_limit(struct remedy *remedy, const struct obstacle *obstacle,
                  const obstacle_vec *all UNUSED)
{
    struct job_rules rules = *remedy_job_rules(remedy);
    rules.sweep_limit = (int32_t) MIN(obstacle->n, INT32_MAX);
    const char *text = rc_printf(remedy->view->owner, "%" PRId32, rules.sweep_limit);
    remedy_note(remedy, "SweepLimit", BY_USER,
                remedy_set_job_rules(remedy, &rules, ANNOTATION_SWEEP_LIMIT, text),
                "raise its " ANNOTATION_SWEEP_LIMIT " to %s", text);
}

static void
find_sweep(const struct remedy *base, const struct sched_workload *own, obstacle_vec *obstacles)
{
    int64_t n_running = 0, n_older = 0, limit = own->rules->sweep_limit;
    RECORDS_FOR_EACH (record, base->record->records) {
        const struct sched_workload *other = record->entry ? sched_workload(record->entry) : own;
        if (other != own && other->namespace == own->namespace && other->rules &&
            other->rules->sweep == own->rules->sweep) {
            bool runs = other->admission || other->claim;
            n_running += runs;
            n_older += !runs && other->queued_at < own->queued_at;
        }
    }
    if (n_running + n_older >= limit) {
        int64_t n = MAX(n_running, limit) + 1;
        VEC_PUSH(obstacles, (struct obstacle){raise_sweep_limit, NULL, NULL, 1, n, n});
    }
}

/* The job of the namespace whose name is nearest to 'name', or NULL. */
static atom_t
nearest_job(const struct remedy *remedy, atom_t name)
{
    struct spelling spelling = {.typed = name};
    RECORDS_FOR_EACH (other, remedy->record->records) {
        if (other != remedy->record && other->namespace == remedy->record->namespace &&
            other->owner->job) {
            spell_consider(&spelling, other->owner->job->meta.name);
        }
    }
    return spelling.best;
}

/* Changes a dependency that is not met into one that may be.  Returns false if there is none. */
static bool
mend(const struct remedy *remedy, enum dependency_state state, struct dependency *dependency)
{
    atom_t meant = state == DEPENDENCY_ABSENT ? nearest_job(remedy, dependency->job) : NULL;
    dependency->job = str_or(meant, dependency->job);
    dependency->outcome = state == DEPENDENCY_IMPOSSIBLE ? AWAIT_ENDED : dependency->outcome;
    return meant || state == DEPENDENCY_IMPOSSIBLE;
}

static void
change_dependencies(struct remedy *remedy, const struct obstacle *obstacle,
                    const obstacle_vec *all UNUSED)
{
    const struct job_rules *unmet = sched_workload(remedy->record->entry)->rules;
    struct job_rules rules = *remedy_job_rules(remedy);
    struct dependency *kept = REMEDY_COPY_ITEMS(remedy, &rules.after, 0);
    struct buf list = {0};
    size_t n = 0;
    VEC_FOR_EACH (dependency, &rules.after) {
        const struct dependency *open = VEC_FIND(&unmet->after, job, dependency->job);
        kept[n] = *dependency;
        if (!open || (obstacle->n == MEND_DEPENDENCIES && mend(remedy, open->state, &kept[n]))) {
            dependency_print(&kept[n++], &list);
        }
    }
    rules.after.items = kept;
    rules.after.n = n;
    cJSON *change = remedy_set_job_rules(remedy, &rules, ANNOTATION_AFTER, list.data);
    if (n) {
        remedy_note(remedy, "Dependency", BY_USER, change, "change its " ANNOTATION_AFTER " to %s",
                    list.data);
    } else {
        remedy_note(remedy, "Dependency", BY_USER, change, "remove its " ANNOTATION_AFTER);
    }
    buf_destroy(&list);
}

void
find_job_rule_obstacles(const struct remedy *base, obstacle_vec *obstacles)
{
    const struct sched_workload *own = sched_workload(base->record->entry);
    if (own->rules && own->rules->after.n) {
        VEC_PUSH(obstacles, (struct obstacle){change_dependencies, NULL, NULL, 1, MEND_DEPENDENCIES,
                                              DROP_DEPENDENCIES});
    }
    if (own->rules && own->rules->sweep_limit) {
        find_sweep(base, own, obstacles);
    }
}
