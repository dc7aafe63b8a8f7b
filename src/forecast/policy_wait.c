#include "policy_wait.h"

#include "sched/limits/limit_table.h"
#include "sched/quota/quota_request.h"

/* A refusal that lasts until a known time at least. */
struct dated_refusal {
    usec_t until; /* 0 for none, and USEC_NEVER for a Budget with no period. */
    enum policy_kind kind;
    const char *name;
};

static struct dated_refusal
read_refusal(const struct wait_reason *reason)
{
    struct dated_refusal refusal = {0};
    VEC_FOR_EACH (clause, reason) {
        switch (clause->cause) {
        case WAIT_BUDGET:
            refusal = (struct dated_refusal){0, POLICY_BUDGET, clause->names[0]};
            break;
        case WAIT_BUDGET_RESETS:
            refusal.until = clause->amounts[0];
            break;
        case WAIT_BUDGET_FINAL:
            refusal.until = USEC_NEVER;
            break;
        case WAIT_RESERVATION_AHEAD:
        case WAIT_RESERVATION_BEGUN:
            refusal.until = clause->amounts[clause->cause == WAIT_RESERVATION_AHEAD];
            refusal.kind = POLICY_RESERVATION;
            refusal.name = clause->names[0];
            break;
        case WAIT_DEMOTED:
        case WAIT_RESERVATION_SHORT:
            return (struct dated_refusal){0}; /* The ends of other jobs may be enough. */
        default:
            break;
        }
    }
    return refusal;
}

/* The longest refusal among the resources of one flavor. */
static struct dated_refusal
flavor_refusal(struct sched *sched, const struct sched_entry *entry, const struct need *need,
               size_t flavor)
{
    const struct quota_request *request = entry->shape->request;
    struct dated_refusal longest = {0};
    for (size_t i = need->first_item; i < need->first_item + need->n_items; i++) {
        const struct need_item *item = &request->items.items[i];
        struct wait_reason reason = {0};
        limits_allow_pair(sched, entry, need_quota(need, flavor, item),
                          need_amount(item, request_smallest_count(request)), &reason);
        struct dated_refusal refusal = read_refusal(&reason);
        longest = refusal.until > longest.until ? refusal : longest;
        wait_reason_destroy(&reason);
    }
    return longest;
}

/* A wait reason tells of the first flavor only.  Each need can go on once any of its flavors is
 * allowed, and the workload once all needs can. */
static struct dated_refusal
longest_refusal(struct sched *sched, const struct sched_entry *entry)
{
    const struct quota_request *request = entry->shape->request;
    struct dated_refusal longest = {0};
    for (size_t i = 0; limits_concern_pairs(sched, entry->shape) && i < request->needs.n; i++) {
        const struct need *need = &request->needs.items[i];
        struct dated_refusal shortest = {0};
        size_t n_flavors = 0;
        for (uint64_t left = need->eligible; left; left &= left - 1) {
            size_t flavor = (size_t) __builtin_ctzll(left);
            if (need_is_within_capacity(request, need, flavor)) {
                struct dated_refusal refusal = flavor_refusal(sched, entry, need, flavor);
                shortest = !n_flavors++ || refusal.until < shortest.until ? refusal : shortest;
            }
        }
        longest = shortest.until > longest.until ? shortest : longest;
    }
    return longest;
}

static bool
has_dependency(const struct sched_entry *entry, enum dependency_state state)
{
    const struct job_rules *rules = entry->workload.rules;
    return rules && VEC_FIND(&rules->after, state, state);
}

bool
policy_wait_is_final(struct sched *sched, const struct sched_entry *entry, void *owner,
                     struct estimate *estimate)
{
    if (!has_dependency(entry, DEPENDENCY_IMPOSSIBLE) && !has_dependency(entry, DEPENDENCY_CYCLE)) {
        struct dated_refusal refusal = longest_refusal(sched, entry);
        if (refusal.until != USEC_NEVER) {
            return false;
        }
        *estimate = (struct estimate){
            .message = rc_printf(owner, "It waits for Budget %s, which has no period, to be raised",
                                 refusal.name),
        };
        return true;
    }
    struct wait_reason reason = {0};
    struct buf text = {0};
    limits_refuse(sched, entry, &reason);
    wait_reason_print(&reason, &text);
    wait_reason_destroy(&reason);
    *estimate = (struct estimate){.state = ESTIMATE_NEVER,
                                  .message = rc_adopt_string(owner, buf_steal(&text))};
    return true;
}

usec_t
policy_wait_not_before(struct sched *sched, const struct sched_entry *entry)
{
    return longest_refusal(sched, entry).until;
}

static const char *
describe_dependencies(const struct sched_entry *entry)
{
    const struct job_rules *rules = entry->workload.rules;
    if (has_dependency(entry, DEPENDENCY_ABSENT)) {
        return "It waits for a job in usher/after that doesn't exist yet";
    }
    return VEC_FIND(&rules->after, outcome, AWAIT_FAILED)
               ? "It starts only if another job fails"
               : "It waits for a job in usher/after whose end the forecast cannot tell";
}

static const char *
describe_limit(const struct wait_clause *clause, void *owner)
{
    switch (clause->cause) {
    case WAIT_SWEEP:
        return "It waits for jobs of its sweep whose ends the forecast cannot tell";
    case WAIT_USER_RUNNING:
    case WAIT_USER_RESOURCE:
        return rc_printf(owner,
                         "Under QueuePolicy %s, it waits for jobs of its user whose ends the "
                         "forecast cannot tell",
                         clause->names[0]);
    case WAIT_BUDGET:
        return rc_printf(owner,
                         "With Budget %s spent, it waits for quota that nobody else wants, and the "
                         "forecast finds none",
                         clause->names[0]);
    case WAIT_RESERVATION_AHEAD:
    case WAIT_RESERVATION_BEGUN:
        return rc_printf(owner, "It waits for Reservation %s to end, or for room beside it",
                         clause->names[0]);
    default:
        return NULL;
    }
}

bool
policy_wait_at_end(struct sched *sched, const struct sched_entry *entry, void *owner,
                   struct estimate *estimate)
{
    struct wait_reason reason = {0};
    if (entry->shape->request->inadmissible || !limits_refuse(sched, entry, &reason)) {
        return false;
    }
    struct dated_refusal refusal = longest_refusal(sched, entry);
    const struct wait_clause *awaited = VEC_FIND(&reason, cause, WAIT_RESERVATION_AWAITED);
    *estimate = (struct estimate){.earliest = refusal.until == USEC_NEVER ? 0 : refusal.until};
    if (refusal.until == USEC_NEVER) {
        estimate->message =
            rc_printf(owner, "Budget %s is likely to be spent before its turn, and has no period",
                      refusal.name);
    } else if (awaited) {
        estimate->earliest = awaited->amounts[0];
        estimate->message = rc_printf(
            owner,
            "It fits only within Reservation %s, which begins later than the forecast reaches",
            awaited->names[0]);
    } else if (refusal.until) {
        estimate->message =
            rc_printf(owner, "It waits for %s %s to %s, which is later than the forecast reaches",
                      policy_kind_names[refusal.kind], refusal.name,
                      refusal.kind == POLICY_BUDGET ? "reset" : "end");
    } else if (entry->workload.rules && entry->workload.rules->after.n) {
        estimate->message = describe_dependencies(entry);
    } else if (reason.n) {
        estimate->message = describe_limit(&reason.items[0], owner);
    }
    wait_reason_destroy(&reason);
    return estimate->message;
}
