#include "log_trim.h"

/* In base64, as the API serves it, this is just under 20 MB.  It holds 100,000 records of 146
 * bytes. */
#define MAX_SEGMENTS_SIZE ((size_t) 14 << 20)

/* A page is rewritten only for this many records, or for an eighth of maxRecords. */
#define RECORDS_PER_TRIM 2048

/* A page of this size gets no more segments.  Trimming for size frees as much again. */
#define PAGE_SIZE ((size_t) 256 << 10)

/* A page is deleted only when it is this old and all of them together are this large. */
#define SUMS_KEPT (400 * USEC_DAY)
#define MAX_SUMS_SIZE ((size_t) 4 << 20)

struct log_trim
log_trim_plan(const struct job_log *log, size_t max_records, uint64_t keep_from,
              size_t max_segments)
{
    const segment_vec *segments = job_log_segments(log);
    size_t n_jobs = 0, size = 0, n_dropped = 0;
    VEC_FOR_EACH (segment, segments) {
        n_jobs += (*segment)->n_jobs;
        size += (*segment)->map.size;
    }
    bool too_large = size > MAX_SEGMENTS_SIZE;
    struct log_trim trim = {0};
    for (; trim.n + 1 < segments->n && trim.n < max_segments; trim.n++) {
        const struct segment *segment = segments->items[trim.n];
        bool is_surplus =
            n_jobs - n_dropped - segment->n_jobs >= max_records && segment->map.number < keep_from;
        if (!is_surplus && !(too_large && size > MAX_SEGMENTS_SIZE - PAGE_SIZE)) {
            break;
        }
        n_dropped += segment->n_jobs;
        size -= segment->map.size;
        trim.newest = MAX(trim.newest, segment->newest);
    }
    bool is_worth_it =
        too_large || trim.n == max_segments || n_dropped >= MIN(max_records / 8, RECORDS_PER_TRIM);
    const sums_page_vec *pages = job_log_pages(log);
    if (!trim.n || !is_worth_it || !pages->n) {
        return (struct log_trim){0};
    }
    const struct log_map *last = &pages->items[pages->n - 1]->map;
    bool has_room = last->size < PAGE_SIZE && log_map_may_change(last);
    trim.stored = has_room ? rc_ref(last->meta) : NULL;
    trim.page_number = has_room ? last->number : job_log_next_number(log, LOG_SUMS);
    return trim;
}

struct summing {
    struct usage_sums sums;
    usec_t counts_from;
};

static void
add_job(void *summing_, const struct past_job *job)
{
    struct summing *summing = summing_;
    past_job_usage(job, summing->counts_from, USEC_NEVER, usage_sums_add, &summing->sums);
}

void
log_trim_pack(const struct job_log *log, const struct log_trim *trim, struct buf *packed)
{
    const struct sums_page *last = job_log_pages(log)->items[job_log_pages(log)->n - 1];
    struct sums_state state = last->state;
    struct summing summing = {.counts_from = state.counts_from};
    if (trim->stored) {
        sums_page_read(last, 0, USEC_NEVER, usage_sums_add, &summing.sums);
    }
    for (size_t i = 0; i < trim->n; i++) {
        const struct segment *segment = job_log_segments(log)->items[i];
        segment_read(segment, 0, add_job, &summing);
        state.through = segment->map.number;
    }
    state.horizon = MAX(state.horizon, trim->newest);
    sums_page_pack(trim->page_number, &state, &summing.sums, packed);
    usage_sums_destroy(&summing.sums);
}

void
log_trim_pack_first(const struct job_log *log, usec_t oldest_workload, struct buf *packed)
{
    struct usage_sums sums = {0};
    struct sums_state state = job_log_state(log, usage_sums_add, &sums);
    if (!state.counts_from && !job_log_segments(log)->n) {
        /* Day records that are restored later from a backup then count too. */
        state.days_until = day_of(oldest_workload);
    }
    sums_page_pack(job_log_next_number(log, LOG_SUMS), &state, &sums, packed);
    usage_sums_destroy(&sums);
}

const struct log_map *
log_trim_find_useless(const struct job_log *log, usec_t now)
{
    const struct segment *summed = job_log_summed_segment(log);
    if (summed) {
        return &summed->map;
    }
    const sums_page_vec *pages = job_log_pages(log);
    size_t size = 0;
    VEC_FOR_EACH (page, pages) {
        size += (*page)->map.size;
    }
    for (size_t i = 0; size > MAX_SUMS_SIZE && i + 1 < pages->n; i++) {
        const struct sums_page *page = pages->items[i];
        if (page->last_day + USEC_DAY < now - SUMS_KEPT && log_map_may_delete(&page->map)) {
            return &page->map;
        }
    }
    return NULL;
}
