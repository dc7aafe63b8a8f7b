#include "segment.h"

#include "record_line.h"
#include "usher/base/gzip.h"

static const char *const states[] = {"open", "full"};

uint64_t
segment_key(const char *workload_uid)
{
    return hash_string(workload_uid, 0);
}

static int
compare_entries(const void *a_, const void *b_)
{
    const struct segment_entry *a = a_, *b = b_;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->revision, b->revision);
}

const char *
segment_decode(struct segment *segment, char *text, size_t skip, past_job_visit *visit, void *aux)
{
    struct word_reader header = log_map_read_header(&text);
    int state = str_index(words_next(&header), states, ARRAY_SIZE(states));
    if (state < 0 || !words_are_done(&header)) {
        return "its first line makes no sense";
    }
    segment->full = state;
    segment->oldest = USEC_NEVER;
    VEC(struct segment_entry) entries = {0};
    for (char *line; (line = words_next_line(&text));) {
        struct past_job job;
        if (record_line_parse(line, &job)) {
            VEC_PUSH(&entries,
                     (struct segment_entry){segment_key(job.workload_uid), past_job_revision(&job),
                                            (uint32_t) MIN(job.ended / USEC_SECOND, UINT32_MAX)});
            segment->oldest = MIN(segment->oldest, job.ended);
            segment->newest = MAX(segment->newest, job.ended);
            if (entries.n > skip) {
                visit(aux, &job);
            }
        } else if (!segment->n_damaged++) {
            segment->first_damaged = entries.n + 2;
        }
        past_job_destroy(&job);
    }
    VEC_SORT(&entries, compare_entries);
    segment->n_jobs = entries.n;
    segment->entries = xreallocarray(entries.items, entries.n + 1, sizeof *entries.items);
    return NULL;
}

void
segment_destroy(struct segment *segment)
{
    log_map_destroy(&segment->map);
    free(segment->entries);
}

void
segment_read(const struct segment *segment, size_t skip, past_job_visit *visit, void *aux)
{
    if (skip >= segment->n_jobs) {
        return;
    }
    /* A query reads hundreds of segments, and a new buffer for each would be mapped afresh. */
    static struct buf spare;
    struct buf text = spare;
    spare = (struct buf){0};
    log_map_unpack(&segment->map, &text);
    char *rest = text.data;
    words_next_line(&rest);
    size_t n_read = 0;
    for (char *line; (line = words_next_line(&rest));) {
        struct past_job job;
        if (record_line_parse(line, &job) && n_read++ >= skip) {
            visit(aux, &job);
        }
        past_job_destroy(&job);
    }
    buf_truncate(&text, 0);
    buf_destroy(&spare);
    spare = text;
}

const struct segment_entry *
segment_find(const struct segment *segment, uint64_t key)
{
    size_t low = 0, high = segment->n_jobs;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (segment->entries[middle].key <= key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low && segment->entries[low - 1].key == key ? &segment->entries[low - 1] : NULL;
}

void
segment_get_lines(const struct segment *segment, struct buf *lines)
{
    struct buf text = {0};
    log_map_unpack(&segment->map, &text);
    char *rest = text.data;
    words_next_line(&rest);
    for (const char *line; (line = words_next_line(&rest));) {
        buf_add_string(lines, line);
        buf_add_char(lines, '\n');
    }
    buf_destroy(&text);
}

void
segment_pack(uint64_t number, bool full, const struct buf *lines, struct buf *packed)
{
    struct buf text = {0};
    log_map_begin_text(LOG_SEGMENT, number, &text);
    words_add(&text, states[full]);
    buf_add_char(&text, '\n');
    buf_add(&text, buf_string(lines), lines->length);
    gzip_pack(&text, packed);
    buf_destroy(&text);
}
