/* usher diff: what applying some queues or policies would do to the jobs in the cluster. */
#include <inttypes.h>

#include "cli/command/manifest_files.h"
#include "cli/output/document.h"
#include "cli/output/term.h"
#include "dry_apply.h"
#include "explanation.h"

#define MAX_ROWS 20

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_FILENAME] = FILENAME_FLAG,
    [FLAG_RECURSIVE] = RECURSIVE_FLAG,
    [FLAG_OUTPUT] = {"output", "wide|json|yaml", "wide lists every job, and not the first 20",
                     false},
};

static void
add_eviction_cause(struct grid *grid, const cJSON *view UNUSED, const cJSON *item)
{
    const char *again = json_bool(item, "restarts", false) ? "; then it starts again" : "";
    if (json_get(item, "preemptor")) {
        char *preemptor = explanation_other_job(json_get(item, "preemptor"), item);
        grid_add(grid, "preempted by %s%s", preemptor, again);
        free(preemptor);
    } else {
        grid_add(grid, "%s%s", views_text(item, "message"), again);
    }
}

static void
add_reservation(struct grid *grid, const cJSON *view UNUSED, const cJSON *item)
{
    grid_add(grid, "%s", views_text(item, "reservation"));
    grid_add(grid, "%s %s", json_bool(item, "evicts", false) ? "evicted at" : "runs on after",
             views_text(item, "start"));
}

static void
add_message(struct grid *grid, const cJSON *view UNUSED, const cJSON *item)
{
    grid_add(grid, "%s", views_text(item, "message"));
}

static void
add_wait(struct grid *grid, const cJSON *view, const cJSON *estimate)
{
    if (json_get(estimate, "start")) {
        grid_add(grid, "%s", explanation_until(view, estimate, "start").text);
    } else if (json_get(estimate, "notBefore")) {
        grid_add(grid, "over %s", explanation_until(view, estimate, "notBefore").text);
    } else {
        grid_add(grid, str_equal(json_string(estimate, "state"), "Never") ? "never" : "unknown");
    }
}

static void
add_waits(struct grid *grid, const cJSON *view, const cJSON *item)
{
    add_wait(grid, view, json_get(item, "before"));
    add_wait(grid, view, json_get(item, "after"));
}

struct section {
    const char *key, *total_key; /* Without 'total_key', the view's list is whole. */
    const char *title;
    const char *none; /* What to say if the list is empty, or NULL. */
    const char *const *more_headers;
    void (*add_cells)(struct grid *grid, const cJSON *view, const cJSON *item);
};

static void
print_section(const cJSON *view, const struct section *section, size_t max_rows)
{
    struct grid grid = {.indent = INDENT};
    grid_add_all(&grid, STRINGS("NAMESPACE", "NAME", "CLUSTERQUEUE"));
    grid_add_headers(&grid, section->more_headers);
    int64_t n_rows = 0, n_visible = 0, n_hidden = 0;
    JSON_FOR_EACH (item, json_get(view, section->key)) {
        if ((size_t) n_visible++ < max_rows) {
            char *name = views_job_name(item);
            grid_add_all(&grid, STRINGS(views_text(item, "namespace"), name,
                                        views_text(item, "clusterQueue")));
            if (section->add_cells) {
                section->add_cells(&grid, view, item);
            }
            grid_end_row(&grid);
            free(name);
            n_rows++;
        }
    }
    n_visible = section->total_key ? json_int(view, section->total_key, 0) : n_visible;
    JSON_FOR_EACH (queue, json_get(view, "others")) {
        n_hidden += json_int(queue, section->key, 0);
    }

    struct buf table = {0};
    grid_flush(&grid, &table);
    if (n_visible + n_hidden) {
        printf("\n%s (%" PRId64 "):\n%s", section->title, n_visible + n_hidden,
               n_rows ? table.data : "");
    } else if (section->none) {
        printf("\n%s\n", section->none);
    }
    buf_destroy(&table);
    if (n_visible > n_rows) {
        printf(INDENT "and %" PRId64 " more%s\n", n_visible - n_rows,
               section->total_key ? ", which change less" : "; -o wide lists all");
    }
    JSON_FOR_EACH (queue, json_get(view, "others")) {
        if (json_get(queue, section->key)) {
            term_line(stdout, INDENT "%" PRId64 " of other teams, in ClusterQueue %s",
                      json_int(queue, section->key, 0), views_text(queue, "clusterQueue"));
        }
    }
}

static void
print_changes(const cJSON *view, size_t max_rows)
{
    size_t n = 0;
    JSON_FOR_EACH (change, json_get(view, "changes")) {
        const char *namespace = json_string(change, "namespace");
        if (n++ < max_rows) {
            term_line(stdout, "%s %s%s%s would be %s.", views_text(change, "kind"),
                      str_or(namespace, ""), namespace ? "/" : "", views_text(change, "name"),
                      views_text(change, "action"));
        }
    }
    if (n > max_rows) {
        printf("%zu more would change too.\n", n - max_rows);
    }
}

static void
print_queue_problem(const cJSON *problem)
{
    const char *queue = views_text(problem, "clusterQueue");
    const char *resource = json_string(problem, "resource");
    char *text =
        resource ? xasprintf("ClusterQueue %s would hold %s %s in flavor %s, with a limit of %s. "
                             "That evicts nobody: its jobs run on.",
                             queue, views_amount(resource, json_double(problem, "used", 0)).text,
                             resource, views_text(problem, "flavor"),
                             views_amount(resource, json_double(problem, "capacity", 0)).text)
                 : xasprintf("ClusterQueue %s would be inactive: %s", queue,
                             views_text(problem, "message"));
    putchar('\n');
    term_paragraph("", text);
    free(text);
}

static void
print_diff(const cJSON *view, size_t max_rows)
{
    static const char *const nothing[] = {NULL};
    const struct section sections[] = {
        {"evictions", NULL, "Would be evicted",
         json_first(json_get(view, "inTheWay")) ? "No job would be evicted at once."
                                                : "No job would be evicted.",
         STRINGS("WHY"), add_eviction_cause},
        {"inTheWay", NULL, "Would be in the way of a Reservation", NULL,
         STRINGS("RESERVATION", "UNLESS IT ENDS FIRST"), add_reservation},
        {"starts", NULL, "Would start", "No job would start.", nothing, NULL},
        {"reservations", NULL, "Would get quota, and wait for admission checks", NULL, nothing,
         NULL},
        {"heldBack", NULL, "Would be held back by a policy", NULL, STRINGS("WHY"), add_message},
        {"neverFits", NULL, "Could then never fit", NULL, STRINGS("WHY"), add_message},
        {"waitChanges", "totalWaitChanges", "Would wait for a different time", NULL,
         STRINGS("STARTS-IN", "WOULD-START-IN"), add_waits},
    };
    if (!json_first(json_get(view, "changes"))) {
        puts("Nothing would change: all that Usher reads of these objects is in the cluster.");
        return;
    }
    print_changes(view, max_rows);
    JSON_FOR_EACH (problem, json_get(view, "queueProblems")) {
        print_queue_problem(problem);
    }
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
        print_section(view, &sections[i], max_rows);
    }
}

static int
show(struct remote *remote, const char *const *values)
{
    struct dry_apply apply = dry_apply_of_flags(values);
    bool applied = dry_apply_run(&apply, remote);
    bool can_answer = applied && (!apply.n_refused || json_first(apply.changes));
    cJSON *view = can_answer ? dry_apply_ask(&apply, remote, "diff") : NULL;
    if (view) {
        json_add(view, "changes", json_copy(apply.changes));
        if (!print_document(view, values[FLAG_OUTPUT])) {
            print_diff(view, values[FLAG_OUTPUT] ? SIZE_MAX : MAX_ROWS);
        }
    }
    json_free(view);
    return dry_apply_finish(&apply, remote);
}

static int
run(const struct command *command, const char *const *values)
{
    return str_nonempty(values[FLAG_FILENAME])
               ? remote_run(command, values)
               : command_misused(command, "missing the flag", "-f", NULL);
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Say what applying queues or policies would do to the jobs",
    .details = "It changes nothing. It lists who would be evicted, who would start, whom a policy\n"
               "would hold back, who could then never fit, and whose wait changes most.\n"
               "The exit status is 0 if it could answer.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
    .run_remote = show,
};
