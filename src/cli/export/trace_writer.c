#include "trace_writer.h"

#include <inttypes.h>
#include <string.h>

#include "cli/output/csv.h"
#include "usher/model/demand.h"
#include "usher/model/workload.h"

struct exported_job {
    const struct workload *workload;
    const struct demand *demand;
    atom_t pod_sets; /* As JSON, if fits_columns() is false. */
    usec_t submit, start, end;
    int32_t limit;
};

typedef VEC(const struct limit_range *) range_vec;

struct trace_writer {
    usec_t since;
    VEC(struct exported_job) jobs;
    struct table resources;       /* Atoms, by (NULL, themselves). */
    struct table ranges;          /* range_vecs, by (NULL, namespace). */
    struct table runtime_classes; /* By (NULL, name). */
    struct table deadlines;       /* Of Jobs, in seconds, by (NULL, UID). */
    void *owner;
};

struct trace_writer *
trace_writer_create(usec_t since)
{
    struct trace_writer *writer = xcalloc(1, sizeof *writer);
    writer->since = since;
    writer->owner = rc_new(0);
    return writer;
}

void
trace_writer_destroy(struct trace_writer *writer)
{
    if (writer) {
        TABLE_FOR_EACH (range_vec, ranges, &writer->ranges) {
            VEC_DESTROY(ranges);
        }
        VEC_DESTROY(&writer->jobs);
        table_destroy(&writer->resources);
        table_destroy(&writer->ranges);
        table_destroy(&writer->runtime_classes);
        table_destroy(&writer->deadlines);
        rc_unref(writer->owner);
        free(writer);
    }
}

void
trace_writer_add_limit_range(struct trace_writer *writer, const cJSON *object)
{
    const struct limit_range *range = rc_adopt(writer->owner, limit_range_decode(object));
    range_vec *ranges = table_find(&writer->ranges, NULL, range->meta.namespace);
    if (!ranges) {
        ranges = rc_array(writer->owner, 1, sizeof *ranges);
        table_put(&writer->ranges, NULL, range->meta.namespace, ranges);
    }
    VEC_PUSH(ranges, range);
}

void
trace_writer_add_runtime_class(struct trace_writer *writer, const cJSON *object)
{
    const struct runtime_class *class = rc_adopt(writer->owner, runtime_class_decode(object));
    table_put(&writer->runtime_classes, NULL, class->meta.name, class);
}

void
trace_writer_add_job(struct trace_writer *writer, const cJSON *object)
{
    int32_t deadline = json_int32(object, "spec.activeDeadlineSeconds", 0);
    atom_t uid = deadline > 0 ? rc_atom(writer->owner, json_string(object, "metadata.uid")) : NULL;
    if (uid) {
        table_put(&writer->deadlines, NULL, uid, table_number((uint64_t) deadline));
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

/* Copies only the fields that decide where pods go: no image, command or environment variable. */
static void
add_pod_set(cJSON *array, const struct pod_demand *pods, const cJSON *stored)
{
    static const char *const set_keys[] = {"name", "count", "minCount", "topologyRequest"};
    static const char *const spec_keys[] = {"nodeSelector", "tolerations"};
    const cJSON *stored_spec = json_get(stored, "template.spec");
    cJSON *set = json_add_object(array, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(set_keys); i++) {
        json_copy_member(set, set_keys[i], stored);
    }
    cJSON *spec = json_ensure(set, "template.spec");
    for (size_t i = 0; i < ARRAY_SIZE(spec_keys); i++) {
        json_copy_member(spec, spec_keys[i], stored_spec);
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
encode_pod_sets(struct trace_writer *writer, const struct demand *demand, const cJSON *object)
{
    cJSON *array = json_new_array();
    const cJSON *stored = json_first(json_get(object, "spec.podSets"));
    VEC_FOR_EACH (pods, demand) {
        add_pod_set(array, pods, stored);
        stored = stored->next;
    }
    atom_t atom = rc_adopt_string(writer->owner, json_to_string(array));
    json_free(array);
    return atom;
}

static const struct demand *
compute_demand(struct trace_writer *writer, const struct workload *workload)
{
    struct demand_context context = {.runtime_classes = &writer->runtime_classes};
    const range_vec *ranges = table_find(&writer->ranges, NULL, workload->meta.namespace);
    if (ranges) {
        context.limit_ranges.items = ranges->items;
        context.limit_ranges.n = ranges->n;
    }
    return rc_adopt(writer->owner,
                    demand_compute(workload->pod_sets, &(reclaimable_span){0}, &context));
}

void
trace_writer_add_workload(struct trace_writer *writer, const cJSON *object)
{
    const struct workload *workload = workload_decode(object);
    struct exported_job row = {
        .workload = workload,
        .submit = workload->queued_at ? workload->queued_at : workload->meta.created,
        .limit = (int32_t) (uintptr_t) table_find(&writer->deadlines, NULL, workload->owner.uid),
    };
    if (workload->meta.error || row.submit < writer->since ||
        !workload_last_run(workload, &row.start, &row.end)) {
        rc_unref(workload);
        return;
    }
    rc_adopt(writer->owner, workload);
    if (workload->max_exec_seconds && (!row.limit || workload->max_exec_seconds < row.limit)) {
        row.limit = workload->max_exec_seconds;
    }
    row.demand = compute_demand(writer, workload);
    if (fits_columns(row.demand)) {
        VEC_FOR_EACH (amount, &row.demand->items[0].node) {
            table_put(&writer->resources, NULL, amount->resource, amount->resource);
        }
    } else {
        row.pod_sets = encode_pod_sets(writer, row.demand, object);
    }
    VEC_PUSH(&writer->jobs, row);
}

static int
compare_rows(const void *a_, const void *b_)
{
    const struct exported_job *a = a_, *b = b_;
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
print_row(const struct trace_writer *writer, const struct exported_job *row, struct buf *out)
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
    TABLE_FOR_EACH (const char, resource, &writer->resources) {
        int64_t amount = pods ? amounts_get(&pods->node, resource) : 0;
        add_text(out, amount ? amount_format(resource, amount).text : NULL);
    }
    add_text(out, row->pod_sets);
    buf_add_char(out, '\n');
}

size_t
trace_writer_print(struct trace_writer *writer, struct buf *out)
{
    VEC_SORT(&writer->jobs, compare_rows);
    buf_add_string(out, "name,namespace,queue,priority,submit,start,end,limit,expected,pods");
    TABLE_FOR_EACH (const char, resource, &writer->resources) {
        add_text(out, resource);
    }
    buf_add_string(out, ",pod_sets\n");
    VEC_FOR_EACH (row, &writer->jobs) {
        print_row(writer, row, out);
    }
    return writer->jobs.n;
}
