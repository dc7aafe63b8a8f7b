#include "rows.h"

#include <inttypes.h>
#include <string.h>

#include "cli/csv.h"
#include "usher/model/demand.h"
#include "usher/model/workload.h"

struct row {
    const struct workload *workload;
    const struct demand *demand;
    atom_t pod_sets; /* As JSON, if columns cannot say it all. */
    usec_t submit, start, end;
    int32_t limit;
};

typedef VEC(const struct limit_range *) range_vec;

struct rows {
    usec_t since;
    VEC(struct row) list;
    struct table resources;       /* Atoms, by (NULL, themselves). */
    struct table ranges;          /* range_vecs, by (NULL, namespace). */
    struct table runtime_classes; /* By (NULL, name). */
    struct table deadlines;       /* Of Jobs, in seconds, by (NULL, UID). */
    void *parts;
};

struct rows *
rows_create(usec_t since)
{
    struct rows *rows = xcalloc(1, sizeof *rows);
    rows->since = since;
    rows->parts = rc_new(0);
    return rows;
}

void
rows_destroy(struct rows *rows)
{
    if (rows) {
        TABLE_FOR_EACH (range_vec, ranges, &rows->ranges) {
            VEC_DESTROY(ranges);
        }
        VEC_DESTROY(&rows->list);
        table_destroy(&rows->resources);
        table_destroy(&rows->ranges);
        table_destroy(&rows->runtime_classes);
        table_destroy(&rows->deadlines);
        rc_unref(rows->parts);
        free(rows);
    }
}

void
rows_add_limit_range(struct rows *rows, const cJSON *object)
{
    const struct limit_range *range = rc_adopt(rows->parts, limit_range_decode(object));
    range_vec *ranges = table_find(&rows->ranges, NULL, range->meta.namespace);
    if (!ranges) {
        ranges = rc_array(rows->parts, 1, sizeof *ranges);
        table_put(&rows->ranges, NULL, range->meta.namespace, ranges);
    }
    VEC_PUSH(ranges, range);
}

void
rows_add_runtime_class(struct rows *rows, const cJSON *object)
{
    const struct runtime_class *class = rc_adopt(rows->parts, runtime_class_decode(object));
    table_put(&rows->runtime_classes, NULL, class->meta.name, class);
}

void
rows_add_job(struct rows *rows, const cJSON *object)
{
    int32_t deadline = json_int32(object, "spec.activeDeadlineSeconds", 0);
    atom_t uid = deadline > 0 ? rc_atom(rows->parts, json_string(object, "metadata.uid")) : NULL;
    if (uid) {
        table_put(&rows->deadlines, NULL, uid, table_number((uint64_t) deadline));
    }
}

static bool
fits_columns(const struct demand *demand)
{
    const struct pod_demand *pods = &demand->items[0];
    return demand->n == 1 && !pods->min_count && pods->node.n &&
           pods->topology->mode == TOPOLOGY_UNSET && !pods->topology->n_layers &&
           !pods->spec->node_selector.n && !pods->spec->tolerations.n && !pods->spec->has_affinity;
}

/* Keeps only what decides where its pods go: no image, command or variable. */
static void
add_pod_set(cJSON *array, const struct pod_demand *pods, const cJSON *stored)
{
    static const char *const set_keys[] = {"name", "count", "minCount", "topologyRequest"};
    static const char *const spec_keys[] = {"nodeSelector", "tolerations"};
    const cJSON *stored_spec = json_get(stored, "template.spec");
    cJSON *set = json_add_object(array, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(set_keys); i++) {
        json_add(set, set_keys[i], json_copy(json_member(stored, set_keys[i])));
    }
    cJSON *spec = json_ensure(set, "template.spec");
    for (size_t i = 0; i < ARRAY_SIZE(spec_keys); i++) {
        json_add(spec, spec_keys[i], json_copy(json_member(stored_spec, spec_keys[i])));
    }
    if (pods->spec->has_affinity) {
        json_add(json_add_object(spec, "affinity"), "nodeAffinity",
                 json_copy(json_get(stored_spec, "affinity.nodeAffinity")));
    }
    cJSON *container = json_add_object(json_add_array(spec, "containers"), NULL);
    cJSON *requests = json_ensure(container, "resources.requests");
    VEC_FOR_EACH (amount, &pods->node) {
        json_add_string(requests, amount->resource,
                        amount_format(amount->resource, amount->value).text);
    }
}

static atom_t
encode_pod_sets(struct rows *rows, const struct demand *demand, const cJSON *object)
{
    cJSON *array = json_new_array();
    const cJSON *stored = json_first(json_get(object, "spec.podSets"));
    VEC_FOR_EACH (pods, demand) {
        add_pod_set(array, pods, stored);
        stored = stored->next;
    }
    char *text = json_to_string(array);
    atom_t atom = rc_atom(rows->parts, text);
    free(text);
    json_free(array);
    return atom;
}

static const struct demand *
compute_demand(struct rows *rows, const struct workload *workload)
{
    struct demand_context context = {.runtime_classes = &rows->runtime_classes};
    const range_vec *ranges = table_find(&rows->ranges, NULL, workload->meta.namespace);
    if (ranges) {
        context.limit_ranges.items = ranges->items;
        context.limit_ranges.n = ranges->n;
    }
    return rc_adopt(rows->parts,
                    demand_compute(workload->pod_sets, &(reclaimable_span){0}, &context));
}

void
rows_add_workload(struct rows *rows, const cJSON *object)
{
    const struct workload *workload = workload_decode(object);
    struct row row = {
        .workload = workload,
        .submit = workload->queued_at ? workload->queued_at : workload->meta.created,
        .limit = (int32_t) (uintptr_t) table_find(&rows->deadlines, NULL, workload->owner.uid),
    };
    if (workload->meta.error || row.submit < rows->since ||
        !workload_last_run(workload, &row.start, &row.end)) {
        rc_unref(workload);
        return;
    }
    rc_adopt(rows->parts, workload);
    if (workload->max_exec_seconds && (!row.limit || workload->max_exec_seconds < row.limit)) {
        row.limit = workload->max_exec_seconds;
    }
    row.demand = compute_demand(rows, workload);
    if (fits_columns(row.demand)) {
        VEC_FOR_EACH (amount, &row.demand->items[0].node) {
            table_put(&rows->resources, NULL, amount->resource, amount->resource);
        }
    } else {
        row.pod_sets = encode_pod_sets(rows, row.demand, object);
    }
    VEC_PUSH(&rows->list, row);
}

static int
compare_rows(const void *a_, const void *b_)
{
    const struct row *a = a_, *b = b_;
    return a->submit != b->submit ? COMPARE(a->submit, b->submit)
                                  : strcmp(a->workload->meta.name, b->workload->meta.name);
}

static void
add_text(struct buf *out, const char *text)
{
    buf_add_char(out, ',');
    csv_add_text(out, text);
}

/* 0 is an empty cell. */
static void
add_count(struct buf *out, int32_t count)
{
    buf_printf(out, ",%.0" PRId32, count);
}

static void
print_row(const struct rows *rows, const struct row *row, struct buf *out)
{
    const struct workload *workload = row->workload;
    const struct pod_demand *pods = row->pod_sets ? NULL : &row->demand->items[0];
    csv_add_text(out, str_or(workload->owner.name, workload->meta.name));
    add_text(out, workload->meta.namespace);
    add_text(out, workload->queue_name);
    buf_printf(out, ",%" PRId32 ",%s,%s,%s", workload->priority.value,
               usec_format_micro(row->submit).text, usec_format(row->start).text,
               usec_format(row->end).text);
    add_count(out, row->limit);
    add_count(out, workload->expected_seconds);
    add_count(out, pods ? pods->count : 0);
    TABLE_FOR_EACH (const char, resource, &rows->resources) {
        int64_t amount = pods ? amounts_get(&pods->node, resource) : 0;
        add_text(out, amount ? amount_format(resource, amount).text : NULL);
    }
    add_text(out, row->pod_sets);
    buf_add_char(out, '\n');
}

size_t
rows_print(struct rows *rows, struct buf *out)
{
    VEC_SORT(&rows->list, compare_rows);
    buf_add_string(out, "name,namespace,queue,priority,submit,start,end,limit,expected,pods");
    TABLE_FOR_EACH (const char, resource, &rows->resources) {
        add_text(out, resource);
    }
    buf_add_string(out, ",pod_sets\n");
    VEC_FOR_EACH (row, &rows->list) {
        print_row(rows, row, out);
    }
    return rows->list.n;
}
