#include "state_condition.h"

#include "control/pods/pod_progress.h"
#include "control/provisioning/describe.h"
#include "control/quota/lingering.h"

/* Trouble that is shorter than this costs no write. */
#define TROUBLE_AFTER (5 * USEC_SECOND)

/* The words of a kubelet or a scheduler can change often while the cause stays.  They are rewritten
 * at intervals that double, between these bounds. */
#define MIN_REWRITE (10 * USEC_SECOND)
#define MAX_REWRITE (10 * USEC_MINUTE)

static const char *
state_word(const struct status_edit *edit)
{
    if (status_edit_is(edit, WORKLOAD_FINISHED)) {
        return "Finished";
    }
    if (!edit->admission) {
        return edit->workload->active ? "Pending" : "Inactive";
    }
    if (lingering_is_ending(edit->record)) {
        return "Ending";
    }
    return status_edit_is(edit, WORKLOAD_EVICTED)                          ? "Evicting"
           : status_edit_is(edit, WORKLOAD_ADMITTED)                       ? WORKLOAD_ADMITTED
           : provisioning_is_awaited(edit->record, edit->admission, false) ? STATE_PROVISIONING
                                                                           : "Reserved";
}

/* 'stored' has the right cause.  Its time is that of its last change. */
static bool
is_fresh_enough(struct status_edit *edit, const struct condition *stored, const char *message)
{
    usec_t age = stored->since - status_edit_is(edit, WORKLOAD_ADMITTED)->since;
    usec_t interval = MIN(MAX(age, MIN_REWRITE), MAX_REWRITE);
    return str_equal(stored->message, message) ||
           !status_edit_reached(edit, stored->since + interval);
}

/* Returns false, and changes nothing, unless the admitted job's pods are in lasting trouble. */
static bool
report_trouble(struct status_edit *edit)
{
    const struct condition *stored = status_edit_is(edit, WORKLOAD_STATE);
    bool reported = stored && str_has_prefix(stored->reason, STATE_STARTING_PREFIX);
    usec_t since = pod_progress_troubled_since(edit->record);
    if (!since || !(reported || status_edit_reached(edit, since + TROUBLE_AFTER))) {
        return false;
    }
    struct buf message = {0};
    const char *cause = pod_progress_trouble(edit->record, &message);
    char *reason = xasprintf(STATE_STARTING_PREFIX "%s", str_or(cause, ""));
    if (cause && !(reported && str_equal(stored->reason, reason) &&
                   is_fresh_enough(edit, stored, message.data))) {
        conditions_set(&edit->conditions, WORKLOAD_STATE, true, reason, "%s", message.data);
        conditions_set_time(&edit->conditions, WORKLOAD_STATE, edit->now);
    }
    free(reason);
    buf_destroy(&message);
    return cause != NULL;
}

void
state_condition_update(struct status_edit *edit)
{
    const char *word = state_word(edit);
    struct buf message = {0};
    if (edit->admission && !status_edit_is(edit, WORKLOAD_FINISHED)) {
        lingering_describe(edit->record, &message);
    }
    if (message.length || !str_equal(word, WORKLOAD_ADMITTED) || !report_trouble(edit)) {
        conditions_set(&edit->conditions, WORKLOAD_STATE, true, word, "%s", buf_string(&message));
    }
    buf_destroy(&message);
}

bool
state_condition_is_starting(const struct workload_record *record)
{
    const struct condition *stored = record_condition(record, WORKLOAD_STATE);
    return stored && str_has_prefix(stored->reason, STATE_STARTING_PREFIX);
}
