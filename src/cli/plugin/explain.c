/* usher explain: why one job waits, until when, and what would start it now. */
#include <inttypes.h>

#include "cli/output/document.h"
#include "cli/output/term.h"
#include "usher/model/workload.h"
#include "view_client.h"

#define INDENT "  "

enum {
    FLAG_OUTPUT = N_REMOTE_FLAGS,
    OPERAND_JOB,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_OUTPUT] = {"output", "wide|json|yaml", "wide adds the Workload's conditions", false},
};

static void PRINTF_LIKE(2, 3) print_field(const char *label, const char *format, ...)
{
    char *text = FORMAT_VARARGS(format);
    char *lead = xasprintf("%-11s", label);
    term_paragraph(lead, text);
    free(lead);
    free(text);
}

static const char *
plural(int64_t n)
{
    return n == 1 ? "" : "s";
}

static struct usec_text
ago(const cJSON *view, const cJSON *json, const char *path)
{
    return term_duration(views_seconds_since(view, json, path));
}

static struct usec_text
until(const cJSON *view, const cJSON *json, const char *path)
{
    return term_duration(-views_seconds_since(view, json, path));
}

static void
print_state(const cJSON *view, const cJSON *item)
{
    const char *state = views_text(item, "state");
    if (json_get(item, "startedAt")) {
        print_field("State:", "%s; it got its quota %s ago", state,
                    ago(view, item, "startedAt").text);
    } else if (json_get(item, "position")) {
        print_field("State:", "%s for %s, number %" PRId64 " in line", state,
                    ago(view, item, "queuedAt").text,
                    (int64_t) json_int32(item, "position", 0) + 1);
    } else {
        print_field("State:", "%s; it was queued %s ago", state, ago(view, item, "queuedAt").text);
    }
    if (json_get(item, "message")) {
        print_field("Why:", "%s", views_text(item, "message"));
    }
}

static void
print_forecast(const cJSON *view, const cJSON *item)
{
    const cJSON *estimate = json_get(item, "estimate");
    const char *message = views_text(estimate, "message");
    if (json_time(estimate, "earliest") < json_time(estimate, "latest")) {
        print_field("Starts:", "in about %s, at %s (likely in %s to %s)",
                    until(view, estimate, "start").text, views_text(estimate, "start"),
                    until(view, estimate, "earliest").text, until(view, estimate, "latest").text);
    } else if (json_get(estimate, "start")) {
        print_field("Starts:", "in about %s, at %s", until(view, estimate, "start").text,
                    views_text(estimate, "start"));
    } else if (str_equal(json_string(estimate, "state"), "Never") &&
               str_equal(message, json_string(item, "message"))) {
        print_field("Starts:", "never, unless something is changed");
    } else if (estimate) {
        print_field("Starts:", "%s%s%s",
                    str_equal(json_string(estimate, "state"), "Never") ? "never" : "unknown",
                    *message ? ": " : "", message);
    }
    if (json_get(item, "startedAt") && json_get(item, "expectedEnd")) {
        print_field("Ends:", "in about %s, at %s", until(view, item, "expectedEnd").text,
                    views_text(item, "expectedEnd"));
    }
}

static void
print_summary(const cJSON *view, const cJSON *item)
{
    char *name = views_job_name(item), *requests = views_requests(item);
    int64_t pods = json_int(item, "pods", 0);
    print_field("Job:", "%s, in namespace %s", name, views_text(item, "namespace"));
    print_field("Queue:", "%s, of ClusterQueue %s, at priority %" PRId64,
                str_or(json_string(item, "localQueue"), "<none>"),
                str_or(json_string(item, "clusterQueue"), "<none>"), json_int(item, "priority", 0));
    print_field("Asks for:", "%s in %" PRId64 " pod%s", requests, pods, plural(pods));
    print_state(view, item);
    print_forecast(view, item);
    free(requests);
    free(name);
}

/* 'keys' names the cells in each of 'rows', and ends with NULL.  Numbers are printed as amounts. */
static void
print_section(const char *title, const cJSON *rows, const char *const *headers,
              const char *const *keys)
{
    if (!json_first(rows)) {
        return;
    }
    struct grid grid = {.indent = INDENT};
    grid_add_headers(&grid, headers);
    JSON_FOR_EACH (row, rows) {
        for (const char *const *key = keys; *key; key++) {
            if (json_is_number(json_get(row, *key))) {
                views_add_amount(&grid, row, *key);
            } else {
                grid_add(&grid, "%s", views_text(row, *key));
            }
        }
        grid_end_row(&grid);
    }
    printf("\n%s\n", title);
    grid_print(&grid);
}

static void
add_holding_job(struct grid *grid, const cJSON *view, const cJSON *item)
{
    char *name = views_job_name(item), *requests = views_requests(item);
    grid_add(grid, INDENT "%s", name);
    grid_add(grid, "%s", requests);
    grid_add(grid, "%s", ago(view, item, "startedAt").text);
    grid_add(grid, "%s",
             json_get(item, "expectedEnd") ? until(view, item, "expectedEnd").text : "unknown");
    grid_end_row(grid);
    free(requests);
    free(name);
}

static void
add_holder(struct grid *grid, const cJSON *view, const cJSON *holder)
{
    struct buf holds = {0};
    JSON_FOR_EACH (pair, json_get(holder, "holds")) {
        const char *resource = views_text(pair, "resource");
        buf_separate(&holds, ", ");
        buf_printf(&holds, "%s=%s in %s", resource,
                   views_amount(resource, json_double(pair, "used", 0)).text,
                   views_text(pair, "flavor"));
    }
    int64_t count = json_int(holder, "count", 0);
    grid_add(grid, "%s (%" PRId64 " job%s)", views_text(holder, "clusterQueue"), count,
             plural(count));
    grid_add(grid, "%s", buf_string(&holds));
    grid_end_row(grid);
    buf_destroy(&holds);
    JSON_FOR_EACH (item, json_get(holder, "workloads")) {
        add_holding_job(grid, view, item);
    }
}

static void
print_holders(const cJSON *view)
{
    if (!json_first(json_get(view, "holders"))) {
        return;
    }
    struct grid grid = {.indent = INDENT};
    grid_add_headers(&grid, STRINGS("CLUSTERQUEUE, JOB", "HOLDS", "FOR", "ENDS-IN"));
    JSON_FOR_EACH (holder, json_get(view, "holders")) {
        add_holder(&grid, view, holder);
    }
    puts("\nWho holds it:");
    grid_print(&grid);
}

/* Commands are not wrapped, so that they can be pasted. */
static void
print_remedy(const cJSON *remedy, int number)
{
    struct buf text = {0};
    int64_t victims = json_int(remedy, "preempts", 0);
    bool resubmits = false;
    JSON_FOR_EACH (change, json_get(remedy, "changes")) {
        resubmits |= str_equal(json_string(change, "action"), "resubmit");
    }
    buf_printf(&text, "%s%s%s.", str_equal(json_string(remedy, "by"), "admin") ? "(admin) " : "",
               views_text(remedy, "summary"), resubmits ? ", and submit it again" : "");
    if (victims) {
        buf_printf(&text, " That preempts %" PRId64 " job%s.", victims, plural(victims));
    }
    char *lead = xasprintf(INDENT "%d. ", number);
    term_paragraph(lead, text.data);
    JSON_FOR_EACH (change, json_get(remedy, "changes")) {
        if (json_get(change, "command")) {
            term_line(stdout, "%7s%s", "", views_text(change, "command"));
        }
    }
    free(lead);
    buf_destroy(&text);
}

static void
print_remedies(const cJSON *view)
{
    const char *state = views_text(view, "workload.state");
    const cJSON *remedies = json_get(view, "remedies");
    if (json_first(remedies)) {
        puts("\nAny one of these would start it now, as the scheduler has verified:");
    } else if (str_equal(state, "Pending") || str_equal(state, "Inactive")) {
        puts("\nNo change that Usher tried would start it now.");
    }
    int number = 0;
    JSON_FOR_EACH (remedy, remedies) {
        print_remedy(remedy, ++number);
    }
    if (!json_bool(view, "complete", true)) {
        puts("The search ran out of time, so there may be other ways.");
    }
}

/* The remedy for a time or retry limit edits the Workload, which the job's owner may not do, so
 * this suggests the resume command too. */
static void
print_resume_hint(const cJSON *view, const cJSON *item)
{
    JSON_FOR_EACH (condition, json_get(view, "conditions")) {
        const char *reason = json_string(condition, "reason");
        if (str_equal(json_string(item, "state"), "Inactive") && json_get(item, "job") &&
            str_equal(json_string(condition, "type"), WORKLOAD_EVICTED) &&
            (str_equal(reason, EVICTION_DEACTIVATED_DUE_TO CAUSE_TIME_LIMIT) ||
             str_equal(reason, EVICTION_DEACTIVATED_DUE_TO CAUSE_RETRY_LIMIT))) {
            char *name = views_job_name(item);
            puts("\nTo queue it again yourself:");
            term_line(stdout, INDENT "%s resume %s -n %s", command_program(), name,
                      views_text(item, "namespace"));
            free(name);
        }
    }
}

static void
print_explanation(const cJSON *view, bool wide)
{
    print_summary(view, json_get(view, "workload"));
    print_section("Admission checks:", json_get(view, "checks"),
                  STRINGS("NAME", "STATE", "MESSAGE"), STRINGS("name", "state", "message"));
    print_section("Conditions:", wide ? json_get(view, "conditions") : NULL,
                  STRINGS("TYPE", "STATUS", "SINCE", "REASON", "MESSAGE"),
                  STRINGS("type", "status", "since", "reason", "message"));
    print_section("What it needs:", json_get(view, "needs"),
                  STRINGS("FLAVOR", "RESOURCE", "REQUESTED", "AVAILABLE", "LIMIT"),
                  STRINGS("flavor", "resource", "requested", "available", "capacity"));
    print_holders(view);
    print_remedies(view);
    print_resume_hint(view, json_get(view, "workload"));
}

static int
show(struct remote *remote, const char *const *values)
{
    const char *const query[] = {"name", values[OPERAND_JOB], NULL};
    cJSON *view = views_get(remote, false, "explain", query);
    if (!view) {
        return remote_fail(remote);
    }
    if (!print_document(view, values[FLAG_OUTPUT])) {
        print_explanation(view, values[FLAG_OUTPUT]);
    }
    json_free(view);
    return EXIT_SUCCESS;
}

const struct command explain_command = {
    .name = "explain",
    .summary = "Say why a job waits, until when, and what would start it now",
    .operand = "JOB",
    .details = "JOB is the name of a job or of its Workload, or KIND/NAME as in jobset/train.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = show,
};
