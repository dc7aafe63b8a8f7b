#include "trace.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>

#include "usher/base/json.h"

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
        const struct pod_sets *sets = pod_sets_decode(json);
        struct demand_context context = {
            .rules = &trace->cluster->config->resources,
            .runtime_classes = &trace->cluster->runtime_classes,
        };
        demand = rc_adopt(trace->owner, demand_compute(sets, &(reclaimable_span){0}, &context));
        table_put(&trace->demands, NULL, rc_atom(trace->owner, pod_sets), demand);
        rc_unref(sets);
        json_free(json);
    }
    return demand;
}

/* Converts 'text' to UTF-8 if it is valid UTF-16 with a byte order mark. */
static void
convert_utf16(struct buf *text)
{
    if (!str_has_prefix(text->data, "\xff\xfe") && !str_has_prefix(text->data, "\xfe\xff")) {
        return;
    }
    size_t in_left = text->length, capacity = 2 * text->length, out_left = capacity;
    char *in = text->data, *converted = xmalloc(capacity), *out = converted;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t) converter != -1) {
        if (iconv(converter, &in, &in_left, &out, &out_left) != (size_t) -1) {
            buf_truncate(text, 0);
            buf_add(text, converted, capacity - out_left);
        }
        iconv_close(converter);
    }
    free(converted);
}

/* Makes every line end in "\n". */
static void
unify_line_ends(char *text)
{
    char *out = strchr(text, '\r');
    for (const char *in = out; in && *in; in++) {
        if (*in != '\r' || in[1] != '\n') {
            *out++ = (char) (*in == '\r' ? '\n' : *in);
        }
    }
    if (out) {
        *out = '\0';
    }
}

/* After any comments, SWF starts with a number and a blank, and CSV with a header of names. */
static bool
is_swf(const char *text)
{
    for (text += strspn(text, " \t\n"); *text == ';' || *text == '#';) {
        text += strcspn(text, "\n");
        text += strspn(text, " \t\n");
    }
    size_t length = strcspn(text, "\n"), first = strspn(text, "0123456789");
    return first && isblank((unsigned char) text[first]) && !memchr(text, ',', length);
}

static bool
read_text(struct trace *trace, struct buf *text)
{
    const char *path = trace->options->path;
    buf_add_string(text, "");
    if (!buf_add_file(text, str_equal(path, "-") ? "/dev/stdin" : path, TRACE_MAX_MIB,
                      &trace->error)) {
        return false;
    }
    convert_utf16(text);
    if (strlen(text->data) != text->length) {
        trace->error = xasprintf("%s: this is not text; unpack it, or save it as CSV", path);
        return false;
    }
    char *start = text->data + (str_has_prefix(text->data, "\xef\xbb\xbf") ? 3 : 0);
    unify_line_ends(start);
    return is_swf(start) ? swf_trace_read(trace, start) : csv_trace_read(trace, start);
}

static int
compare_jobs(const void *a_, const void *b_)
{
    const struct trace_job *a = a_, *b = b_;
    return a->submit != b->submit ? COMPARE(a->submit, b->submit) : COMPARE(a->line, b->line);
}

struct trace *
trace_load(const struct simulated_cluster *cluster, const struct trace_options *options,
           char **error)
{
    struct trace *trace = xcalloc(1, sizeof *trace);
    trace->cluster = cluster;
    trace->options = options;
    trace->owner = rc_new(0);
    trace->router = router_create(cluster, options->routes, &trace->error);

    struct buf text = {0};
    if (trace->router && read_text(trace, &text) && !trace->jobs.n) {
        trace->error = xasprintf("%s: there is no job with a run time and a size", options->path);
    }
    buf_destroy(&text);
    if (trace->error) {
        *error = trace->error;
        trace_destroy(trace);
        return NULL;
    }
    VEC_SORT(&trace->jobs, compare_jobs);
    if (router_n_round_robin(trace->router)) {
        buf_printf(&trace->notes,
                   "%zu %s(s) match no LocalQueue, and were dealt out in turn; see --route\n",
                   router_n_round_robin(trace->router), options->by_group ? "group" : "user");
    }
    return trace;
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
