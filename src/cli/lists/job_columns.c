#include "job_columns.h"

#include <inttypes.h>

#include "cli/output/term.h"

static struct sort_key
known_if(bool known, double number)
{
    return (struct sort_key){.absent = !known, .numbers = {number}};
}

static struct sort_key
key_name(const cJSON *view UNUSED, const cJSON *row, const char *path UNUSED)
{
    return (struct sort_key){.text = views_job_name(row)};
}

static struct sort_key
key_job_name(const cJSON *view, const cJSON *row, const char *path UNUSED)
{
    return sort_key_of_value(view, row, json_get(row, "job.name") ? "job.name" : "name");
}

static struct sort_key
key_size(const cJSON *view UNUSED, const cJSON *row, const char *path UNUSED)
{
    struct sort_key key = {0};
    JSON_FOR_EACH (request, json_get(row, "requests")) {
        sort_key_add_amount(&key, request->string, json_double(request, "", 0));
    }
    return key;
}

/* The keys of durations are in seconds, and their cells are printed from them. */

static bool
waits(const cJSON *row)
{
    return json_get(row, "estimate");
}

static struct sort_key
key_waited(const cJSON *view, const cJSON *row, const char *path UNUSED)
{
    bool started = json_get(row, "startedAt");
    return known_if(started || waits(row),
                    views_seconds_since(view, row, "queuedAt") -
                        (started ? views_seconds_since(view, row, "startedAt") : 0));
}

static struct sort_key
key_starts_in(const cJSON *view, const cJSON *row, const char *path UNUSED)
{
    const char *start = json_get(row, "startedAt") ? "startedAt" : "estimate.start";
    return known_if(json_get(row, start), -views_seconds_since(view, row, start));
}

/* A job whose admission checks are open has its quota, but has not been started. */
static bool
has_started(const cJSON *row)
{
    return json_get(row, "startedAt") && !str_equal(json_string(row, "state"), "Reserved");
}

static struct sort_key
key_time_run(const cJSON *view, const cJSON *row, const char *path UNUSED)
{
    return known_if(has_started(row), views_seconds_since(view, row, "startedAt"));
}

/* A job that is being stopped, or is over, has no time left to run. */
static bool
may_run_on(const cJSON *row)
{
    const char *state = json_string(row, "state");
    return str_equal(state, "Running") || str_equal(state, "Starting");
}

static struct sort_key
key_time_left(const cJSON *view, const cJSON *row, const char *path UNUSED)
{
    if (!has_started(row)) {
        return sort_key_of_value(view, row, "timeLimitSeconds");
    }
    const char *end = json_get(row, "deadline") ? "deadline" : "expectedEnd";
    return known_if(may_run_on(row) && json_get(row, end), -views_seconds_since(view, row, end));
}

const struct sort_field job_sort_fields[] = {
    {"NAMESPACE", "namespace", NULL},
    {"NAME", NULL, key_name},
    {"CLUSTERQUEUE", "clusterQueue", NULL},
    {"LOCALQUEUE", "localQueue", NULL},
    {"STATE", "state", NULL},
    {"PRIORITY", "priority", NULL},
    {"PODS", "pods", NULL},
    {"SIZE", NULL, key_size},
    {"REQUESTS", NULL, key_size},
    {"POSITION", "position", NULL},
    {"WAITED", NULL, key_waited},
    {"STARTS-IN", NULL, key_starts_in},
    {"TIME-RUN", NULL, key_time_run},
    {"TIME-LEFT", NULL, key_time_left},
    {"WORKLOAD", "name", NULL},
    {"USER", "user", NULL},
    {"REASON", "message", NULL},

    {.name = ".namespace"},
    {.name = ".name"},
    {.name = ".job.apiVersion"},
    {.name = ".job.kind"},
    {.name = ".job.name"},
    {.name = ".user"},
    {.name = ".sweep"},
    {.name = ".sweepLimit"},
    {.name = ".localQueue"},
    {.name = ".clusterQueue"},
    {.name = ".priority"},
    {.name = ".pods"},
    {.name = ".state"},
    {.name = ".position"},
    {.name = ".localPosition"},
    {.name = ".reason"},
    {.name = ".message"},
    {.name = ".createdAt"},
    {.name = ".queuedAt"},
    {.name = ".startedAt"},
    {.name = ".expectedEnd"},
    {.name = ".deadline"},
    {.name = ".timeLimitSeconds"},
    {.name = ".estimate.state"},
    {.name = ".estimate.start"},
    {.name = ".estimate.earliest"},
    {.name = ".estimate.latest"},
    {.name = ".estimate.message"},
    {".requests.", "requests", NULL},
    {".flavors.", "flavors", NULL},

    /* What users of "kubectl get" type by habit. */
    {".metadata.name", NULL, key_job_name},
    {".metadata.namespace", "namespace", NULL},
    {".metadata.creationTimestamp", "createdAt", NULL},
    {".spec.priority", "priority", NULL},
    {".spec.queueName", "localQueue", NULL},
    {".status.startTime", "startedAt", NULL},
    {0},
};

static char *
format_duration(struct sort_key key)
{
    return xstrdup(key.absent ? "-" : term_duration(key.numbers[0]).text);
}

static char *
format_name(const cJSON *view UNUSED, const cJSON *row)
{
    return views_job_name(row);
}

static char *
format_requests(const cJSON *view UNUSED, const cJSON *row)
{
    return views_requests(row);
}

static char *
format_size(const cJSON *view UNUSED, const cJSON *row)
{
    return views_size(row);
}

static char *
format_position(const cJSON *view UNUSED, const cJSON *row)
{
    return json_get(row, "position")
               ? xasprintf("%" PRId64, (int64_t) json_int32(row, "position", 0) + 1)
               : xstrdup("-");
}

static char *
format_waited(const cJSON *view, const cJSON *row)
{
    return format_duration(key_waited(view, row, NULL));
}

static char *
format_starts_in(const cJSON *view, const cJSON *row)
{
    const char *state = str_or(json_string(row, "state"), "Pending");
    struct sort_key key = key_starts_in(view, row, NULL);
    if (!str_equal(state, "Pending")) {
        return str_to_lower(xstrdup(state));
    }
    if (key.absent) {
        return xstrdup(str_equal(json_string(row, "estimate.state"), "Never") ? "never"
                                                                              : "unknown");
    }
    if (json_get(row, "estimate.rough")) {
        double earliest = -views_seconds_since(view, row, "estimate.earliest");
        double latest = -views_seconds_since(view, row, "estimate.latest");
        return xasprintf("%s-%s", term_duration(MAX(earliest, 0)).text,
                         term_duration(MAX(latest, 0)).text);
    }
    return key.numbers[0] < 1 ? xstrdup("now") : format_duration(key);
}

static char *
format_time_run(const cJSON *view, const cJSON *row)
{
    return format_duration(key_time_run(view, row, NULL));
}

static char *
format_time_left(const cJSON *view, const cJSON *row)
{
    struct sort_key key = key_time_left(view, row, NULL);
    if (!may_run_on(row) || json_get(row, "deadline")) {
        return format_duration(key);
    }
    return key.absent ? xstrdup("unknown") : xasprintf("~%s", term_duration(key.numbers[0]).text);
}

static char *
format_priority(const cJSON *view UNUSED, const cJSON *row)
{
    bool capped = json_get(row, "priorityChange.cappedBy");
    bool aged = json_get(row, "priorityChange.agedBy");
    return xasprintf("%" PRId64 "%s", json_int(row, "priority", 0),
                     capped && aged ? " (capped, aged)"
                     : capped       ? " (capped)"
                     : aged         ? " (aged)"
                                    : "");
}

static char *
format_reason(const cJSON *view UNUSED, const cJSON *row)
{
    return xstrdup(views_text(row, "message"));
}

/* A column that has no function here shows the value that it is sorted by. */
static char *
format_cell(const cJSON *view, const cJSON *row, const char *header)
{
    static const struct {
        const char *header;
        char *(*format)(const cJSON *view, const cJSON *row);
    } formats[] = {
        {"NAME", format_name},         {"SIZE", format_size},
        {"REQUESTS", format_requests}, {"POSITION", format_position},
        {"WAITED", format_waited},     {"STARTS-IN", format_starts_in},
        {"TIME-RUN", format_time_run}, {"TIME-LEFT", format_time_left},
        {"REASON", format_reason},     {"PRIORITY", format_priority},
    };
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        if (str_equal(formats[i].header, header)) {
            return formats[i].format(view, row);
        }
    }
    const struct sort_field *field = job_sort_fields;
    while (!str_equal(field->name, header)) {
        field++;
    }
    const cJSON *value = json_get(row, field->path);
    return json_is_number(value) ? json_to_string(value)
                                 : xstrdup(str_or(json_string(value, ""), "<none>"));
}

void
job_columns_add(struct grid *grid, const cJSON *view, const cJSON *row, const char *const *headers)
{
    for (; *headers; headers++) {
        char *text = format_cell(view, row, *headers);
        grid_add(grid, "%s", text);
        free(text);
    }
}
