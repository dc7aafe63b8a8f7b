#include "history_walk.h"

#include "control/job_history/job_history.h"

/* A step ends once it has read this many runs and rows of sums.  That takes a few milliseconds. */
#define STEP_WORK 5000

bool
history_is_readable(const struct records *records)
{
    const struct job_log *log = job_history_log(records->job_history);
    return log && job_log_is_loaded(log);
}

bool
history_is_awaited(const struct records *records)
{
    return records->job_history && !history_is_readable(records) &&
           !job_history_store_error(records->job_history);
}

void
history_walk_init(struct history_walk *walk, const struct records *records,
                  const struct history_visitor *visitor)
{
    const struct job_log *log =
        history_is_readable(records) ? job_history_log(records->job_history) : NULL;
    *walk = (struct history_walk){records, visitor, log, .from = USEC_NEVER};
}

static void
read_day(void *walk_, const struct daily_usage *usage)
{
    struct history_walk *walk = walk_;
    walk->work++;
    walk->visitor->day(walk, usage);
}

/* Each run may have had another ClusterQueue, so it is visited as a job of its own. */
static void
read_job(void *walk_, const struct past_job *job)
{
    struct history_walk *walk = walk_;
    struct past_job part = *job;
    part.counted_until = MAX(job->counted_until, walk->counts_from);
    VEC_FOR_EACH (run, &job->runs) {
        part.runs = (job_run_vec){run, 1, 1};
        walk->work++;
        walk->visitor->run(walk, &part);
    }
}

/* A trim moves usage from segments to a page, and either may have been read already. */
static void
restart_if_trimmed(struct history_walk *walk)
{
    uint64_t through = job_log_summed_through(walk->log);
    usec_t counts_from = job_log_counts_from(walk->log);
    if (through != walk->summed_through || counts_from != walk->counts_from) {
        walk->summed_through = through;
        walk->counts_from = counts_from;
        walk->n_parts = walk->last_segment = 0;
        walk->visitor->restart(walk);
    }
}

/* Returns false if some of the log is left for another step. */
static bool
read_log(struct history_walk *walk)
{
    restart_if_trimmed(walk);
    const sums_page_vec *pages = job_log_pages(walk->log);
    for (; walk->n_parts <= pages->n; walk->n_parts++) {
        if (walk->work >= STEP_WORK) {
            return false;
        }
        if (!walk->n_parts) {
            job_log_earlier_usage(walk->log, day_of(walk->from), USEC_NEVER, read_day, walk);
        } else {
            sums_page_read(pages->items[walk->n_parts - 1], walk->from, USEC_NEVER, read_day, walk);
        }
    }
    VEC_FOR_EACH (segment, job_log_segments(walk->log)) {
        if ((*segment)->map.number > walk->last_segment && (*segment)->newest >= walk->from) {
            if (walk->work >= STEP_WORK) {
                return false;
            }
            segment_read(*segment, 0, read_job, walk);
            walk->last_segment = (*segment)->map.number;
        }
    }
    return true;
}

bool
history_walk_step(struct history_walk *walk, usec_t now)
{
    walk->work = 0;
    if (walk->log && !read_log(walk)) {
        return false;
    }
    job_history_unstored(walk->records->job_history, read_job, walk);
    RECORDS_FOR_EACH (record, walk->records) {
        job_history_visit_unrecorded_usage(record, now, read_job, walk);
    }
    return true;
}
