#include "trace_load.h"

#include <ctype.h>

#include "trace_formats.h"
#include "trace_rules.h"

/* Unless told otherwise, a trace without dates has its time 0 at 2024-01-01T00:00:00Z.  That is a
 * Monday, so every period of a Budget begins then. */
#define USUAL_ORIGIN (INT64_C(1704067200) * USEC_SECOND)

/* Later times, from 1983 on, are dates in seconds since 1970. */
#define MAX_RELATIVE_TIME (USUAL_ORIGIN / 4)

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
read_jobs(struct trace *trace, struct trace_file *file)
{
    if (sacct_trace_matches(trace, file->text.data + file->next)) {
        return sacct_trace_read(trace, file);
    }
    enum route_field route_by = trace->options->route_by;
    if (route_by > ROUTE_BY_ACCOUNT) {
        trace->error =
            xasprintf("--route-by %s is for the output of sacct, and %s has no header of "
                      "sacct's",
                      route_field_names[route_by], file->path);
        return false;
    }
    char *text = trace_file_rest(file);
    return text && (is_swf(text) ? swf_trace_read(trace, text) : csv_trace_read(trace, text));
}

static char *
explain_no_jobs(const struct trace *trace)
{
    struct buf text = {0};
    buf_printf(&text, "%s: there is no job with a run time and a size", trace->options->path);
    for (size_t i = 0; i < N_SKIP_CAUSES; i++) {
        if (trace->skipped[i].n) {
            buf_printf(&text, "; %zu row(s) from line %d: %s", trace->skipped[i].n,
                       trace->skipped[i].first_line, skip_wordings[i].reason);
        }
    }
    for (const char *note = buf_string(&trace->notes); *note; note += strcspn(note, "\n") + 1) {
        buf_printf(&text, "; %.*s", (int) strcspn(note, "\n"), note);
    }
    return buf_steal(&text);
}

static void
read_file(struct trace *trace)
{
    struct trace_file file;
    if (trace_file_open(&file, trace->options->path) && read_jobs(trace, &file) && !trace->jobs.n) {
        trace->error = explain_no_jobs(trace);
    } else if (file.error) {
        trace->error = xstrdup(file.error);
    }
    trace_file_close(&file);
}

static int
compare_jobs(const void *a_, const void *b_)
{
    const struct trace_job *a = a_, *b = b_;
    return a->submit != b->submit ? COMPARE(a->submit, b->submit) : COMPARE(a->line, b->line);
}

static bool
has_calendar_policy(const struct simulated_cluster *cluster)
{
    VEC_FOR_EACH (policy, &cluster->policies) {
        if ((*policy)->kind != POLICY_QUEUE_POLICY) {
            return true;
        }
    }
    return false;
}

static void
place_in_calendar(struct trace *trace)
{
    usec_t first = trace->jobs.items[0].submit, start = trace->options->start;
    if (first >= MAX_RELATIVE_TIME) {
        trace->shift = start ? start - first : 0;
    } else if (start) {
        trace->shift = start;
    } else if (!trace->shift) {
        trace->shift = USUAL_ORIGIN;
        if (has_calendar_policy(trace->cluster)) {
            buf_printf(&trace->notes, "the trace has no dates, so its time 0 is %s; see --start\n",
                       usec_format(USUAL_ORIGIN).text);
        }
    }
}

static bool
limits_users(const struct policy *policy)
{
    if (policy->kind != POLICY_QUEUE_POLICY) {
        return false;
    }
    const struct user_limits *limits = queue_policy_limits((const void *) policy, NULL);
    return limits->running != LIMIT_UNSET || limits->pending != LIMIT_UNSET || limits->resources.n;
}

/* The summary has no table of users then, so nothing else would explain the long waits. */
static void
note_missing_users(struct trace *trace)
{
    VEC_FOR_EACH (job, &trace->jobs) {
        if (job->user) {
            return;
        }
    }
    VEC_FOR_EACH (policy, &trace->cluster->policies) {
        if (limits_users(*policy)) {
            buf_printf(&trace->notes,
                       "the trace has no users, so QueuePolicy %s limits all its jobs as those of "
                       "one user; see --column\n",
                       (*policy)->meta.name);
        }
    }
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

    if (trace->router) {
        read_file(trace);
    }
    if (trace->error) {
        *error = trace->error;
        trace_destroy(trace);
        return NULL;
    }
    VEC_SORT(&trace->jobs, compare_jobs);
    place_in_calendar(trace);
    note_missing_users(trace);
    trace_rules_link(trace);
    if (router_n_round_robin(trace->router)) {
        buf_printf(&trace->notes,
                   "%zu %s(s) match no LocalQueue, and were dealt out in turn; see --route\n",
                   router_n_round_robin(trace->router), route_field_names[options->route_by]);
    }
    return trace;
}
