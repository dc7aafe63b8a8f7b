#include "trace.h"

#include "usher/base/json.h"
#include "usher/model/demand_json.h"

const char *const route_field_names[N_ROUTE_FIELDS] = {"user", "group", "account", "partition",
                                                       "qos"};

const struct skip_wording skip_wordings[N_SKIP_CAUSES] = {
    [SKIP_STEP] = {"Step", "a step of a job"},
    [SKIP_DUPLICATE] = {"Duplicate", "a run that is listed again"},
    [SKIP_REQUEUED] = {"Requeued", "an earlier run of a job that was requeued"},
    [SKIP_NEVER_STARTED] = {"NeverStarted", "the job never started"},
    [SKIP_RUNNING] = {"StillRunning", "the job was still running"},
    [SKIP_NO_RUNTIME] = {"NoRunTime", "no run time, or no time of submission"},
    [SKIP_NO_SIZE] = {"NoSize", "no request that counts against quota"},
    [SKIP_UNREADABLE] = {"Unreadable", "cells that do not match the header"},
};

void
trace_skip(struct trace *trace, enum skip_cause cause, int line)
{
    struct skipped_rows *rows = &trace->skipped[cause];
    rows->first_line = rows->n++ ? MIN(rows->first_line, line) : line;
}

bool
trace_fail(struct trace *trace, int line, size_t column, const char *format, ...)
{
    struct buf text = {0};
    buf_printf(&text, "%s:%d: ", trace->options->path, line);
    if (column) {
        buf_printf(&text, "column %zu: ", column);
    }
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    trace->error = buf_steal(&text);
    return false;
}

const struct demand *
trace_demand(struct trace *trace, const char *pod_sets)
{
    const struct demand *demand = table_find(&trace->demands, NULL, atom_find(pod_sets));
    cJSON *json = demand ? NULL : json_parse_string(pod_sets);
    if (json) {
        struct demand_context context = {
            .rules = &trace->cluster->config->resources,
            .runtime_classes = &trace->cluster->runtime_classes,
        };
        demand = rc_adopt(trace->owner, demand_decode(json, &context));
        table_put(&trace->demands, NULL, rc_atom(trace->owner, pod_sets), demand);
        json_free(json);
    }
    return demand;
}

void
trace_destroy(struct trace *trace)
{
    if (trace) {
        VEC_DESTROY(&trace->jobs);
        buf_destroy(&trace->notes);
        router_destroy(trace->router);
        table_destroy(&trace->demands);
        rc_unref(trace->owner);
        free(trace);
    }
}
