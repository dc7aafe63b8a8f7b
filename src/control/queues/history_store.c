#include "history_store.h"

#include <string.h>

#include "control/cache/own_config_maps.h"
#include "control/workload/pod_defaults.h"
#include "history_state.h"
#include "usher/base/log.h"

const char *const history_track_names[HISTORY_N_TRACKS] = {"period", "day"};

struct history_map *
history_map_find(const struct history_store *history, const char *name)
{
    return table_find(&history->maps, NULL, atom_find(name));
}

/* A part that has its text again was replaced after the record had been read. */
bool
history_map_is_intact(const struct history_store *history, const struct history_map *map)
{
    VEC_FOR_EACH (name, &map->parts) {
        const struct history_map *part = history_map_find(history, *name);
        if (!part || part->meta->deleting || part->text) {
            return false;
        }
    }
    return map->state == MAP_USABLE && !map->meta->deleting;
}

/* Two leaders may each have closed the same stretch of time, and only one record of it counts. */
static bool
is_same_record(const struct history_span *a, const struct history_span *b)
{
    return a->track == b->track && a->open == b->open &&
           (a->open ? a->start == b->start && a->end == b->end
                    : a->start < b->end && b->start < a->end);
}

bool
history_is_stored(const struct history_store *history, const struct history_span *span)
{
    TABLE_FOR_EACH (const struct history_map, map, &history->maps) {
        if (is_same_record(&map->span, span) && history_map_is_intact(history, map)) {
            return true;
        }
    }
    return false;
}

bool
history_may_write(const struct history_store *history)
{
    return cache_may_write(history->records->cache) && !store_is_listing(history->store);
}

static void
wake_writers(struct history_store *history)
{
    if (history->resumed) {
        history_save_wake(history);
        history_cleanup_wake(history);
    }
}

static void
clear_content(struct history_map *map)
{
    VEC_DESTROY_WITH(&map->parts, atom_unref);
    free(map->text);
    map->text = NULL;
}

static void
map_destroy(struct history_map *map)
{
    clear_content(map);
    atom_unref(map->history_label);
    atom_unref(map->set_aside_label);
    free(map);
}

static void
set_aside(struct history_map *map, enum history_verdict verdict, const char *problem)
{
    map->state = MAP_UNUSABLE;
    map->verdict = verdict;
    map->problem = problem;
    LOG_WARN("a record of usage history is unusable and is set aside", "namespace",
             map->meta->namespace, "configMap", map->meta->name, "error", problem);
}

static struct history_map *
find_part(const struct history_store *history, atom_t name)
{
    struct history_map *part = history_map_find(history, name);
    return part && part->state == MAP_PART ? part : NULL;
}

/* Gives the record's text to the scheduler.  A missing part makes the checksum fail, so a record
 * that fails keeps its text until that part comes. */
static void
read_record(struct history_store *history, struct history_map *map)
{
    struct buf text = {0};
    buf_add_string(&text, map->text);
    VEC_FOR_EACH (name, &map->parts) {
        const struct history_map *part = find_part(history, *name);
        buf_add_string(&text, part ? str_or(part->text, "") : "");
    }
    const char *problem;
    enum history_verdict verdict =
        sched_history_load(history->records->sched, buf_string(&text), &map->span, &problem);
    buf_destroy(&text);
    if (verdict != HISTORY_SOUND) {
        set_aside(map, verdict, problem);
        return;
    }
    map->state = MAP_USABLE;
    free(map->text);
    map->text = NULL;
    VEC_FOR_EACH (name, &map->parts) {
        struct history_map *part = find_part(history, *name);
        if (part) {
            clear_content(part);
        }
    }
}

static void
offer_record(struct history_store *history, struct history_map *map)
{
    map->state = MAP_UNREAD;
    if (!map->parts.n || !store_is_listing(history->store)) {
        read_record(history, map);
    }
}

static void
take_content(struct history_store *history, struct history_map *map, const char *text,
             const char *parts)
{
    clear_content(map);
    map->text = xstrdup(text);
    map->reported = false;
    if (!*text) {
        set_aside(map, HISTORY_DAMAGED, "it has no key \"record\"");
    } else if (str_has_prefix(map->meta->name, HISTORY_PART_PREFIX)) {
        map->state = MAP_PART;
        TABLE_FOR_EACH (struct history_map, record, &history->maps) {
            if (record->state == MAP_UNUSABLE && ATOMS_CONTAIN(&record->parts, map->meta->name)) {
                offer_record(history, record);
            }
        }
    } else {
        char *names = xstrdup(parts), *rest = names;
        for (char *name; (name = strsep(&rest, " "));) {
            if (*name) {
                VEC_PUSH(&map->parts, atom_new(name));
            }
        }
        free(names);
        offer_record(history, map);
    }
}

/* Whether history_save.c could have chosen the name.  A copy like "usher-usage-day-open-backup" is
 * somebody else's. */
static bool
is_own_name(const char *name)
{
    static const struct {
        const char *prefix, *rest;
    } forms[] = {
        {HISTORY_PART_PREFIX, "0123456789abcdef-"},
        {HISTORY_NAME_PREFIX "period-open", "0123456789-"},
        {HISTORY_NAME_PREFIX "period-", "0123456789-"},
        {HISTORY_NAME_PREFIX "day-open", "0123456789-"},
        {HISTORY_NAME_PREFIX "day-", "0123456789-"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        if (str_has_prefix(name, forms[i].prefix)) {
            const char *rest = name + strlen(forms[i].prefix);
            return !rest[strspn(rest, forms[i].rest)];
        }
    }
    return false;
}

static void
on_change(void *aux, const struct store_change *change)
{
    struct history_store *history = aux;
    const cJSON *object = change->json;
    if (!is_own_name(change->meta->name)) {
        return;
    }
    wake_writers(history);
    if (!change->new) {
        map_destroy(table_remove(&history->maps, NULL, change->meta->name));
        return;
    }
    struct history_map *map = history_map_find(history, change->meta->name);
    if (!map) {
        map = xcalloc(1, sizeof *map);
        table_put(&history->maps, NULL, change->meta->name, map);
    }
    map->meta = change->meta;
    atom_set(&map->history_label, meta_label(object, LABEL_HISTORY));
    atom_set(&map->set_aside_label, meta_label(object, LABEL_SET_ASIDE));

    const char *text = str_or(json_string(object, "data.record"), "");
    const char *parts = str_or(json_string(object, "data.parts"), "");
    uint64_t content = hash_string(parts, hash_string(text, 0)) | 1;
    if (content != map->content) {
        map->content = content;
        take_content(history, map, text, parts);
    }
}

static void
on_listed(void *aux)
{
    struct history_store *history = aux;
    TABLE_FOR_EACH (struct history_map, map, &history->maps) {
        if (map->state == MAP_UNREAD &&
            !table_find(&history->store->unlisted, map->meta->namespace, map->meta->name)) {
            read_record(history, map);
        }
    }
    history->loaded = true;
    wake_writers(history);
    runtime_wake(history->runtime);
}

struct history_store *
history_store_create(struct records *records)
{
    static const struct informer_ops ops = {.listed = on_listed};
    if (!records->runtime->config->sched.history.window) {
        return NULL;
    }
    struct history_store *history = xcalloc(1, sizeof *history);
    history->records = records;
    history->runtime = records->runtime;
    history->store = cache_own_config_maps(records->cache);
    history_save_init(history);
    history_cleanup_init(history);
    store_subscribe(history->store, on_change, history);
    store_observe(history->store, &ops, history);
    return history;
}

void
history_store_destroy(struct history_store *history)
{
    if (history) {
        history_save_destroy(history);
        history_cleanup_destroy(history);
        TABLE_DESTROY_WITH(&history->maps, map_destroy);
        free(history);
    }
}

/* A namespace that does not exist has no records, and no Role that would let them be listed. */
bool
history_store_is_loading(const struct history_store *history)
{
    return history && !history->loaded && !history->resumed &&
           own_namespace_exists(history->records->cache);
}

/* When a workload that still shows its admission stopped running, or USEC_NEVER.  The job's finish
 * time is preferred, because the Workload may have been marked much later. */
static usec_t
run_end(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    const struct condition *finished = record_condition(record, WORKLOAD_FINISHED);
    if (job && job->finished_at) {
        return job->finished_at;
    }
    if (finished) {
        return finished->since;
    }
    return !job && record->workload->extras->deleted_at ? record->workload->extras->deleted_at
                                                        : USEC_NEVER;
}

static void
report_end(const struct workload_record *record, usec_t end)
{
    const struct workload *workload = record->workload;
    const struct condition *reserved = record_condition(record, WORKLOAD_QUOTA_RESERVED);
    if (record->entry) {
        sched_history_add_end(record->records->sched, record->entry, NULL, end);
    } else if (reserved) {
        /* No pod counts as reclaimable here, because even those that are so by the end did run. */
        struct sched_workload run = {
            .namespace = record->namespace,
            .name = workload->meta.name,
            .local_queue = workload->queue_name,
            .demand = record_demand(record, &(reclaimable_span){0}),
            .admission = workload->admission,
            .reserved_at = reserved->since,
            .pods_ready = true,
        };
        sched_history_add_end(record->records->sched, NULL, &run, end);
        rc_unref(run.demand);
    }
}

void
history_store_before_pass(struct history_store *history, usec_t now)
{
    if (!history || history->resumed) {
        return;
    }
    struct records *records = history->records;
    usec_t start = sched_history_gap_start(records->sched, now);
    RECORDS_FOR_EACH (record, records) {
        usec_t end = record->workload && record->workload->admission ? run_end(record) : USEC_NEVER;
        if (end != USEC_NEVER && (end > start || record->entry)) {
            report_end(record, end);
        }
    }
    history->resumed = true;
    if (!own_namespace_exists(records->cache)) {
        LOG_WARN("usage history cannot be stored until its namespace exists", "namespace",
                 history->store->type->namespace);
    }
}

void
history_store_after_pass(struct history_store *history, usec_t now)
{
    if (history && now >= history->next_save) {
        usec_t interval = history->runtime->config->sched.history.interval;
        history->next_save = now - now % interval + interval;
        history->savers[HISTORY_PERIODS].due = history->savers[HISTORY_DAYS].due = true;
        wake_writers(history);
    }
}
