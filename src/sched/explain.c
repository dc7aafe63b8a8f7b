/* Why a workload waits, in words.  The answer comes from trying it again, so it is never stale. */
#include "usher/sched/view.h"

#include <string.h>

#include "backlog.h"
#include "claim.h"
#include "flavors.h"
#include "holding.h"
#include "notify.h"
#include "objects.h"
#include "plan.h"
#include "victims.h"

#define MAX_NAMED 10
#define MAX_RUNTIME_PROBES 16

#define PODS_MUST_END ", whose pods must end first"

/* Unlike a queue's other troubles, this one has no end that its users could wait for. */
static void
describe_orphaned_check(const struct sched *sched, const struct queue *queue, struct buf *message)
{
    VEC_FOR_EACH (rule, &queue->spec->checks) {
        const struct admission_check *check = table_find(&sched->checks, NULL, rule->check);
        if (check && check->unsupported) {
            buf_printf(message, ": " UNSUPPORTED_CHECK_FORMAT, rule->check, check->controller);
            return;
        }
    }
}

static const char *
explain_bar(const struct sched *sched, const struct plan *plan, struct buf *message)
{
    const struct local *local = plan->local;
    switch (plan->bar) {
    case BAR_NO_LOCAL_QUEUE:
        buf_printf(message, "LocalQueue %s doesn't exist", str_or(local->name, ""));
        break;
    case BAR_LOCAL_QUEUE_INACTIVE:
        buf_printf(message, "LocalQueue %s is inactive", local->name);
        break;
    case BAR_NO_CLUSTER_QUEUE:
        buf_printf(message, "ClusterQueue %s doesn't exist", local->queue->member.name);
        break;
    case BAR_CLUSTER_QUEUE_INACTIVE:
        buf_printf(message, "ClusterQueue %s is inactive", local->queue->member.name);
        if (local->queue->member.broken) {
            buf_add_string(message, ": it ");
            describe_broken_cohort(sched, local->queue->member.broken, message);
        } else {
            describe_orphaned_check(sched, local->queue, message);
        }
        break;
    case BAR_NAMESPACE:
        buf_add_string(message, "workload namespace doesn't match ClusterQueue selector");
        return "Pending";
    case BAR_DEMAND:
    case BAR_NONE:
        buf_add_string(message, str_or(plan->demand->error, "the workload has too many pod sets"));
        return "Pending";
    }
    return "Inadmissible";
}

static int
compare_reasons(const void *a, const void *b)
{
    return strcmp(((const struct reason *) a)->text, ((const struct reason *) b)->text);
}

static void
add_reasons(const struct demand *demand, struct reasons *reasons, struct buf *text)
{
    if (reasons->error.length) {
        buf_add_string(text, buf_string(&reasons->error));
        return;
    }
    VEC_SORT(&reasons->lines, compare_reasons);
    for (size_t set = 0; set < demand->n; set++) {
        bool first = true;
        VEC_FOR_EACH (line, &reasons->lines) {
            if (!(line->sets >> set & 1)) {
                continue;
            }
            buf_separate(text, first ? "; " : ", ");
            if (first) {
                buf_printf(text,
                           "couldn't assign flavors to pod set %s: ", demand->items[set].name);
            }
            buf_add_string(text, line->text);
            first = false;
        }
    }
}

/* Appends the 'index'th of a list of workloads, of which only the first few are named. */
static void
add_name(struct buf *text, const struct sched_entry *entry, size_t index)
{
    const struct sched_workload *workload = &entry->workload;
    if (index < MAX_NAMED) {
        buf_printf(text, "%s%s/%s", index ? ", " : "", workload->namespace, workload->name);
    } else if (index == MAX_NAMED) {
        buf_add_string(text, ", ...");
    }
}

static bool
holds_lacking(const struct holding *holding, const struct reasons *reasons)
{
    VEC_FOR_EACH (charge, &holding->charges) {
        VEC_FOR_EACH (top, &reasons->lacking) {
            if (charge->cell->top == *top) {
                return true;
            }
        }
    }
    return false;
}

/* Names the holders of what is short that are over, or else those that run more than is theirs. */
static size_t
add_overstaying(const struct sched *sched, bool ending, const struct reasons *reasons,
                const char *lead, struct buf *text)
{
    size_t n = 0;
    TABLE_FOR_EACH (const struct holding, holding, &sched->overstaying) {
        if (n <= MAX_NAMED && holding->entry->workload.ending == ending &&
            (ending || !holding->evicted) && holds_lacking(holding, reasons)) {
            buf_add_string(text, n ? "" : lead);
            add_name(text, holding->entry, n++);
        }
    }
    return n;
}

/* Names the evicted workloads that still hold what is short, and those for whom it is kept. */
static void
add_others(const struct sched *sched, const struct realm *realm, const struct reasons *reasons,
           struct buf *text)
{
    size_t n = 0;
    LIST_FOR_EACH (link, &sched->leaving) {
        const struct holding *holding = CONTAINER_OF(link, struct holding, leaving_link);
        if (n <= MAX_NAMED && !holding->entry->workload.ending && holds_lacking(holding, reasons)) {
            buf_add_string(text, n ? "" : ". Evicted but not yet stopped: ");
            add_name(text, holding->entry, n++);
        }
    }
    buf_add_string(text, n ? PODS_MUST_END : "");
    if (add_overstaying(sched, true, reasons, ". Waiting for the pods of ", text)) {
        buf_add_string(text, " to end");
    }
    add_overstaying(sched, false, reasons, ". Charged for pods beyond their admission: ", text);
    n = 0;
    LIST_FOR_EACH (link, &realm->claimants) {
        const struct claimant *claimant = CONTAINER_OF(link, struct claimant, realm_link);
        if (n <= MAX_NAMED && holds_lacking(claimant->holding, reasons)) {
            buf_add_string(text, n ? "" : ". Freed quota is kept for ");
            add_name(text, claimant->entry, n++);
        }
    }
}

/* Says when the workload can preempt, if it could once minimum runtimes have passed. */
static void
add_min_runtime(struct sched *sched, struct sched_entry *entry, usec_t now, struct buf *text)
{
    const struct holding *last = NULL;
    usec_t until = USEC_NEVER;
    for (int i = 0; i < MAX_RUNTIME_PROBES; i++) {
        proposal_make(sched, entry, &(struct attempt){.now = until - 1}, &sched->trial);
        const struct holding *latest = NULL;
        usec_t latest_end = now;
        VEC_FOR_EACH (victim, &sched->trial.victims) {
            if (holding_protected_until(victim->holding) > latest_end) {
                latest = victim->holding;
                latest_end = holding_protected_until(latest);
            }
        }
        if (!latest) {
            break;
        }
        last = latest;
        until = latest_end;
    }
    if (last) {
        buf_printf(text, ". Preemption waits until %s, for the minimum runtime of ",
                   usec_format(until + USEC_SECOND - 1).text);
        add_name(text, last->entry, 0);
    }
}

static const char *
explain_pods_ready(struct buf *message)
{
    buf_add_string(message, "waiting for all admitted workloads to be in PodsReady condition");
    return "Waiting";
}

static const char *
explain_claimant(struct sched *sched, struct sched_entry *entry, struct reasons *reasons,
                 struct buf *text)
{
    const struct claimant *claimant = entry->claimant;
    if (!claimant->holding) {
        return NULL;
    }
    if (!claimant->victims.n && sched_blocks_admission(sched)) {
        return explain_pods_ready(text);
    }
    claim_count_gap(claimant, -1);
    holding_lift(sched, claimant->holding);
    proposal_make(sched, entry, &(struct attempt){.peaceful = true, .reasons = reasons},
                  &sched->trial);
    holding_restore(sched, claimant->holding);
    claim_count_gap(claimant, 1);

    add_reasons(entry->workload.demand, reasons, text);
    if (claimant->victims.n) {
        buf_separate(text, ". ");
        buf_printf(text, "Pending the preemption of %zu workload(s): ", claimant->victims.n);
        for (size_t i = 0; i < claimant->victims.n; i++) {
            add_name(text, claimant->victims.items[i]->entry, i);
        }
        buf_add_string(text, PODS_MUST_END);
    } else if (text->length) {
        add_others(sched, claimant->holding->queue->member.realm, reasons, text);
    }
    return text->length ? "Pending" : NULL;
}

/* Names the blocked StrictFIFO heads for which capacity is being kept. */
static void
add_standing_heads(const struct queue *queue, struct buf *text)
{
    size_t n = 0;
    buf_add_string(text, "Workload no longer fits after processing another workload");
    VEC_FOR_EACH (item, &queue->member.realm->queues) {
        struct queue *other = *item;
        const struct shape *head = other->standing && other != queue ? backlog_head(other) : NULL;
        if (head && other->spec->reclaim != PREEMPT_ANY &&
            shape_cause(head) != CAUSE_KEPT_FOR_HEAD) {
            buf_add_string(text,
                           n ? "" : ": what is free is kept for the blocked StrictFIFO head ");
            add_name(text, shape_front(head), n++);
        }
    }
}

static void
add_reservation(const struct queue *queue, struct buf *text)
{
    if (queue->backfilled != queue->member.realm->sweep) {
        return;
    }
    if (queue->reserved_until == USEC_NEVER) {
        buf_add_string(text, ", with no date, since workloads without a time limit are in the way");
    } else {
        buf_printf(text, ", for %s", usec_format(queue->reserved_until).text);
    }
}

static void
add_head(const struct queue *queue, const struct sched_entry *head, struct buf *text)
{
    buf_separate(text, ". ");
    buf_add_string(text, "Waiting behind ");
    add_name(text, head, 0);
    if (queue->spec->backfill) {
        buf_printf(text, ", which holds the backfill reservation of ClusterQueue %s",
                   queue->member.name);
        add_reservation(queue, text);
    } else {
        buf_printf(text, ", the head of StrictFIFO ClusterQueue %s", queue->member.name);
    }
}

static const char *
explain_waiting(struct sched *sched, struct sched_entry *entry, usec_t now, struct reasons *reasons,
                struct buf *text)
{
    const struct shape *shape = entry->shape;
    struct queue *queue = shape->plan->local->queue;
    struct proposal *proposal = &sched->trial;
    /* A pass tries only the oldest of a shape, so its fate is that of all. */
    proposal_make(sched, shape_front(shape), &(struct attempt){.now = now, .reasons = reasons},
                  proposal);

    bool could_start = proposal->outcome >= OUTCOME_PREEMPTS;
    if (!could_start) {
        add_reasons(shape->plan->demand, reasons, text);
        buf_add_string(text, buf_string(&reasons->caps));
        add_others(sched, queue->member.realm, reasons, text);
        if (proposal->protected_until != USEC_NEVER) {
            add_min_runtime(sched, entry, now, text);
        }
    }
    if (could_start && sched_blocks_admission(sched)) {
        return explain_pods_ready(text);
    }

    const struct shape *head = queue_blocks(queue) && shape->hopeless != queue->member.realm->sweep
                                   ? backlog_head(queue)
                                   : NULL;
    if (could_start && claims_pause(sched, head ? shape_front(head) : entry)) {
        buf_add_string(text, "Waiting a moment for preempted workloads to return to the queue");
    } else if (head && shape_front(head) != entry) {
        if (head->state == SHAPE_READY && !shape_is_parked(head, queue) && could_start) {
            return NULL;
        }
        add_head(queue, shape_front(head), text);
    } else if (head && !could_start && queue->spec->backfill) {
        buf_add_string(text, ". It holds the backfill reservation");
        add_reservation(queue, text);
    } else if (could_start && shape_cause(shape) == CAUSE_KEPT_FOR_HEAD &&
               shape_is_parked(shape, queue)) {
        add_standing_heads(queue, text);
    }
    return text->length ? "Pending" : NULL;
}

const char *
sched_explain(struct sched *sched, const struct sched_entry *const_entry, usec_t now,
              struct buf *message)
{
    struct sched_entry *entry = (struct sched_entry *) const_entry;
    if (!entry->shape || entry->workload.held) {
        return NULL;
    }
    sched_refresh(sched);
    const struct plan *plan = entry->shape->plan;
    if (plan->bar) {
        return explain_bar(sched, plan, message);
    }

    struct reasons reasons = {0};
    struct buf text = {0};
    claims_measure_gaps(plan->local->queue->member.realm);
    const char *reason = entry->claimant ? explain_claimant(sched, entry, &reasons, &text)
                                         : explain_waiting(sched, entry, now, &reasons, &text);
    if (reason) {
        buf_add_string(message, buf_string(&text));
    } else {
        notify_afresh(sched, entry); /* In case the pass finds that it waits after all. */
    }
    buf_destroy(&text);
    reasons_destroy(&reasons);
    return reason;
}
