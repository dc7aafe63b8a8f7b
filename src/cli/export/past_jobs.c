#include "past_jobs.h"

#include "cli/output/term.h"
#include "cli/plugin/view_client.h"

#define PAGE_SIZE "5000"

static void
warn_of_absence(const char *cause)
{
    term_line(stderr,
              "Warning: the trace has only the finished jobs that still exist, since job history "
              "cannot be read: %.*s",
              (int) strcspn(cause, "\n"), cause);
}

/* 'shown' has the problems that an earlier page had. */
static void
warn_of_problems(const cJSON *page, cJSON *shown)
{
    JSON_FOR_EACH (problem, json_member(page, "problems")) {
        if (!json_contains(shown, problem)) {
            json_add(shown, NULL, json_copy(problem));
            term_line(stderr, "Warning: %s", views_text(problem, ""));
        }
    }
}

static cJSON *
fetch_page(struct remote *remote, bool all, usec_t since, const char *token)
{
    struct usec_text from = usec_format(since);
    return views_get(remote, all, "jobhistory",
                     STRINGS("podSets", "true", "limit", PAGE_SIZE, "from",
                             since > 0 ? from.text : NULL, "continue", token));
}

bool
past_jobs_export(struct remote *remote, bool all, usec_t since, struct trace_writer *writer)
{
    cJSON *page = fetch_page(remote, all, since, NULL);
    if (!json_bool(page, "enabled", false)) {
        warn_of_absence(page ? "jobHistory.enable is false" : remote->error);
        json_free(page);
        return true;
    }
    if (json_time(page, "since") > MAX(since, 0)) {
        term_line(stderr, "Warning: job history has dropped the jobs that ended before %s.",
                  json_string(page, "since"));
    }
    cJSON *shown = json_new_array();
    bool complete = false;
    while (page) {
        warn_of_problems(page, shown);
        JSON_FOR_EACH (item, json_member(page, "items")) {
            trace_writer_add_past_job(writer, item);
        }
        const char *token = json_string(page, "continue");
        cJSON *next = token ? fetch_page(remote, all, since, token) : NULL;
        complete = !token;
        json_free(page);
        page = next;
    }
    json_free(shown);
    return complete;
}
