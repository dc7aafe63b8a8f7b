#include "lingering.h"

#include "control/pods/pod_writes.h"
#include "control/report/job_events.h"
#include "release.h"

/* Time for the job's controller, or the garbage collector, to delete the pods itself. */
#define LEFTOVER_AFTER (5 * USEC_SECOND)

/* A healthy controller acknowledges a suspension within this time. */
#define SILENT_AFTER (30 * USEC_SECOND)

#define MAX_NAMED 5

/* Limits deletions in flight, so that a job of thousands of pods does not delay others' starts. */
#define MAX_DELETING 16

static bool
is_undeleted(const struct tracked_pod *tracked)
{
    return tracked_pod_holds_node(tracked) && !tracked->pod.killed_at;
}

/* No pod counts as left over while deletions go on, because a large job's can take minutes. */
struct lingering_counts
lingering_count(const struct workload_record *record)
{
    struct pod_counts pods = workload_pods_count(record->pods);
    int32_t undeleted = pods.holding - pods.terminating;
    bool left =
        undeleted && (record_condition(record, WORKLOAD_FINISHED) ||
                      (release_has_stalled(record, LEFTOVER_AFTER) && release_job_is_done(record)));
    return (struct lingering_counts){pods.stuck, left ? undeleted : 0};
}

bool
lingering_is_ending(const struct workload_record *record)
{
    if (record_condition(record, WORKLOAD_FINISHED)) {
        return record->entry != NULL;
    }
    return (record_job_is_over(record) || record_workload_is_deleted(record)) &&
           release_has_taken(record, LINGERING_AFTER);
}

/* Names the first few of the stuck pods, or else of the leftover pods. */
static void
add_names(const struct workload_record *record, bool stuck, int32_t count, struct buf *message)
{
    int32_t n = 0;
    WORKLOAD_PODS_FOR_EACH (tracked, record->pods) {
        if (n < MAX_NAMED && (stuck ? tracked->stuck : is_undeleted(tracked))) {
            buf_printf(message, "%s%s", n++ ? ", " : "", tracked_pod_name(tracked));
        }
    }
    if (count > n) {
        buf_printf(message, " and %d more", count - n);
    }
}

/* Appends what holds up the release.  Returns the reason for an event, or NULL if nothing does. */
static const char *
describe_problem(const struct workload_record *record, struct buf *message)
{
    struct lingering_counts counts = lingering_count(record);
    if (counts.stuck) {
        buf_add_string(message, "These pods are past their grace period, and hold quota until they "
                                "end: ");
        add_names(record, true, counts.stuck, message);
        return "PodsStuck";
    }
    if (counts.leftover) {
        buf_printf(message, "The %s %s, but these pods run on and hold quota: ",
                   record_kind_is_off(record) ? "Workload" : "job",
                   record_job_is_deleted(record) ? "was deleted"
                   : record_job_is_live(record)  ? "has stopped"
                                                 : "has ended");
        add_names(record, false, counts.leftover, message);
        return "PodsLeftRunning";
    }
    if (release_wait(record) == RELEASE_AWAITS_CONTROLLER &&
        release_has_taken(record, SILENT_AFTER)) {
        buf_add_string(message, "The job's controller has not acknowledged the stop, so it may "
                                "still make pods, and its quota is held");
        return "StopUnacknowledged";
    }
    return NULL;
}

usec_t
lingering_stops_by(const struct workload_record *record)
{
    struct buf message = {0};
    bool has_problem = describe_problem(record, &message) != NULL;
    buf_destroy(&message);
    struct pod_counts counts = workload_pods_count(record->pods);
    if (has_problem || counts.holding > counts.terminating) {
        return has_problem ? USEC_NEVER : 0;
    }
    usec_t last = 1; /* With no pod left, a time that has passed. */
    if (counts.holding) {
        WORKLOAD_PODS_FOR_EACH (tracked, record->pods) {
            last = MAX(last, tracked_pod_holds_node(tracked) ? tracked->pod.killed_at : 0);
        }
    }
    return last;
}

void
lingering_describe(const struct workload_record *record, struct buf *message)
{
    if (record_holds_quota(record) && !describe_problem(record, message) &&
        lingering_is_ending(record)) {
        buf_add_string(message, "It holds quota until its pods have ended");
    }
}

/* Returns whether pods are being deleted.  Once begun, that goes on with no further wait. */
static bool
delete_leftovers(const struct workload_record *record)
{
    struct workload_pods *pods = record->pods;
    if (!pods || !release_must_end_pods(record)) {
        return false;
    }
    bool due = lingering_count(record).leftover || (pods->deleting && release_job_is_done(record));
    size_t n = 0;
    WORKLOAD_PODS_FOR_EACH (tracked, pods) {
        if (!due || n == MAX_DELETING) {
            break;
        }
        if (is_undeleted(tracked)) {
            pod_writes_set(tracked, POD_DELETE_LEFTOVER, 0);
            n++;
        }
    }
    return pods->deleting = n > 0;
}

void
lingering_reconcile(struct workload_record *record)
{
    if (!record->entry || !record->workload || !record->workload->admission ||
        delete_leftovers(record)) {
        return;
    }
    struct buf message = {0};
    const char *reason = describe_problem(record, &message);
    struct lingering_counts counts = lingering_count(record);
    if (reason) {
        /* A note with a count changes as each pod ends, and is still the same warning. */
        bool has_count = MAX(counts.stuck, counts.leftover) > MAX_NAMED;
        job_warning_once(record, has_count ? reason : message.data, reason, message.data);
    }
    buf_destroy(&message);
}
