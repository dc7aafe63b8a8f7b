#include "release.h"

#include "control/pods/workload_pods.h"
#include "control/workload/child_jobs.h"
#include "usher/base/clock.h"
#include "usher/jobs/job_patch.h"
#include "usher/kube/informer_refresh.h"
#include "usher/model/names.h"

/* A controller that is making pods leaves a far shorter gap than this between two of them. */
#define QUIET_TIME (2 * USEC_SECOND)

/* A job whose controller has not acknowledged its start by then is suspended all the same. */
#define RESUME_TIMEOUT (10 * USEC_SECOND)

/* A controller that has neither acknowledged the stop nor made a pod for this long is not running.
 * When it comes back, it reads the job as suspended. */
#define ANSWER_TIMEOUT (5 * USEC_MINUTE)

/* Pods are listed only after this wait, since any pod's event may show the watch has caught up. */
#define CATCH_UP_DELAY (50 * USEC_MS)

/* While the pods are being listed, the watch is looked at this often. */
#define WATCH_CHECK_PERIOD (200 * USEC_MS)

/* The state of a job that holds quota and is stopping or over.  Times are monotonic. */
struct release {
    struct workload_record *record;
    struct timer timer;
    usec_t now; /* The time of the last release_observe(), so that answers are stable. */
    usec_t began;
    usec_t stopped_at; /* Since when the statuses have said that no more pods are made; or 0. */
    usec_t done_at;    /* Since when condition 1 has been met; or 0. */
    uint64_t version;  /* The resource version that the watch of pods must reach. */
    struct informer_refresh *catch_up;
    bool caught_up;
    bool had_run; /* The job had the marks of a start. */
};

static void
enqueue_at(struct release *release, usec_t time)
{
    timer_start_by(record_runtime(release->record)->loop, &release->timer,
                   time - clock_monotonic());
}

static bool
has_come(struct release *release, usec_t time)
{
    if (time > release->now) {
        enqueue_at(release, time);
    }
    return time <= release->now;
}

/* Whether no pod has appeared for this long, since the job began to stop. */
static bool
has_made_no_pod(const struct workload_record *record, usec_t duration)
{
    struct release *release = record->release;
    return release && has_come(release, MAX(release->began, record->pod_added_at) + duration);
}

static bool
is_stopping_or_over(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    if (!record_holds_quota(record) || job_is_of_pods(job)) {
        return false;
    }
    return record_job_is_over(record) ||
           (job && record->owner->managed &&
            (!record_may_run(record) || (job->suspended && !job_is_stopped(job))));
}

/* Whether the job itself, and not its children, says that it makes no more pods. */
static bool
job_has_stopped(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    if (record_job_is_over(record) || !job) {
        return record_job_is_over(record) || !record_misses_job(record) ||
               record_is_duplicate(record);
    }
    if (!job->suspended || record_start_is_unacknowledged(record)) {
        return false;
    }
    if (!record->owner->managed || job_is_stopped(job)) {
        return true;
    }
    return record->release &&
           (job->stopped != JOB_SAYS_NO || has_made_no_pod(record, ANSWER_TIMEOUT));
}

static bool
statuses_say_stopped(const struct workload_record *record)
{
    struct child_jobs_state children = child_jobs_state(record);
    return job_has_stopped(record) && !children.running &&
           (!children.unanswered || !record->release || has_made_no_pod(record, ANSWER_TIMEOUT));
}

/* Whether the job's controller may still be making pods, because no status can be trusted. */
static bool
lacks_answer(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    if (record_job_is_deleted(record)) {
        return record_condition(record, WORKLOAD_ADMITTED) != NULL;
    }
    return job && record_job_is_live(record) && record->release->had_run &&
           !(record->start_acknowledged && job->stopped == JOB_SAYS_YES);
}

/* Whether the job's own status accounts for every pod, and shows none. */
static bool
status_is_proof(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    return job && job->kind->counts_pods && !job->active && !lacks_answer(record);
}

static bool
is_quiet(const struct workload_record *record)
{
    struct release *release = record->release;
    usec_t since = MAX(record->pod_added_at, lacks_answer(record) ? release->stopped_at : 0);
    return status_is_proof(record) || !since || has_come(release, since + QUIET_TIME);
}

/* Versions come from one counter, as long as jobs and pods are in the same etcd. */
static uint64_t
newest_job_version(const struct workload_record *record)
{
    uint64_t version = record->owner->job ? record->owner->job->meta.version : 0;
    VEC_FOR_EACH (watch, &record->records->cache->jobs->kinds) {
        const struct informer *informer = (*watch)->store->informer;
        version = MAX(version, informer ? informer_version(informer) : 0);
    }
    return version;
}

static bool
watch_has_caught_up(const struct workload_record *record)
{
    const struct informer *pods = record->records->cache->pods->informer;
    return status_is_proof(record) || record->release->caught_up ||
           informer_version(pods) >= record->release->version;
}

enum release_wait
release_wait(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    const struct release *release = record->release;
    const struct workload_pods *pods = record->pods;
    struct pod_counts counts = workload_pods_count(pods);
    bool has_pods =
        counts.holding || (pods && pods->n_ungating) ||
        (record_holds_quota(record) && !workload_pods_are_listed(record->records->cache));
    if (job_is_of_pods(job)) {
        /* Usher itself starts these pods, and the group's 'active' covers the starts in flight. */
        return has_pods || (record_job_is_live(record) && job->active) ? RELEASE_AWAITS_PODS
                                                                       : RELEASE_DUE;
    }
    if (release ? !release->done_at : is_stopping_or_over(record)) {
        return RELEASE_AWAITS_CONTROLLER;
    }
    if (!statuses_say_stopped(record)) {
        return RELEASE_AWAITS_CONTROLLER;
    }
    /* A job's 'active' is ignored while it has stranded pods, which the status counts too, and once
     * its controller seems not to be running. */
    bool reported =
        (job && job->active && record_job_is_live(record)) || child_jobs_state(record).active;
    if (has_pods || (reported && !counts.stranded && !has_made_no_pod(record, ANSWER_TIMEOUT))) {
        return RELEASE_AWAITS_PODS;
    }
    return release && !watch_has_caught_up(record) ? RELEASE_AWAITS_WATCH : RELEASE_DUE;
}

bool
release_job_is_done(const struct workload_record *record)
{
    if (!record->release || record->release->done_at) {
        return record->release != NULL;
    }
    return record_job_is_deleted(record) ? has_made_no_pod(record, QUIET_TIME)
                                         : record_job_is_over(record);
}

bool
release_allows_stop(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    struct release *release = record->release;
    if (!release) {
        return true;
    }
    if (job->suspended) {
        return release->done_at;
    }
    bool unanswered = job->stopped == JOB_SAYS_YES || child_jobs_state(record).resuming;
    return !unanswered || has_come(release, release->began + RESUME_TIMEOUT);
}

bool
release_has_taken(const struct workload_record *record, usec_t duration)
{
    struct release *release = record->release;
    return release && !release_is_due(record) && has_come(release, release->began + duration);
}

bool
release_has_stalled(const struct workload_record *record, usec_t duration)
{
    return release_has_taken(record, duration) &&
           has_come(record->release, record->pod_deleted_at + duration);
}

bool
release_is_under_way(const struct workload_record *record)
{
    if (job_is_of_pods(record->owner->job)) {
        return record_holds_quota(record) && record_group(record)->ending;
    }
    if (!record->release || release_is_due(record)) {
        return false;
    }
    if (!record_job_is_over(record)) {
        return !record_may_run(record);
    }
    struct pod_counts counts = workload_pods_count(record->pods);
    return counts.holding == counts.terminating && !child_jobs_state(record).running;
}

static void
on_timer(struct timer *timer)
{
    record_enqueue(CONTAINER_OF(timer, struct release, timer)->record);
}

static void
on_caught_up(void *aux)
{
    struct release *release = aux;
    release->catch_up = NULL;
    release->caught_up = true;
    record_enqueue(release->record);
}

/* Lists the job's live pods.  No label names the Workload, so same-named pod sets match too. */
static void
list_pods(struct release *release)
{
    const struct workload_record *record = release->record;
    const struct store *store = record->records->cache->pods;
    struct buf names = {0};
    VEC_FOR_EACH (set, record->workload->pod_sets) {
        buf_separate(&names, ",");
        buf_add_string(&names, str_or(set->name, ""));
    }
    char *selector = xasprintf(LABEL_POD_SET " in (%s)", buf_string(&names));
    struct informer_options live_pods = {
        .resource = &store->type->resource,
        .namespace = record->namespace,
        .label_selector = selector,
        .field_selector = "status.phase!=Succeeded,status.phase!=Failed",
    };
    release->catch_up = informer_refresh_start(record_runtime(record)->client, store->informer,
                                               &live_pods, on_caught_up, release);
    free(selector);
    buf_destroy(&names);
}

static void
follow_controller(struct release *release)
{
    const struct workload_record *record = release->record;
    const struct job *job = record->owner->job;
    release->had_run |= job && (job->started || job->stopping);
    if (!statuses_say_stopped(record)) {
        release->stopped_at = 0;
    } else if (!release->stopped_at) {
        release->stopped_at = release->now;
    }
    if (!release->stopped_at || (!release->done_at && !is_quiet(record))) {
        release->done_at = 0;
        release->caught_up = false;
        informer_refresh_cancel(release->catch_up);
        release->catch_up = NULL;
    } else if (!release->done_at) {
        release->done_at = release->now;
        release->version = newest_job_version(record);
    }
}

void
release_observe(struct workload_record *record)
{
    const struct job *job = record->owner->job;
    if (!record_holds_quota(record)) {
        record->start_acknowledged = false;
    } else if (job && !job->suspended) {
        record->start_acknowledged = job->stopped == JOB_SAYS_NO;
    }
    if (!is_stopping_or_over(record)) {
        release_destroy(record);
        return;
    }
    usec_t now = clock_monotonic();
    if (!record->release) {
        record->release = xmalloc(sizeof *record->release);
        *record->release = (struct release){record, .timer.fire = on_timer, .began = now};
    }
    struct release *release = record->release;
    release->now = now;
    follow_controller(release);
    if (release_wait(record) == RELEASE_AWAITS_WATCH &&
        has_come(release, release->done_at + CATCH_UP_DELAY)) {
        if (!release->catch_up) {
            list_pods(release);
        }
        enqueue_at(release, now + WATCH_CHECK_PERIOD);
    }
}

void
release_destroy(struct workload_record *record)
{
    if (record->release) {
        timer_cancel(record_runtime(record)->loop, &record->release->timer);
        informer_refresh_cancel(record->release->catch_up);
        free(record->release);
        record->release = NULL;
    }
}

/* Whether a deletion obliges Usher to end the pods:
 *   - That of the Workload alone does.
 *   - That of the job in the background, or orphaning, does not.  The garbage collector then
 *     deletes the pods, or the user wants to keep them.
 *   - That of the job in the foreground does.  The garbage collector waits for the Workload, and
 *     would never come back to a pod that was made as it began. */
static bool
deletion_asks_for_end(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    return record_job_is_deleted(record)
               ? job && meta_has_finalizer(&job->meta, "foregroundDeletion")
               : record_workload_is_deleted(record);
}

bool
release_must_end_pods(const struct workload_record *record)
{
    if (!record_job_is_over(record)) {
        return record->owner->managed;
    }
    /* An eviction cannot be stored in a Workload that is finished or gone. */
    bool evicted = record_holds_quota(record) && !record->workload_gone
                       ? record_condition(record, WORKLOAD_EVICTED) != NULL
                       : record->entry && assumed_ready_eviction(record);
    return evicted || (record_holds_quota(record) && deletion_asks_for_end(record));
}
