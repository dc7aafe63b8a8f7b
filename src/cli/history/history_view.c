#include "history_view.h"

#include "cli/output/term.h"

#define PAGE_SIZE 10000

bool
history_view_check(struct remote *remote, const cJSON *view)
{
    static VEC(const char *) printed; /* Each page repeats the problems. */
    JSON_FOR_EACH (problem, json_get(view, "problems")) {
        const char *text = views_text(problem, "");
        if (str_index(text, printed.items, printed.n) < 0) {
            term_line(stderr, "Warning: %s", text);
            VEC_PUSH(&printed, xstrdup(text));
        }
    }
    if (view && !json_bool(view, "enabled", false)) {
        remote_set_error(remote, "job history is off, so no jobs and no usage are recorded\n"
                                 "An admin turns it on with jobHistory.enable in Usher's "
                                 "configuration.");
        return false;
    }
    return view;
}

usec_t
history_view_time_or_now(const cJSON *view, const cJSON *json, const char *path)
{
    return json_get(json, path) ? json_time(json, path) : json_time(view, "now");
}

static bool
fetch_page(struct history_reader *reader)
{
    const struct history_query *query = reader->query;
    const char *slash = query->job ? strchr(query->job, '/') : NULL;
    const char *next = json_string(reader->view, "continue");
    /* clang-format off */
    const char *const parameters[] = {
        "name", slash ? slash + 1 : query->job,
        "kind", str_nonempty(reader->kind),
        "live", query->live && !next ? "true" : NULL,
        "clusterQueue", query->cluster_queue,
        "localQueue", query->local_queue,
        "user", query->user,
        "mine", query->mine,
        "result", query->result,
        "since", str_nonempty(query->period.since.text),
        "from", str_nonempty(query->period.from.text),
        "to", str_nonempty(query->period.to.text),
        "continue", next,
        NULL,
    };
    /* clang-format on */
    VEC_DESTROY_WITH(&reader->page, free);
    reader->n_taken = 0;
    cJSON *view = views_get_rows(reader->remote, query->all, "jobhistory", parameters,
                                 MIN(query->limit - reader->n_read, PAGE_SIZE), &reader->page);
    if (!history_view_check(reader->remote, view)) {
        json_free(view);
        view = NULL;
    }
    json_free(reader->view);
    reader->view = view;
    return view;
}

/* The view takes a kind's name in any case.  kubectl also takes "jobs" and "job.batch". */
bool
history_reader_start(struct history_reader *reader)
{
    const char *job = str_or(reader->query->job, "");
    size_t length = strchr(job, '/') ? strcspn(job, "./") : 0;
    char *kind = reader->kind = str_to_lower(xstrndup(job, length));
    if (str_equal(kind, "workload") || str_equal(kind, "workloads")) {
        *kind = '\0'; /* A record has the kind of the Workload's job. */
    }
    if (fetch_page(reader) && !reader->page.n && length > 1 && *kind && kind[length - 1] == 's') {
        kind[length - 1] = '\0';
        fetch_page(reader);
    }
    return reader->view;
}

const cJSON *
history_reader_next(struct history_reader *reader)
{
    while (reader->view) {
        bool on_page = reader->n_taken < reader->page.n;
        reader->has_more = on_page || str_nonempty(json_string(reader->view, "continue"));
        if (!reader->has_more || reader->n_read == reader->query->limit) {
            break;
        }
        if (on_page) {
            json_free(reader->record);
            reader->record = json_parse_string(reader->page.items[reader->n_taken++]);
            reader->n_read++;
            return reader->record;
        }
        fetch_page(reader);
    }
    return NULL;
}

void
history_reader_destroy(struct history_reader *reader)
{
    json_free(reader->view);
    json_free(reader->record);
    free(reader->kind);
    VEC_DESTROY_WITH(&reader->page, free);
}
