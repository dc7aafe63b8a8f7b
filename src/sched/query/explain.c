/* Why a workload waits, in words.  The answer comes from trying it again, so it is never stale. */
#include "usher/sched/view.h"

#include <string.h>

#include "sched/assign/flavors.h"
#include "sched/assign/nomination.h"
#include "sched/objects.h"
#include "sched/preempt/claim.h"
#include "sched/preempt/victims.h"
#include "sched/queue/allocation.h"
#include "sched/queue/pending_queue.h"
#include "sched/state/marks.h"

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
explain_inadmissible(const struct sched *sched, const struct quota_request *request,
                     struct buf *message)
{
    const struct local_queue_state *local_queue = request->local_queue;
    switch (request->inadmissible) {
    case INADMISSIBLE_NO_LOCAL_QUEUE:
        buf_printf(message, "LocalQueue %s doesn't exist", str_or(local_queue->name, ""));
        break;
    case INADMISSIBLE_LOCAL_QUEUE_INACTIVE:
        buf_printf(message, "LocalQueue %s is inactive", local_queue->name);
        break;
    case INADMISSIBLE_NO_CLUSTER_QUEUE:
        buf_printf(message, "ClusterQueue %s doesn't exist", local_queue->queue->node.name);
        break;
    case INADMISSIBLE_CLUSTER_QUEUE_INACTIVE:
        buf_printf(message, "ClusterQueue %s is inactive", local_queue->queue->node.name);
        if (local_queue->queue->node.broken) {
            buf_add_string(message, ": it ");
            describe_broken_cohort(sched, local_queue->queue->node.broken, message);
        } else {
            describe_orphaned_check(sched, local_queue->queue, message);
        }
        break;
    case INADMISSIBLE_NAMESPACE:
        buf_add_string(message, "workload namespace doesn't match ClusterQueue selector");
        return "Pending";
    case INADMISSIBLE_DEMAND:
    case ADMISSIBLE:
        buf_add_string(message,
                       str_or(request->demand->error, "the workload has too many pod sets"));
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
holds_lacking(const struct allocation *allocation, const struct reasons *reasons)
{
    VEC_FOR_EACH (charge, &allocation->charges) {
        VEC_FOR_EACH (root, &reasons->lacking) {
            if (charge->fq->root == *root) {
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
    TABLE_FOR_EACH (const struct allocation, allocation, &sched->overstaying) {
        if (n <= MAX_NAMED && allocation->entry->workload.ending == ending &&
            (ending || !allocation->evicted) && holds_lacking(allocation, reasons)) {
            buf_add_string(text, n ? "" : lead);
            add_name(text, allocation->entry, n++);
        }
    }
    return n;
}

/* Names the evicted workloads that still hold what is short, and those for whom it is kept. */
static void
add_others(const struct sched *sched, const struct cohort_tree *tree, const struct reasons *reasons,
           struct buf *text)
{
    size_t n = 0;
    LIST_FOR_EACH (link, &sched->evicted) {
        const struct allocation *allocation = CONTAINER_OF(link, struct allocation, evicted_link);
        if (n <= MAX_NAMED && !allocation->entry->workload.ending &&
            holds_lacking(allocation, reasons)) {
            buf_add_string(text, n ? "" : ". Evicted but not yet stopped: ");
            add_name(text, allocation->entry, n++);
        }
    }
    buf_add_string(text, n ? PODS_MUST_END : "");
    if (add_overstaying(sched, true, reasons, ". Waiting for the pods of ", text)) {
        buf_add_string(text, " to end");
    }
    add_overstaying(sched, false, reasons, ". Charged for pods beyond their admission: ", text);
    n = 0;
    LIST_FOR_EACH (link, &tree->claimants) {
        const struct claimant *claimant = CONTAINER_OF(link, struct claimant, tree_link);
        if (n <= MAX_NAMED && holds_lacking(claimant->allocation, reasons)) {
            buf_add_string(text, n ? "" : ". Freed quota is kept for ");
            add_name(text, claimant->entry, n++);
        }
    }
}

/* Says when the workload can preempt, if it could once minimum runtimes have passed. */
static void
add_min_runtime(struct sched *sched, struct sched_entry *entry, usec_t now, struct buf *text)
{
    const struct allocation *last = NULL;
    usec_t until = USEC_NEVER;
    for (int i = 0; i < MAX_RUNTIME_PROBES; i++) {
        nomination_make(sched, entry, &(struct nomination_options){.now = until - 1},
                        &sched->scratch.trial);
        const struct allocation *latest = NULL;
        usec_t latest_end = now;
        VEC_FOR_EACH (victim, &sched->scratch.trial.victims) {
            if (allocation_protected_until(victim->allocation) > latest_end) {
                latest = victim->allocation;
                latest_end = allocation_protected_until(latest);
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
    if (!claimant->allocation) {
        return NULL;
    }
    if (!claimant->victims.n && sched_blocks_admission(sched)) {
        return explain_pods_ready(text);
    }
    claim_count_gap(claimant, -1);
    allocation_lift(sched, claimant->allocation);
    nomination_make(sched, entry,
                    &(struct nomination_options){.no_preemption = true, .reasons = reasons},
                    &sched->scratch.trial);
    allocation_restore(sched, claimant->allocation);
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
        add_others(sched, claimant->allocation->queue->node.tree, reasons, text);
    }
    return text->length ? "Pending" : NULL;
}

/* Names the blocked StrictFIFO heads for which capacity is being kept. */
static void
add_blocking_heads(const struct queue *queue, struct buf *text)
{
    size_t n = 0;
    buf_add_string(text, "Workload no longer fits after processing another workload");
    VEC_FOR_EACH (item, &queue->node.tree->queues) {
        struct queue *other = *item;
        const struct shape *head =
            other->cycle.blocked_head && other != queue ? pending_queue_head(other) : NULL;
        if (head && other->spec->reclaim != PREEMPT_ANY &&
            shape_park_reason(head) != PARK_SET_ASIDE) {
            buf_add_string(text,
                           n ? "" : ": what is free is kept for the blocked StrictFIFO head ");
            add_name(text, shape_front(head), n++);
        }
    }
}

static void
add_reservation(const struct queue *queue, struct buf *text)
{
    if (queue->cycle.backfilled != queue->node.tree->retry.id) {
        return;
    }
    if (queue->cycle.reserved_until == USEC_NEVER) {
        buf_add_string(text, ", with no date, since workloads without a time limit are in the way");
    } else {
        buf_printf(text, ", for %s", usec_format(queue->cycle.reserved_until).text);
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
                   queue->node.name);
        add_reservation(queue, text);
    } else {
        buf_printf(text, ", the head of StrictFIFO ClusterQueue %s", queue->node.name);
    }
}

static const char *
explain_waiting(struct sched *sched, struct sched_entry *entry, usec_t now, struct reasons *reasons,
                struct buf *text)
{
    const struct shape *shape = entry->shape;
    struct queue *queue = shape_queue(shape);
    struct nomination *nomination = &sched->scratch.trial;
    /* A pass tries only the oldest of a shape, so its fate is that of all. */
    nomination_make(sched, shape_front(shape),
                    &(struct nomination_options){.now = now, .reasons = reasons}, nomination);

    bool could_start = nomination->outcome >= OUTCOME_PREEMPTS;
    if (!could_start) {
        add_reasons(shape->request->demand, reasons, text);
        buf_add_string(text, buf_string(&reasons->caps));
        add_others(sched, queue->node.tree, reasons, text);
        if (nomination->protected_until != USEC_NEVER) {
            add_min_runtime(sched, entry, now, text);
        }
    }
    if (could_start && sched_blocks_admission(sched)) {
        return explain_pods_ready(text);
    }

    const struct shape *head =
        queue_blocks(queue) && shape->unreservable != queue->node.tree->retry.id
            ? pending_queue_head(queue)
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
    } else if (could_start && shape_park_reason(shape) == PARK_SET_ASIDE &&
               shape_is_parked(shape, queue)) {
        add_blocking_heads(queue, text);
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
    const struct quota_request *request = entry->shape->request;
    if (request->inadmissible) {
        return explain_inadmissible(sched, request, message);
    }

    struct reasons reasons = {0};
    struct buf text = {0};
    claims_measure_gaps(request->local_queue->queue->node.tree);
    const char *reason = entry->claimant ? explain_claimant(sched, entry, &reasons, &text)
                                         : explain_waiting(sched, entry, now, &reasons, &text);
    if (reason) {
        buf_add_string(message, buf_string(&text));
    } else {
        mark_wait_unreported(sched, entry); /* In case the pass finds that it waits after all. */
    }
    buf_destroy(&text);
    reasons_destroy(&reasons);
    return reason;
}
