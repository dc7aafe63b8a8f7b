/* Creates the controller's modules, and runs its turn.
 *
 * A watch event only updates a store and enqueues records.  The turn comes at the end of the loop's
 * iteration: the enqueued records tell the scheduler their state, the scheduler decides, and each
 * record that then differs from what is stored queues a write. */
#include "control/dependencies/dependencies.h"
#include "control/devices/device_watches.h"
#include "control/job_history/job_history.h"
#include "control/past_runtimes.h"
#include "control/pods/creation_failures.h"
#include "control/policy/policy_reconciler.h"
#include "control/postgres/postgres.h"
#include "control/provisioning/provisioning.h"
#include "control/reconcile/evict.h"
#include "control/reconcile/lost_workloads.h"
#include "control/reconcile/queue_job.h"
#include "control/top/top_requests.h"
#include "control/workload/child_jobs.h"
#include "modules.h"
#include "shadow.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* Decisions run this far ahead of their writes, so a new urgent job is never behind a long tail. */
#define MAX_QUEUED_STARTS 32

/* No event says that a list keeps failing, so lists are checked this often. */
#define LIST_CHECK_PERIOD (500 * USEC_MS)

/* No record was reconciled during the lists, and their writes were dropped, so all are enqueued. */
static void
begin_replay(struct control *control)
{
    control->runtime.cache_state = CACHE_REPLAYING;
    control->has_listed = true;
    queue_jobs_order_listed(&control->reconciler.pairing);
    lost_workloads_recover(&control->reconciler.pairing);
    records_enqueue_if(&control->records, NULL, NULL);
}

/* Runs when this replica has begun to decide, and again after each later replay. */
static void
begin_deciding(struct control *control)
{
    int64_t n_workloads = 0;
    RECORDS_FOR_EACH (record, &control->records) {
        n_workloads += record->name && !record_is_handover_marker(record);
    }
    LOG_INFO(control->shadow ? "shadowing" : "admitting", "workloads", log_int(n_workloads).text);
    job_history_lead(control->records.job_history);
    dependencies_lead(control->records.dependencies);
    provisioning_lead(control->records.provisioning);
    records_enqueue_if(&control->records, NULL, NULL);
    pod_groups_enqueue_namespace(&control->groups, NULL);
    queue_reconciler_enqueue_all(control->queues);
    policy_reconciler_enqueue_all(control->policy_reconciler);
}

/* Every decision depends on all that holds quota, so none is made until the replay is complete. */
static void
advance_mode(struct control *control, bool work_is_done)
{
    struct runtime *runtime = &control->runtime;
    bool changed = runtime->cache_state == CACHE_REPLAYING && work_is_done;
    if (changed) {
        runtime->cache_state = CACHE_CURRENT;
    }
    if (runtime->role == ROLE_CATCHING_UP && runtime->cache_state == CACHE_CURRENT &&
        leader_handover_finish(&control->handover)) {
        runtime->role = control->shadow ? ROLE_SHADOW : ROLE_LEADER;
        runtime->deciding_since = clock_wall();
        budget_counter_take_over(control->budget_counter);
        changed = true;
    }
    if (changed && runtime_decides(runtime)) {
        begin_deciding(control);
    }
}

static void
decide(struct control *control)
{
    size_t queued = kube_client_waiting(control->runtime.client, KUBE_URGENT);
    size_t room = MAX_QUEUED_STARTS - MIN(queued, MAX_QUEUED_STARTS);
    usec_t now = clock_wall();
    history_store_before_pass(control->history, now);
    usec_t began = clock_monotonic();
    bool more = sched_pass(control->sched, now, room);
    counters_add_pass(&control->counters, clock_monotonic() - began);
    /* With no room for more decisions, the next turn comes when a write ends. */
    if (more && room) {
        runtime_wake(&control->runtime);
    }
    history_store_after_pass(control->history, now);
    usec_t deadline = sched_next_deadline(control->sched);
    timer_start(control->runtime.loop, &control->deadline,
                deadline == USEC_NEVER ? USEC_NEVER : MAX(deadline - now, USEC_MS));
}

/* Returns false if work is left for another turn. */
static bool
take_turn(struct control *control)
{
    struct runtime *runtime = &control->runtime;
    device_watches_note_errors(control->records.devices);
    if (runtime_is_listing(runtime)) {
        begin_replay(control);
    }
    queue_jobs_retry(&control->reconciler.pairing);
    if (!pod_groups_reconcile(&control->groups)) {
        return false;
    }
    advance_mode(control, reconciler_run(&control->reconciler));
    /* A pass must see every change, or a job could overtake one that is not reconciled yet. */
    if (!list_is_empty(&control->records.work_queue) ||
        !list_is_empty(&control->groups.work_queue)) {
        return false;
    }
    if (runtime->cache_state == CACHE_CURRENT) {
        bool counted = budget_counter_run(control->budget_counter, clock_wall());
        if (use_loader_run(control->use_loader, clock_wall()) && counted &&
            runtime_decides(runtime)) {
            decide(control);
        } else {
            policy_watches_follow(&control->policies);
        }
    }
    estimates_poll(control->estimates);
    return reconciler_run(&control->reconciler);
}

static void
on_turn(struct timer *timer)
{
    struct control *control = CONTAINER_OF(timer, struct control, runtime.turn);
    device_watches_relist(control->records.devices);
    if (!cache_poll(&control->cache) || history_store_is_loading(control->history)) {
        cache_invalidate(&control->cache);
        reconciler_discard_work(&control->reconciler);
        timer_start(control->runtime.loop, &control->deadline, LIST_CHECK_PERIOD);
    } else if (!take_turn(control)) {
        runtime_wake(&control->runtime);
    }
    maintenance_note_work(&control->maintenance, control->reconciler.n_reconciled);
}

static void
on_deadline(struct timer *timer)
{
    runtime_wake(&CONTAINER_OF(timer, struct control, deadline)->runtime);
}

/* The scheduler's listener.  'aux' is the controller, and an owner is a workload record. */

static void
on_admit(void *aux UNUSED, void *owner, const struct admission *admission)
{
    assume_admission(owner, admission);
}

static void
on_place(void *aux UNUSED, void *owner, const struct admission *admission)
{
    assume_placement(owner, admission);
}

static void
on_claim(void *aux, void *owner, const struct claim *claim, const struct sched_victim *victims,
         size_t n_victims)
{
    struct control *control = aux;
    preemption_assume(&control->reconciler.preemptions, owner, claim, victims, n_victims);
}

static void
on_evict(void *aux UNUSED, void *owner, const struct reservation *reservation)
{
    evict_for_reservation(owner, reservation);
}

static void
on_waits(void *aux UNUSED, void *owner)
{
    record_enqueue(owner);
}

static void
on_cluster_queue(void *aux, atom_t name)
{
    struct control *control = aux;
    queue_reconciler_enqueue(control->queues, KIND_CLUSTER_QUEUE, NULL, name);
    policy_reconciler_enqueue_over(control->policy_reconciler, name);
}

static void
on_local_queue(void *aux, atom_t namespace, atom_t name)
{
    queue_reconciler_enqueue(((struct control *) aux)->queues, KIND_LOCAL_QUEUE, namespace, name);
}

static void
on_cohort(void *aux, atom_t name)
{
    queue_reconciler_enqueue(((struct control *) aux)->queues, KIND_COHORT, NULL, name);
}

static void
on_policy(void *aux, enum policy_kind kind, atom_t name)
{
    policy_reconciler_enqueue(((struct control *) aux)->policy_reconciler, kind, name);
}

static const struct sched_listener listener = {
    .admit = on_admit,
    .place = on_place,
    .claim = on_claim,
    .evict = on_evict,
    .waits = on_waits,
    .cluster_queue_changed = on_cluster_queue,
    .local_queue_changed = on_local_queue,
    .cohort_changed = on_cohort,
    .policy_changed = on_policy,
};

/* This subscribes before the reconciler does, so the record still has the older Workload. */
static void
on_workload(void *aux, const struct store_change *change)
{
    struct control *control = aux;
    leader_handover_observe(&control->handover, change);
    if (control->shadow && change->old && change->new) {
        shadow_compare(control->shadow, change->old, change->new);
    }
}

struct control *
control_create(struct kube_client *client, const struct config *config)
{
    struct control *control = xcalloc(1, sizeof *control);
    control->runtime = (struct runtime){kube_client_loop(client), client, config,
                                        event_sink_create(client), .turn.fire = on_turn};
    control->deadline.fire = on_deadline;
    control->sched = sched_create(&config->sched, &listener, control);

    control->cache.runtime = &control->runtime;
    shared_kinds_register(&control->cache);
    job_watches_register(&control->cache);
    store_subscribe(control->cache.workloads, on_workload, control);

    struct records *records = &control->records;
    records_init(records, &control->cache, control->sched);
    priority_classes_create(records);
    pod_defaults_create(records);
    device_watches_create(records);
    child_index_create(records);
    counters_init(&control->counters, records);
    control->estimates = estimates_create(records);
    pod_index_init(&control->pod_index, records, &control->counters);
    creation_failures_create(records);
    job_history_create(records);
    dependencies_create(records);
    top_requests_create(records);
    provisioning_create(records);
    past_runtimes_subscribe(records->job_history, control->estimates);
    control->postgres = postgres_create(&control->runtime, records->job_history);
    pod_groups_init(&control->groups, &control->pod_index);
    control->failed_nodes = failed_nodes_create(&control->pod_index);
    reconciler_init(&control->reconciler, &control->groups, control->failed_nodes,
                    control->estimates);
    control->use_loader = use_loader_create(records);
    control->queues = queue_reconciler_create(records, control->estimates);
    control->history = history_store_create(records);
    policy_watches_init(&control->policies, records);
    control->budget_counter = budget_counter_create(&control->policies);
    control->policy_reconciler =
        policy_reconciler_create(&control->policies, control->budget_counter);
    control->handover = (struct leader_handover){records, .runtime = &control->runtime};
    control->never_fits = never_fits_create(&control->policies);
    control->pending_limit = pending_limit_create(&control->groups);
    maintenance_start(&control->maintenance, records);

    cache_poll(&control->cache);
    return control;
}

void
control_destroy(struct control *control)
{
    if (!control) {
        return;
    }
    maintenance_stop(&control->maintenance);
    pending_limit_destroy(control->pending_limit);
    never_fits_destroy(control->never_fits);
    shadow_destroy(control->shadow);
    leader_handover_destroy(&control->handover);
    policy_reconciler_destroy(control->policy_reconciler);
    budget_counter_destroy(control->budget_counter);
    policy_watches_destroy(&control->policies);
    history_store_destroy(control->history);
    queue_reconciler_destroy(control->queues);
    use_loader_destroy(control->use_loader);
    estimates_destroy(control->estimates);
    reconciler_destroy(&control->reconciler);
    dependencies_destroy(control->records.dependencies);
    top_requests_destroy(control->records.top_requests);
    provisioning_destroy(control->records.provisioning);
    postgres_destroy(control->postgres);
    job_history_destroy(control->records.job_history);
    failed_nodes_destroy(control->failed_nodes);
    pod_groups_destroy(&control->groups);
    creation_failures_destroy(control->records.creation_failures);
    pod_index_destroy(&control->pod_index);
    series_destroy(&control->counters.series);
    child_index_destroy(control->records.child_index);
    pod_defaults_destroy(control->records.pod_defaults);
    free(control->records.priority_classes);
    cache_destroy(&control->cache);
    device_watches_destroy(control->records.devices);
    job_watches_destroy(control->cache.jobs);
    sched_destroy(control->sched);
    event_sink_destroy(control->runtime.events);
    timer_cancel(control->runtime.loop, &control->runtime.turn);
    timer_cancel(control->runtime.loop, &control->deadline);
    free(control);
}

void
control_lead(struct control *control)
{
    control->runtime.role = ROLE_CATCHING_UP;
    leader_handover_begin(&control->handover);
}

void
control_shadow(struct control *control)
{
    control->runtime.role = ROLE_CATCHING_UP;
    control->shadow = shadow_create(&control->reconciler);
}

void
control_stop(struct control *control)
{
    control->runtime.role = ROLE_STOPPED;
}

bool
control_is_synced(const struct control *control)
{
    return control->has_listed;
}

bool
control_is_watching(const struct control *control)
{
    return control_is_synced(control) && cache_is_watching(&control->cache);
}

void
control_describe_watch_failures(const struct control *control, struct buf *message)
{
    cache_describe_failures(&control->cache, message);
}
