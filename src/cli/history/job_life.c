#include "job_life.h"

#include <inttypes.h>

#include "cli/output/term.h"
#include "history_view.h"
#include "hours.h"
#include "usher/model/eviction_words.h"
#include "usher/model/workload.h"

#define FEW_PLACES 8
#define EVENT_LEAD "%-20s   %-11s   %-6s   "

static struct usec_text
format_length(usec_t length)
{
    return term_duration((double) length / USEC_SECOND);
}

/* Prints one row of the table of events, and empties 'details'.  'length' is negative for an event
 * that takes no time. */
static void
print_event(usec_t time, const char *event, usec_t length, struct buf *details)
{
    char *lead = xasprintf(EVENT_LEAD, usec_format(time).text, event,
                           length < 0 ? "" : format_length(length).text);
    if (details->length) {
        term_paragraph(lead, details->data);
    } else {
        size_t end = strlen(lead);
        while (lead[end - 1] == ' ') {
            end--;
        }
        term_line(stdout, "%.*s", (int) end, lead);
    }
    free(lead);
    buf_destroy(details);
}

static void
print_wait(usec_t start, usec_t end, bool goes_on)
{
    if (end - start >= USEC_SECOND || goes_on) {
        print_event(start, goes_on ? "Waiting" : "Waited", MAX(end - start, 0), &(struct buf){0});
    }
}

/* Adds the first 'most' of 'names', and counts the rest with 'n_more'. */
static void
add_names(struct buf *text, const cJSON *names, size_t most, int64_t n_more)
{
    size_t n = 0;
    JSON_FOR_EACH (name, names) {
        if (n < most) {
            buf_printf(text, "%s%s", n++ ? ", " : "", views_text(name, ""));
        } else {
            n_more++;
        }
    }
    if (n_more) {
        buf_printf(text, " and %" PRId64 " more", n_more);
    }
}

static void
add_placement(struct buf *text, const cJSON *run, bool wide)
{
    const cJSON *flavors = json_get(run, "flavors");
    if (json_first(flavors)) {
        buf_printf(text, "flavor%s ", term_plural((int64_t) json_count(flavors)));
        add_names(text, flavors, SIZE_MAX, 0);
        buf_add_char(text, ' ');
    }
    buf_printf(text, "in ClusterQueue %s", views_text(run, "clusterQueue"));
    size_t most = wide ? SIZE_MAX : FEW_PLACES;
    if (json_first(json_get(run, "nodes"))) {
        buf_add_string(text, ", on ");
        add_names(text, json_get(run, "nodes"), most, json_int(run, "moreNodes", 0));
    } else if (json_first(json_get(run, "domains"))) {
        buf_printf(text, ", in %s ", views_text(run, "level"));
        add_names(text, json_get(run, "domains"), most, json_int(run, "moreDomains", 0));
    }
    if (json_int(run, "mergedRuns", 0)) {
        buf_printf(text, "; this stands for %" PRId64 " runs", json_int(run, "mergedRuns", 0) + 1);
    }
}

static void
add_preemptor(struct buf *text, const cJSON *run)
{
    const cJSON *preemptor = json_get(run, "preemptor");
    char *name = views_job_name(preemptor);
    if (json_get(preemptor, "namespace")) {
        buf_printf(text, "by %s in namespace %s",
                   json_get(preemptor, "kind") ? name : views_text(preemptor, "name"),
                   views_text(preemptor, "namespace"));
    } else {
        buf_add_string(text, "by a job");
    }
    if (json_get(preemptor, "clusterQueue")) {
        buf_printf(text, " of ClusterQueue %s", views_text(preemptor, "clusterQueue"));
    }
    buf_printf(text, ". %s.", preemption_cause_words(json_string(run, "cause")));
    free(name);
}

static void
print_eviction(const cJSON *run, usec_t time)
{
    const char *reason = views_text(run, "reason"), *cause = json_string(run, "cause");
    const char *event = "Evicted";
    struct buf text = {0};
    if (str_equal(reason, "Preempted")) {
        event = reason;
        add_preemptor(&text, run);
    } else if (str_equal(cause, "Hold")) {
        event = "Held";
    } else if (str_equal(reason, "Deactivated")) {
        char *due_to = xasprintf(EVICTION_DEACTIVATED_DUE_TO "%s", str_or(cause, ""));
        buf_add_string(&text, str_or(eviction_reason_words(due_to), "deactivated"));
        free(due_to);
    } else {
        buf_add_string(&text, str_or(eviction_reason_words(reason), reason));
        if (cause) {
            buf_printf(&text, " (%s)", cause);
        }
    }
    print_event(time, event, -1, &text);
}

static void
print_run(const cJSON *view, const cJSON *run, bool wide)
{
    usec_t start = json_time(run, "start"), end = history_view_time_or_now(view, run, "end");
    usec_t admitted = json_time(run, "admitted");
    struct buf text = {0};
    if (!admitted) {
        add_placement(&text, run, wide);
        buf_add_string(&text, json_get(run, "end") ? "; its admission checks never passed"
                                                   : "; it waits for its admission checks");
        print_event(start, "Reserved", MAX(end - start, 0), &text);
    } else {
        if (admitted > start) {
            buf_add_string(&text, "it held quota, and waited for its admission checks");
            print_event(start, "Reserved", admitted - start, &text);
        }
        add_placement(&text, run, wide);
        print_event(admitted, json_get(run, "end") ? "Ran" : "Running", MAX(end - admitted, 0),
                    &text);
    }
    if (json_get(run, "reason")) {
        print_eviction(run, end);
    }
}

static void
print_events(const cJSON *view, const cJSON *record, bool wide)
{
    printf("\n" EVENT_LEAD "DETAILS\n", "TIME", "EVENT", "LASTED");
    usec_t since = json_time(record, "submitted") / USEC_SECOND * USEC_SECOND;
    struct buf text = {0};
    buf_printf(&text, "by %s", views_text(record, "user"));
    print_event(since, "Submitted", -1, &text);
    JSON_FOR_EACH (run, json_get(record, "runs")) {
        print_wait(since, json_time(run, "start"), false);
        print_run(view, run, wide);
        since = json_time(run, "end");
    }
    usec_t ended = json_time(record, "ended");
    if (since) {
        print_wait(since, history_view_time_or_now(view, record, "ended"), !ended);
    }
    if (ended) {
        buf_add_string(&text, views_text(record, "reason"));
        print_event(ended, views_text(record, "result"), -1, &text);
    }
}

/* Like "succeeded 3h ago, at 2026-03-02T09:00:00Z".  The caller frees it. */
static char *
describe_end(const cJSON *view, const cJSON *record)
{
    static const struct {
        const char *result, *words;
    } known[] = {
        {"Succeeded", "succeeded"},         {"Failed", "failed"},
        {"Deleted", "was deleted"},         {"TimeLimit", "reached its time limit"},
        {"Deactivated", "was deactivated"},
    };
    struct buf text = {0};
    for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
        if (str_equal(known[i].result, json_string(record, "result"))) {
            buf_add_string(&text, known[i].words);
        }
    }
    buf_add_string(&text, text.length ? "" : "ended");
    if (json_get(record, "reason")) {
        buf_printf(&text, " (%s)", views_text(record, "reason"));
    }
    buf_printf(&text, " %s ago, at %s",
               term_duration(views_seconds_since(view, record, "ended")).text,
               views_text(record, "ended"));
    return buf_steal(&text);
}

static void
print_result(const cJSON *view, const cJSON *record)
{
    char *end = json_get(record, "ended") ? describe_end(view, record) : xstrdup("has not ended");
    struct usec_text waited = term_duration(json_double(record, "waitSeconds", 0));
    if (json_first(json_get(record, "runs"))) {
        term_field("Result:", "It %s. It waited %s and held quota for %s.", end, waited.text,
                   term_duration(json_double(record, "runSeconds", 0)).text);
    } else {
        term_field("Result:", "It %s. It waited %s and got no quota.", end, waited.text);
    }
    free(end);
}

static void
print_hours(const cJSON *view, const cJSON *record)
{
    struct hours hours = hours_of_record(view, record);
    struct buf text = {0};
    for (size_t i = 0; i < N_MEASURES; i++) {
        if (hours.of[i] > 0) {
            buf_separate(&text, ", ");
            buf_printf(&text, "%s %s", hours_format(hours.of[i]).text, measure_names[i].words);
        }
    }
    if (text.length) {
        term_field("Used:", "%s", text.data);
    }
    buf_destroy(&text);
}

void
job_life_print(const cJSON *view, const cJSON *record, bool wide)
{
    views_print_request(record);
    term_field("Workload:", "%s", views_text(record, "workload"));
    print_result(view, record);
    print_hours(view, record);
    print_events(view, record, wide);
}

/* How the newest 'job' of the history ended, and its '*name'.  The caller frees both, which are
 * NULL if there is none.  Leaves the error of 'remote' as it was. */
static char *
find_end(const struct remote *remote, const char *job, char **name)
{
    struct remote own = *remote;
    own.error = NULL;
    struct history_reader reader = {.remote = &own,
                                    .query = &(struct history_query){.job = job, .limit = 1}};
    const cJSON *record = history_reader_start(&reader) ? history_reader_next(&reader) : NULL;
    char *end = record ? describe_end(reader.view, record) : NULL;
    *name = record ? views_job_name(record) : NULL;
    history_reader_destroy(&reader);
    free(own.error);
    return end;
}

#define LEAD_TO_HISTORY "To see each wait, run and eviction:\n"
#define HISTORY_COMMAND "  %s history %s -n %s"

void
job_life_explain_gone(struct remote *remote, const char *job)
{
    char *name, *end = find_end(remote, job, &name);
    if (end) {
        remote_set_error(remote,
                         "%s is gone from namespace %s. It %s.\n" LEAD_TO_HISTORY HISTORY_COMMAND,
                         name, remote->namespace, end, command_program(), name, remote->namespace);
    }
    free(name);
    free(end);
}

void
job_life_explain_end(struct remote *remote, const cJSON *row)
{
    const char *state = json_string(row, "state");
    if (!str_equal(state, "Finished") && !str_equal(state, "Deleted")) {
        return;
    }
    char *name, *end = find_end(remote, views_text(row, "name"), &name);
    if (end) {
        putchar('\n');
        term_line(stdout, "It %s.", end);
        fputs(LEAD_TO_HISTORY, stdout);
        term_line(stdout, HISTORY_COMMAND, command_program(), name, remote->namespace);
    }
    free(name);
    free(end);
}
