#include "history_store.h"

#include <string.h>

#include "control/workload/pod_defaults.h"
#include "history_state.h"
#include "usher/base/log.h"

static void
clear_content(struct history_map *map)
{
    VEC_DESTROY_WITH(&map->parts, atom_unref);
    free(map->text);
    map->text = NULL;
}

void
history_store_forget(struct history_store *history, struct history_map *map)
{
    if (map) {
        table_remove(&history->maps, NULL, map->meta->name);
        clear_content(map);
        free(map);
    }
}

static void
move_text(struct history_map *map, struct buf *text)
{
    if (map) {
        buf_add_string(text, str_or(map->text, ""));
        free(map->text);
        map->text = NULL;
    }
}

/* Gives the record's text to the scheduler.  A missing part makes the checksum fail. */
static void
read_record(struct history_store *history, struct history_map *map)
{
    struct buf text = {0};
    move_text(map, &text);
    VEC_FOR_EACH (name, &map->parts) {
        move_text(table_find(&history->maps, NULL, *name), &text);
    }
    map->verdict =
        sched_history_load(history->records->sched, buf_string(&text), &map->span, &map->problem);
    map->state = map->verdict == HISTORY_SOUND ? MAP_USABLE : MAP_UNUSABLE;
    buf_destroy(&text);
    if (map->state == MAP_UNUSABLE) {
        LOG_WARN("a record of usage history is unusable and is set aside", "namespace",
                 map->meta->namespace, "configMap", map->meta->name, "error", map->problem);
        history_store_wake(history);
    }
}

static void
take_content(struct history_store *history, struct history_map *map, const char *text,
             const char *parts, bool is_part)
{
    clear_content(map);
    map->text = xstrdup(text);
    char *names = xstrdup(parts), *rest = names;
    for (char *name; (name = strsep(&rest, " "));) {
        if (*name) {
            VEC_PUSH(&map->parts, atom_new(name));
        }
    }
    free(names);
    map->state = is_part ? MAP_PART : MAP_UNREAD;
    if (!is_part && (!map->parts.n || !store_is_listing(&history->store))) {
        read_record(history, map);
    }
}

static const void *
decode_meta(const struct store_type *type UNUSED, const cJSON *object)
{
    struct meta *meta = rc_new(sizeof *meta);
    meta_decode(meta, object, meta);
    return meta;
}

static void
on_change(void *aux, const struct store_change *change)
{
    struct history_store *history = aux;
    const cJSON *object = change->json;
    struct history_map *map = table_find(&history->maps, NULL, change->meta->name);
    if (!change->new) {
        history_store_forget(history, map);
        return;
    }
    if (!map) {
        map = xcalloc(1, sizeof *map);
        table_put(&history->maps, NULL, change->meta->name, map);
    }
    map->meta = change->meta;
    map->labelled = meta_label(object, LABEL_SET_ASIDE) != NULL;

    const char *text = str_or(json_string(object, "data.record"), "");
    const char *parts = str_or(json_string(object, "data.parts"), "");
    uint64_t content = hash_string(parts, hash_string(text, 0)) | 1;
    if (content != map->content) {
        map->content = content;
        take_content(history, map, text, parts,
                     str_equal(meta_label(object, LABEL_HISTORY), "part"));
    }
}

static void
on_listed(void *aux)
{
    struct history_store *history = aux;
    TABLE_FOR_EACH (struct history_map, map, &history->maps) {
        if (map->state == MAP_UNREAD &&
            !table_find(&history->store.unlisted, map->meta->namespace, map->meta->name)) {
            read_record(history, map);
        }
    }
    history->loaded = true;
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
    history->type = (struct store_type){{"", "v1", "configmaps", "ConfigMap"},
                                        records->runtime->config->namespace,
                                        LABEL_HISTORY,
                                        .decode = decode_meta};
    store_init(&history->store, records->runtime->client, &history->type);
    store_subscribe(&history->store, on_change, history);
    store_observe(&history->store, &ops, history);
    store_start(&history->store);
    return history;
}

void
history_store_destroy(struct history_store *history)
{
    if (history) {
        history_store_stop_saving(history);
        TABLE_FOR_EACH (struct history_map, map, &history->maps) {
            history_store_forget(history, map);
        }
        store_destroy(&history->store);
        free(history);
    }
}

/* A namespace that does not exist has no records, and no Role that would let them be listed. */
bool
history_store_is_loading(const struct history_store *history)
{
    return history && !history->loaded && !history->resumed &&
           store_get(history->records->cache->namespaces, NULL, history->type.namespace);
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
    history_store_start_saving(history);
    if (!store_get(records->cache->namespaces, NULL, history->type.namespace)) {
        history->warned = true;
        LOG_WARN("usage history cannot be stored until its namespace exists", "namespace",
                 history->type.namespace);
    }
}
