/* The part of an explanation that is about ProvisioningRequests. */
#include <inttypes.h>

#include "cli/output/term.h"
#include "explanation.h"

static void
print_request(const cJSON *view, const cJSON *progress)
{
    const char *request = json_string(progress, "request"), *state = views_text(progress, "state");
    if (request) {
        term_field("Request:", "%s, of class %s, made %s ago: %s", request,
                   views_text(progress, "class"), explanation_ago(view, progress, "createdAt").text,
                   str_equal(state, "Requested") ? "no provider has answered" : state);
    }
    struct buf text = {0};
    buf_printf(&text, "%" PRId64, json_int(progress, "attempt", 0));
    if (json_get(progress, "maxAttempts")) {
        buf_printf(&text, " of %" PRId64, json_int(progress, "maxAttempts", 0));
    }
    if (json_get(progress, "deadline")) {
        buf_printf(&text, "; it times out in %s, at %s",
                   explanation_until(view, progress, "deadline").text,
                   views_text(progress, "deadline"));
    } else if (!request) {
        buf_add_string(&text, " begins once it has quota");
    }
    term_field("Attempt:", "%s", text.data);
    buf_destroy(&text);
}

/* Before a workload has had quota, it is not known whether it will need a request. */
static bool
is_worth_showing(const cJSON *item, const cJSON *progress)
{
    bool tries_again =
        str_equal(json_string(item, "state"), "Pending") && json_int(progress, "attempt", 0) > 1;
    return json_get(progress, "request") || json_get(progress, "deadline") || tries_again;
}

void
explanation_print_provisioning(const cJSON *view)
{
    JSON_FOR_EACH (check, json_get(view, "checks")) {
        const cJSON *progress = json_get(check, "provisioning");
        if (is_worth_showing(json_get(view, "workload"), progress)) {
            print_request(view, progress);
        }
    }
    struct buf flavors = {0};
    JSON_FOR_EACH (flavor, json_get(view, "failedFlavors")) {
        buf_separate(&flavors, ", ");
        buf_add_string(&flavors, views_text(flavor, ""));
    }
    if (flavors.length) {
        term_field("Failed:", "no nodes came for %s; other flavors are tried first", flavors.data);
    }
    buf_destroy(&flavors);
}
