#include "provisioning_fields.h"

#include <inttypes.h>

#include "control/provisioning/describe.h"

void
provisioning_add_to_check(cJSON *check, const struct workload_record *record,
                          const struct check_state *state)
{
    struct provisioning_view progress;
    if (!provisioning_describe(record, state, &progress)) {
        return;
    }
    cJSON *json = json_add_object(check, "provisioning");
    json_add_string(json, "state", provisioning_state_name(progress.state));
    json_add_string(json, "request", progress.request);
    json_add_string(json, "class", progress.class_name);
    json_add_int(json, "attempt", progress.attempt);
    if (progress.max_attempts) {
        json_add_int(json, "maxAttempts", progress.max_attempts);
    }
    json_add_string(json, "message", progress.message);
    if (progress.created) {
        json_add_time(json, "createdAt", progress.created);
    }
    if (progress.deadline) {
        json_add_time(json, "deadline", progress.deadline);
    }
}

/* Describes the first provisioning check that is not Ready, or else the last that has a request.
 * Returns that check if it is not Ready, and otherwise NULL. */
static const struct check_state *
find_open_check(const struct workload_record *record, struct provisioning_view *found)
{
    *found = (struct provisioning_view){0};
    for (size_t i = 0; record->workload && i < record->workload->extras->checks.n; i++) {
        const struct check_state *state = &record->workload->extras->checks.items[i];
        struct provisioning_view progress;
        if (!provisioning_describe(record, state, &progress)) {
            continue;
        }
        if (state->verdict != CHECK_READY) {
            *found = progress;
            return state;
        }
        *found = progress.request ? progress : *found;
    }
    return NULL;
}

void
provisioning_add_estimate(cJSON *row, const struct workload_record *record)
{
    struct provisioning_view progress;
    find_open_check(record, &progress);
    json_add_bool(row, "awaitsNodes", true);
    cJSON *json = json_add_object(row, "estimate");
    json_add_string(json, "state", "Unknown");
    if (str_nonempty(progress.message)) {
        json_adopt_string(json, "message", xasprintf("The provider says: %s", progress.message));
    } else {
        json_add_string(json, "message", "The provider has not said when the nodes will come");
    }
}

static void
describe_placement(const struct workload_record *record, struct buf *message)
{
    const struct condition *admitted =
        condition_find(&record->workload->conditions, WORKLOAD_ADMITTED);
    buf_add_string(message, "It waits for nodes on which its pods can be placed");
    if (admitted && str_has_prefix(admitted->message, UNPLACED_MESSAGE ":")) {
        buf_add_string(message, admitted->message + strlen(UNPLACED_MESSAGE));
    }
}

void
provisioning_add_reason(const struct view *view, cJSON *row, const struct workload_record *record)
{
    struct provisioning_view progress;
    const struct check_state *open = find_open_check(record, &progress);
    struct buf message = {0};
    if (open && progress.request) {
        buf_printf(&message,
                   "It waits for the nodes of ProvisioningRequest %s, attempt %" PRId64
                   " of %" PRId64,
                   progress.request, progress.attempt, progress.max_attempts);
    } else if (!open && record->workload && record->workload->admission) {
        describe_placement(record, &message);
    } else {
        buf_add_string(&message, "It waits for nodes, and has no ProvisioningRequest yet");
    }
    json_add_string(row, "reason", STATE_PROVISIONING);
    view_add_message(view, row, "message", message.data);
    buf_destroy(&message);
}
