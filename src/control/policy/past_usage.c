#include "past_usage.h"

#include "history_walk.h"

/* The tallies of one ClusterQueue, LocalQueue or user. */
struct tally_list {
    VEC(struct usage_tally *) tallies;
};

struct past_usage {
    struct history_walk walk;
    VEC(struct usage_tally *) tallies;
    struct table by_queue; /* Of tally lists, by (NULL, ClusterQueue) or (namespace, LocalQueue). */
    struct table by_user;
};

static struct past_usage *
reading_of(struct history_walk *walk)
{
    return CONTAINER_OF(walk, struct past_usage, walk);
}

static void
tally_list_destroy(struct tally_list *list)
{
    VEC_DESTROY(&list->tallies);
    free(list);
}

void
past_usage_destroy(struct past_usage *reading)
{
    if (reading) {
        TABLE_DESTROY_WITH(&reading->by_queue, tally_list_destroy);
        TABLE_DESTROY_WITH(&reading->by_user, tally_list_destroy);
        VEC_DESTROY_WITH(&reading->tallies, free);
        rc_unref(reading);
    }
}

static void
index_tally(struct table *index, atom_t namespace, atom_t name, struct usage_tally *tally)
{
    struct tally_list *list = table_find(index, namespace, name);
    if (!list) {
        table_put(index, namespace, name, list = xcalloc(1, sizeof *list));
    }
    VEC_PUSH(&list->tallies, tally);
}

const struct usage_tally *
past_usage_add(struct past_usage *reading, const struct budget *budget, const atom_vec *queues,
               usec_t from)
{
    const struct policy_target *target = &budget->policy.target;
    struct usage_tally *tally = xcalloc(1, sizeof *tally + budget->hours.n * sizeof(double));
    tally->budget = rc_adopt(reading, rc_ref(budget));
    tally->from = from;
    VEC_PUSH(&reading->tallies, tally);
    reading->walk.from = MIN(reading->walk.from, from);
    if (target->kind == TARGET_COHORT) {
        VEC_FOR_EACH (queue, queues) {
            index_tally(&reading->by_queue, NULL, rc_atom(reading, *queue), tally);
        }
    } else {
        index_tally(target->kind == TARGET_USER ? &reading->by_user : &reading->by_queue,
                    target->namespace, target->name, tally);
    }
    return tally;
}

/* A name that is no atom is no target's, and must not be taken for NULL. */
static const struct tally_list *
find_list(const struct table *index, const char *namespace, const char *name)
{
    if (!table_count(index)) {
        return NULL;
    }
    atom_t scope = atom_find(namespace), key = atom_find(name);
    return (namespace && !scope) || (name && !key) ? NULL : table_find(index, scope, key);
}

/* Calls 'visit' with each tally whose target has usage with these keys. */
static void
visit_tallies(struct past_usage *reading, const char *const keys[N_USAGE_KEYS],
              void (*visit)(struct usage_tally *, const void *aux), const void *aux)
{
    const char *namespace = keys[USAGE_NAMESPACE];
    const struct tally_list *lists[] = {
        find_list(&reading->by_queue, NULL, keys[USAGE_CLUSTER_QUEUE]),
        namespace ? find_list(&reading->by_queue, namespace, keys[USAGE_LOCAL_QUEUE]) : NULL,
        find_list(&reading->by_user, NULL, keys[USAGE_USER]),
    };
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        for (size_t j = 0; lists[i] && j < lists[i]->tallies.n; j++) {
            visit(lists[i]->tallies.items[j], aux);
            reading->walk.work++;
        }
    }
}

static void
add_hours(void *tally_, const struct daily_usage *usage)
{
    struct usage_tally *tally = tally_;
    const struct budget *budget = tally->budget;
    for (size_t i = 0; i < budget->hours.n; i++) {
        if (str_equal(budget->hours.items[i].resource, usage->keys[USAGE_RESOURCE]) &&
            (!budget->flavors.n ||
             budget_covers_flavor(budget, atom_find(usage->keys[USAGE_FLAVOR])))) {
            tally->hours[i] += usage->hours;
        }
    }
}

static void
add_day(struct usage_tally *tally, const void *usage_)
{
    const struct daily_usage *usage = usage_;
    if (usage->day >= tally->from) {
        add_hours(tally, usage);
    }
}

static void
read_day(struct history_walk *walk, const struct daily_usage *usage)
{
    visit_tallies(reading_of(walk), usage->keys, add_day, usage);
}

static void
add_job(struct usage_tally *tally, const void *job)
{
    past_job_usage(job, tally->from, USEC_NEVER, add_hours, tally);
}

static void
read_run(struct history_walk *walk, const struct past_job *job)
{
    const char *keys[N_USAGE_KEYS] = {[USAGE_USER] = job->user,
                                      [USAGE_NAMESPACE] = job->namespace,
                                      [USAGE_LOCAL_QUEUE] = job->local_queue,
                                      [USAGE_CLUSTER_QUEUE] = job->runs.items->cluster_queue};
    visit_tallies(reading_of(walk), keys, add_job, job);
}

static void
restart(struct history_walk *walk)
{
    VEC_FOR_EACH (tally, &reading_of(walk)->tallies) {
        memset((*tally)->hours, 0, (*tally)->budget->hours.n * sizeof(double));
    }
}

struct past_usage *
past_usage_create(const struct records *records)
{
    static const struct history_visitor visitor = {read_day, read_run, restart};
    struct past_usage *reading = rc_new(sizeof *reading);
    *reading = (struct past_usage){0};
    history_walk_init(&reading->walk, records, &visitor);
    return reading;
}

bool
past_usage_step(struct past_usage *reading, usec_t now)
{
    return !reading->tallies.n || history_walk_step(&reading->walk, now);
}
