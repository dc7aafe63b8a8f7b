#include "past_usage.h"

#include "control/job_history/job_history.h"

/* A step ends once it has read this many runs and rows of sums, each counted once more for every
 * tally that it concerns.  That takes a few milliseconds. */
#define STEP_WORK 5000

/* The tallies of one ClusterQueue, LocalQueue or user. */
struct tally_list {
    VEC(struct usage_tally *) tallies;
};

struct past_usage {
    const struct records *records;
    const struct job_log *log; /* NULL if there is none, or it has not been listed. */
    VEC(struct usage_tally *) tallies;
    struct table by_queue; /* Of tally lists, by (NULL, ClusterQueue) or (namespace, LocalQueue). */
    struct table by_user;
    usec_t from; /* The earliest of the tallies'. */

    /* How far the log has been read. */
    uint64_t summed_through;
    size_t n_parts; /* The usage of an earlier release, and then each page of sums. */
    uint64_t last_segment;

    usec_t counts_from; /* See job_log_counts_from(). */
    size_t work;
};

struct past_usage *
past_usage_create(const struct records *records)
{
    const struct job_log *log = job_history_log(records->job_history);
    struct past_usage *reading = rc_new(sizeof *reading);
    *reading = (struct past_usage){records, log && job_log_is_loaded(log) ? log : NULL,
                                   .from = USEC_NEVER};
    return reading;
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
    reading->from = MIN(reading->from, from);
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
    reading->work++;
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        for (size_t j = 0; lists[i] && j < lists[i]->tallies.n; j++) {
            visit(lists[i]->tallies.items[j], aux);
            reading->work++;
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
read_day(void *reading, const struct daily_usage *usage)
{
    visit_tallies(reading, usage->keys, add_day, usage);
}

static void
add_job(struct usage_tally *tally, const void *job)
{
    past_job_usage(job, tally->from, USEC_NEVER, add_hours, tally);
}

/* Each run may have had another ClusterQueue, so it is counted as a job of its own. */
static void
read_job(void *reading_, const struct past_job *job)
{
    struct past_usage *reading = reading_;
    struct past_job part = *job;
    part.counted_until = MAX(job->counted_until, reading->counts_from);
    VEC_FOR_EACH (run, &job->runs) {
        const char *keys[N_USAGE_KEYS] = {[USAGE_USER] = job->user,
                                          [USAGE_NAMESPACE] = job->namespace,
                                          [USAGE_LOCAL_QUEUE] = job->local_queue,
                                          [USAGE_CLUSTER_QUEUE] = run->cluster_queue};
        part.runs = (job_run_vec){run, 1, 1};
        visit_tallies(reading, keys, add_job, &part);
    }
}

/* A trim moves usage from segments to a page, and either may have been read already. */
static void
restart_if_trimmed(struct past_usage *reading)
{
    uint64_t through = job_log_summed_through(reading->log);
    usec_t counts_from = job_log_counts_from(reading->log);
    if (through == reading->summed_through && counts_from == reading->counts_from) {
        return;
    }
    reading->summed_through = through;
    reading->counts_from = counts_from;
    reading->n_parts = reading->last_segment = 0;
    VEC_FOR_EACH (tally, &reading->tallies) {
        memset((*tally)->hours, 0, (*tally)->budget->hours.n * sizeof(double));
    }
}

/* Returns false if some of the log is left for another step. */
static bool
read_log(struct past_usage *reading)
{
    restart_if_trimmed(reading);
    const sums_page_vec *pages = job_log_pages(reading->log);
    for (; reading->n_parts <= pages->n; reading->n_parts++) {
        if (reading->work >= STEP_WORK) {
            return false;
        }
        if (!reading->n_parts) {
            job_log_earlier_usage(reading->log, day_of(reading->from), USEC_NEVER, read_day,
                                  reading);
        } else {
            sums_page_read(pages->items[reading->n_parts - 1], reading->from, USEC_NEVER, read_day,
                           reading);
        }
    }
    VEC_FOR_EACH (segment, job_log_segments(reading->log)) {
        if ((*segment)->map.number > reading->last_segment && (*segment)->newest >= reading->from) {
            if (reading->work >= STEP_WORK) {
                return false;
            }
            segment_read(*segment, 0, read_job, reading);
            reading->last_segment = (*segment)->map.number;
        }
    }
    return true;
}

bool
past_usage_step(struct past_usage *reading, usec_t now)
{
    reading->work = 0;
    if (!reading->tallies.n) {
        return true;
    }
    if (reading->log && !read_log(reading)) {
        return false;
    }
    job_history_unstored(reading->records->job_history, read_job, reading);
    RECORDS_FOR_EACH (record, reading->records) {
        job_history_visit_unrecorded_usage(record, now, read_job, reading);
    }
    return true;
}
