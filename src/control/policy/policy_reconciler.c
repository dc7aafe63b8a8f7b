#include "policy_reconciler.h"

#include "budget_status.h"
#include "control/api/status_writer.h"
#include "reservation_status.h"
#include "usher/base/clock.h"

/* Until a Reservation begins, the jobs that will be in its way are looked for no more often. */
#define UPCOMING_INTERVAL (5 * USEC_SECOND)

struct policy_reconciler {
    struct records *records;
    const struct budget_counter *counter;
    struct table policies[N_POLICY_KINDS]; /* Each struct policy_record, by (NULL, name). */
    struct table changed_queues;           /* Their names, by (NULL, name).  Owns references. */
    struct timer queues_timer;
};

struct policy_record {
    struct status_writer writer;
    struct policy_reconciler *reconciler;
    uint64_t rates;   /* See budget_status_plan(). */
    bool has_written; /* So a later status is this replica's, and so are its events. */
};

/* A Budget is in force although a flavor's name is mistyped, and would never count it. */
static void
add_missing_flavors(const struct cache *cache, const struct budget *budget, struct buf *message)
{
    VEC_FOR_EACH (flavor, &budget->flavors) {
        if (!store_get(cache->flavors, NULL, *flavor)) {
            buf_printf(message, ". ResourceFlavor %s doesn't exist", *flavor);
        }
    }
}

static void
describe_target(struct sched *sched, const struct policy_target *target, struct buf *message)
{
    if (target->kind == TARGET_USER) {
        buf_add_string(message, "Applies to the user's jobs in every queue");
    } else if (target->kind == TARGET_COHORT) {
        atom_vec queues = {0};
        sched_target_queues(sched, target, &queues);
        buf_printf(message, "Applies to %zu ClusterQueue%s under Cohort %s", queues.n,
                   queues.n == 1 ? "" : "s", target->name);
        VEC_DESTROY(&queues);
    } else {
        buf_printf(message, "Applies to %s %s%s%s", target_kind_names[target->kind],
                   str_or(target->namespace, ""), target->namespace ? "/" : "", target->name);
    }
}

static cJSON *
plan(struct status_writer *writer, bool *of_metadata UNUSED)
{
    struct policy_record *record = CONTAINER_OF(writer, struct policy_record, writer);
    const struct policy *policy = (const struct policy *) writer->object;
    struct sched *sched = record->reconciler->records->sched;
    bool spends = policy->kind == POLICY_BUDGET && !policy->meta.error;
    const struct count_key *key =
        budget_counter_key(record->reconciler->counter, policy->meta.name);
    if (spends && !key) {
        return NULL; /* The scheduler reports a change when the count ends. */
    }
    usec_t now = clock_wall(), wait = USEC_NEVER;
    struct status_diff diff;
    status_diff_init(&diff, &policy->meta, writer->status, now);
    struct buf message = {0};
    const char *problem = sched_policy_problem(sched, policy, &message);
    if (!problem) {
        describe_target(sched, &policy->target, &message);
    }
    if (policy->kind == POLICY_RESERVATION) {
        wait = reservation_status_plan(&diff, sched, (const void *) policy, now, &message);
    } else if (spends) {
        add_missing_flavors(writer->cache, (const void *) policy, &message);
    }
    conditions_set(&diff.conditions, "Active", !problem, str_or(problem, "InForce"), "%s",
                   buf_string(&message));
    buf_destroy(&message);

    if (spends) {
        struct budget_status status = {0};
        sched_budget_status(sched, policy->meta.name, now, &status);
        wait = budget_status_plan(&diff, (const void *) policy, &status, *key, now, &record->rates);
        VEC_DESTROY(&status.resources);
    } else {
        status_diff_want_conditions(&diff);
    }
    status_writer_schedule_by(writer, wait);
    record->has_written |= diff.patch != NULL;
    return status_diff_finish(&diff);
}

static void
policy_record_destroy(struct policy_record *record)
{
    status_writer_destroy(&record->writer);
    free(record);
}

static void
announce(const struct policy_record *record, const struct store_change *change)
{
    const struct meta *meta = change->meta;
    struct event_subject subject = {&change->store->type->resource, NULL, meta->name, meta->uid};
    cJSON *old = json_parse_string(record->writer.status);
    budget_status_announce(record->writer.cache->runtime->events, &subject, change->new, old,
                           json_get(change->json, "status"));
    json_free(old);
}

static void
on_change(void *aux, const struct store_change *change)
{
    static const struct status_writer_ops ops = {.plan = plan};
    struct policy_reconciler *reconciler = aux;
    enum policy_kind kind = ((const struct policy *) change->meta)->kind;
    struct table *records = &reconciler->policies[kind];
    if (!change->new) {
        policy_record_destroy(table_remove(records, NULL, change->meta->name));
        return;
    }
    struct policy_record *record = table_find(records, NULL, change->meta->name);
    if (!record) {
        table_put(records, NULL, change->meta->name, record = xcalloc(1, sizeof *record));
        record->reconciler = reconciler;
        status_writer_init(&record->writer, &ops, reconciler->records->cache, change->store);
    } else if (kind == POLICY_BUDGET && record->has_written) {
        announce(record, change);
    }
    status_writer_observe(&record->writer, change);
}

void
policy_reconciler_enqueue(struct policy_reconciler *reconciler, enum policy_kind kind, atom_t name)
{
    struct policy_record *record = table_find(&reconciler->policies[kind], NULL, name);
    if (record) {
        status_writer_schedule(&record->writer);
    }
}

void
policy_reconciler_enqueue_all(struct policy_reconciler *reconciler)
{
    for (size_t kind = 0; kind < N_POLICY_KINDS; kind++) {
        TABLE_FOR_EACH (struct policy_record, record, &reconciler->policies[kind]) {
            status_writer_schedule(&record->writer);
        }
    }
}

void
policy_reconciler_enqueue_over(struct policy_reconciler *reconciler, atom_t cluster_queue)
{
    if (table_count(&reconciler->policies[POLICY_RESERVATION]) &&
        !table_put(&reconciler->changed_queues, NULL, cluster_queue, cluster_queue)) {
        atom_ref(cluster_queue);
        timer_start_by(reconciler->records->runtime->loop, &reconciler->queues_timer,
                       100 * USEC_MS);
    }
}

static void
on_queues_timer(struct timer *timer)
{
    struct policy_reconciler *reconciler =
        CONTAINER_OF(timer, struct policy_reconciler, queues_timer);
    policy_vec reservations = {0};
    TABLE_FOR_EACH (const char, queue, &reconciler->changed_queues) {
        sched_policies_over(reconciler->records->sched, POLICY_RESERVATION, queue, &reservations);
    }
    TABLE_DESTROY_WITH(&reconciler->changed_queues, atom_unref);
    usec_t now = clock_wall();
    VEC_FOR_EACH (policy, &reservations) {
        struct policy_record *record =
            table_find(&reconciler->policies[POLICY_RESERVATION], NULL, (*policy)->meta.name);
        bool upcoming = now < ((const struct reservation *) *policy)->start;
        status_writer_schedule_by(&record->writer, upcoming ? UPCOMING_INTERVAL : USEC_SECOND);
    }
    VEC_DESTROY(&reservations);
}

struct policy_reconciler *
policy_reconciler_create(const struct policy_watches *watches, const struct budget_counter *counter)
{
    struct policy_reconciler *reconciler = xmalloc(sizeof *reconciler);
    *reconciler =
        (struct policy_reconciler){watches->records, counter, .queues_timer.fire = on_queues_timer};
    for (size_t kind = 0; kind < N_POLICY_KINDS; kind++) {
        store_subscribe(watches->stores[kind], on_change, reconciler);
    }
    return reconciler;
}

void
policy_reconciler_destroy(struct policy_reconciler *reconciler)
{
    timer_cancel(reconciler->records->runtime->loop, &reconciler->queues_timer);
    TABLE_DESTROY_WITH(&reconciler->changed_queues, atom_unref);
    for (size_t kind = 0; kind < N_POLICY_KINDS; kind++) {
        TABLE_DESTROY_WITH(&reconciler->policies[kind], policy_record_destroy);
    }
    free(reconciler);
}
