/* usher explain -f: what would become of the jobs in a file, which is not applied. */
#include <inttypes.h>

#include "cli/output/document.h"
#include "cli/output/term.h"
#include "dry_apply.h"
#include "explanation.h"

/* How many victims are named without -o wide. */
#define FEW_VICTIMS 10

static void
print_victims(const cJSON *item, bool wide)
{
    struct buf text = {0};
    size_t n = 0;
    JSON_FOR_EACH (victim, json_get(item, "preempts")) {
        if (n++ < FEW_VICTIMS || wide) {
            char *name = explanation_other_job(victim, json_get(item, "workload"));
            buf_separate(&text, ", ");
            buf_add_string(&text, name);
            free(name);
        }
    }
    if (n > FEW_VICTIMS && !wide) {
        buf_printf(&text, " and %zu more", n - FEW_VICTIMS);
    }
    if (n) {
        term_field("Preempts:", "%s", text.data);
    }
    buf_destroy(&text);
}

static void
print_outcome(const cJSON *item)
{
    const cJSON *row = json_get(item, "workload");
    const char *outcome = json_string(item, "outcome");
    if (str_equal(outcome, "Now")) {
        term_field("Starts:", "now");
    } else if (str_equal(outcome, "AfterChecks") && json_get(row, "awaitsNodes")) {
        term_field(
            "Starts:",
            "once a provider has brought its nodes, which takes an unknown time; it gets its quota now");
    } else if (str_equal(outcome, "AfterChecks")) {
        term_field("Starts:", "once its admission checks pass; it gets its quota now");
    } else {
        if (str_equal(outcome, "Waits") && json_get(row, "position")) {
            term_field("Waits:", "as number %" PRId64 " in line", json_int(row, "position", 0) + 1);
        }
        if (str_nonempty(json_string(row, "message"))) {
            term_field("Why:", "%s", views_text(row, "message"));
        }
        explanation_print_forecast(item);
    }
}

static void
print_reduction(const cJSON *item)
{
    int64_t n_admitted = json_int(item, "workload.pods", 0), n_wanted = 0;
    JSON_FOR_EACH (set, json_get(item, "podSets")) {
        n_wanted += json_int(set, "count", 0);
    }
    if (n_admitted < n_wanted) {
        term_field("Reduced:", "to %" PRId64 " of its %" PRId64 " pods, by partial admission",
                   n_admitted, n_wanted);
    }
}

static void
print_totals(const cJSON *view)
{
    static const char *const outcomes[][2] = {
        {"Now", "would start now"},
        {"AfterChecks", "would wait for admission checks"},
        {"AfterOthers", "would start once others have stopped or are ready"},
        {"Waits", "would wait"},
        {"Never", "would never start"},
    };
    struct buf text = {0};
    for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++) {
        int64_t n = json_int(json_get(view, "outcomes"), outcomes[i][0], 0);
        if (n) {
            buf_separate(&text, ", ");
            buf_printf(&text, "%" PRId64 " %s", n, outcomes[i][1]);
        }
    }
    int64_t total = json_int(view, "total", 0);
    int64_t n_more = total - (int64_t) json_count(json_get(view, "items"));
    if (n_more) {
        printf("\n%" PRId64 " more %s not shown.\n", n_more, n_more == 1 ? "is" : "are");
    }
    if (total > 1) {
        printf("\nOf %" PRId64 " in all, %s.\n", total, text.data);
    }
    buf_destroy(&text);
}

static void
print_submission(cJSON *view, bool wide)
{
    const char *gap = "";
    JSON_FOR_EACH (item, json_get(view, "items")) {
        json_copy_member((cJSON *) item, "now", view);
        fputs(gap, stdout);
        views_print_request(json_get(item, "workload"));
        print_reduction(item);
        print_outcome(item);
        print_victims(item, wide);
        explanation_print_placement(item, wide);
        if (wide || json_int(view, "total", 0) == 1) {
            explanation_print_tables(item, wide);
        }
        gap = "\n";
    }
    print_totals(view);
    JSON_FOR_EACH (object, json_get(view, "unqueued")) {
        fputs(gap, stdout);
        term_line(stdout, "%s %s/%s would not be queued. %s.", views_text(object, "kind"),
                  views_text(object, "namespace"), views_text(object, "name"),
                  views_text(object, "message"));
        gap = "";
    }
}

int
explain_file(struct remote *remote, const char *const *values)
{
    const char *output = values[FLAG_OUTPUT];
    struct dry_apply apply = dry_apply_of_flags(values);
    apply.submits_again = true;
    bool applied = dry_apply_run(&apply, remote);
    if (applied && !apply.n_jobs && !apply.n_refused) {
        remote_set_error(remote, "there is no job in %s; for queues, use: %s diff -f %s",
                         dry_apply_source(&apply), command_program(), apply.files);
    }
    cJSON *view = applied && apply.n_jobs ? dry_apply_ask(&apply, remote, "submission") : NULL;
    if (view && !print_document(view, output)) {
        print_submission(view, output);
    }
    json_free(view);
    return dry_apply_finish(&apply, remote);
}
