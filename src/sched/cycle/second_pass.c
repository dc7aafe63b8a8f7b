#include "second_pass.h"

#include "sched/queue/allocation.h"
#include "sched/queue/order_key.h"
#include "usher/model/device_claims.h"
#include "usher/sched/view.h"

/* After workloads were tried, changes of room are gathered for this long, so that thousands of
 * nodes that join cost few attempts. */
#define MIN_PAUSE (100 * USEC_MS)
#define PAUSE_PER_WORKLOAD (10 * USEC_MS)
#define MAX_PAUSE (5 * USEC_SECOND)

/* The nodes of one request join over some seconds, and nothing tells whose they are.  So a workload
 * that fits leaves them for this long to an earlier one that does not fit yet.  It is no longer,
 * because the earlier one's nodes may never come. */
#define GIVE_WAY_FOR (10 * USEC_SECOND)

/* The cause of a failure is worded again at intervals that double, between these bounds. */
#define MIN_REWORD USEC_SECOND
#define MAX_REWORD USEC_MINUTE

struct unplaced {
    struct sched_entry *entry;
    usec_t retry_at;   /* When to try it even if room does not change, or USEC_NEVER. */
    usec_t fits_since; /* While it gives way; else 0. */
    bool room_changed; /* On one of its flavors. */

    atom_t failure; /* See sched_placement_failure(). */
    usec_t first_failed_at, reword_at;
};

typedef VEC(struct unplaced *) unplaced_vec;

static bool
is_placeable(const struct sched_workload *workload)
{
    return workload->placeable && !workload->evicted && !workload->admitted_at &&
           admission_awaits_nodes(workload->admission);
}

void
second_pass_forget(struct sched *sched, const struct sched_entry *entry)
{
    struct unplaced *unplaced = table_remove(&sched->second_pass.unplaced, NULL, entry);
    if (unplaced) {
        sched->second_pass.room_changed = true; /* Others may be giving way to it. */
        atom_unref(unplaced->failure);
        free(unplaced);
    }
}

void
second_pass_follow(struct sched *sched, struct sched_entry *entry, bool demand_changed)
{
    if (!is_placeable(&entry->workload)) {
        second_pass_forget(sched, entry);
        return;
    }
    struct unplaced *unplaced = table_find(&sched->second_pass.unplaced, NULL, entry);
    if (unplaced && !demand_changed) {
        return;
    }
    if (!unplaced) {
        unplaced = xcalloc(1, sizeof *unplaced);
        unplaced->entry = entry;
        table_put(&sched->second_pass.unplaced, NULL, entry, unplaced);
    }
    unplaced->retry_at = sched->second_pass.retry_at = 0;
}

/* Returns whether any workload has 'flavor'. */
static bool
mark_room_changed(struct sched *sched, atom_t flavor)
{
    bool any = false;
    TABLE_FOR_EACH (struct unplaced, unplaced, &sched->second_pass.unplaced) {
        if (admission_has_flavor(unplaced->entry->workload.admission, flavor)) {
            any = unplaced->room_changed = sched->second_pass.room_changed = true;
        }
    }
    return any;
}

/* Whether a workload may be waiting that a cycle would place on the flavor's nodes at once. */
static bool
is_contested(const struct sched *sched, atom_t flavor)
{
    for (size_t i = 0; !sched->stale && sched->topology_tree && i < sched->topology_tree->queues.n;
         i++) {
        const struct queue *queue = sched->topology_tree->queues.items[i];
        for (size_t j = 0; queue->n_pending && j < queue->spec_quotas.n; j++) {
            const struct flavor_quota *fq = queue->spec_quotas.items[j];
            if (fq->flavor == flavor && !fq->delays_placement) {
                return true;
            }
        }
    }
    return false;
}

void
second_pass_note_change(struct sched *sched, atom_t flavor)
{
    struct sched_second_pass *pass = &sched->second_pass;
    if (table_count(&pass->unplaced)) {
        pass->awaited_grew |= mark_room_changed(sched, flavor);
        pass->contested_grew = pass->contested_grew || is_contested(sched, flavor);
    }
}

const char *
sched_placement_failure(const struct sched *sched, const struct sched_entry *entry)
{
    const struct unplaced *unplaced = table_find(&sched->second_pass.unplaced, NULL, entry);
    return unplaced ? unplaced->failure : NULL;
}

/* A flavor that no longer exists counts too, so that its pods wait rather than start anywhere. */
static atom_t
topology_flavor(const struct sched *sched, const struct assignment *assignment)
{
    atom_t missing = NULL;
    for (size_t i = 0; assignment && i < assignment->grants.n; i++) {
        atom_t name = assignment->grants.items[i].flavor;
        const struct flavor *flavor = table_find(&sched->flavors, NULL, name);
        if (flavor && flavor->topology) {
            return name;
        }
        missing = flavor ? missing : name;
    }
    return missing;
}

/* A pod set that requests nothing has no flavor of its own, and goes on that of its group. */
static atom_t
reserved_flavor(const struct sched *sched, const struct sched_workload *workload,
                const struct pod_demand *pods)
{
    atom_t flavor = topology_flavor(sched, admission_find(workload->admission, pods->name));
    VEC_FOR_EACH (other, workload->demand) {
        if (!flavor && pods->topology->group && other->topology->group == pods->topology->group) {
            flavor = topology_flavor(sched, admission_find(workload->admission, other->name));
        }
    }
    return flavor;
}

/* Lists the pods that await nodes. */
static void
list_pods(const struct sched *sched, const struct sched_workload *workload,
          struct topo_request *request)
{
    request->n = MIN(workload->demand->n, MAX_POD_SETS);
    request->assume_empty = false;
    for (size_t i = 0; i < request->n; i++) {
        const struct pod_demand *pods = &workload->demand->items[i];
        const struct assignment *assignment = admission_find(workload->admission, pods->name);
        request->sets[i] = (struct topo_pod_set){pods, NULL, 0};
        if (assignment && assignment_awaits_nodes(assignment)) {
            request->sets[i].flavor = reserved_flavor(sched, workload, pods);
            request->sets[i].count = assignment_count(assignment, pods->count);
        }
    }
}

static bool
selectors_contradict(const label_span *a, const label_span *b)
{
    VEC_FOR_EACH (label, a) {
        atom_t value = labels_get(b, label->key);
        if (value && value != label->value) {
            return true;
        }
    }
    return false;
}

static bool
may_share_nodes(const struct topo_request *a, const struct topo_request *b)
{
    for (const struct topo_pod_set *x = a->sets; x < a->sets + a->n; x++) {
        for (const struct topo_pod_set *y = b->sets; y < b->sets + b->n; y++) {
            if (x->flavor && x->flavor == y->flavor &&
                !selectors_contradict(&x->pods->spec->node_selector,
                                      &y->pods->spec->node_selector)) {
                return true;
            }
        }
    }
    return false;
}

/* For a workload whose 'request' fits.  'earlier' go before it, and are not placed. */
static bool
gives_way(struct sched *sched, struct unplaced *unplaced, const struct topo_request *request,
          const unplaced_vec *earlier)
{
    unplaced->fits_since = unplaced->fits_since ? unplaced->fits_since : sched->now;
    unplaced->retry_at = unplaced->fits_since + GIVE_WAY_FOR;
    for (size_t i = 0; sched->now < unplaced->retry_at && i < earlier->n; i++) {
        struct topo_request other;
        list_pods(sched, &earlier->items[i]->entry->workload, &other);
        if (may_share_nodes(request, &other)) {
            return true;
        }
    }
    return false;
}

static void
place(struct sched *sched, struct sched_entry *entry, const struct topo_request *request)
{
    const struct placement *placements[MAX_POD_SETS] = {0};
    topo_place(sched->topo, request, placements);

    struct admission *admission = rc_new(sizeof *admission);
    *admission = *(const struct admission *) rc_adopt(admission, entry->workload.admission);
    struct assignment *assignments = rc_copy(admission, admission->assignments.items,
                                             admission->assignments.n, sizeof *assignments);
    admission->assignments.items = assignments;
    for (struct assignment *each = assignments; each < assignments + admission->assignments.n;
         each++) {
        if (!assignment_awaits_nodes(each)) {
            continue;
        }
        each->delayed = DELAYED_READY;
        for (size_t i = 0; i < request->n; i++) {
            if (placements[i] && request->sets[i].pods->name == each->pod_set) {
                each->placement = placements[i];
            }
        }
    }
    for (size_t i = 0; i < request->n; i++) {
        if (rc_adopt(admission, placements[i])) {
            mark_room_changed(sched, request->sets[i].flavor); /* For the others' failures. */
        }
    }

    entry->workload.admission = admission;
    allocation_recharge(sched, entry->allocation);
    sched->pass.n_admissions++;
    if (sched->listener->place) {
        sched->listener->place(sched->aux, entry->owner, admission);
    }
}

static void
describe_failure(struct sched *sched, const struct demand *demand,
                 const struct topo_request *request, struct buf *text)
{
    if (demand_device_error(demand)) {
        buf_add_string(text, demand_device_error(demand));
        return;
    }
    struct wait_reason reason = {0};
    WAIT_ADD(&reason, WAIT_POD_SET);
    size_t blamed = topo_explain(sched->topo, request, &reason);
    reason.items[0].names[0] = request->sets[blamed].pods->name;
    wait_reason_print(&reason, text);
    wait_reason_destroy(&reason);
}

static void
note_failure(struct sched *sched, struct unplaced *unplaced, const struct topo_request *request)
{
    unplaced->fits_since = 0;
    if (sched->now < unplaced->reword_at) {
        unplaced->retry_at = unplaced->reword_at;
        return;
    }
    unplaced->retry_at = USEC_NEVER;

    struct buf text = {0};
    describe_failure(sched, unplaced->entry->workload.demand, request, &text);

    unplaced->first_failed_at = unplaced->failure ? unplaced->first_failed_at : sched->now;
    if (!str_equal(unplaced->failure, buf_string(&text))) {
        usec_t waited = sched->now - unplaced->first_failed_at;
        unplaced->reword_at = sched->now + MIN(MAX(waited, MIN_REWORD), MAX_REWORD);
        atom_set(&unplaced->failure, buf_string(&text));
        if (sched->listener->waits) {
            sched->listener->waits(sched->aux, unplaced->entry->owner);
        }
    }
    buf_destroy(&text);
}

/* Returns whether the workload was placed. */
static bool
try_workload(struct sched *sched, struct unplaced *unplaced, const unplaced_vec *earlier)
{
    struct topo_request request;
    list_pods(sched, &unplaced->entry->workload, &request);
    /* Pods whose devices are not known, as when a template is missing, would seem to need none. */
    if (demand_device_error(unplaced->entry->workload.demand) ||
        !topo_place(sched->topo, &request, NULL)) {
        note_failure(sched, unplaced, &request);
        return false;
    }
    if (gives_way(sched, unplaced, &request, earlier)) {
        atom_set(&unplaced->failure, NULL);
        unplaced->reword_at = 0;
        return false;
    }
    place(sched, unplaced->entry, &request);
    return true;
}

static int
compare_unplaced(const void *a_, const void *b_)
{
    const struct sched_entry *a = (*(struct unplaced *const *) a_)->entry;
    const struct sched_entry *b = (*(struct unplaced *const *) b_)->entry;
    int order = COMPARE(b->allocation->priority, a->allocation->priority);
    return order ? order : entries_compare_age(a, b);
}

/* Makes the workloads due whose room has changed, unless that can wait for the pause to end.  It
 * cannot if a cycle might take the same nodes. */
static void
take_in_room(struct sched *sched)
{
    struct sched_second_pass *pass = &sched->second_pass;
    bool urgent = pass->awaited_grew && pass->contested_grew;
    pass->awaited_grew = pass->contested_grew = false;
    if (!pass->room_changed || (sched->now < pass->pause_ends && !urgent)) {
        return;
    }
    usec_t pause = 0;
    TABLE_FOR_EACH (struct unplaced, unplaced, &pass->unplaced) {
        if (unplaced->room_changed || unplaced->fits_since) {
            unplaced->room_changed = false;
            unplaced->retry_at = pass->retry_at = 0;
            pause += PAUSE_PER_WORKLOAD;
        }
    }
    pass->pause_ends = sched->now + MIN(MAX(pause, MIN_PAUSE), MAX_PAUSE);
    pass->room_changed = false;
}

void
second_pass_run(struct sched *sched, size_t max_admissions)
{
    struct sched_second_pass *pass = &sched->second_pass;
    if (!table_count(&pass->unplaced)) {
        return;
    }
    take_in_room(sched);
    if (sched->now < pass->retry_at) {
        return;
    }

    unplaced_vec all = {0}, earlier = {0};
    TABLE_FOR_EACH (struct unplaced, unplaced, &pass->unplaced) {
        VEC_PUSH(&all, unplaced);
    }
    VEC_SORT(&all, compare_unplaced);
    pass->retry_at = USEC_NEVER;
    VEC_FOR_EACH (item, &all) {
        struct unplaced *unplaced = *item;
        bool due = sched->now >= unplaced->retry_at && sched->pass.n_admissions < max_admissions;
        /* A preemption may have evicted it since its caller last told of it. */
        if (!is_placeable(&unplaced->entry->workload) ||
            (due && try_workload(sched, unplaced, &earlier))) {
            second_pass_forget(sched, unplaced->entry);
        } else {
            pass->retry_at = MIN(pass->retry_at, unplaced->retry_at);
            VEC_PUSH(&earlier, unplaced);
        }
    }
    VEC_DESTROY(&earlier);
    VEC_DESTROY(&all);
}

bool
second_pass_is_due(const struct sched *sched)
{
    return table_count(&sched->second_pass.unplaced) && sched->second_pass.retry_at <= sched->now;
}

usec_t
second_pass_deadline(const struct sched *sched)
{
    const struct sched_second_pass *pass = &sched->second_pass;
    return !table_count(&pass->unplaced) || second_pass_is_due(sched)
               ? USEC_NEVER
               : MIN(pass->retry_at, pass->room_changed ? pass->pause_ends : USEC_NEVER);
}
