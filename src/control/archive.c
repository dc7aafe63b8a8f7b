#include "archive_state.h"

#include <string.h>

#include "defaults.h"
#include "usher/base/log.h"

const struct kube_resource config_maps = {"", "v1", "configmaps", "ConfigMap"};

static void
clear_content(struct sheet *sheet)
{
    VEC_FOR_EACH (name, &sheet->parts) {
        atom_unref(*name);
    }
    VEC_DESTROY(&sheet->parts);
    free(sheet->text);
    sheet->text = NULL;
}

void
archive_forget(struct archive *archive, struct sheet *sheet)
{
    table_remove(&archive->sheets, NULL, sheet->meta->name);
    clear_content(sheet);
    rc_unref(sheet->meta);
    free(sheet);
}

static void
move_text(struct sheet *sheet, struct buf *text)
{
    if (sheet) {
        buf_add_string(text, str_or(sheet->text, ""));
        free(sheet->text);
        sheet->text = NULL;
    }
}

/* A part that is missing shows in the checksum. */
static void
read_record(struct archive *archive, struct sheet *sheet)
{
    struct buf text = {0};
    move_text(sheet, &text);
    VEC_FOR_EACH (name, &sheet->parts) {
        move_text(table_find(&archive->sheets, NULL, *name), &text);
    }
    sheet->verdict = sched_history_load(archive->control->sched, buf_string(&text), &sheet->span,
                                        &sheet->problem);
    sheet->state = sheet->verdict == HISTORY_SOUND ? SHEET_SOUND : SHEET_UNUSABLE;
    buf_destroy(&text);
    if (sheet->state == SHEET_UNUSABLE) {
        LOG_WARN("a record of usage history is unusable and is set aside", "namespace",
                 sheet->meta->namespace, "configMap", sheet->meta->name, "error", sheet->problem);
        archive_wake(archive);
    }
}

static void
take_content(struct archive *archive, struct sheet *sheet, const char *text, const char *parts,
             bool is_part)
{
    clear_content(sheet);
    sheet->text = xstrdup(text);
    char *names = xstrdup(parts), *rest = names;
    for (char *name; (name = strsep(&rest, " "));) {
        if (*name) {
            VEC_PUSH(&sheet->parts, atom_new(name));
        }
    }
    free(names);
    sheet->state = is_part ? SHEET_PART : SHEET_UNREAD;
    if (!is_part && (!sheet->parts.n || informer_is_synced(archive->informer))) {
        read_record(archive, sheet);
    }
}

static struct sheet *
find_sheet(const struct archive *archive, const cJSON *object)
{
    return table_find(&archive->sheets, NULL, atom_find(json_string(object, "metadata.name")));
}

static void
on_changed(void *aux, const cJSON *object)
{
    struct archive *archive = aux;
    struct meta *meta = rc_new(sizeof *meta);
    meta_decode(meta, object, meta);
    struct sheet *sheet = find_sheet(archive, object);
    if (!sheet) {
        sheet = xcalloc(1, sizeof *sheet);
        table_put(&archive->sheets, NULL, meta->name, sheet);
    }
    rc_unref(sheet->meta);
    sheet->meta = meta;
    sheet->listed = true;
    sheet->labelled = meta_label(object, LABEL_SET_ASIDE) != NULL;

    const char *text = str_or(json_string(object, "data.record"), "");
    const char *parts = str_or(json_string(object, "data.parts"), "");
    uint64_t content = hash_string(parts, hash_string(text, 0)) | 1;
    if (content != sheet->content) {
        sheet->content = content;
        take_content(archive, sheet, text, parts,
                     str_equal(meta_label(object, LABEL_HISTORY), "part"));
    }
}

static void
on_deleted(void *aux, const cJSON *object)
{
    struct sheet *sheet = find_sheet(aux, object);
    if (sheet && str_equal(sheet->meta->uid, json_string(object, "metadata.uid"))) {
        archive_forget(aux, sheet);
    }
}

static void
on_listing(void *aux)
{
    struct archive *archive = aux;
    TABLE_FOR_EACH (struct sheet, sheet, &archive->sheets) {
        sheet->listed = false;
    }
}

static void
on_listed(void *aux)
{
    struct archive *archive = aux;
    TABLE_FOR_EACH (struct sheet, sheet, &archive->sheets) {
        if (!sheet->listed) {
            archive_forget(archive, sheet);
        } else if (sheet->state == SHEET_UNREAD) {
            read_record(archive, sheet);
        }
    }
    archive->loaded = true;
    control_wake(archive->control);
}

struct archive *
archive_create(struct control *control)
{
    static const struct informer_ops ops = {on_listing, on_listed, on_changed, on_deleted};
    if (!control->config->sched.history.window) {
        return NULL;
    }
    struct archive *archive = xcalloc(1, sizeof *archive);
    struct informer_options options = {
        .resource = &config_maps,
        .namespace = control->config->namespace,
        .label_selector = LABEL_HISTORY,
    };
    archive->control = control;
    archive->informer = informer_create(control->client, &options, &ops, archive);
    return archive;
}

void
archive_destroy(struct archive *archive)
{
    if (archive) {
        archive_stop_saving(archive);
        informer_destroy(archive->informer);
        TABLE_FOR_EACH (struct sheet, sheet, &archive->sheets) {
            archive_forget(archive, sheet);
        }
        free(archive);
    }
}

/* A namespace that does not exist has no records, and no Role that would let them be listed. */
bool
archive_is_loading(const struct archive *archive)
{
    return archive && !archive->loaded && !archive->resumed &&
           control_get(archive->control, STORE_NAMESPACES, NULL,
                       archive->control->config->namespace);
}

/* When a workload that still shows its admission stopped running, or USEC_NEVER.  The job's own
 * word comes first, since the Workload may have been told much later. */
static usec_t
run_end(const struct unit *unit)
{
    const struct condition *finished = unit_is(unit, WORKLOAD_FINISHED);
    if (unit->job && unit->job->finished_at) {
        return unit->job->finished_at;
    }
    if (finished) {
        return finished->since;
    }
    return !unit->job && unit->workload->extras->deleted_at ? unit->workload->extras->deleted_at
                                                            : USEC_NEVER;
}

static void
report_end(const struct unit *unit, usec_t end)
{
    const struct workload *workload = unit->workload;
    const struct condition *reserved = unit_is(unit, WORKLOAD_QUOTA_RESERVED);
    if (unit->entry) {
        sched_history_add_end(unit->control->sched, unit->entry, NULL, end);
    } else if (reserved) {
        /* At the end all its pods may count as reclaimable, but they did run. */
        struct sched_workload facts = {
            .namespace = unit->namespace,
            .name = workload->meta.name,
            .local_queue = workload->queue_name,
            .demand = defaults_demand(unit, &(reclaimable_span){0}),
            .admission = workload->admission,
            .reserved_at = reserved->since,
            .pods_ready = true,
        };
        sched_history_add_end(unit->control->sched, NULL, &facts, end);
        rc_unref(facts.demand);
    }
}

void
archive_before_pass(struct archive *archive, usec_t now)
{
    if (!archive || archive->resumed) {
        return;
    }
    struct control *control = archive->control;
    usec_t start = sched_history_gap_start(control->sched, now);
    LIST_FOR_EACH (link, &control->units) {
        const struct unit *unit = CONTAINER_OF(link, struct unit, link);
        usec_t end = unit->workload && unit->workload->admission ? run_end(unit) : USEC_NEVER;
        if (end != USEC_NEVER && (end > start || unit->entry)) {
            report_end(unit, end);
        }
    }
    archive->resumed = true;
    archive_start_saving(archive);
    if (!control_get(control, STORE_NAMESPACES, NULL, control->config->namespace)) {
        archive->warned = true;
        LOG_WARN("usage history cannot be stored until its namespace exists", "namespace",
                 control->config->namespace);
    }
}
