/* The last part of an explanation: the changes that would start the workload now. */
#include "cli/output/term.h"
#include "explanation.h"
#include "usher/model/workload.h"

/* Commands are not wrapped, so that they can be pasted. */
static void
print_remedy(const cJSON *remedy, int number)
{
    struct buf text = {0};
    bool resubmits = false;
    JSON_FOR_EACH (change, json_get(remedy, "changes")) {
        resubmits |= str_equal(json_string(change, "action"), "resubmit");
    }
    buf_printf(&text, "%s%s%s.", str_equal(json_string(remedy, "by"), "admin") ? "(admin) " : "",
               views_text(remedy, "summary"), resubmits ? ", and submit it again" : "");
    if (json_get(remedy, "cost")) {
        buf_printf(&text, " %s", views_text(remedy, "cost"));
    }
    if (json_get(remedy, "awaitsNodes")) {
        buf_add_string(&text, " It then waits for a provider's nodes.");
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
    bool all_start = true;
    JSON_FOR_EACH (remedy, remedies) {
        all_start &= !json_get(remedy, "awaitsNodes");
    }
    if (json_first(remedies)) {
        printf("\nAny one of these would %s now, as the scheduler has verified:\n",
               all_start ? "start it" : "give it quota");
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

void
explanation_print_remedies(const cJSON *view)
{
    print_remedies(view);
    print_resume_hint(view, json_get(view, "workload"));
}
