#include "trace_writer.h"

#include <inttypes.h>
#include <string.h>

#include "cli/output/csv.h"
#include "usher/model/demand_json.h"
#include "usher/model/device_claims.h"
#include "usher/model/names.h"
#include "usher/model/queues.h"
#include "usher/model/workload.h"

/* How a job's pods are written: in the columns for resources, or else as JSON. */
struct pod_columns {
    const struct pod_demand *pods;
    atom_t pod_sets;
};

struct exported_job {
    atom_t name, namespace, queue, user, workload_uid;
    const struct pod_columns *columns;
    usec_t submit, start, end;
    int32_t priority, limit, expected;
};

typedef VEC(const struct limit_range *) range_vec;

struct trace_writer {
    usec_t since;
    VEC(struct exported_job) jobs;
    struct table resources;       /* Atoms, by (NULL, themselves). */
    struct table ranges;          /* range_vecs, by (NULL, namespace). */
    struct table runtime_classes; /* By (NULL, name). */
    struct table deadlines;       /* Of Jobs, in seconds, by (NULL, UID). */
    struct table cluster_queues;  /* By (NULL, name). */
    struct table local_queues;    /* By (namespace, name).  The values are the names. */
    struct table columns;         /* Each struct pod_columns, by (NULL, demand). */
    struct table rules;           /* Of the Workloads that exist, by (NULL, UID). */
    struct table workloads;       /* The UIDs in 'jobs', by (NULL, themselves). */
    size_t n_without_devices;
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
        table_destroy(&writer->cluster_queues);
        table_destroy(&writer->local_queues);
        table_destroy(&writer->columns);
        table_destroy(&writer->rules);
        table_destroy(&writer->workloads);
        rc_unref(writer->owner);
        free(writer);
    }
}

static atom_t
keep_text(struct trace_writer *writer, const cJSON *object, const char *path)
{
    return rc_atom(writer->owner, json_string(object, path));
}

void
trace_writer_add_cluster_queue(struct trace_writer *writer, const cJSON *object)
{
    const struct cluster_queue *queue = rc_adopt(writer->owner, cluster_queue_decode(object));
    table_put(&writer->cluster_queues, NULL, queue->meta.name, queue);
}

void
trace_writer_add_local_queue(struct trace_writer *writer, const cJSON *object)
{
    atom_t name = keep_text(writer, object, "metadata.name");
    if (name) {
        table_put(&writer->local_queues, keep_text(writer, object, "metadata.namespace"), name,
                  name);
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
    atom_t uid = deadline > 0 ? keep_text(writer, object, "metadata.uid") : NULL;
    if (uid) {
        table_put(&writer->deadlines, NULL, uid, table_number((uint64_t) deadline));
    }
}

static bool
fits_columns(const struct demand *demand)
{
    const struct pod_demand *pods = &demand->items[0];
    return demand->n == 1 && !pods->min_count && pods->node.n && !pods->devices &&
           pods->topology->mode == TOPOLOGY_UNSET && !pods->topology->n_layers &&
           !pods->spec->node_selector.n && !pods->spec->tolerations.n && !pods->spec->has_affinity;
}

/* Takes the reference to 'demand'. */
static const struct pod_columns *
choose_columns(struct trace_writer *writer, const struct demand *demand)
{
    struct pod_columns *columns = table_find(&writer->columns, NULL, demand);
    if (columns) {
        rc_unref(demand);
        return columns;
    }
    columns = rc_array(writer->owner, 1, sizeof *columns);
    table_put(&writer->columns, NULL, rc_adopt(writer->owner, demand), columns);
    if (fits_columns(demand)) {
        columns->pods = &demand->items[0];
        VEC_FOR_EACH (amount, &columns->pods->node) {
            table_put(&writer->resources, NULL, amount->resource, amount->resource);
        }
    } else {
        columns->pod_sets = rc_adopt_string(writer->owner, demand_encode(demand));
    }
    return columns;
}

static bool
is_wanted(const struct trace_writer *writer, const struct exported_job *row)
{
    return row->submit >= writer->since && row->workload_uid &&
           !table_find(&writer->workloads, NULL, row->workload_uid);
}

static void
add_row(struct trace_writer *writer, const struct exported_job *row)
{
    table_put(&writer->workloads, NULL, row->workload_uid, row->workload_uid);
    VEC_PUSH(&writer->jobs, *row);
}

/* The simulated queue sets its own default limit, so that the user can try another. */
static int32_t
own_limit(const struct trace_writer *writer, const cJSON *item)
{
    int32_t limit = json_int32(item, "timeLimitSeconds", 0);
    const struct cluster_queue *queue =
        table_find(&writer->cluster_queues, NULL, atom_find(json_string(item, "clusterQueue")));
    return queue && cluster_queue_time_limit(queue, 0) == limit * USEC_SECOND ? 0 : limit;
}

void
trace_writer_add_past_job(struct trace_writer *writer, const cJSON *item)
{
    const char *user = json_string(item, "user");
    struct exported_job row = {
        .name = keep_text(writer, item, "name"),
        .namespace = keep_text(writer, item, "namespace"),
        .queue = keep_text(writer, item, "localQueue"),
        .user = str_equal(user, UNKNOWN_USER) ? NULL : rc_atom(writer->owner, user),
        .workload_uid = keep_text(writer, item, "workloadUID"),
        .submit = json_time(item, "submitted"),
        .priority = json_int32(item, "priority", 0),
        .limit = own_limit(writer, item),
        .expected = json_int32(item, "expectedSeconds", 0),
    };
    JSON_FOR_EACH (run, json_member(item, "runs")) {
        if (json_time(run, "admitted")) {
            row.start = json_time(run, "admitted");
            row.end = MAX(json_time(run, "end"), row.start);
        }
    }
    const struct demand *demand =
        demand_decode(json_member(item, "podSets"), &(struct demand_context){.pods_exist = true});
    if (row.start && !demand->error && is_wanted(writer, &row)) {
        row.columns = choose_columns(writer, rc_ref(demand));
        add_row(writer, &row);
    }
    rc_unref(demand);
}

static struct demand_context
defaults_of(const struct trace_writer *writer, atom_t namespace)
{
    struct demand_context context = {.runtime_classes = &writer->runtime_classes};
    const range_vec *ranges = table_find(&writer->ranges, NULL, namespace);
    if (ranges) {
        context.limit_ranges.items = ranges->items;
        context.limit_ranges.n = ranges->n;
    }
    return context;
}

void
trace_writer_add_workload(struct trace_writer *writer, const cJSON *object)
{
    const struct workload *workload = workload_decode(object);
    struct exported_job row = {
        .name = str_or(workload->owner.name, workload->meta.name),
        .namespace = workload->meta.namespace,
        .queue = workload->queue_name,
        .user = workload->user,
        .workload_uid = workload->meta.uid,
        .submit = workload->queued_at ? workload->queued_at : workload->meta.created,
        .priority = workload->priority.value,
        .limit = (int32_t) (uintptr_t) table_find(&writer->deadlines, NULL, workload->owner.uid),
        .expected = workload->expected_seconds,
    };
    if (workload->extras->rules) {
        table_put(&writer->rules, NULL, rc_atom(writer->owner, row.workload_uid),
                  rc_adopt(writer->owner, rc_ref(workload->extras->rules)));
    }
    if (workload->meta.error || !is_wanted(writer, &row) ||
        !workload_last_run(workload, &row.start, &row.end)) {
        rc_unref(workload);
        return;
    }
    rc_adopt(writer->owner, workload);
    if (workload->max_exec_seconds && (!row.limit || workload->max_exec_seconds < row.limit)) {
        row.limit = workload->max_exec_seconds;
    }
    struct demand_context context = defaults_of(writer, row.namespace);
    const struct demand *demand =
        demand_compute(workload->pod_sets, &(reclaimable_span){0}, &context);
    writer->n_without_devices += demand_device_error(demand) != NULL;
    row.columns = choose_columns(writer, demand);
    add_row(writer, &row);
}

size_t
trace_writer_count_strays(const struct trace_writer *writer)
{
    size_t n = 0;
    VEC_FOR_EACH (row, &writer->jobs) {
        n += !table_find(&writer->local_queues, row->namespace, row->queue);
    }
    return n;
}

size_t
trace_writer_count_without_devices(const struct trace_writer *writer)
{
    return writer->n_without_devices;
}

static int
compare_rows(const void *a_, const void *b_)
{
    const struct exported_job *a = a_, *b = b_;
    return a->submit != b->submit ? COMPARE(a->submit, b->submit)
                                  : strcmp(str_or(a->name, ""), str_or(b->name, ""));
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
add_rules(struct buf *out, const struct job_rules *rules)
{
    struct buf after = {0};
    for (size_t i = 0; rules && i < rules->after.n; i++) {
        dependency_print(&rules->after.items[i], &after);
    }
    add_text(out, after.data);
    add_text(out, rules ? rules->sweep : NULL);
    add_count(out, rules ? rules->sweep_limit : 0);
    buf_destroy(&after);
}

static void
print_row(const struct trace_writer *writer, const struct exported_job *row, struct buf *out)
{
    const struct pod_demand *pods = row->columns->pods;
    csv_add_text(out, row->name);
    add_text(out, row->namespace);
    add_text(out, row->queue);
    buf_printf(out, ",%" PRId32 ",%s,%s,%s", row->priority, usec_format_micro(row->submit).text,
               usec_format(row->start).text, usec_format(row->end).text);
    add_count(out, row->limit);
    add_count(out, row->expected);
    add_count(out, pods ? pods->count : 0);
    add_text(out, row->user);
    TABLE_FOR_EACH (const char, resource, &writer->resources) {
        int64_t amount = pods ? amounts_get(&pods->node, resource) : 0;
        add_text(out, amount ? amount_format(resource, amount).text : NULL);
    }
    add_text(out, row->columns->pod_sets);
    add_rules(out, table_find(&writer->rules, NULL, row->workload_uid));
    buf_add_char(out, '\n');
}

size_t
trace_writer_print(struct trace_writer *writer, struct buf *out)
{
    VEC_SORT(&writer->jobs, compare_rows);
    buf_add_string(out, "name,namespace,queue,priority,submit,start,end,limit,expected,pods,user");
    TABLE_FOR_EACH (const char, resource, &writer->resources) {
        add_text(out, resource);
    }
    buf_add_string(out, ",pod_sets,after,sweep,sweep_limit\n");
    VEC_FOR_EACH (row, &writer->jobs) {
        print_row(writer, row, out);
    }
    return writer->jobs.n;
}
