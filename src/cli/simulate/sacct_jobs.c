#include "sacct_jobs.h"

#include <inttypes.h>

/* Slurm submits a job again within this many seconds of the end of a run that it requeues. */
#define REQUEUE_SECONDS 300

static int
compare_jobs(const struct sacct_row *a, const struct sacct_row *b)
{
    return a->cluster != b->cluster       ? strcmp(str_or(a->cluster, ""), str_or(b->cluster, ""))
           : a->id.number != b->id.number ? COMPARE(a->id.number, b->id.number)
                                          : COMPARE(a->id.task, b->id.task);
}

static int
compare_rows(const void *a_, const void *b_)
{
    const struct sacct_row *a = a_, *b = b_;
    int order = compare_jobs(a, b);
    return order                                ? order
           : a->id.component != b->id.component ? COMPARE(a->id.component, b->id.component)
           : a->submit != b->submit             ? COMPARE(a->submit, b->submit)
           : a->start != b->start               ? COMPARE(a->start, b->start)
                                                : COMPARE(a->line, b->line);
}

static bool
is_playable(const struct sacct_row *row)
{
    return row->skip == N_SKIP_CAUSES;
}

/* Whether 'next' is about the same job as 'row'.  Slurm's numbers wrap around, and can be reset. */
static bool
continues(const struct sacct_row *row, const struct sacct_row *next)
{
    if (!row->id.number || compare_jobs(row, next) || row->id.component != next->id.component ||
        row->user != next->user) {
        return false;
    }
    bool may_run_again =
        row->state == SACCT_INTERRUPTED || row->state == SACCT_PENDING || row->skip == SKIP_RUNNING;
    int64_t end = row->end ? row->end : (int64_t) MAX(row->start, row->submit) + row->runtime;
    return may_run_again || next->submit <= end + REQUEUE_SECONDS;
}

/* Keeps the job's first arrival and its last run.  The simulation does its own evictions, so an
 * earlier run would count twice. */
static void
merge(struct trace *trace, struct sacct_row *row, const struct sacct_row *next)
{
    bool is_same_run = row->submit == next->submit, had_run = is_playable(row);
    struct sacct_row merged = *next;
    merged.arrival = row->arrival ? row->arrival : next->arrival;
    if (is_same_run && row->start && row->start < next->start && row->end == next->start) {
        merged.start = row->start; /* --truncate has cut the run in two. */
        merged.runtime = (uint32_t) MIN((uint64_t) row->runtime + next->runtime, UINT32_MAX);
    } else if (had_run && !is_playable(next) && (is_same_run || next->skip != SKIP_RUNNING)) {
        trace_skip(trace, is_same_run ? SKIP_DUPLICATE : next->skip, next->line);
        return;
    }
    trace_skip(trace, is_same_run ? SKIP_DUPLICATE : SKIP_REQUEUED,
               is_same_run ? next->line : row->line);
    merged.line = is_same_run && had_run ? row->line : next->line;
    *row = merged;
}

/* Leaves one row for each job or component, and only those that can be played. */
static void
merge_rows(struct trace *trace, sacct_row_vec *rows)
{
    size_t n_kept = 0;
    for (size_t i = 0; i < rows->n;) {
        struct sacct_row row = rows->items[i++];
        for (; i < rows->n && continues(&rows->items[i - 1], &rows->items[i]); i++) {
            merge(trace, &row, &rows->items[i]);
        }
        if (is_playable(&row)) {
            rows->items[n_kept++] = row;
        } else {
            trace_skip(trace, row.skip, row.line);
        }
    }
    rows->n = n_kept;
}

static atom_t
name_of(struct trace *trace, const struct sacct_row *row)
{
    if (row->name || !row->id.number) {
        return row->name;
    }
    return row->id.task < 0
               ? rc_printf(trace->owner, "%" PRIu32, row->id.number)
               : rc_printf(trace->owner, "%" PRIu32 "_%" PRId32, row->id.number, row->id.task);
}

static bool
is_next_component(const struct sacct_row *row, const struct sacct_row *next)
{
    return row->id.component >= 0 && next->id.component > row->id.component &&
           !compare_jobs(row, next);
}

void
sacct_jobs_add(struct trace *trace, struct sacct_sizes *sizes, sacct_row_vec *rows)
{
    VEC_SORT(rows, compare_rows);
    merge_rows(trace, rows);
    VEC(struct sacct_size *) components = {0};
    for (size_t i = 0; i < rows->n;) {
        const struct sacct_row *first = &rows->items[i];
        uint32_t runtime = 0, limit = first->limit;
        components.n = 0;
        do {
            const struct sacct_row *row = &rows->items[i++];
            runtime = MAX(runtime, row->runtime);
            limit = limit && row->limit ? MAX(limit, row->limit) : 0;
            VEC_PUSH(&components, row->size);
        } while (i < rows->n && is_next_component(&rows->items[i - 1], &rows->items[i]));

        struct trace_job job = {
            .name = name_of(trace, first),
            .user = first->user,
            .queue = router_route(trace->router, first->route),
            .demand = sacct_sizes_demand(sizes, components.items, components.n),
            .submit = first->arrival * USEC_SECOND,
            .runtime = runtime * USEC_SECOND,
            .limit = limit * USEC_SECOND,
            .priority = first->priority,
            .line = first->line,
        };
        VEC_PUSH(&trace->jobs, job);
    }
    VEC_DESTROY(&components);
}
