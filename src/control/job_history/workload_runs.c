#include "workload_runs.h"

#include "control/report/past_eviction.h"
#include "control/workload/record_queries.h"
#include "record_line.h"

#define VERSION 1

/* A condition's message is cut at 32 KiB. */
#define MAX_MESSAGE_SIZE 30000
#define MAX_PLACES_SIZE 8000

/* What the last of the stored runs has to do with the Workload's admission. */
enum last_run {
    LAST_IS_PAST,
    LAST_GOES_ON, /* It is the admission's, up to its 'end'. */
    LAST_IS_DONE, /* It is the admission's, and is complete. */
};

static const char *const last_run_words[] = {"past", "open", "done"};

/* What the runs are worked out from. */
struct source {
    const struct workload_record *record;
    const struct workload *workload;
    condition_span conditions; /* The stored ones, or those that an edit will store. */
    void *owner;
};

static usec_t
whole_seconds(usec_t time)
{
    return time - time % USEC_SECOND;
}

/* A message of another version, or a damaged one, counts as no runs. */
static enum last_run
read_stored(const struct source *source, job_run_vec *runs)
{
    const struct condition *stored = condition_if_true(&source->conditions, WORKLOAD_RUNS);
    if (!stored || !stored->message) {
        return LAST_IS_PAST;
    }
    struct word_reader reader = {
        .rest = rc_copy(source->owner, stored->message, strlen(stored->message) + 1, 1)};
    words_next_int(&reader, VERSION, VERSION);
    int last = str_index(words_next(&reader), last_run_words, ARRAY_SIZE(last_run_words));
    record_line_parse_runs(&reader, runs);
    if (!words_are_done(&reader) || last < 0 || !runs->n) {
        job_runs_destroy(runs);
        return LAST_IS_PAST;
    }
    return (enum last_run) last;
}

/* Adds what the admission holds now, less the reclaimable pods, times 'weight'. */
static void
add_held(const struct workload *workload, double weight, job_amount_vec *held)
{
    VEC_FOR_EACH (assignment, &workload->admission->assignments) {
        const struct pod_set *set = pod_sets_find(workload->pod_sets, assignment->pod_set);
        double part = 1;
        if (set) {
            int32_t count = assignment_count(assignment, set->count);
            int32_t left = set->count - reclaimable_get(&workload->extras->reclaimable, set->name);
            part = left < count ? (double) MAX(left, 0) / MAX(count, 1) : 1;
        }
        VEC_FOR_EACH (grant, &assignment->grants) {
            if (grant->resource && grant->amount > 0) {
                double one = (double) quantity_to_amount(grant->resource, QUANTITY_ONE);
                double amount = (double) grant->amount / one * part * weight;
                job_amounts_add(held, (struct job_amount){grant->flavor, grant->resource, amount});
            }
        }
    }
}

static void
scale_held(struct job_run *run, double factor)
{
    VEC_FOR_EACH (held, &run->held) {
        held->amount *= factor;
    }
}

/* Moves the run's end on, and keeps its amounts the averages over all of it. */
static void
extend(struct job_run *run, const struct workload *workload, usec_t end)
{
    end = MIN(MAX(whole_seconds(end), run->end), run->start + MAX_RUN_LENGTH);
    if (end > run->end || !run->held.n) {
        double added =
            end > run->start ? (double) (end - run->end) / (double) (end - run->start) : 1;
        scale_held(run, 1 - added);
        add_held(workload, added, &run->held);
        run->end = end;
    }
}

static void
set_places(struct job_run *run, const struct source *source)
{
    struct table seen = {0};
    struct buf places = {0}, place = {0};
    VEC_FOR_EACH (assignment, &source->workload->admission->assignments) {
        const struct placement *placement = assignment->placement;
        size_t n_levels = placement ? placement->levels.n : 0;
        for (size_t i = 0; n_levels && i < placement->n_domains; i++) {
            run->level = placement->levels.items[n_levels - 1];
            buf_truncate(&place, 0);
            for (size_t level = 0; level < n_levels; level++) {
                buf_separate(&place, "/");
                buf_add_string(&place, str_or(placement->values[i * n_levels + level], ""));
            }
            atom_t name = rc_atom(source->owner, buf_string(&place));
            if (!table_put(&seen, NULL, name, run) && places.length < MAX_PLACES_SIZE) {
                buf_separate(&places, ",");
                buf_add_string(&places, name);
            }
        }
    }
    run->n_places = (int64_t) table_count(&seen);
    run->places = rc_atom(source->owner, places.data);
    buf_destroy(&places);
    buf_destroy(&place);
    table_destroy(&seen);
}

static void
set_eviction(struct job_run *run, const struct source *source)
{
    const struct condition *evicted = condition_if_true(&source->conditions, WORKLOAD_EVICTED);
    const struct condition *last = condition_if_true(&source->conditions, WORKLOAD_LAST_EVICTION);
    if (!evicted) {
        return;
    }
    cJSON *json = last && last->since >= run->start ? past_eviction_decode(last)
                                                    : past_eviction_read(source->record);
    void *owner = source->owner;
    run->reason = rc_atom(owner, str_or(json_string(json, "reason"), evicted->reason));
    run->cause = rc_atom(owner, json_string(json, "cause"));
    if (source->workload->held && str_equal(run->reason, EVICTION_DEACTIVATED)) {
        run->cause = "Hold";
    }
    const cJSON *preemptor = json_get(json, "preemptor"), *job = json_get(preemptor, "job");
    run->preemptor.namespace = rc_atom(owner, json_string(preemptor, "namespace"));
    run->preemptor.kind = rc_atom(owner, json_string(job, "kind"));
    run->preemptor.name = rc_atom(owner, json_string(job ? job : preemptor, "name"));
    run->preemptor.cluster_queue = rc_atom(owner, json_string(preemptor, "clusterQueue"));
    json_free(json);
}

/* Reads the stored runs, and extends that of the admission to 'end'.  Returns that run, or NULL if
 * there is no admission. */
static struct job_run *
read_runs(const struct source *source, usec_t end, job_run_vec *runs)
{
    const struct workload *workload = source->workload;
    enum last_run last = read_stored(source, runs);
    if (!workload->admission) {
        return NULL;
    }
    const struct condition *reserved = record_condition(source->record, WORKLOAD_QUOTA_RESERVED);
    const struct condition *admitted = record_condition(source->record, WORKLOAD_ADMITTED);
    usec_t start = reserved && reserved->since > 0 ? reserved->since : workload->meta.created;
    start = whole_seconds(MAX(start, 0));
    if (last == LAST_IS_PAST || runs->items[runs->n - 1].start != start) {
        last = LAST_GOES_ON;
        VEC_PUSH(runs, (struct job_run){.start = start, .end = start});
    }
    struct job_run *run = &runs->items[runs->n - 1];
    if (last == LAST_GOES_ON) {
        run->cluster_queue = workload->admission->cluster_queue;
        run->admitted = admitted ? whole_seconds(MAX(admitted->since, start)) : run->admitted;
        extend(run, workload, end);
        set_places(run, source);
        set_eviction(run, source);
    }
    return run;
}

usec_t
workload_runs_unseen_end(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    usec_t end = job && job->finished_at         ? job->finished_at
                 : record_job_is_deleted(record) ? record->workload->extras->deleted_at
                                                 : 0;
    return end < whole_seconds(record_runtime(record)->deciding_since) ? end : 0;
}

void
workload_runs_read(const struct workload_record *record, usec_t now, void *owner, job_run_vec *runs)
{
    const struct condition *finished = record_condition(record, WORKLOAD_FINISHED);
    struct source source = {record, record->workload, record->workload->conditions, owner};
    struct job_run *present = read_runs(&source, finished ? MIN(finished->since, now) : now, runs);
    if (present) {
        present->goes_on = !finished && !record->workload_gone;
    }
}

/* The first run comes to include the second, and ends as that did. */
static void
merge_oldest(job_run_vec *runs)
{
    struct job_run *first = &runs->items[0], *second = &runs->items[1];
    usec_t start = MAX(MIN(first->start, second->start), second->end - MAX_RUN_LENGTH);
    double length = (double) MAX(second->end - start, 1);
    scale_held(first, (double) (first->end - first->start) / length);
    scale_held(second, (double) (second->end - second->start) / length);
    VEC_FOR_EACH (held, &first->held) {
        job_amounts_add(&second->held, *held);
    }
    second->paused += first->paused + MAX(second->start - first->end, 0);
    second->n_merged += first->n_merged + 1;
    second->admitted = first->admitted ? first->admitted : second->admitted;
    second->start = start;
    VEC_DESTROY(&first->held);
    VEC_REMOVE(runs, 0);
}

/* Makes the text of the runs shorter, at the least loss.  Returns false if it cannot. */
static bool
shorten(job_run_vec *runs)
{
    VEC_FOR_EACH (run, runs) {
        if (run->places && run < &runs->items[runs->n - 1]) {
            run->places = NULL;
            return true;
        }
    }
    if (runs->n > 2) {
        merge_oldest(runs);
        return true;
    }
    return false;
}

static void
store(struct status_edit *edit, enum last_run last, const char *reason)
{
    if (!edit->record->records->job_history || !edit->workload->admission) {
        return;
    }
    struct source source = {edit->record,
                            edit->workload,
                            {edit->conditions.list.items, edit->conditions.list.n},
                            rc_new(0)};
    job_run_vec runs = {0};
    usec_t unseen = workload_runs_unseen_end(edit->record);
    struct job_run *run = read_runs(&source, unseen ? unseen : edit->now, &runs);
    run->reason = str_or(run->reason, reason);

    struct buf text = {0};
    do {
        buf_truncate(&text, 0);
        words_add_int(&text, VERSION);
        words_add(&text, last_run_words[last]);
        record_line_print_runs(&runs, &text);
    } while (text.length > MAX_MESSAGE_SIZE && shorten(&runs));
    conditions_set(&edit->conditions, WORKLOAD_RUNS, true, "JobHistory", "%s", text.data);
    buf_destroy(&text);
    job_runs_destroy(&runs);
    rc_unref(source.owner);
}

void
workload_runs_close(struct status_edit *edit, const char *reason)
{
    store(edit, LAST_IS_PAST, record_workload_is_deleted(edit->record) ? NULL : reason);
}

void
workload_runs_checkpoint(struct status_edit *edit)
{
    store(edit, LAST_GOES_ON, NULL);
}

void
workload_runs_finish(struct status_edit *edit)
{
    if (workload_runs_unseen_end(edit->record)) {
        store(edit, LAST_IS_DONE, NULL);
    }
}
