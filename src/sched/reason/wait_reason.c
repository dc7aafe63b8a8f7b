#include "usher/sched/wait_reason.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* %s is the clause's next name, %r its resource, %e its error and %w its workloads.  Its next
 * amount is %q as a quantity, %d as a count, %h as hours and %t as a time.  In capitals they are
 * a rule's own limits and times, which count as wording, so that an edit rewrites every message.  A
 * separator with which a format starts is left out at the start of a message, and after a space.
 * Most words are Kueue's. */
static const char *const formats[] = {
    [WAIT_NO_LOCAL_QUEUE] = "LocalQueue %s doesn't exist",
    [WAIT_LOCAL_QUEUE_INACTIVE] = "LocalQueue %s is inactive",
    [WAIT_NO_CLUSTER_QUEUE] = "ClusterQueue %s doesn't exist",
    [WAIT_CLUSTER_QUEUE_INACTIVE] = "ClusterQueue %s is inactive",
    [WAIT_BROKEN_COHORT] = ": it %e",
    [WAIT_UNSUPPORTED_CHECK] = (": " UNSUPPORTED_CHECK_FORMAT),
    [WAIT_NAMESPACE] = "workload namespace doesn't match ClusterQueue selector",
    [WAIT_TOO_MANY_POD_SETS] = "the workload has too many pod sets",
    [WAIT_INVALID] = ", %e",
    [WAIT_PODS_READY] = "waiting for all admitted workloads to be in PodsReady condition",

    [WAIT_AFTER] = "; usher/after: waiting for job %s to %s",
    [WAIT_AFTER_ABSENT] = "; usher/after: waiting for job %s, which doesn't exist yet, to %s",
    [WAIT_AFTER_IMPOSSIBLE] = "; usher/after can never be met: job %s has ended and did not %s",
    [WAIT_AFTER_CYCLE] =
        "; usher/after has a cycle: job %s waits for this job, and so can never %s",
    [WAIT_AFTER_MORE] = "; and for %d more",
    [WAIT_SWEEP] = "sweep %s has usher/sweep-limit %D, and %d of its jobs hold quota",
    [WAIT_USER_RUNNING] = "QueuePolicy %s limits user %s to %D running job(s), and they have %d",
    [WAIT_USER_RESOURCE] =
        "QueuePolicy %s limits user %s to %Q of %r. The job needs %q, and they hold %q",
    [WAIT_USER_TOO_LARGE] = "QueuePolicy %s limits user %s to %Q of %r, and the job alone needs %q",
    [WAIT_BUDGET] = ", Budget %s is spent: %h of its %H hours of %r",
    [WAIT_DEMOTED] = ", so the job starts only on quota that nobody else wants",
    [WAIT_BUDGET_RESETS] = ". The Budget resets at %T",
    [WAIT_BUDGET_FINAL] = ". The Budget has no period, so it stays spent until it is raised",
    [WAIT_RESERVATION_AHEAD] = ", Reservation %s keeps %s from %T until %T",
    [WAIT_RESERVATION_BEGUN] = ", Reservation %s keeps %s until %T",
    [WAIT_RESERVATION_AWAITED] = ", the job fits only within Reservation %s, which begins at %T",
    [WAIT_RESERVATION_SHORT] = ", and beside it %q more is needed",
    [WAIT_RESERVATION_TIME_LIMIT] = ". A job whose time limit ends by %T may start",

    [WAIT_NO_TOPOLOGY_FLAVOR] = "failed to assign flavors to pod set %s: no TAS flavor assigned",
    [WAIT_POD_SET] = "; couldn't assign flavors to pod set %s: ",
    [WAIT_NO_QUOTA] = ", resource %r unavailable in ClusterQueue",
    [WAIT_OVER_CAPACITY] =
        ", insufficient quota for %r in flavor %s, previously considered podsets requests (%q) + current podset request (%q) > maximum capacity (%q)",
    [WAIT_QUOTA_IN_USE] = ", insufficient unused quota for %r in flavor %s, %q more needed",
    [WAIT_TAINT] = ", untolerated taint {%s %s %s <nil>} in flavor %s",
    [WAIT_AFFINITY] = ", flavor %s doesn't match node affinity",
    [WAIT_TWO_TOPOLOGY_FLAVORS] = ", more than one TAS flavor assigned: %s, %s",
    [WAIT_NO_DOMAINS] = ", no topology domains at level: %s",
    [WAIT_NONE_FIT] = ", topology \"%s\" doesn't allow to fit any of %d %s(s)",
    [WAIT_FEW_FIT] = ", topology \"%s\" allows to fit only %d out of %d %s(s)",
    [WAIT_LAYERS] = ", topology \"%s\" doesn't allow to fit",
    [WAIT_LAYER] = "; %d/%d slice(s) fit on level %s",
    [WAIT_DEVICES_LIMIT] = ", for lack of devices of class \"%s\"%s",
    [WAIT_TOTAL_NODES] = ". Total nodes: %d; excluded: ",
    [WAIT_NODES_EXCLUDED] = ", %s: %d",
    [WAIT_NODES_SHORT] = ", resource \"%r\": %d",
    [WAIT_NODES_DEVICES] = ", devices of class \"%s\"%s: %d",
    [WAIT_NODES_TAINTED] = ", taint \"%s%s%s:%s\": %d",
    [WAIT_COHORT_MAXIMUM] = ". Cohort %s may use at most %q of %r in flavor %s, and uses %q",

    [WAIT_EVICTED] = ". Evicted but not yet stopped: %w, whose pods must end first",
    [WAIT_ENDING] = ". Waiting for the pods of %w to end",
    [WAIT_EXCESS] = ". Charged for pods beyond their admission: %w",
    [WAIT_CLAIMED] = ". Freed quota is kept for %w",
    [WAIT_MIN_RUNTIME] = ". Preemption waits until %t, for the minimum runtime of %w",
    [WAIT_VICTIMS] = ". Pending the preemption of %d workload(s): %w, whose pods must end first",
    [WAIT_VICTIMS_RETURN] = "Waiting a moment for preempted workloads to return to the queue",
    [WAIT_NO_LONGER_FITS] = "Workload no longer fits after processing another workload",
    [WAIT_SET_ASIDE] = ": what is free is kept for the blocked StrictFIFO head %w",
    [WAIT_BEHIND_VICTIM] =
        ". Waiting behind %w, which was preempted and keeps its place in ClusterQueue %s while it stops",
    [WAIT_BEHIND_HEAD] = ". Waiting behind %w, the head of StrictFIFO ClusterQueue %s",
    [WAIT_BEHIND_RESERVATION] =
        ". Waiting behind %w, which holds the backfill reservation of ClusterQueue %s",
    [WAIT_HAS_RESERVATION] = ". It holds the backfill reservation",
    [WAIT_RESERVED_FOR] = ", for %t",
    [WAIT_RESERVED_UNDATED] = ", with no date, since workloads without a time limit are in the way",
};

/* The wording of a reason, and the offset in it of each amount. */
struct wording {
    struct buf text;
    VEC(size_t) amounts;
};

void
wait_reason_destroy(struct wait_reason *reason)
{
    VEC_FOR_EACH (clause, reason) {
        atom_unref(clause->error);
    }
    VEC_DESTROY(reason);
}

void
wait_reason_add(struct wait_reason *reason, const struct wait_clause *clause)
{
    if (reason) {
        VEC_PUSH(reason, *clause);
        reason->items[reason->n - 1].error = atom_new(clause->error);
    }
}

static void
print_amount(struct wording *wording, char style, atom_t resource, int64_t amount)
{
    if (islower((unsigned char) style)) {
        VEC_PUSH(&wording->amounts, wording->text.length);
    }
    style = (char) tolower((unsigned char) style);
    if (style == 'd') {
        buf_printf(&wording->text, "%" PRId64, amount);
    } else if (style == 'h') {
        buf_printf(&wording->text, "%.15g", (double) amount / 1000);
    } else {
        buf_add_string(&wording->text, style == 'q' ? amount_format(resource, amount).text
                                                    : usec_format(amount).text);
    }
}

/* The number of the rest is an amount, so that a change in it alone rewrites no message. */
static void
print_workloads(struct wording *wording, const struct wait_clause *clause)
{
    for (size_t i = 0; i < MIN(clause->n_workloads, WAIT_MAX_WORKLOADS); i++) {
        const struct sched_workload *workload = clause->workloads[i];
        buf_printf(&wording->text, "%s%s/%s", i ? ", " : "", workload->namespace, workload->name);
    }
    if (clause->n_workloads > WAIT_MAX_WORKLOADS) {
        buf_add_string(&wording->text, " and ");
        print_amount(wording, 'd', NULL, (int64_t) (clause->n_workloads - WAIT_MAX_WORKLOADS));
        buf_add_string(&wording->text, " more");
    }
}

static void
print_clause(struct wording *wording, const struct wait_clause *clause)
{
    struct buf *text = &wording->text;
    const char *format = formats[clause->cause];
    if (!text->length || text->data[text->length - 1] == ' ') {
        format += strspn(format, ",;. ");
    }
    size_t n_names = 0, n_amounts = 0;
    for (const char *field; (field = strchr(format, '%')); format = field + 2) {
        buf_add(text, format, (size_t) (field - format));
        if (field[1] == 's') {
            buf_add_string(text, str_or(clause->names[n_names++], ""));
        } else if (field[1] == 'r' || field[1] == 'e') {
            buf_add_string(text, field[1] == 'r' ? clause->resource : clause->error);
        } else if (field[1] == 'w') {
            print_workloads(wording, clause);
        } else {
            print_amount(wording, field[1], clause->resource, clause->amounts[n_amounts++]);
        }
    }
    buf_add_string(text, format);
}

static struct wording
wording_make(const struct wait_reason *reason)
{
    struct wording wording = {0};
    VEC_FOR_EACH (clause, reason) {
        print_clause(&wording, clause);
    }
    return wording;
}

static void
wording_destroy(struct wording *wording)
{
    buf_destroy(&wording->text);
    VEC_DESTROY(&wording->amounts);
}

const char *
wait_reason_print(const struct wait_reason *reason, struct buf *message)
{
    if (!reason->n) {
        return NULL;
    }
    struct wording wording = wording_make(reason);
    buf_add_string(message, buf_string(&wording.text));
    wording_destroy(&wording);
    enum wait_cause cause = reason->items[0].cause;
    /* WAIT_INVALID has an amount of 1 if devices cannot be charged. */
    bool is_refused = cause == WAIT_INVALID && reason->items[0].amounts[0];
    return cause <= WAIT_CLUSTER_QUEUE_INACTIVE || is_refused ? "Inadmissible"
           : cause == WAIT_PODS_READY                         ? "Waiting"
                                                              : "Pending";
}

/* Steps over a count, a quantity, hours or a time.  No format has one of their characters after it.
 */
static const char *
skip_amount(const char *text)
{
    while (isalnum((unsigned char) *text) || *text == '-' || *text == ':' ||
           (*text == '.' && isdigit((unsigned char) text[1]))) {
        text++;
    }
    return text;
}

bool
wait_reason_matches(const struct wait_reason *reason, const char *message)
{
    struct wording wording = wording_make(reason);
    const char *start = buf_string(&wording.text), *ours = start;
    bool same = true;
    for (size_t i = 0; same && i < wording.amounts.n; i++) {
        size_t length = (size_t) (start + wording.amounts.items[i] - ours);
        same = !strncmp(ours, message, length);
        ours = skip_amount(ours + length);
        message = same ? skip_amount(message + length) : message;
    }
    same = same && !strcmp(ours, message);
    wording_destroy(&wording);
    return same;
}

int
wait_reason_compare(const void *a_, const void *b_)
{
    struct wording a = wording_make(a_), b = wording_make(b_);
    int order = strcmp(buf_string(&a.text), buf_string(&b.text));
    wording_destroy(&a);
    wording_destroy(&b);
    return order;
}
