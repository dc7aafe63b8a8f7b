#include "start_failures.h"

#include "usher/base/clock.h"

/* How long a start must keep failing.  A 409 or a 500 gets longer, since it may come of a lagging
 * watch or a busy API server.  But 500 is also the answer if a webhook is down or a pod too
 * large. */
#define REFUSAL_TIMEOUT (3 * USEC_SECOND)
#define ERROR_TIMEOUT (30 * USEC_SECOND)

static const struct retry_policy requeue_policy = {USEC_SECOND, USEC_HOUR, .factor = 4};

void
start_failures_evict(struct group_member *member, const char *cause)
{
    struct workload_record *record = group_record(member->group);
    if (!group_may_start(record)) {
        return;
    }
    char *message = xasprintf("Pod %s cannot start: %.900s", member->pod->job.meta.name, cause);
    assume_eviction(record, &(struct eviction){EVICTION_START_REFUSED, NULL, message});
    free(message);
    member->given_up = true;
    record_enqueue(record);
}

void
start_failures_note(struct group_member *member, const struct kube_reply *reply)
{
    bool refused = kube_reply_is_refusal(reply);
    usec_t now = clock_monotonic();
    if (!refused && reply->outcome != KUBE_CONFLICT && reply->status != 500) {
        member->failing_since = 0;
    } else if (!member->failing_since) {
        member->failing_since = now;
    } else if (member->retry.failures > ROUTINE_FAILURES &&
               now - member->failing_since >= (refused ? REFUSAL_TIMEOUT : ERROR_TIMEOUT)) {
        start_failures_evict(member, reply->message);
    }
}

void
start_failures_forget(struct group_member *member)
{
    if (member->failing_since) {
        retry_reset(&member->retry);
    }
    member->failing_since = 0;
    member->dry_run_passed = member->given_up = false;
}

static usec_t
next_delay(const struct workload *workload)
{
    uint32_t n_failures = 1;
    VEC_FOR_EACH (past, &workload->extras->evictions) {
        n_failures +=
            str_equal(past->reason, EVICTION_START_REFUSED) ? (uint32_t) MAX(past->count, 0) : 0;
    }
    return retry_delay(&requeue_policy, n_failures, 0);
}

void
start_failures_report(struct status_edit *edit)
{
    const struct condition *evicted = conditions_if_true(&edit->conditions, WORKLOAD_EVICTED);
    if (evicted && str_equal(evicted->reason, EVICTION_START_REFUSED) &&
        !record_condition(edit->record, WORKLOAD_EVICTED)) {
        /* The time is stored without its fraction of a second. */
        status_edit_set_requeue_time(edit, edit->now + next_delay(edit->workload) + USEC_SECOND);
    }
}
