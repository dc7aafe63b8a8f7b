/* The first part of an explanation: the workload, its state, and what it waits for. */
#include <inttypes.h>

#include "cli/output/term.h"
#include "explanation.h"

/* How many topology domains of a pod set are printed without -o wide. */
#define FEW_DOMAINS 8

struct usec_text
explanation_ago(const cJSON *view, const cJSON *json, const char *path)
{
    return term_duration(views_seconds_since(view, json, path));
}

struct usec_text
explanation_until(const cJSON *view, const cJSON *json, const char *path)
{
    return term_duration(-views_seconds_since(view, json, path));
}

char *
explanation_other_job(const cJSON *other, const cJSON *item)
{
    const char *namespace = json_string(other, "namespace");
    if (!namespace) {
        return xasprintf("a job of ClusterQueue %s", views_text(other, "clusterQueue"));
    }
    char *name = views_job_name(other);
    char *text = str_equal(namespace, json_string(item, "namespace"))
                     ? xstrdup(name)
                     : xasprintf("%s in namespace %s", name, namespace);
    free(name);
    return text;
}

static void
print_state(const cJSON *view, const cJSON *item)
{
    const char *state = views_text(item, "state");
    if (json_get(item, "startedAt")) {
        term_field("State:", "%s; it got its quota %s ago", state,
                   explanation_ago(view, item, "startedAt").text);
    } else if (json_get(item, "position")) {
        term_field("State:", "%s for %s, number %" PRId64 " in line", state,
                   explanation_ago(view, item, "queuedAt").text,
                   (int64_t) json_int32(item, "position", 0) + 1);
    } else {
        term_field("State:", "%s; it was queued %s ago", state,
                   explanation_ago(view, item, "queuedAt").text);
    }
}

static void
print_cause(const cJSON *view, const cJSON *item)
{
    const char *state = views_text(item, "state"), *message = json_string(item, "message");
    if (str_equal(state, "Evicting") && json_get(view, "lastEviction")) {
        /* The message would only repeat the eviction. */
        const cJSON *stored = json_find(json_get(view, "conditions"), "type", "State");
        const char *problem =
            str_equal(json_string(stored, "reason"), state) ? json_string(stored, "message") : NULL;
        message = str_or(str_nonempty(problem), "It holds quota until its pods have ended");
    }
    if (str_nonempty(message)) {
        term_field(str_equal(state, "Running") ? "Pods:" : "Why:", "%s", message);
    }
}

static void
add_domains(struct buf *text, const cJSON *set, bool wide)
{
    int64_t n_shown = 0, n_more = json_int(set, "moreDomains", 0);
    JSON_FOR_EACH (domain, json_get(set, "domains")) {
        if (n_shown == FEW_DOMAINS && !wide) {
            n_more++;
            continue;
        }
        buf_add_string(text, n_shown++ ? "," : "; on");
        const char *separator = " ";
        JSON_FOR_EACH (value, json_get(domain, "values")) {
            buf_printf(text, "%s%s", separator, views_text(value, ""));
            separator = "/";
        }
        int64_t count = json_int(domain, "count", 0);
        buf_printf(text, " (%" PRId64 " pod%s)", count, term_plural(count));
    }
    if (n_more) {
        buf_printf(text, " and %" PRId64 " more", n_more);
    }
}

/* Prints each flavor once, though several resources have it. */
static void
add_flavors(struct buf *text, const cJSON *flavors)
{
    const char *separator = "flavor ";
    JSON_FOR_EACH (flavor, flavors) {
        if (json_find(flavors, "", views_text(flavor, "")) == flavor) {
            buf_printf(text, "%s%s", separator, views_text(flavor, ""));
            separator = ", ";
        }
    }
}

void
explanation_print_placement(const cJSON *view, bool wide)
{
    const cJSON *sets = json_get(view, "podSets");
    JSON_FOR_EACH (set, sets) {
        if (json_string(set, "deviceNote")) {
            term_field("Devices:", "Each pod is charged the most that it could get: %s",
                       json_string(set, "deviceNote"));
        }
    }
    const char *label = "Placed:";
    JSON_FOR_EACH (set, sets) {
        if (!json_first(json_get(set, "flavors"))) {
            continue;
        }
        struct buf text = {0};
        if (json_first(sets)->next) {
            buf_printf(&text, "%s in ", views_text(set, "name"));
        }
        add_flavors(&text, json_get(set, "flavors"));
        add_domains(&text, set, wide);
        if (json_get(set, "awaitsNodes")) {
            buf_add_string(&text, "; its nodes are chosen once they exist");
        }
        term_field(label, "%s", text.data);
        buf_destroy(&text);
        label = "";
    }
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
    grid_add(grid, "%s", explanation_ago(view, item, "startedAt").text);
    grid_add(grid, "%s",
             json_get(item, "expectedEnd") ? explanation_until(view, item, "expectedEnd").text
                                           : "unknown");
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
    int64_t n_more = json_int(holder, "moreWorkloads", 0);
    if (n_more) {
        grid_add(grid,
                 n_more < count ? INDENT "and %" PRId64 " more"
                                : INDENT "%" PRId64 " that you may not see",
                 n_more);
        grid_end_row(grid);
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
    int64_t n_more = json_int(view, "moreHolders", 0);
    if (n_more) {
        printf(INDENT "and %" PRId64 " more ClusterQueue%s\n", n_more, term_plural(n_more));
    }
}

void
explanation_print_tables(const cJSON *view, bool wide)
{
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

void
explanation_print_workload(const cJSON *view, bool wide)
{
    views_print_request(json_get(view, "workload"));
    explanation_print_eviction(view);
    print_state(view, json_get(view, "workload"));
    print_cause(view, json_get(view, "workload"));
    explanation_print_forecast(view);
    explanation_print_provisioning(view);
    explanation_print_placement(view, wide);
    explanation_print_tables(view, wide);
}
