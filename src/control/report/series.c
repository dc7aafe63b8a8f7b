#include "series.h"

/* clang-format off */
static histogram_bounds short_bounds = {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};
static histogram_bounds pass_bounds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                       0.1, 1};
static histogram_bounds creation_bounds = {0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56,
                                           5.12, 10.24};
#define WAIT_BOUNDS 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 10240
static histogram_bounds wait_bounds = {WAIT_BOUNDS};
static histogram_bounds long_wait_bounds = {WAIT_BOUNDS, 20480, 40960};

#define BOTH_QUEUES(stem) {"kueue_" stem, "kueue_local_queue_" stem}
#define CLASS "priority_class"

static const struct metric {
    const char *names[N_SUBJECT_KINDS];
    const char *keys[SERIES_MAX_LABELS];
    const double *bounds; /* NULL for a counter. */
    const char *help;
    const char *subject_key; /* The label that names the subject, if not the usual one. */
} metrics[N_SERIES] = {
    [SERIES_ATTEMPTS] = {
        {[SUBJECT_DAEMON] = "kueue_admission_attempts_total"}, {"result"},
        .help = "Scheduler passes that tried a workload."},
    [SERIES_ATTEMPT_TIME] = {
        {[SUBJECT_DAEMON] = "kueue_admission_attempt_duration_seconds"}, {"result"}, short_bounds,
        .help = "Length of the scheduler passes that tried a workload."},
    [SERIES_PASS_TIME] = {
        {[SUBJECT_DAEMON] = "usher_pass_duration_seconds"}, {NULL}, pass_bounds,
        .help = "Length of the scheduler passes that tried a workload, in finer buckets."},
    [SERIES_CREATION_TIME] = {
        {[SUBJECT_DAEMON] = "kueue_workload_creation_latency_seconds"}, {"job_kind"},
        creation_bounds,
        .help = "From a job's arrival until its Workload is stored."},
    [SERIES_RESERVED] = {
        BOTH_QUEUES("quota_reserved_workloads_total"), {CLASS},
        .help = "Quota reservations."},
    [SERIES_RESERVED_WAIT] = {
        BOTH_QUEUES("quota_reserved_wait_time_seconds"), {CLASS}, wait_bounds,
        .help = "From queueing or requeueing until quota is reserved."},
    [SERIES_ADMITTED] = {
        {"kueue_admitted_workloads_total", "kueue_local_queue_admitted_workloads_total",
         "kueue_cohort_subtree_admitted_workloads_total"}, {CLASS},
        .help = "Admissions."},
    [SERIES_ADMITTED_WAIT] = {
        BOTH_QUEUES("admission_wait_time_seconds"), {CLASS}, long_wait_bounds,
        .help = "From queueing or requeueing until admission."},
    [SERIES_CHECKS_WAIT] = {
        BOTH_QUEUES("admission_checks_wait_time_seconds"), {CLASS}, wait_bounds,
        .help = "From a reservation until its admission checks have passed."},
    [SERIES_READY_WAIT] = {
        BOTH_QUEUES("ready_wait_time_seconds"), {CLASS}, wait_bounds,
        .help = "From queueing or requeueing until all pods are ready."},
    [SERIES_ADMITTED_TO_READY] = {
        BOTH_QUEUES("admitted_until_ready_wait_time_seconds"), {CLASS}, wait_bounds,
        .help = "From admission until all pods are ready."},
    [SERIES_FINISHED] = {
        BOTH_QUEUES("finished_workloads_total"), {CLASS},
        .help = "Workloads that finished."},
    [SERIES_EVICTED] = {
        BOTH_QUEUES("evicted_workloads_total"), {"reason", "underlying_cause", CLASS},
        .help = "Evictions of workloads that held quota."},
    [SERIES_EVICTED_ONCE] = {
        {"kueue_evicted_workloads_once_total"}, {"reason", "underlying_cause", CLASS},
        .help = "Evictions that were a workload's first for their reason and cause."},
    [SERIES_READY_TO_EVICTED] = {
        {"kueue_pods_ready_to_evicted_time_seconds"}, {"reason", "underlying_cause"}, wait_bounds,
        .help = "How long an evicted workload's pods had been ready."},
    [SERIES_EVICTION_TIME] = {
        {"kueue_workload_eviction_latency_seconds"}, {"reason"}, wait_bounds,
        .help = "From an eviction until the quota is free."},
    [SERIES_PREEMPTED] = {
        {"kueue_preempted_workloads_total"}, {"reason"},
        .help = "Victims of preemptions, by the preemptor's queue.",
        .subject_key = "preempting_cluster_queue"},
    [SERIES_UNGATE_TIME] = {
        {"kueue_pod_scheduling_gate_removal_seconds"}, {"name", "is_group"}, short_bounds,
        .help = "From admission until a pod's scheduling gate is removed."},
};
/* clang-format on */

struct series {
    enum series_id id;
    atom_t labels[SERIES_MAX_LABELS];
    union {
        uint64_t count;
        struct histogram *histogram;
    };
};

struct subject_series {
    struct subject subject;
    VEC(struct series) series;
};

/* Kueue has the two longest buckets for ClusterQueues only. */
static const double *
bounds_of(enum series_id id, enum subject_kind kind)
{
    return id == SERIES_ADMITTED_WAIT && kind == SUBJECT_LOCAL_QUEUE ? wait_bounds
                                                                     : metrics[id].bounds;
}

static struct subject_series *
ensure_subject(struct series_set *set, const struct subject *subject)
{
    struct table *by_subject = &set->by_subject[subject->kind];
    struct subject_series *group = table_find(by_subject, subject->namespace, subject->name);
    if (!group) {
        group = xcalloc(1, sizeof *group);
        group->subject = *subject;
        table_put(by_subject, atom_ref(subject->namespace), atom_ref(subject->name), group);
    }
    return group;
}

static bool
is_series_of(const struct series *series, const struct series_event *event)
{
    bool same = series->id == event->id;
    for (size_t i = 0; same && i < SERIES_MAX_LABELS; i++) {
        same = str_equal(series->labels[i], event->labels[i]);
    }
    return same;
}

static struct series *
ensure_series(struct subject_series *group, const struct series_event *event)
{
    VEC_FOR_EACH (series, &group->series) {
        if (is_series_of(series, event)) {
            return series;
        }
    }
    struct series series = {.id = event->id};
    for (size_t i = 0; i < SERIES_MAX_LABELS; i++) {
        series.labels[i] = atom_new(event->labels[i]);
    }
    if (metrics[event->id].bounds) {
        series.histogram = xcalloc(1, sizeof *series.histogram);
    }
    VEC_PUSH(&group->series, series);
    return &group->series.items[group->series.n - 1];
}

void
series_count(struct series_set *set, const struct subject *subject,
             const struct series_event *event)
{
    if (!metrics[event->id].names[subject->kind]) {
        return;
    }
    struct series *series = ensure_series(ensure_subject(set, subject), event);
    const double *bounds = bounds_of(event->id, subject->kind);
    if (bounds) {
        /* A duration can be negative, because stored times come from other machines' clocks. */
        double seconds = (double) MAX(event->duration, 0) / USEC_SECOND;
        histogram_observe(series->histogram, bounds, seconds);
    } else {
        series->count++;
    }
}

void
series_forget(struct series_set *set, const struct subject *subject)
{
    struct subject_series *group =
        table_remove(&set->by_subject[subject->kind], subject->namespace, subject->name);
    if (!group) {
        return;
    }
    VEC_FOR_EACH (series, &group->series) {
        for (size_t i = 0; i < SERIES_MAX_LABELS; i++) {
            atom_unref(series->labels[i]);
        }
        if (metrics[series->id].bounds) {
            free(series->histogram);
        }
    }
    VEC_DESTROY(&group->series);
    atom_unref(group->subject.namespace);
    atom_unref(group->subject.name);
    free(group);
}

void
series_destroy(struct series_set *set)
{
    for (size_t kind = 0; kind < N_SUBJECT_KINDS; kind++) {
        TABLE_FOR_EACH (struct subject_series, group, &set->by_subject[kind]) {
            series_forget(set, &group->subject);
        }
    }
}

static void
render_series(const struct subject *subject, const struct series *series, struct exposition *out)
{
    const struct metric *metric = &metrics[series->id];
    subject_label(subject, out);
    out->subject[0].key = str_or(metric->subject_key, out->subject[0].key);
    struct exposition_labels labels = {0};
    for (size_t i = 0; i < SERIES_MAX_LABELS; i++) {
        labels.items[i] = (struct exposition_label){metric->keys[i], series->labels[i]};
    }
    if (metric->bounds) {
        exposition_add_histogram(out, &labels, bounds_of(series->id, subject->kind),
                                 series->histogram);
    } else {
        exposition_add(out, &labels, (double) series->count);
    }
}

static void
render_metric(const struct table *by_subject, enum series_id id, struct exposition *out)
{
    TABLE_FOR_EACH (const struct subject_series, group, by_subject) {
        VEC_FOR_EACH (series, &group->series) {
            if (series->id == id) {
                render_series(&group->subject, series, out);
            }
        }
    }
}

void
series_render(const struct series_set *set, struct exposition *out)
{
    for (enum series_id id = 0; id < N_SERIES; id++) {
        const struct metric *metric = &metrics[id];
        for (size_t kind = 0; kind < N_SUBJECT_KINDS; kind++) {
            if (metric->names[kind]) {
                exposition_begin(out, metric->names[kind], metric->bounds ? "histogram" : "counter",
                                 metric->help);
                render_metric(&set->by_subject[kind], id, out);
            }
        }
    }
}
