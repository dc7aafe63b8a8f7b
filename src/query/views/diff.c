/* The view "diff": what would change for the jobs in the cluster if some objects were applied. */
#include "query/dry_run/given_objects.h"
#include "renderers.h"
#include "usher/model/validate_policy.h"
#include "usher/sched/inventory.h"
#include "usher/sched/reservations.h"
#include "usher/sched/view.h"

#define FORECAST_BUDGET (500 * USEC_MS)
#define MAX_WAIT_CHANGES 20

/* Two forecasts differ a little by themselves.  A start must move by this share of the longer wait,
 * and by this time, to count as changed. */
#define LEAST_SHIFT_PERCENT 5
#define LEAST_SHIFT USEC_MINUTE

/* A workload before the objects are applied. */
struct earlier_state {
    atom_t namespace, name;
    bool has_quota, is_admitted, waits;
    struct estimate estimate; /* If it waits. */
    uint64_t refusal;         /* See find_refusal(). */
};

struct wait_change {
    const struct workload_record *record;
    struct estimate before, after;
    usec_t shift; /* USEC_NEVER if one of the starts has not even a bound. */
};

struct diff {
    struct view *view;
    struct dry_run run;
    struct table earlier; /* Each struct earlier_state, by namespace and name. */
    struct table others;  /* The items of "others", by (NULL, ClusterQueue). */
    VEC(struct wait_change) wait_changes;
};

static bool
has_policies(const struct view *view)
{
    size_t n = 0;
    for (size_t kind = 0; kind < N_POLICY_KINDS; kind++) {
        n += table_count(&view->control->policies.stores[kind]->objects);
    }
    return n;
}

/* Returns a hash of the policy that keeps a workload waiting and of its cause, or 0 if none does.
 * Appends the reason to 'message', unless that is NULL. */
static uint64_t
find_refusal(const struct view *view, const struct workload_record *record, struct buf *message)
{
    struct wait_reason reason = {0};
    if (record->entry && has_policies(view)) {
        sched_wait_reason(view->control->sched, record->entry, view->now, &reason);
    }
    const struct wait_clause *first = reason.items;
    uint64_t hash = 0;
    if (reason.n && wait_cause_is_policy(first->cause)) {
        hash = hash_string(str_or(first->names[0], ""), first->cause);
    }
    if (hash && message) {
        wait_reason_print(&reason, message);
    }
    wait_reason_destroy(&reason);
    return hash;
}

static void
note_earlier_states(struct diff *diff)
{
    struct view *view = diff->view;
    estimates_refresh(view->control->estimates, view->now, FORECAST_BUDGET);
    RECORDS_FOR_EACH (record, &view->control->records) {
        struct earlier_state *state = xmalloc(sizeof *state);
        *state = (struct earlier_state){
            .namespace = atom_ref(record->namespace),
            .name = atom_ref(record->name),
            .has_quota = dry_run_has_quota(record),
            .is_admitted = dry_run_is_admitted(record),
            .waits = !record_admission(record),
            .estimate = estimates_get(view->control->estimates, record),
            .refusal = find_refusal(view, record, NULL),
        };
        state->estimate.message = atom_new(state->estimate.message);
        table_put(&diff->earlier, state->namespace, state->name, state);
    }
}

/* Adds the workload to the array 'key' and returns its item.  One that is out of scope is only
 * counted, under the same key in "others", and the result is NULL. */
static cJSON *
add_workload(struct diff *diff, const char *key, const struct workload_record *record)
{
    struct view *view = diff->view;
    if (view_may_show(view, record->namespace)) {
        return row_add_reference(view, json_edit(view->json, key), NULL, record);
    }
    atom_t queue = record_cluster_queue_name(record);
    cJSON *counts = table_find(&diff->others, NULL, queue);
    if (!counts) {
        counts = json_add_object(json_edit(view->json, "others"), NULL);
        json_add_string(counts, "clusterQueue", queue);
        table_put(&diff->others, NULL, queue, counts);
    }
    json_increment(counts, key);
    return NULL;
}

static void
add_eviction(struct diff *diff, const struct dry_run_eviction *eviction)
{
    cJSON *json = add_workload(diff, "evictions", eviction->victim);
    if (!json) {
        return;
    }
    json_add_string(json, "reason", eviction->reason);
    if (eviction->preemptor) {
        row_add_reference(diff->view, json, "preemptor", eviction->preemptor);
    } else {
        view_add_message(diff->view, json, "message", eviction->message);
    }
    json_add_bool(json, "restarts", dry_run_has_quota(eviction->victim));
}

static void
add_never_fits(struct diff *diff, const struct workload_record *record, const char *message)
{
    cJSON *json = add_workload(diff, "neverFits", record);
    if (json) {
        view_add_message(diff->view, json, "message", message);
    }
}

/* The start, or else the time that the forecast reached without it, or else 0. */
static usec_t
start_or_bound(const struct estimate *estimate)
{
    return estimate->state == ESTIMATE_KNOWN ? estimate->start : estimate->earliest;
}

/* The 'shift' of a struct wait_change, or 0 if the start has not moved enough to count. */
static usec_t
find_shift(const struct estimate *before, const struct estimate *after, usec_t now)
{
    usec_t from = start_or_bound(before), to = start_or_bound(after);
    if (before->state == after->state && after->state != ESTIMATE_KNOWN) {
        return 0;
    }
    if (!from || !to) {
        return USEC_NEVER;
    }
    /* A bound tells of a move only if it is later than the other, known start. */
    usec_t shift = before->state != ESTIMATE_KNOWN  ? from - to
                   : after->state != ESTIMATE_KNOWN ? to - from
                                                    : llabs(to - from);
    return shift >= MAX(LEAST_SHIFT, (MAX(from, to) - now) / 100 * LEAST_SHIFT_PERCENT) ? shift : 0;
}

static void
add_if_newly_refused(struct diff *diff, const struct workload_record *record, uint64_t before)
{
    struct buf message = {0};
    uint64_t after = find_refusal(diff->view, record, &message);
    cJSON *json = after && after != before ? add_workload(diff, "heldBack", record) : NULL;
    if (json) {
        view_add_message(diff->view, json, "message", message.data);
    }
    buf_destroy(&message);
}

static void
compare_waits(struct diff *diff, const struct workload_record *record,
              const struct earlier_state *earlier)
{
    struct view *view = diff->view;
    const struct estimate *before = &earlier->estimate;
    struct estimate after = estimates_get(view->control->estimates, record);
    if (after.state == ESTIMATE_NEVER) {
        if (before->state != ESTIMATE_NEVER) {
            add_never_fits(diff, record, after.message);
        }
        return;
    }
    add_if_newly_refused(diff, record, earlier->refusal);
    usec_t shift = find_shift(before, &after, view->now);
    if (shift && view_may_show(view, record->namespace)) {
        VEC_PUSH(&diff->wait_changes, (struct wait_change){record, *before, after, shift});
    }
}

static void
compare_workload(struct diff *diff, const struct workload_record *record)
{
    static const struct earlier_state unborn = {.waits = true};
    const struct earlier_state *before =
        table_find(&diff->earlier, record->namespace, record->name);
    const struct dry_run_eviction *eviction = table_find(&diff->run.evictions, NULL, record);
    before = before ? before : &unborn;
    if (eviction && before->has_quota) {
        add_eviction(diff, eviction);
    } else if (dry_run_is_admitted(record) && !before->is_admitted) {
        add_workload(diff, "starts", record);
    } else if (dry_run_has_quota(record) && !before->has_quota) {
        add_workload(diff, "reservations", record);
    } else if (before->waits && record_state(record) <= RECORD_INACTIVE &&
               (before != &unborn ||
                estimates_get(diff->view->control->estimates, record).state == ESTIMATE_NEVER)) {
        compare_waits(diff, record, before);
    }
}

static int
compare_shifts(const void *a_, const void *b_)
{
    const struct wait_change *a = a_, *b = b_;
    return a->shift != b->shift ? COMPARE(b->shift, a->shift)
                                : COMPARE(record_queued_at(a->record), record_queued_at(b->record));
}

static void
add_wait_changes(struct diff *diff)
{
    struct view *view = diff->view;
    cJSON *array = json_add_array(view->json, "waitChanges");
    VEC_SORT(&diff->wait_changes, compare_shifts);
    for (size_t i = 0; i < MIN(diff->wait_changes.n, MAX_WAIT_CHANGES); i++) {
        const struct wait_change *change = &diff->wait_changes.items[i];
        cJSON *json = row_add_reference(view, array, NULL, change->record);
        row_add_estimate(view, json, "before", &change->before);
        row_add_estimate(view, json, "after", &change->after);
    }
    json_add_int(view->json, "totalWaitChanges", (int64_t) diff->wait_changes.n);
}

/* The victims held quota during the last forecast.  This replaces that forecast. */
static void
add_victims_that_never_fit(struct diff *diff)
{
    struct estimates *estimates = diff->view->control->estimates;
    if (table_count(&diff->run.evictions)) {
        estimates_refresh(estimates, diff->view->now, 0);
    }
    TABLE_FOR_EACH (const struct dry_run_eviction, eviction, &diff->run.evictions) {
        const struct workload_record *victim = eviction->victim;
        const struct earlier_state *before =
            table_find(&diff->earlier, victim->namespace, victim->name);
        struct estimate estimate = estimates_get(estimates, victim);
        if (before && before->has_quota && estimate.state == ESTIMATE_NEVER) {
            add_never_fits(diff, victim, estimate.message);
        }
    }
}

/* Those that a Reservation evicts at once are among the evictions instead. */
static void
add_jobs_in_the_way(struct diff *diff, const cJSON *object)
{
    struct sched *sched = diff->view->control->sched;
    atom_t name = atom_find(json_string(object, "metadata.name"));
    const struct reservation *reservation =
        (const void *) sched_policy(sched, POLICY_RESERVATION, name);
    struct reservation_status status = {0};
    sched_reservation_status(sched, name, &status);
    VEC_FOR_EACH (record, &status.in_the_way) {
        cJSON *json = add_workload(diff, "inTheWay", *record);
        if (json) {
            json_add_string(json, "reservation", name);
            json_add_time(json, "start", reservation->start);
            json_add_bool(json, "evicts", reservation->evict);
        }
    }
    reservation_status_destroy(&status);
}

/* An item for each ClusterQueue that is inactive, and for each limit that its running jobs exceed.
 */
static cJSON *
list_queue_problems(const struct view *view)
{
    cJSON *array = json_new_array();
    inventory_quota_node_vec nodes = {0};
    inventory_quota_nodes(view->control->sched, &nodes);
    VEC_FOR_EACH (node, &nodes) {
        if (node->is_queue && !node->active) {
            struct sched_queue_status status = {0};
            sched_cluster_queue_status(view->control->sched, node->name, &status);
            cJSON *json = json_add_object(array, NULL);
            json_add_string(json, "clusterQueue", node->name);
            json_add_string(json, "reason", status.inactive_reason);
            json_add_string(json, "message", buf_string(&status.message));
        }
        VEC_FOR_EACH (pair, &node->pairs) {
            if (node->active && node->is_queue && pair->used > pair->capacity) {
                cJSON *json = view_add_pair(array, pair->flavor, pair->resource);
                json_add_string(json, "clusterQueue", node->name);
                json_add_string(json, "reason", "OverLimit");
                view_add_amount(json, "used", pair->resource, pair->used);
                view_add_amount(json, "capacity", pair->resource, pair->capacity);
            }
        }
    }
    return array;
}

void
render_diff(struct view *view)
{
    struct diff diff = {.view = view};
    cJSON *objects = given_objects_read(view);
    if (!objects) {
        return;
    }
    dry_run_begin(&diff.run, view);
    note_earlier_states(&diff);
    const cJSON *earlier_problems = list_queue_problems(view);
    if (!given_objects_apply(&diff.run, objects, &(struct given_jobs){0})) {
        return;
    }
    /* The forecast comes first, so that it counts the time that the victims take to stop. */
    estimates_refresh(view->control->estimates, view->now, FORECAST_BUDGET);
    dry_run_stop_victims(&diff.run);

    for (const char *const *key = STRINGS("evictions", "starts", "reservations", "inTheWay",
                                          "heldBack", "neverFits", "others");
         *key; key++) {
        json_add_array(view->json, *key);
    }
    RECORDS_FOR_EACH (record, &view->control->records) {
        compare_workload(&diff, record);
    }
    JSON_FOR_EACH (object, objects) {
        if (policy_kind_of(object) == POLICY_RESERVATION) {
            add_jobs_in_the_way(&diff, object);
        }
    }
    add_wait_changes(&diff);
    add_victims_that_never_fit(&diff);
    cJSON *problems = json_add_array(view->json, "queueProblems");
    JSON_FOR_EACH (problem, list_queue_problems(view)) {
        json_add(problems, NULL,
                 json_contains(earlier_problems, problem) ? NULL : json_copy(problem));
    }
}
