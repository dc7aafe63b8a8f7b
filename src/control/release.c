#include "release.h"

#include "children.h"
#include "control/pod_index/workload_pods.h"
#include "control/pods/pods.h"
#include "intake.h"
#include "usher/base/clock.h"
#include "usher/jobs/job_patch.h"
#include "usher/kube/informer_refresh.h"
#include "usher/model/names.h"

/* A controller that is in the middle of making pods leaves far less between two of them. */
#define QUIET_TIME (2 * USEC_SECOND)

/* A controller that takes longer over a start is stopped all the same, and its answer distrusted.
 */
#define RESUME_TIMEOUT (10 * USEC_SECOND)

/* A controller that has neither answered nor made a pod for so long is not running.  When it comes
 * back, it reads the job as suspended. */
#define ANSWER_TIMEOUT (5 * USEC_MINUTE)

/* The next event of any pod shows that the watch has caught up, and spares a list. */
#define CATCH_UP_DELAY (50 * USEC_MS)

/* While the pods are being listed, the watch is looked at this often. */
#define WATCH_CHECK_PERIOD (200 * USEC_MS)

/* Of a job that holds quota and is stopping or over.  Times are monotonic. */
struct release {
    struct unit *unit;
    struct timer timer;
    usec_t now; /* Of the last observation, so that answers stay the same until the next. */
    usec_t began;
    usec_t stopped_at; /* Since when the statuses have said that no more pods are made; or 0. */
    usec_t done_at;    /* Since when condition 1 has been met; or 0. */
    usec_t pod_deleted_at;
    uint64_t version; /* What the watch of pods must have reached. */
    struct informer_refresh *catch_up;
    bool caught_up;
    bool had_run; /* The job had the marks of a start. */
};

static void
review_at(struct release *release, usec_t time)
{
    if (!timer_is_armed(&release->timer) || release->timer.due > time) {
        timer_start(release->unit->control->loop, &release->timer, time - clock_monotonic());
    }
}

static bool
has_come(struct release *release, usec_t time)
{
    if (time > release->now) {
        review_at(release, time);
    }
    return time <= release->now;
}

/* Whether no pod has appeared for this long, since the job began to stop. */
static bool
has_made_no_pod(const struct unit *unit, usec_t duration)
{
    struct release *release = unit->release;
    return release && has_come(release, MAX(release->began, unit->pod_seen_at) + duration);
}

static bool
is_leaving(const struct unit *unit)
{
    const struct job *job = unit->job;
    if (!unit_holds_quota(unit) || job_is_of_pods(job)) {
        return false;
    }
    return unit_job_is_over(unit) ||
           (job && unit->managed &&
            (!unit_may_run(unit) || (job->suspended && !job_is_stopped(job))));
}

/* Whether the job itself, and not its children, says that it makes no more pods. */
static bool
job_has_stopped(const struct unit *unit)
{
    const struct job *job = unit->job;
    if (unit_job_is_over(unit) || !job) {
        return unit_job_is_over(unit) || !unit_misses_job(unit) || unit_is_duplicate(unit);
    }
    if (!job->suspended || intent_start_in_doubt(unit)) {
        return false;
    }
    if (!unit->managed || job_is_stopped(job)) {
        return true;
    }
    return unit->release && (job->stopped != JOB_SAYS_NO || has_made_no_pod(unit, ANSWER_TIMEOUT));
}

static bool
statuses_say_stopped(const struct unit *unit)
{
    struct children_state children = children_survey(unit);
    return job_has_stopped(unit) && !children.running &&
           (!children.unanswered || !unit->release || has_made_no_pod(unit, ANSWER_TIMEOUT));
}

/* Whether the controller may still be at work on pods, whatever the statuses say. */
static bool
lacks_answer(const struct unit *unit)
{
    if (unit_job_is_deleted(unit)) {
        return unit_is(unit, WORKLOAD_ADMITTED) != NULL;
    }
    return unit->job && unit_job_is_live(unit) && unit->release->had_run &&
           !(unit->start_acknowledged && unit->job->stopped == JOB_SAYS_YES);
}

/* Whether the job's own status accounts for every pod, and shows none. */
static bool
status_is_proof(const struct unit *unit)
{
    return unit->job && unit->job->kind->counts_pods && !unit->job->active && !lacks_answer(unit);
}

static bool
is_quiet(const struct unit *unit)
{
    struct release *release = unit->release;
    usec_t since = MAX(unit->pod_seen_at, lacks_answer(unit) ? release->stopped_at : 0);
    return status_is_proof(unit) || !since || has_come(release, since + QUIET_TIME);
}

/* Versions come from one counter, as long as jobs and pods are in the same etcd. */
static uint64_t
newest_job_version(const struct unit *unit)
{
    uint64_t version = unit->job ? unit->job->meta.version : 0;
    VEC_FOR_EACH (jobs, &unit->control->job_stores) {
        if ((*jobs)->store.informer) {
            version = MAX(version, informer_version((*jobs)->store.informer));
        }
    }
    return version;
}

static bool
watch_has_caught_up(const struct unit *unit)
{
    const struct informer *pods = unit->control->stores[STORE_QUEUED_PODS].informer;
    return status_is_proof(unit) || unit->release->caught_up ||
           informer_version(pods) >= unit->release->version;
}

enum release_wait
release_wait(const struct unit *unit)
{
    const struct job *job = unit->job;
    const struct release *release = unit->release;
    const struct workload_pods *pods = workload_pods_find(unit);
    struct pod_counts counts = workload_pods_count(pods);
    bool has_pods = counts.holding || (pods && pods->n_ungating) ||
                    (unit_holds_quota(unit) && !pod_index_is_synced(unit->control));
    if (job_is_of_pods(job)) {
        /* Usher itself starts these, and the group's 'active' covers the starts in flight. */
        return has_pods || (unit_job_is_live(unit) && job->active) ? RELEASE_AWAITS_PODS
                                                                   : RELEASE_DUE;
    }
    if (release ? !release->done_at : is_leaving(unit)) {
        return RELEASE_AWAITS_CONTROLLER;
    }
    if (!statuses_say_stopped(unit)) {
        return RELEASE_AWAITS_CONTROLLER;
    }
    /* A status counts stranded pods too, and so says nothing while there are any.  Nor does that of
     * a controller that is not running. */
    bool reported = (job && job->active && unit_job_is_live(unit)) || children_survey(unit).active;
    if (has_pods || (reported && !counts.stranded && !has_made_no_pod(unit, ANSWER_TIMEOUT))) {
        return RELEASE_AWAITS_PODS;
    }
    return release && !watch_has_caught_up(unit) ? RELEASE_AWAITS_WATCH : RELEASE_DUE;
}

bool
release_job_is_done(const struct unit *unit)
{
    if (!unit->release || unit->release->done_at) {
        return unit->release != NULL;
    }
    return unit_job_is_deleted(unit) ? has_made_no_pod(unit, QUIET_TIME) : unit_job_is_over(unit);
}

bool
release_allows_stop(const struct unit *unit)
{
    const struct job *job = unit->job;
    struct release *release = unit->release;
    if (!release) {
        return true;
    }
    if (job->suspended) {
        return release->done_at;
    }
    bool unanswered = job->stopped == JOB_SAYS_YES || children_survey(unit).resuming;
    return !unanswered || has_come(release, release->began + RESUME_TIMEOUT);
}

bool
release_has_taken(const struct unit *unit, usec_t duration)
{
    struct release *release = unit->release;
    return release && !release_is_due(unit) && has_come(release, release->began + duration);
}

bool
release_has_stalled(const struct unit *unit, usec_t duration)
{
    return release_has_taken(unit, duration) &&
           has_come(unit->release, unit->release->pod_deleted_at + duration);
}

bool
release_is_under_way(const struct unit *unit)
{
    if (job_is_of_pods(unit->job)) {
        return unit_holds_quota(unit) && pods_are_ending(unit);
    }
    if (!unit->release || release_is_due(unit)) {
        return false;
    }
    if (!unit_job_is_over(unit)) {
        return !unit_may_run(unit);
    }
    struct pod_counts counts = workload_pods_count(workload_pods_find(unit));
    return counts.holding == counts.terminating && !children_survey(unit).running;
}

static void
wake(struct release *release)
{
    unit_touch(release->unit);
    control_wake(release->unit->control);
}

static void
on_timer(struct timer *timer)
{
    wake(CONTAINER_OF(timer, struct release, timer));
}

static void
on_caught_up(void *aux)
{
    struct release *release = aux;
    release->catch_up = NULL;
    release->caught_up = true;
    wake(release);
}

/* No label names the Workload, so this also selects other Workloads' pod sets of the same names. */
static void
list_pods(struct release *release)
{
    const struct unit *unit = release->unit;
    const struct store *store = &unit->control->stores[STORE_QUEUED_PODS];
    struct buf names = {0};
    VEC_FOR_EACH (set, unit->workload->pod_sets) {
        buf_separate(&names, ",");
        buf_add_string(&names, str_or(set->name, ""));
    }
    char *selector = xasprintf(LABEL_POD_SET " in (%s)", buf_string(&names));
    struct informer_options live_pods = {
        .resource = &store->type->resource,
        .namespace = unit->namespace,
        .label_selector = selector,
        .field_selector = "status.phase!=Succeeded,status.phase!=Failed",
    };
    release->catch_up = informer_refresh_start(unit->control->client, store->informer, &live_pods,
                                               on_caught_up, release);
    free(selector);
    buf_destroy(&names);
}

static void
follow_controller(struct release *release)
{
    const struct unit *unit = release->unit;
    release->had_run |= unit->job && (unit->job->started || unit->job->stopping);
    if (!statuses_say_stopped(unit)) {
        release->stopped_at = 0;
    } else if (!release->stopped_at) {
        release->stopped_at = release->now;
    }
    if (!release->stopped_at || (!release->done_at && !is_quiet(unit))) {
        release->done_at = 0;
        release->caught_up = false;
        informer_refresh_cancel(release->catch_up);
        release->catch_up = NULL;
    } else if (!release->done_at) {
        release->done_at = release->now;
        release->version = newest_job_version(unit);
    }
}

void
release_observe(struct unit *unit)
{
    if (!unit_holds_quota(unit)) {
        unit->start_acknowledged = false;
    } else if (unit->job && !unit->job->suspended) {
        unit->start_acknowledged = unit->job->stopped == JOB_SAYS_NO;
    }
    if (!is_leaving(unit)) {
        release_destroy(unit);
        return;
    }
    usec_t now = clock_monotonic();
    if (!unit->release) {
        unit->release = xmalloc(sizeof *unit->release);
        *unit->release = (struct release){unit, .timer.fire = on_timer, .began = now};
    }
    struct release *release = unit->release;
    release->now = now;
    follow_controller(release);
    if (release_wait(unit) == RELEASE_AWAITS_WATCH &&
        has_come(release, release->done_at + CATCH_UP_DELAY)) {
        if (!release->catch_up) {
            list_pods(release);
        }
        review_at(release, now + WATCH_CHECK_PERIOD);
    }
}

void
release_note_new_pod(struct unit *unit)
{
    unit->pod_seen_at = clock_monotonic();
}

void
release_note_deleted_pod(struct unit *unit)
{
    if (unit && unit->release) {
        unit->release->pod_deleted_at = clock_monotonic();
    }
}

void
release_destroy(struct unit *unit)
{
    if (unit->release) {
        timer_cancel(unit->control->loop, &unit->release->timer);
        informer_refresh_cancel(unit->release->catch_up);
        free(unit->release);
        unit->release = NULL;
    }
}
