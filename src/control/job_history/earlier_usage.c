#include "earlier_usage.h"

#include "usher/base/gzip.h"

#define DAY_PREFIX "usher-usage-day-"
#define PART_PREFIX "usher-usage-part-"
#define MAX_TEXT_SIZE ((size_t) 2 << 20)

/* A day record, or a part of any record. */
struct usage_map {
    atom_t name;
    struct buf packed;        /* Its text, gzipped, since there may be hundreds. */
    char *parts;              /* The names of the maps that continue the text, between spaces. */
    struct history_span span; /* As its second line claims.  Zero for a part. */
};

static void
map_destroy(struct usage_map *map)
{
    if (map) {
        atom_unref(map->name);
        buf_destroy(&map->packed);
        free(map->parts);
        free(map);
    }
}

void
earlier_usage_destroy(struct earlier_usage *usage)
{
    TABLE_DESTROY_WITH(&usage->maps, map_destroy);
}

static struct history_span
read_span(const char *text)
{
    const char *second = text + strcspn(text, "\n");
    second += *second != '\0';
    char *line = xstrndup(second, strcspn(second, "\n"));
    struct word_reader reader = {.rest = line};
    bool is_day = str_equal(words_next(&reader), "day");
    struct history_span span = {HISTORY_DAYS, .open = str_equal(words_next(&reader), "open")};
    span.start = words_next_time(&reader);
    span.end = words_next_time(&reader);
    free(line);
    return is_day && words_are_done(&reader) ? span : (struct history_span){0};
}

void
earlier_usage_observe(struct earlier_usage *usage, const struct store_change *change)
{
    atom_t name = change->meta->name;
    map_destroy(table_remove(&usage->maps, NULL, name));
    const char *text = json_string(change->json, "data.record");
    if (!text || !(str_has_prefix(name, DAY_PREFIX) || str_has_prefix(name, PART_PREFIX))) {
        return;
    }
    struct usage_map *map = xmalloc(sizeof *map);
    *map = (struct usage_map){
        .name = atom_ref(name),
        .parts = str_copy_nonempty(json_string(change->json, "data.parts")),
        .span = read_span(text),
    };
    struct buf copy = {0};
    buf_add_string(&copy, text);
    struct gzip *gzip = gzip_start(&map->packed);
    gzip_drain(gzip, &copy);
    gzip_finish(gzip);
    buf_destroy(&copy);
    table_put(&usage->maps, NULL, map->name, map);
}

static bool
counts(const struct usage_map *map, const struct sums_state *state)
{
    return map->span.end && !map->span.open && map->span.end <= state->days_until;
}

void
earlier_usage_prune(struct earlier_usage *usage, const struct sums_state *state)
{
    TABLE_FOR_EACH (struct usage_map, map, &usage->maps) {
        if (map->span.end && !counts(map, state)) {
            map_destroy(table_remove(&usage->maps, NULL, map->name));
        }
    }
}

struct day_reader {
    usec_t day;
    daily_usage_visit *visit;
    void *aux;
};

static void
visit_total(void *reader_, const struct history_total *total)
{
    const struct day_reader *reader = reader_;
    struct daily_usage usage = daily_usage_of_total(total, reader->day, total->hours);
    if (total->resource) {
        reader->visit(reader->aux, &usage);
    }
}

static bool
add_text(const struct usage_map *map, struct buf *text)
{
    return map && gzip_unpack(map->packed.data, map->packed.length, MAX_TEXT_SIZE, text);
}

/* Returns whether the record is sound.  'visit' may be NULL. */
static bool
read_day(const struct earlier_usage *usage, const struct usage_map *map, daily_usage_visit *visit,
         void *aux)
{
    struct buf text = {0};
    bool whole = add_text(map, &text);
    char *names = str_copy_nonempty(map->parts);
    for (char *rest = names; whole && rest;) {
        whole = add_text(table_find(&usage->maps, NULL, atom_find(strsep(&rest, " "))), &text);
    }
    struct day_reader reader = {day_of(map->span.start), visit, aux};
    struct history_span span;
    bool sound = whole && !history_record_totals(buf_string(&text), &span,
                                                 visit ? visit_total : NULL, &reader);
    free(names);
    buf_destroy(&text);
    return sound;
}

/* The sound record that ends last, of the open or of the closed ones; or NULL. */
static const struct usage_map *
find_latest(const struct earlier_usage *usage, bool open)
{
    const struct usage_map *latest = NULL;
    TABLE_FOR_EACH (const struct usage_map, map, &usage->maps) {
        if (map->span.open == open && map->span.end > (latest ? latest->span.end : 0) &&
            read_day(usage, map, NULL, NULL)) {
            latest = map;
        }
    }
    return latest;
}

void
earlier_usage_hand_over(const struct earlier_usage *usage, struct sums_state *state,
                        daily_usage_visit *visit, void *aux)
{
    const struct usage_map *closed = find_latest(usage, false), *open = find_latest(usage, true);
    state->counts_from = state->days_until = closed ? closed->span.end : 0;
    if (open && open->span.start >= state->days_until) {
        state->days_until = open->span.start;
        state->counts_from = open->span.end;
        read_day(usage, open, visit, aux);
    }
}

/* A day that was stored under two names counts once. */
void
earlier_usage_read(const struct earlier_usage *usage, const struct sums_state *state, usec_t from,
                   usec_t to, daily_usage_visit *visit, void *aux)
{
    struct table seen = {0};
    TABLE_FOR_EACH (const struct usage_map, map, &usage->maps) {
        const void *start = table_number((uint64_t) map->span.start);
        if (counts(map, state) && map->span.start >= from && map->span.start < to &&
            !table_find(&seen, NULL, start) && read_day(usage, map, visit, aux)) {
            table_put(&seen, NULL, start, map);
        }
    }
    table_destroy(&seen);
}
