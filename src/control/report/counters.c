#include "counters.h"

#include "usher/base/clock.h"
#include "usher/jobs/queued_pod.h"

struct transition {
    struct counters *counters;
    const struct workload *old, *new;
    const struct cluster_queue *cluster_queue; /* Or NULL. */
    const struct local_queue *local_queue;     /* NULL unless it has series. */
    usec_t now;
};

static bool
is_counting(const struct counters *counters)
{
    return counters->records->runtime->role == ROLE_LEADER &&
           counters->config->metrics.address.port;
}

static void
count_for_daemon(struct counters *counters, struct series_event event)
{
    series_count(&counters->series, &(struct subject){.kind = SUBJECT_DAEMON}, &event);
}

static void
count_for_cluster_queue(struct counters *counters, const struct cluster_queue *queue,
                        struct series_event event)
{
    if (queue) {
        struct subject subject = {SUBJECT_CLUSTER_QUEUE, NULL, queue->meta.name};
        series_count(&counters->series, &subject, &event);
    }
}

static void
count(const struct transition *transition, struct series_event event)
{
    count_for_cluster_queue(transition->counters, transition->cluster_queue, event);
    if (transition->local_queue) {
        const struct meta *queue = &transition->local_queue->meta;
        struct subject subject = {SUBJECT_LOCAL_QUEUE, queue->namespace, queue->name};
        series_count(&transition->counters->series, &subject, &event);
    }
}

/* For the metrics whose only label is the priority class.  A counter ignores 'since'. */
static void
count_step(const struct transition *transition, enum series_id id, usec_t since)
{
    count(transition, (struct series_event){
                          id, {transition->new->priority.class_name}, transition->now - since});
}

static void
count_for_cohorts(const struct transition *transition)
{
    struct counters *counters = transition->counters;
    struct series_event event = {SERIES_ADMITTED, {transition->new->priority.class_name}, 0};
    struct subject subject = {SUBJECT_COHORT, NULL, transition->cluster_queue->member.parent};
    /* The limit ends the walk if the cohorts form a cycle. */
    size_t limit = table_count(&counters->cache->cohorts->objects);
    for (size_t i = 0; subject.name && i <= limit; i++) {
        series_count(&counters->series, &subject, &event);
        const struct cohort *cohort = store_get(counters->cache->cohorts, NULL, subject.name);
        subject.name = cohort ? cohort->member.parent : NULL;
    }
}

static const struct condition *
if_true(const struct workload *workload, const char *type)
{
    return condition_if_true(&workload->conditions, type);
}

static const struct condition *
became(const struct transition *transition, const char *type)
{
    return if_true(transition->old, type) ? NULL : if_true(transition->new, type);
}

/* When the condition became True, or now if it was not True in the old Workload. */
static usec_t
true_since(const struct transition *transition, const char *type)
{
    const struct condition *condition = if_true(transition->old, type);
    return condition && condition->since ? condition->since : transition->now;
}

static void
count_progress(const struct transition *transition)
{
    const struct workload *workload = transition->new;
    usec_t queued = workload_waits_since(workload);
    if (!transition->old->admission) {
        count_step(transition, SERIES_RESERVED, 0);
        count_step(transition, SERIES_RESERVED_WAIT, queued);
    }
    if (became(transition, WORKLOAD_ADMITTED)) {
        count_step(transition, SERIES_ADMITTED, 0);
        count_step(transition, SERIES_ADMITTED_WAIT, queued);
        if (workload->extras->checks.n) {
            count_step(transition, SERIES_CHECKS_WAIT,
                       true_since(transition, WORKLOAD_QUOTA_RESERVED));
        }
        if (transition->cluster_queue && transition->counters->config->metrics.cohorts) {
            count_for_cohorts(transition);
        }
    }
    const struct condition *ready = became(transition, WORKLOAD_PODS_READY);
    if (ready && !str_equal(ready->reason, "Recovered")) {
        count_step(transition, SERIES_READY_WAIT, queued);
        count_step(transition, SERIES_ADMITTED_TO_READY, true_since(transition, WORKLOAD_ADMITTED));
    }
}

static int32_t
times_evicted(const struct workload *workload, const struct eviction_count *kind)
{
    VEC_FOR_EACH (known, &workload->extras->evictions) {
        if (known->reason == kind->reason && known->cause == kind->cause) {
            return known->count;
        }
    }
    return 0;
}

/* Evictions are read from status.schedulingStats, which has the reason and the cause separately. */
static void
count_evictions(const struct transition *transition)
{
    VEC_FOR_EACH (kind, &transition->new->extras->evictions) {
        int32_t before = times_evicted(transition->old, kind);
        if (kind->count <= before) {
            continue;
        }
        atom_t class = transition->new->priority.class_name;
        count(transition,
              (struct series_event){SERIES_EVICTED, {kind->reason, kind->cause, class}, 0});
        if (!before) {
            count(transition, (struct series_event){
                                  SERIES_EVICTED_ONCE, {kind->reason, kind->cause, class}, 0});
        }
        if (if_true(transition->old, WORKLOAD_PODS_READY)) {
            usec_t ready_for = transition->now - true_since(transition, WORKLOAD_PODS_READY);
            count(transition, (struct series_event){
                                  SERIES_READY_TO_EVICTED, {kind->reason, kind->cause}, ready_for});
        }
    }
    const struct condition *evicted = if_true(transition->new, WORKLOAD_EVICTED);
    if (evicted && !transition->new->admission) {
        usec_t stopping = transition->now - true_since(transition, WORKLOAD_EVICTED);
        count(transition, (struct series_event){SERIES_EVICTION_TIME, {evicted->reason}, stopping});
    }
}

/* Only a job's first Workload counts.  An edited or started job may have had another before. */
static void
count_creation(struct counters *counters, const struct workload *workload)
{
    const struct workload_record *record =
        records_find(counters->records, workload->meta.namespace, workload->meta.name);
    const struct job *job = record ? record->owner->job : NULL;
    if (counters->config->metrics.creation_latency && workload->queued_at && job &&
        job->meta.generation <= 1) {
        const char *kind = job_is_of_pods(job) ? pod_kind.kind : workload->owner.kind;
        usec_t latency = clock_wall() - workload->queued_at;
        count_for_daemon(counters, (struct series_event){SERIES_CREATION_TIME, {kind}, latency});
    }
}

void
counters_workload_changed(struct counters *counters, const struct store_change *change)
{
    const struct workload *old = change->old, *new = change->new;
    if (!new || !is_counting(counters)) {
        return;
    }
    if (!old) {
        count_creation(counters, new);
        return;
    }
    const struct local_queue *local =
        store_get(counters->cache->local_queues, new->meta.namespace, new->queue_name);
    const struct admission *admission = old->admission ? old->admission : new->admission;
    atom_t cluster_queue = admission ? admission->cluster_queue
                           : local   ? local->cluster_queue
                                     : NULL;
    struct transition transition = {
        .counters = counters,
        .old = old,
        .new = new,
        .cluster_queue = store_get(counters->cache->cluster_queues, NULL, cluster_queue),
        .local_queue = subject_is_selected(counters->config, local) ? local : NULL,
        .now = clock_wall(),
    };
    if (new->admission) {
        count_progress(&transition);
    }
    if (old->admission) {
        count_evictions(&transition);
    }
    if (became(&transition, WORKLOAD_FINISHED)) {
        count_step(&transition, SERIES_FINISHED, 0);
    }
}

/* A cohort exists for as long as anything names it. */
static bool
cohort_exists(const struct cache *cache, atom_t name)
{
    if (store_get(cache->cohorts, NULL, name)) {
        return true;
    }
    TABLE_FOR_EACH (const struct cohort, cohort, &cache->cohorts->objects) {
        if (cohort->member.parent == name) {
            return true;
        }
    }
    TABLE_FOR_EACH (const struct cluster_queue, queue, &cache->cluster_queues->objects) {
        if (queue->member.parent == name) {
            return true;
        }
    }
    return false;
}

static void
forget_cohort_if_gone(struct counters *counters, atom_t name)
{
    if (!cohort_exists(counters->cache, name)) {
        series_forget(&counters->series, &(struct subject){SUBJECT_COHORT, NULL, name});
    }
}

static void
on_queue(void *aux, const struct store_change *change)
{
    struct counters *counters = aux;
    const struct meta *meta = change->meta;
    if (!change->old) {
        return;
    }
    if (change->store == counters->cache->local_queues) {
        if (!subject_is_selected(counters->config, change->new)) {
            series_forget(&counters->series,
                          &(struct subject){SUBJECT_LOCAL_QUEUE, meta->namespace, meta->name});
        }
    } else if (!store_change_is_material(change)) {
        return;
    } else if (change->store == counters->cache->cluster_queues) {
        if (!change->new) {
            series_forget(&counters->series,
                          &(struct subject){SUBJECT_CLUSTER_QUEUE, NULL, meta->name});
        }
        forget_cohort_if_gone(counters,
                              ((const struct cluster_queue *) change->old)->member.parent);
    } else if (change->store == counters->cache->cohorts) {
        forget_cohort_if_gone(counters, meta->name);
        forget_cohort_if_gone(counters, ((const struct cohort *) change->old)->member.parent);
    }
}

void
counters_init(struct counters *counters, struct records *records)
{
    *counters = (struct counters){records, records->cache, .config = records->runtime->config};
    store_subscribe(records->cache->local_queues, on_queue, counters);
    store_subscribe(records->cache->cluster_queues, on_queue, counters);
    store_subscribe(records->cache->cohorts, on_queue, counters);
}

void
counters_add_pass(struct counters *counters, usec_t duration)
{
    struct sched_effort effort = sched_last_effort(counters->records->sched);
    if (!effort.n_tried || !is_counting(counters)) {
        return;
    }
    const char *result = effort.n_admitted ? "success" : "inadmissible";
    count_for_daemon(counters, (struct series_event){SERIES_ATTEMPTS, {result}, 0});
    count_for_daemon(counters, (struct series_event){SERIES_ATTEMPT_TIME, {result}, duration});
    count_for_daemon(counters, (struct series_event){SERIES_PASS_TIME, {NULL}, duration});
}

void
counters_add_preemption(struct counters *counters, const struct workload_record *preemptor,
                        const char *reason)
{
    if (is_counting(counters)) {
        count_for_cluster_queue(counters, record_cluster_queue(preemptor),
                                (struct series_event){SERIES_PREEMPTED, {reason}, 0});
    }
}

void
counters_add_ungating(struct counters *counters, const struct workload_record *record,
                      const char *gate, bool is_group)
{
    const struct condition *admitted = record ? record_condition(record, WORKLOAD_ADMITTED) : NULL;
    if (admitted && is_counting(counters)) {
        /* A condition's time is in whole seconds, which is too coarse for these buckets. */
        usec_t since = MAX(admitted->since, record->assumed->decided_at);
        count_for_cluster_queue(counters, record_cluster_queue(record),
                                (struct series_event){SERIES_UNGATE_TIME,
                                                      {gate, is_group ? "true" : "false"},
                                                      clock_wall() - since});
    }
}
