/* The part of an explanation that says when the job will start or end. */
#include "cli/output/term.h"
#include "explanation.h"

static void
add_moment(struct buf *text, const cJSON *view, const cJSON *json, const char *path)
{
    if (views_seconds_since(view, json, path) < 0) {
        buf_printf(text, "in about %s, at %s", explanation_until(view, json, path).text,
                   views_text(json, path));
    } else {
        buf_add_string(text, "at any moment");
    }
}

static void
print_known(const cJSON *view, const cJSON *estimate)
{
    struct buf text = {0};
    add_moment(&text, view, estimate, "start");
    if (json_time(estimate, "earliest") < json_time(estimate, "latest")) {
        buf_printf(&text, " (likely in %s to %s)",
                   explanation_until(view, estimate, "earliest").text,
                   explanation_until(view, estimate, "latest").text);
    }
    if (str_nonempty(json_string(estimate, "message"))) {
        buf_printf(&text, ", based on %s", views_text(estimate, "message"));
    }
    term_field("Starts:", "%s", text.data);
    buf_destroy(&text);
}

void
explanation_print_forecast(const cJSON *view)
{
    const cJSON *item = json_get(view, "workload"), *estimate = json_get(item, "estimate");
    const char *message = views_text(estimate, "message");
    bool never = str_equal(json_string(estimate, "state"), "Never");
    if (json_get(estimate, "start")) {
        print_known(view, estimate);
    } else if (never && str_equal(message, json_string(item, "message"))) {
        term_field("Starts:", "never, unless something is changed");
    } else if (json_get(estimate, "notBefore")) {
        term_field("Starts:", "not before %s: %s", views_text(estimate, "notBefore"), message);
    } else if (estimate) {
        term_field("Starts:", "%s%s%s", never ? "never" : "unknown", *message ? ": " : "", message);
    }
    if (json_get(estimate, "quotaAt")) {
        struct buf text = {0};
        add_moment(&text, view, estimate, "quotaAt");
        term_field("Quota:", "%s", text.data);
        buf_destroy(&text);
    }
    if (json_get(item, "startedAt") && json_get(item, "expectedEnd")) {
        struct buf text = {0};
        add_moment(&text, view, item, "expectedEnd");
        term_field("Ends:", "%s", text.data);
        buf_destroy(&text);
    }
}
