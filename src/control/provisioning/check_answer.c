#include "check_answer.h"

#include "availability.h"
#include "control/workload/admission_checks.h"
#include "failed_flavors.h"
#include "progress.h"
#include "usher/model/validate_field.h"

#define NOT_ACTIVE "the check is not active"

/* A job that runs keeps its podSetUpdates, since a group's new pods need them. */
static void
answer_pending(struct status_edit *edit, const struct check_state *state, const char *message)
{
    cJSON *entry = admission_checks_answer(edit, state, CHECK_PENDING, message);
    if (!status_edit_is(edit, WORKLOAD_ADMITTED)) {
        json_remove(entry, "podSetUpdates");
    }
}

/* Ends the attempt.  'what' completes "Retrying after". */
static void
answer_failed(struct status_edit *edit, const struct attempt *attempt, const char *what,
              const char *cause)
{
    const struct provisioning_config *config = attempt->config;
    if (attempt->number > config->max_retries) {
        admission_checks_answer(edit, attempt->state, CHECK_REJECTED, cause);
        return;
    }
    char *message = xasprintf("Retrying after %s: %s", what, str_or(cause, ""));
    cJSON *entry = admission_checks_answer(edit, attempt->state, CHECK_RETRY, message);
    free(message);
    struct retry_policy backoff = {config->backoff_base_seconds * USEC_SECOND,
                                   config->backoff_max_seconds * USEC_SECOND, .factor = 2};
    usec_t delay = retry_delay(&backoff, (uint32_t) attempt->number, 0);
    json_set(entry, "requeueAfterSeconds", json_add_int(NULL, NULL, delay / USEC_SECOND));
    failed_flavors_add(edit, attempt->check);
}

static void
answer_timed_out(struct status_edit *edit, const struct attempt *attempt,
                 const struct provisioning_view *view)
{
    const char *what = attempt->state->verdict == CHECK_READY ? "the provisioned nodes did not come"
                       : attempt->request                     ? "the request was not provisioned"
                                                              : "the request could not be made";
    const char *detail = str_or(attempt->error, view->message);
    char *cause = xasprintf("%s within the time limit of %s%s%s", what,
                            usec_format_duration(attempt->config->timeout).text,
                            detail ? "; the last message was: " : "", str_or(detail, ""));
    answer_failed(edit, attempt, "failure", cause);
    free(cause);
}

/* The first detail that should become a node selector and is no label value, or NULL. */
static atom_t
find_unusable_detail(const struct attempt *attempt)
{
    VEC_FOR_EACH (selector, &attempt->config->selectors) {
        atom_t value = labels_get(&attempt->request->details, selector->detail);
        if (value && *value && (!name_is_qualified(value) || strchr(value, '/'))) {
            return selector->detail;
        }
    }
    return NULL;
}

static cJSON *
encode_updates(const struct attempt *attempt)
{
    const struct provisioning_request *request = attempt->request;
    cJSON *updates = json_new_array();
    VEC_FOR_EACH (set, attempt->workload->pod_sets) {
        if (!attempt_count(attempt, set)) {
            continue;
        }
        cJSON *update = json_add_object(updates, NULL);
        json_add_string(update, "name", set->name);
        cJSON *annotations = json_add_object(update, "annotations");
        json_add_string(annotations, ANNOTATION_CONSUME_REQUEST, request->object.meta.name);
        json_add_string(annotations, ANNOTATION_PROVISIONING_CLASS, request->class_name);
        VEC_FOR_EACH (selector, &attempt->config->selectors) {
            atom_t value = labels_get(&request->details, selector->detail);
            if (value) {
                json_set_string(json_ensure(update, "nodeSelector"), selector->key, value);
            }
        }
    }
    return updates;
}

/* podSetUpdates may not change while the check is Ready. */
static void
answer_provisioned(struct status_edit *edit, const struct attempt *attempt, const char *message)
{
    if (attempt->state->verdict == CHECK_READY) {
        admission_checks_answer(edit, attempt->state, CHECK_READY, message);
        return;
    }
    atom_t detail = find_unusable_detail(attempt);
    if (detail) {
        char *cause = xasprintf("ProvisioningRequest %s: status.provisioningClassDetails[%s]: must "
                                "be a label value, to be used as a node selector",
                                attempt->request->object.meta.name, detail);
        answer_failed(edit, attempt, "failure", cause);
        free(cause);
    } else {
        json_set(admission_checks_answer(edit, attempt->state, CHECK_READY, message),
                 "podSetUpdates", encode_updates(attempt));
    }
}

static void
answer_attempt(struct status_edit *edit, const struct attempt *attempt)
{
    const struct check_state *state = attempt->state;
    struct provisioning_view view;
    attempt_progress(attempt, edit->record, edit->admission, edit->now, &view);
    if (view.deadline) {
        status_edit_reached(edit, view.deadline);
    }
    switch (view.state) {
    case PROVISIONING_NOT_NEEDED:
        admission_checks_answer(edit, state, CHECK_READY, "the provisioning request is not needed");
        break;
    case PROVISIONING_FAILED:
        answer_failed(edit, attempt, "failure", view.message);
        break;
    case PROVISIONING_TIMED_OUT:
        answer_timed_out(edit, attempt, &view);
        break;
    case PROVISIONING_CAPACITY_REVOKED:
        admission_checks_answer(edit, state, CHECK_REJECTED, view.message);
        break;
    case PROVISIONING_BOOKING_EXPIRED:
        if (!status_edit_is(edit, WORKLOAD_ADMITTED)) {
            answer_failed(edit, attempt, "booking expired", view.message);
        }
        break;
    case PROVISIONING_PROVISIONED:
        if (attempt->request) {
            answer_provisioned(edit, attempt, view.message);
        }
        break;
    case PROVISIONING_REQUESTED:
    case PROVISIONING_ACCEPTED:
        answer_pending(edit, state, str_or(attempt->error, view.message));
        break;
    case PROVISIONING_NOT_REQUESTED:
        if (attempt->error) {
            answer_pending(edit, state, attempt->error);
        }
        break;
    }
}

void
provisioning_answer(struct status_edit *edit, const struct admission_check *check UNUSED,
                    const struct check_state *state)
{
    const struct provisioning *provisioning = edit->record->records->provisioning;
    struct attempt attempt;
    if (state->verdict == CHECK_RETRY || state->verdict == CHECK_REJECTED ||
        !attempt_find(provisioning, edit->workload, state, &attempt)) {
        return;
    }
    if (!edit->admission) {
        /* Quota can be given up with no eviction, as in a stopped queue.  The request goes too. */
        if (state->verdict == CHECK_READY) {
            answer_pending(edit, state, "Reset to Pending, since the quota was released");
        }
    } else if (status_edit_is(edit, WORKLOAD_EVICTED)) {
        return;
    } else if (!provisioning_is_available(provisioning)) {
        if (state->verdict == CHECK_PENDING) {
            answer_pending(edit, state, NOT_ACTIVE);
        }
    } else if (!attempt.config) {
        answer_pending(edit, state, NOT_ACTIVE);
    } else if (!attempt_awaits_source(&attempt)) {
        answer_attempt(edit, &attempt);
    } else if (state->verdict == CHECK_PENDING && attempt.error) {
        answer_pending(edit, state, attempt.error);
    }
}
