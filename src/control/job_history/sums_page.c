/* A line has the keys, and then each day with its hours.  A day is a count of days since the one
 * before it on the line, or since 1970, so that the line of a long job compresses well. */
#include "sums_page.h"

#include "usher/base/gzip.h"

#define MAX_DAYS 3000000

static bool
read_line(char *line, usec_t from, usec_t to, daily_usage_visit *visit, void *aux)
{
    struct word_reader reader = {.rest = line};
    struct daily_usage usage = {0};
    for (size_t i = 0; i < N_USAGE_KEYS; i++) {
        usage.keys[i] = words_next(&reader);
    }
    while (reader.rest && !reader.failed) {
        usage.day += words_next_int(&reader, 0, MAX_DAYS - usage.day / USEC_DAY) * USEC_DAY;
        usage.hours = words_next_double(&reader);
        if (!reader.failed && usage.day >= from && usage.day < to) {
            visit(aux, &usage);
        }
    }
    return !reader.failed && usage.keys[USAGE_RESOURCE];
}

static void
note_day(void *page_, const struct daily_usage *usage)
{
    struct sums_page *page = page_;
    page->first_day = MIN(page->first_day, usage->day);
    page->last_day = MAX(page->last_day, usage->day);
}

const char *
sums_page_decode(struct sums_page *page, char *text)
{
    struct word_reader header = log_map_read_header(&text);
    page->state.through = (uint64_t) words_next_int(&header, 0, INT64_MAX / 2);
    page->state.horizon = words_next_time(&header);
    page->state.counts_from = words_next_time(&header);
    page->state.days_until = words_next_time(&header);
    page->first_day = USEC_NEVER;
    bool sound = words_are_done(&header);
    for (char *line; sound && (line = words_next_line(&text));) {
        sound = read_line(line, 0, USEC_NEVER, note_day, page);
    }
    return sound ? NULL : "one of its lines makes no sense";
}

void
sums_page_read(const struct sums_page *page, usec_t from, usec_t to, daily_usage_visit *visit,
               void *aux)
{
    if (page->last_day < from || page->first_day >= to) {
        return;
    }
    struct buf text = {0};
    log_map_unpack(&page->map, &text);
    char *rest = text.data;
    words_next_line(&rest);
    for (char *line; (line = words_next_line(&rest));) {
        read_line(line, from, to, visit, aux);
    }
    buf_destroy(&text);
}

void
sums_page_pack(uint64_t number, const struct sums_state *state, const struct usage_sums *sums,
               struct buf *packed)
{
    struct buf text = {0};
    log_map_begin_text(LOG_SUMS, number, &text);
    words_add_int(&text, (int64_t) state->through);
    words_add_int(&text, state->horizon);
    words_add_int(&text, state->counts_from);
    words_add_int(&text, state->days_until);

    daily_usage_vec rows = usage_sums_sorted(sums);
    VEC_FOR_EACH (row, &rows) {
        bool continues = row > rows.items && !daily_usage_compare_keys(row - 1, row);
        if (!continues) {
            buf_add_char(&text, '\n');
            for (size_t i = 0; i < N_USAGE_KEYS; i++) {
                words_add(&text, row->keys[i]);
            }
        }
        words_add_int(&text, (row->day - (continues ? row[-1].day : 0)) / USEC_DAY);
        buf_printf(&text, " %.9g", row->hours);
    }
    buf_add_char(&text, '\n');
    gzip_pack(&text, packed);
    VEC_DESTROY(&rows);
    buf_destroy(&text);
}
