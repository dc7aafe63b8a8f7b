#include "job_log.h"

#include "control/cache/own_config_maps.h"
#include "earlier_usage.h"
#include "usher/base/log.h"

/* A ConfigMap that has the name of a segment or of a page. */
struct log_object {
    union {
        struct log_map map; /* The first member of both. */
        struct segment segment;
        struct sums_page page;
    };
    const char *problem; /* Why it is set aside, as static text; or NULL. */
};

struct job_log {
    struct store *store;
    const struct job_log_listener *listener;
    void *aux;
    bool loaded;

    struct table objects; /* By (NULL, name). */
    struct earlier_usage earlier;

    /* The sound ones of 'objects'. */
    segment_vec segments, summed_segments;
    sums_page_vec pages;
};

static void
object_destroy(struct log_object *object)
{
    if (object && object->map.kind == LOG_SEGMENT) {
        segment_destroy(&object->segment);
    } else if (object) {
        log_map_destroy(&object->map);
    }
    free(object);
}

static int
compare_numbers(const void *a, const void *b)
{
    return COMPARE((*(const struct log_map *const *) a)->number,
                   (*(const struct log_map *const *) b)->number);
}

static const struct sums_page *
last_page(const struct job_log *log)
{
    return log->pages.n ? log->pages.items[log->pages.n - 1] : NULL;
}

static void
sort_objects(struct job_log *log)
{
    log->segments.n = log->summed_segments.n = log->pages.n = 0;
    TABLE_FOR_EACH (const struct log_object, object, &log->objects) {
        if (!object->problem && object->map.kind == LOG_SUMS) {
            VEC_PUSH(&log->pages, &object->page);
        }
    }
    VEC_SORT(&log->pages, compare_numbers);
    TABLE_FOR_EACH (const struct log_object, object, &log->objects) {
        if (!object->problem && object->map.kind == LOG_SEGMENT) {
            bool summed = object->map.number <= job_log_summed_through(log);
            segment_vec *segments = summed ? &log->summed_segments : &log->segments;
            VEC_PUSH(segments, &object->segment);
        }
    }
    VEC_SORT(&log->segments, compare_numbers);
}

/* Returns a sentence that the caller frees, or NULL if all of the object is used. */
static char *
describe_problem(const struct log_object *object)
{
    const struct meta *meta = object->map.meta;
    if (object->problem) {
        return xasprintf("ConfigMap %s/%s is left out, because %s", meta->namespace, meta->name,
                         object->problem);
    }
    const struct segment *segment = &object->segment;
    if (object->map.kind != LOG_SEGMENT || !segment->n_damaged) {
        return NULL;
    }
    if (segment->n_damaged == 1) {
        return xasprintf("the record in line %zu of ConfigMap %s/%s is damaged, and is left out",
                         segment->first_damaged, meta->namespace, meta->name);
    }
    return xasprintf(
        "%zu records of ConfigMap %s/%s are damaged and left out, the first in line %zu",
        segment->n_damaged, meta->namespace, meta->name, segment->first_damaged);
}

static void
warn_of_new_problem(const struct log_object *object, const struct log_object *old)
{
    char *problem = describe_problem(object), *known = old ? describe_problem(old) : NULL;
    if (problem && !str_equal(problem, known)) {
        LOG_WARN("a part of job history is unusable", "error", problem);
    }
    free(problem);
    free(known);
}

/* 'old' is the ConfigMap's last version, or NULL. */
static void
decode(struct job_log *log, struct log_object *object, const struct store_change *change,
       const struct log_object *old)
{
    struct buf text = {0};
    object->problem = log_map_decode(&object->map, change->meta, change->json, &text);
    if (!object->problem && object->map.kind == LOG_SEGMENT) {
        object->problem = segment_decode(&object->segment, text.data, old ? old->segment.n_jobs : 0,
                                         log->listener->stored, log->aux);
    } else if (!object->problem) {
        object->problem = sums_page_decode(&object->page, text.data);
    }
    if (object->problem) {
        free(object->map.packed);
        object->map.packed = NULL;
    }
    buf_destroy(&text);
    warn_of_new_problem(object, old);
}

static void
announce(struct job_log *log)
{
    if (last_page(log)) {
        earlier_usage_prune(&log->earlier, &last_page(log)->state);
    }
    log->listener->changed(log->aux);
}

static void
on_change(void *aux, const struct store_change *change)
{
    struct job_log *log = aux;
    struct log_map map = {0};
    if (log_map_parse_name(change->meta->name, &map.kind, &map.number)) {
        struct log_object *old = table_remove(&log->objects, NULL, change->meta->name);
        if (change->new) {
            struct log_object *object = xcalloc(1, sizeof *object);
            object->map = map;
            decode(log, object, change, old);
            table_put(&log->objects, NULL, object->map.meta->name, object);
        }
        object_destroy(old);
        sort_objects(log);
    } else {
        earlier_usage_observe(&log->earlier, change);
    }
    if (log->loaded) {
        announce(log);
    }
}

static void
on_listed(void *aux)
{
    struct job_log *log = aux;
    log->loaded = true;
    announce(log);
}

struct job_log *
job_log_create(struct cache *cache, const struct job_log_listener *listener, void *aux)
{
    static const struct informer_ops ops = {.listed = on_listed};
    struct job_log *log = xmalloc(sizeof *log);
    *log = (struct job_log){cache_own_config_maps(cache), listener, .aux = aux};
    store_subscribe(log->store, on_change, log);
    store_observe(log->store, &ops, log);
    return log;
}

void
job_log_destroy(struct job_log *log)
{
    TABLE_DESTROY_WITH(&log->objects, object_destroy);
    earlier_usage_destroy(&log->earlier);
    VEC_DESTROY(&log->segments);
    VEC_DESTROY(&log->summed_segments);
    VEC_DESTROY(&log->pages);
    free(log);
}

bool
job_log_is_loaded(const struct job_log *log)
{
    return log->loaded;
}

const char *
job_log_list_error(const struct job_log *log)
{
    return informer_list_error(log->store->informer);
}

const segment_vec *
job_log_segments(const struct job_log *log)
{
    return &log->segments;
}

const struct segment *
job_log_summed_segment(const struct job_log *log)
{
    VEC_FOR_EACH (segment, &log->summed_segments) {
        if (log_map_may_delete(&(*segment)->map)) {
            return *segment;
        }
    }
    return NULL;
}

const sums_page_vec *
job_log_pages(const struct job_log *log)
{
    return &log->pages;
}

static void
ignore_usage(void *aux UNUSED, const struct daily_usage *usage UNUSED)
{
}

struct sums_state
job_log_state(const struct job_log *log, daily_usage_visit *visit, void *aux)
{
    struct sums_state state = {0};
    if (last_page(log)) {
        return last_page(log)->state;
    }
    earlier_usage_hand_over(&log->earlier, &state, visit ? visit : ignore_usage, aux);
    return state;
}

uint64_t
job_log_summed_through(const struct job_log *log)
{
    return last_page(log) ? last_page(log)->state.through : 0;
}

usec_t
job_log_counts_from(const struct job_log *log)
{
    return job_log_state(log, NULL, NULL).counts_from;
}

static struct log_object *
find_object(const struct job_log *log, enum log_map_kind kind, uint64_t number)
{
    char *name = log_map_name(kind, number);
    struct log_object *object = table_find(&log->objects, NULL, atom_find(name));
    free(name);
    return object;
}

uint64_t
job_log_next_number(const struct job_log *log, enum log_map_kind kind)
{
    uint64_t number = last_page(log) ? last_page(log)->map.number : 0;
    if (kind == LOG_SEGMENT) {
        number = log->segments.n ? log->segments.items[log->segments.n - 1]->map.number
                                 : job_log_summed_through(log);
    }
    do {
        number++;
    } while (find_object(log, kind, number));
    return number;
}

void
job_log_leave_alone(struct job_log *log, enum log_map_kind kind, uint64_t number)
{
    struct log_object *object = find_object(log, kind, number);
    if (object) {
        object->map.left_alone = true;
    }
}

const struct segment_entry *
job_log_find(const struct job_log *log, const char *workload_uid, usec_t since)
{
    uint64_t key = segment_key(workload_uid);
    for (size_t i = log->segments.n; i--;) {
        const struct segment *segment = log->segments.items[i];
        const struct segment_entry *entry =
            segment->newest >= since ? segment_find(segment, key) : NULL;
        if (entry) {
            return entry;
        }
    }
    return NULL;
}

bool
job_log_is_replaced(const struct job_log *log, const struct past_job *job)
{
    const struct segment_entry *latest =
        job_result_is_final(job->result)
            ? NULL
            : job_log_find(log, job->workload_uid, job->ended - CLOCK_SKEW);
    return latest && latest->revision > past_job_revision(job);
}

/* Passes on what lies in a period. */
struct usage_reader {
    usec_t from, to, counts_from;
    daily_usage_visit *visit;
    void *aux;
};

static void
visit_day(void *reader_, const struct daily_usage *usage)
{
    const struct usage_reader *reader = reader_;
    if (usage->day >= reader->from && usage->day < reader->to) {
        reader->visit(reader->aux, usage);
    }
}

static void
visit_job(void *reader_, const struct past_job *job)
{
    const struct usage_reader *reader = reader_;
    past_job_usage(job, MAX(reader->from, reader->counts_from), reader->to, reader->visit,
                   reader->aux);
}

void
job_log_earlier_usage(const struct job_log *log, usec_t from, usec_t to, daily_usage_visit *visit,
                      void *aux)
{
    struct usage_reader reader = {from, to, 0, visit, aux};
    struct sums_state state = job_log_state(log, visit_day, &reader);
    earlier_usage_read(&log->earlier, &state, from, to, visit, aux);
}

void
job_log_usage(const struct job_log *log, usec_t from, usec_t to, daily_usage_visit *visit,
              void *aux)
{
    struct usage_reader reader = {from, to, job_log_counts_from(log), visit, aux};
    job_log_earlier_usage(log, from, to, visit, aux);
    VEC_FOR_EACH (page, &log->pages) {
        sums_page_read(*page, from, to, visit, aux);
    }
    VEC_FOR_EACH (segment, &log->segments) {
        if ((*segment)->newest >= from) {
            segment_read(*segment, 0, visit_job, &reader);
        }
    }
}

void
job_log_problems(const struct job_log *log, void (*visit)(void *aux, const char *problem),
                 void *aux)
{
    TABLE_FOR_EACH (const struct log_object, object, &log->objects) {
        char *problem = describe_problem(object);
        if (problem) {
            visit(aux, problem);
        }
        free(problem);
    }
}
