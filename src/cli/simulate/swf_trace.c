/* swf_trace.c: reads the Standard Workload Format.  A job is a line of 18 numbers; -1 is
 * unknown. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "trace_formats.h"

enum {
    SWF_NUMBER = 0,
    SWF_SUBMIT = 1,
    SWF_RUNTIME = 3,
    SWF_GIVEN = 4,
    SWF_ASKED = 7,
    SWF_LIMIT = 8,
    SWF_USER = 11,
    SWF_GROUP = 12,
    SWF_FIELDS = 18,
};

struct swf_record {
    const char *texts[SWF_FIELDS]; /* NULL where unknown. */
    double values[SWF_FIELDS];     /* Negative where unknown. */
};

static bool
parse_record(struct trace *trace, int line, char *text, struct swf_record *record)
{
    size_t n = 0;
    char *state;
    for (char *word = strtok_r(text, " \t", &state); word && n < SWF_FIELDS;
         word = strtok_r(NULL, " \t", &state), n++) {
        char *end;
        double value = record->values[n] = strtod(word, &end);
        bool is_used = n <= SWF_GIVEN || n == SWF_ASKED || n == SWF_LIMIT;
        if (*end || (is_used && !(fabs(value) <= TRACE_MAX_SECONDS))) {
            return trace_fail(trace, line, n + 1, "expected a number up to %.0f, not \"%.40s\"",
                              TRACE_MAX_SECONDS, word);
        }
        record->texts[n] = value >= 0 ? word : NULL;
    }
    return n == SWF_FIELDS ||
           trace_fail(trace, line, n + 1, "a line of SWF has %d numbers, and this has %zu",
                      SWF_FIELDS, n);
}

static usec_t
to_usec(double seconds)
{
    return llround(MAX(seconds, 0) * USEC_SECOND);
}

static void
add_job(struct trace *trace, int line, const struct swf_record *record)
{
    const double *values = record->values;
    double cpus = values[values[SWF_ASKED] > 0 ? SWF_ASKED : SWF_GIVEN];
    if (cpus <= 0 || values[SWF_RUNTIME] <= 0 || values[SWF_SUBMIT] < 0) {
        trace_skip(trace, cpus > 0 ? SKIP_NO_RUNTIME : SKIP_NO_SIZE, line);
        return;
    }
    char pod_sets[160];
    snprintf(pod_sets, sizeof pod_sets,
             "[{\"template\":{\"spec\":{\"containers\":"
             "[{\"resources\":{\"requests\":{\"cpu\":\"%.3f\"}}}]}}}]",
             cpus);
    const char *who =
        record->texts[trace->options->route_by == ROUTE_BY_USER ? SWF_USER : SWF_GROUP];
    struct trace_job job = {
        .name = rc_atom(trace->owner, record->texts[SWF_NUMBER]),
        .user = rc_atom(trace->owner, record->texts[SWF_USER]),
        .queue = router_route(trace->router, who),
        .demand = trace_demand(trace, pod_sets),
        .submit = to_usec(values[SWF_SUBMIT]),
        .runtime = to_usec(values[SWF_RUNTIME]),
        .limit = to_usec(values[SWF_LIMIT]),
        .line = line,
    };
    VEC_PUSH(&trace->jobs, job);
}

/* The header may give the date of time 0. */
static void
read_start_time(struct trace *trace, const char *comment)
{
    static const char key[] = "UnixStartTime:";
    comment += strspn(comment, " \t");
    double seconds = str_has_prefix(comment, key) ? strtod(comment + strlen(key), NULL) : 0;
    if (seconds > 0 && seconds <= TRACE_MAX_SECONDS) {
        trace->shift = to_usec(seconds);
    }
}

bool
swf_trace_read(struct trace *trace, char *text)
{
    int line = 0;
    for (char *start; (start = strsep(&text, "\n"));) {
        line++;
        start += strspn(start, " \t\x1a");
        if (*start == ';') {
            read_start_time(trace, start + 1);
        }
        if (!*start || *start == ';' || *start == '#') {
            continue;
        }
        struct swf_record record = {0};
        if (!parse_record(trace, line, start, &record)) {
            return false;
        }
        add_job(trace, line, &record);
    }
    return true;
}
