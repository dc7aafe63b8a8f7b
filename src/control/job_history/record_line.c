#include "record_line.h"

static void
print_amounts(const job_amount_vec *amounts, bool with_flavors, struct buf *line)
{
    words_add_int(line, (int64_t) amounts->n);
    VEC_FOR_EACH (each, amounts) {
        if (with_flavors) {
            words_add(line, each->flavor);
        }
        words_add(line, each->resource);
        words_add_double(line, each->amount);
    }
}

static void
parse_amounts(struct word_reader *reader, bool with_flavors, job_amount_vec *amounts)
{
    for (size_t n = words_next_count(reader); n && !reader->failed; n--) {
        struct job_amount each = {.flavor = with_flavors ? words_next(reader) : NULL};
        each.resource = words_next_required(reader);
        each.amount = words_next_double(reader);
        VEC_PUSH(amounts, each);
    }
}

void
record_line_print_runs(const job_run_vec *runs, struct buf *line)
{
    words_add_int(line, (int64_t) runs->n);
    VEC_FOR_EACH (run, runs) {
        words_add_seconds(line, run->start);
        words_add_seconds(line, run->admitted);
        words_add_seconds(line, run->end);
        words_add(line, run->cluster_queue);
        words_add(line, run->level);
        words_add_int(line, run->n_places);
        words_add(line, run->places);
        words_add(line, run->reason);
        words_add(line, run->cause);
        words_add(line, run->preemptor.namespace);
        words_add(line, run->preemptor.kind);
        words_add(line, run->preemptor.name);
        words_add(line, run->preemptor.cluster_queue);
        words_add_int(line, run->n_merged);
        words_add_seconds(line, run->paused);
        print_amounts(&run->held, true, line);
    }
}

void
record_line_parse_runs(struct word_reader *reader, job_run_vec *runs)
{
    for (size_t n = words_next_count(reader); n && !reader->failed; n--) {
        struct job_run run = {.start = words_next_seconds(reader)};
        run.admitted = words_next_seconds(reader);
        run.end = words_next_seconds(reader);
        run.cluster_queue = words_next(reader);
        run.level = words_next(reader);
        run.n_places = words_next_int(reader, 0, INT32_MAX);
        run.places = words_next(reader);
        run.reason = words_next(reader);
        run.cause = words_next(reader);
        run.preemptor.namespace = words_next(reader);
        run.preemptor.kind = words_next(reader);
        run.preemptor.name = words_next(reader);
        run.preemptor.cluster_queue = words_next(reader);
        run.n_merged = words_next_int(reader, 0, 1 << 24);
        run.paused = words_next_seconds(reader);
        parse_amounts(reader, true, &run.held);
        reader->failed |= run.end < run.start || run.end - run.start > MAX_RUN_LENGTH;
        VEC_PUSH(runs, run);
    }
}

void
record_line_print(const struct past_job *job, struct buf *line)
{
    words_add_int(line, job->ended);
    words_add(line, job_result_names[job->result]);
    words_add(line, job->reason);
    words_add(line, job->namespace);
    words_add(line, job->kind);
    words_add(line, job->name);
    words_add(line, job->uid);
    words_add(line, job->workload);
    words_add(line, job->workload_uid);
    words_add(line, job->user);
    words_add(line, job->local_queue);
    words_add(line, job->cluster_queue);
    words_add_int(line, job->priority);
    words_add_int(line, job->submitted);
    words_add_seconds(line, job->counted_until);
    words_add_seconds(line, job->time_limit);
    words_add_seconds(line, job->expected_runtime);
    words_add_int(line, job->n_pods);
    words_add(line, job->pod_sets);
    print_amounts(&job->requests, false, line);
    record_line_print_runs(&job->runs, line);
}

bool
record_line_parse(char *line, struct past_job *job)
{
    struct word_reader *reader = &(struct word_reader){.rest = line};
    *job = (struct past_job){.ended = words_next_time(reader)};
    int result = str_index(words_next_required(reader), job_result_names, N_RESULTS);
    job->result = result < 0 ? RESULT_NONE : (enum job_result) result;
    job->reason = words_next(reader);
    job->namespace = words_next_required(reader);
    job->kind = words_next_required(reader);
    job->name = words_next_required(reader);
    job->uid = words_next(reader);
    job->workload = words_next_required(reader);
    job->workload_uid = words_next_required(reader);
    job->user = words_next(reader);
    job->local_queue = words_next(reader);
    job->cluster_queue = words_next(reader);
    job->priority = words_next_int(reader, INT32_MIN, INT32_MAX);
    job->submitted = words_next_time(reader);
    job->counted_until = words_next_seconds(reader);
    job->time_limit = words_next_seconds(reader);
    job->expected_runtime = words_next_seconds(reader);
    job->n_pods = words_next_int(reader, 0, INT64_MAX);
    job->pod_sets = words_next(reader);
    parse_amounts(reader, false, &job->requests);
    record_line_parse_runs(reader, &job->runs);
    return words_are_done(reader) && job->result != RESULT_NONE;
}
