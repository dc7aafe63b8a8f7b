/* The life of the controller, and its turn. */
#include "modules.h"

#include "control/cache/kinds.h"
#include "control/podgroup/pod_groups.h"
#include "control/queues/history_store.h"
#include "control/queues/queue_reconciler.h"
#include "control/reconcile/lost_workloads.h"
#include "control/reconcile/pairing.h"
#include "control/reconcile/reconciler.h"
#include "control/reconcile/sched_sync.h"
#include "control/report/counters.h"
#include "control/report/estimates.h"
#include "control/topology/failed_nodes.h"
#include "control/workload/child_jobs.h"
#include "control/workload/defaults.h"
#include "control/workload/workload_record.h"
#include "shadow.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* Decisions run this far ahead of their writes, so a new urgent job is never behind a long tail. */
#define MAX_QUEUED_STARTS 32
#define REVIEWS_PER_TURN 1000

/* Nothing tells of a list that keeps failing, so lists are looked at this often. */
#define LIST_CHECK_PERIOD (500 * USEC_MS)

void
control_wake(struct control *control)
{
    if (!timer_is_armed(&control->turn)) {
        timer_start(control->loop, &control->turn, 0);
    }
}

static bool
any_store_is_awaited(struct control *control)
{
    for (size_t i = 0; i < N_STORES; i++) {
        if (store_is_awaited(&control->stores[i])) {
            return true;
        }
    }
    for (size_t i = 0; i < N_SERVING_KINDS; i++) {
        if (store_is_awaited(&control->serving_watches[i].store)) {
            return true;
        }
    }
    VEC_FOR_EACH (jobs, &control->job_watches) {
        if (store_is_awaited(&(*jobs)->store)) {
            return true;
        }
    }
    return false;
}

static void
stop_tracking(struct control *control)
{
    control->tracking = control->active = false;
}

void
control_review_all(struct control *control)
{
    stop_tracking(control);
    control_wake(control);
}

bool
control_may_write(struct control *control)
{
    if (any_store_is_awaited(control)) {
        stop_tracking(control);
    }
    return control->active && !control->shadow;
}

/* Jobs are listed after Workloads, because the text of one is kept until its Workload is known.
 * Pods come last, because their owners tell whose they are. */
static bool
caught_up(struct control *control)
{
    if (!control->synced && !any_store_is_awaited(control)) {
        VEC_FOR_EACH (jobs, &control->job_watches) {
            store_start(&(*jobs)->store);
        }
        if (pods_are_queued(control->config)) {
            serving_owners_start(control);
        }
    }
    if (!control->synced && !any_store_is_awaited(control)) {
        store_start(&control->stores[STORE_QUEUED_PODS]);
    }
    return !any_store_is_awaited(control) && !history_store_is_loading(control->history);
}

/* Nothing was reviewed during the lists, and writes that came up were passed over. */
static void
start_tracking(struct control *control)
{
    control->synced = control->tracking = true;
    control->briefed = false;
    pairing_order_listed_jobs(control);
    lost_workloads_recover(control);
    records_enqueue_if(control, NULL, NULL);
}

/* The marker vouches for Workloads only.  A job that holds quota and seems to be stopped may have
 * been started unseen, so it is read afresh before anything can free that quota. */
static void
take_charge(struct control *control)
{
    LIST_FOR_EACH (link, &control->records) {
        struct workload_record *record = CONTAINER_OF(link, struct workload_record, link);
        sched_sync_load_claim(record);
        record->refetch = record->job && !job_is_of_pods(record->job) && record->workload &&
                          record->workload->admission &&
                          !record_condition(record, WORKLOAD_FINISHED) &&
                          (record->job->suspended || record_condition(record, WORKLOAD_EVICTED));
    }
    control->in_charge = true;
}

static void
activate(struct control *control)
{
    LOG_INFO(control->shadow ? "shadowing" : "admitting", "workloads",
             log_int((int64_t) table_count(&control->records_by_name)).text);
    if (!control->in_charge) {
        take_charge(control);
    }
    control->active = true;
    records_enqueue_if(control, NULL, NULL);
    pod_groups_enqueue_namespace(control, NULL);
    queue_reconciler_enqueue_all(control);
}

/* Returns false if there was more than one turn's worth. */
static bool
reconcile_enqueued(struct control *control)
{
    for (size_t i = 0; i < REVIEWS_PER_TURN && !list_is_empty(&control->work_queue); i++) {
        reconcile(CONTAINER_OF(list_pop(&control->work_queue), struct workload_record, work_queue));
        maintenance_note_review(control);
    }
    assumed_review_victims(control);
    return list_is_empty(&control->work_queue);
}

static void
decide(struct control *control)
{
    size_t queued = kube_client_waiting(control->client, KUBE_URGENT);
    size_t room = MAX_QUEUED_STARTS - MIN(queued, MAX_QUEUED_STARTS);
    usec_t now = clock_wall();
    history_store_before_pass(control->history, now);
    usec_t began = clock_monotonic();
    bool more = sched_pass(control->sched, now, room);
    counters_add_pass(control, clock_monotonic() - began);
    /* Without room, the end of a write brings the next turn. */
    if (more && room) {
        control_wake(control);
    }
    history_store_after_pass(control->history, now);
    usec_t deadline = sched_next_deadline(control->sched);
    timer_start(control->loop, &control->deadline,
                deadline == USEC_NEVER ? USEC_NEVER : MAX(deadline - now, USEC_MS));
}

static void
on_turn(struct timer *timer)
{
    struct control *control = CONTAINER_OF(timer, struct control, turn);
    if (!caught_up(control)) {
        stop_tracking(control);
        records_tidy(control);
        timer_start(control->loop, &control->deadline, LIST_CHECK_PERIOD);
        return;
    }
    if (!control->tracking) {
        start_tracking(control);
    }
    pairing_retry(control);
    if (!pod_groups_reconcile(control)) {
        control_wake(control);
        return;
    }
    /* Whatever is decided depends on all that holds quota, so the briefing comes first. */
    control->briefed |= reconcile_enqueued(control);
    if (!control->active && control->briefed && control->leading &&
        leader_handover_is_over(control)) {
        activate(control);
    }
    /* A pass must see every change, or a job could overtake one that is not reviewed yet. */
    if (!list_is_empty(&control->work_queue) || !list_is_empty(&control->group_work_queue)) {
        control_wake(control);
        return;
    }
    if (control->active) {
        decide(control);
    }
    estimates_review(control->estimates);
    if (!reconcile_enqueued(control)) {
        control_wake(control);
    }
}

void
control_settle(struct control *control)
{
    bool more = true;
    while (!reconcile_enqueued(control) || more) {
        more = !list_is_empty(&control->work_queue) ||
               sched_pass(control->sched, clock_wall(), MAX_QUEUED_STARTS);
    }
}

static void
on_deadline(struct timer *timer)
{
    control_wake(CONTAINER_OF(timer, struct control, deadline));
}

static void
on_waits(void *aux UNUSED, void *owner)
{
    record_enqueue(owner);
}

static void
on_cluster_queue(void *aux, atom_t name)
{
    queue_reconciler_enqueue(aux, STORE_CLUSTER_QUEUES, NULL, name);
}

static void
on_local_queue(void *aux, atom_t namespace, atom_t name)
{
    queue_reconciler_enqueue(aux, STORE_LOCAL_QUEUES, namespace, name);
}

static void
on_cohort(void *aux, atom_t name)
{
    queue_reconciler_enqueue(aux, STORE_COHORTS, NULL, name);
}

static const struct sched_listener listener = {
    .admit = assume_admission,
    .claim = assumed_claim,
    .waits = on_waits,
    .cluster_queue_changed = on_cluster_queue,
    .local_queue_changed = on_local_queue,
    .cohort_changed = on_cohort,
};

struct control *
control_create(struct kube_client *client, const struct config *config)
{
    struct control *control = xcalloc(1, sizeof *control);
    control->client = client;
    control->loop = kube_client_loop(client);
    control->config = config;
    control->events = event_sink_create(client);
    control->sched = sched_create(&config->sched, &listener, control);
    control->estimates = estimates_create(control);
    control->turn.fire = on_turn;
    control->deadline.fire = on_deadline;
    list_init(&control->records);
    list_init(&control->work_queue);
    list_init(&control->victims);
    list_init(&control->group_work_queue);

    for (size_t i = 0; i < N_STORES; i++) {
        store_init(&control->stores[i], control, &store_types[i]);
        if (i <= STORE_WORKLOADS) {
            store_start(&control->stores[i]);
        }
    }
    pairing_init(control);
    control->history = history_store_create(control);
    maintenance_start(control);
    return control;
}

void
control_destroy(struct control *control)
{
    if (!control) {
        return;
    }
    shadow_destroy(control->shadow);
    leader_handover_destroy(control);
    history_store_destroy(control->history);
    estimates_destroy(control->estimates);
    pod_groups_destroy(control);
    serving_owners_destroy(control);
    records_destroy(control);
    child_index_destroy(control);
    pod_index_destroy(control);
    nodes_destroy(control);
    queue_reconciler_destroy(control);
    defaults_destroy(control);
    pairing_destroy(control);
    for (size_t i = 0; i < N_STORES; i++) {
        store_destroy(&control->stores[i]);
    }
    sched_destroy(control->sched);
    series_destroy(&control->tallies);
    event_sink_destroy(control->events);
    timer_cancel(control->loop, &control->turn);
    timer_cancel(control->loop, &control->deadline);
    maintenance_stop(control);
    free(control);
}

void
control_lead(struct control *control)
{
    control->leading = true;
    leader_handover_begin(control);
}

void
control_shadow(struct control *control)
{
    control->leading = true;
    control->shadow = shadow_create(control);
}

void
control_stop(struct control *control)
{
    control->leading = control->active = false;
}

bool
control_is_watching(const struct control *control)
{
    for (size_t i = 0; i < N_STORES; i++) {
        if (control->stores[i].informer && !informer_is_watching(control->stores[i].informer)) {
            return false;
        }
    }
    return control->synced;
}

bool
control_is_synced(const struct control *control)
{
    return control->synced;
}
