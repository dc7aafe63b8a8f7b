/* The first part of an explanation: the workload, its state, and what it waits for. */
#include <inttypes.h>

#include "cli/output/term.h"
#include "explanation.h"

void
explanation_print_field(const char *label, const char *format, ...)
{
    char *text = FORMAT_VARARGS(format);
    char *lead = xasprintf("%-11s", label);
    term_paragraph(lead, text);
    free(lead);
    free(text);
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
        explanation_print_field("State:", "%s; it got its quota %s ago", state,
                                ago(view, item, "startedAt").text);
    } else if (json_get(item, "position")) {
        explanation_print_field("State:", "%s for %s, number %" PRId64 " in line", state,
                                ago(view, item, "queuedAt").text,
                                (int64_t) json_int32(item, "position", 0) + 1);
    } else {
        explanation_print_field("State:", "%s; it was queued %s ago", state,
                                ago(view, item, "queuedAt").text);
    }
    if (json_get(item, "message")) {
        explanation_print_field("Why:", "%s", views_text(item, "message"));
    }
}

static void
print_forecast(const cJSON *view, const cJSON *item)
{
    const cJSON *estimate = json_get(item, "estimate");
    const char *message = views_text(estimate, "message");
    if (json_time(estimate, "earliest") < json_time(estimate, "latest")) {
        explanation_print_field("Starts:", "in about %s, at %s (likely in %s to %s)",
                                until(view, estimate, "start").text, views_text(estimate, "start"),
                                until(view, estimate, "earliest").text,
                                until(view, estimate, "latest").text);
    } else if (json_get(estimate, "start")) {
        explanation_print_field("Starts:", "in about %s, at %s",
                                until(view, estimate, "start").text, views_text(estimate, "start"));
    } else if (str_equal(json_string(estimate, "state"), "Never") &&
               str_equal(message, json_string(item, "message"))) {
        explanation_print_field("Starts:", "never, unless something is changed");
    } else if (estimate) {
        explanation_print_field("Starts:", "%s%s%s",
                                str_equal(json_string(estimate, "state"), "Never") ? "never"
                                                                                   : "unknown",
                                *message ? ": " : "", message);
    }
    if (json_get(item, "startedAt") && json_get(item, "expectedEnd")) {
        explanation_print_field("Ends:", "in about %s, at %s",
                                until(view, item, "expectedEnd").text,
                                views_text(item, "expectedEnd"));
    }
}

static void
print_summary(const cJSON *view, const cJSON *item)
{
    char *name = views_job_name(item), *requests = views_requests(item);
    int64_t pods = json_int(item, "pods", 0);
    explanation_print_field("Job:", "%s, in namespace %s", name, views_text(item, "namespace"));
    explanation_print_field("Queue:", "%s, of ClusterQueue %s, at priority %" PRId64,
                            str_or(json_string(item, "localQueue"), "<none>"),
                            str_or(json_string(item, "clusterQueue"), "<none>"),
                            json_int(item, "priority", 0));
    explanation_print_field("Asks for:", "%s in %" PRId64 " pod%s", requests, pods,
                            term_plural(pods));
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
             term_plural(count));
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

void
explanation_print_workload(const cJSON *view, bool wide)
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
}
