#include "progress.h"

#include "made_for.h"
#include "usher/sched/view.h"

/* The first condition that is True gives the state. */
static const struct {
    const char *type;
    enum provisioning_state state;
} conditions[] = {
    {"Failed", PROVISIONING_FAILED},
    {"CapacityRevoked", PROVISIONING_CAPACITY_REVOKED},
    {"BookingExpired", PROVISIONING_BOOKING_EXPIRED},
    {"Provisioned", PROVISIONING_PROVISIONED},
    {"Accepted", PROVISIONING_ACCEPTED},
};

static void
read_conditions(const struct provisioning_request *request, struct provisioning_view *view)
{
    view->state = PROVISIONING_REQUESTED;
    for (size_t i = 0; i < ARRAY_SIZE(conditions); i++) {
        const struct condition *found = condition_if_true(&request->conditions, conditions[i].type);
        if (found) {
            view->state = conditions[i].state;
            /* Providers put their estimates in Provisioned=False. */
            if (view->state == PROVISIONING_ACCEPTED) {
                found = condition_find(&request->conditions, "Provisioned");
            }
            view->message = found ? found->message : NULL;
            return;
        }
    }
}

static bool
awaits_only_nodes(const struct workload *workload, const struct admission *admission)
{
    VEC_FOR_EACH (state, &workload->extras->checks) {
        if (state->verdict != CHECK_READY) {
            return false;
        }
    }
    return admission_awaits_nodes(admission);
}

static usec_t
find_deadline(const struct attempt *attempt, const struct admission *admission,
              const struct provisioning_view *view)
{
    const struct workload *workload = attempt->workload;
    usec_t timeout = attempt->config->timeout;
    if (!timeout || condition_if_true(&workload->conditions, WORKLOAD_ADMITTED)) {
        return 0;
    }
    if (view->state == PROVISIONING_REQUESTED || view->state == PROVISIONING_ACCEPTED) {
        return view->created + timeout;
    }
    if (view->state == PROVISIONING_NOT_REQUESTED) {
        const struct condition *reserved =
            condition_if_true(&workload->conditions, WORKLOAD_QUOTA_RESERVED);
        return attempt->error && reserved ? reserved->since + timeout : 0;
    }
    if (view->state != PROVISIONING_PROVISIONED || !awaits_only_nodes(workload, admission)) {
        return 0;
    }
    /* A request that is deleted after its check turned Ready is not made again. */
    return (attempt->request ? view->created : attempt->state->since) + timeout;
}

/* False also if the pods have not been tried yet, or fit and give way to others. */
static bool
lacks_nodes(const struct workload_record *record)
{
    return record->entry && sched_placement_failure(record->records->sched, record->entry);
}

void
attempt_progress(const struct attempt *attempt, const struct workload_record *record,
                 const struct admission *admission, usec_t now, struct provisioning_view *view)
{
    const struct provisioning_config *config = attempt->config;
    *view = (struct provisioning_view){PROVISIONING_NOT_REQUESTED, .attempt = attempt->number};
    if (!config) {
        return;
    }
    view->class_name = config->class_name;
    view->max_attempts = MAX((int64_t) config->max_retries + 1, attempt->number);
    if (!attempt->needed) {
        view->state =
            reservation_is_live(attempt->workload) ? PROVISIONING_NOT_NEEDED : view->state;
        return;
    }
    if (attempt->request) {
        view->request = attempt->request->object.meta.name;
        view->created = attempt->request->object.meta.created;
        read_conditions(attempt->request, view);
    } else if (attempt->state->verdict == CHECK_READY) {
        view->state = PROVISIONING_PROVISIONED;
    }
    view->deadline = find_deadline(attempt, admission, view);
    /* However late it is, a job whose nodes have come is placed on them. */
    if (view->deadline && view->deadline <= now &&
        (view->state != PROVISIONING_PROVISIONED || lacks_nodes(record))) {
        view->state = PROVISIONING_TIMED_OUT;
    }
}
