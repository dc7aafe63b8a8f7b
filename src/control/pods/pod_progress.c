#include "pod_progress.h"

#include <inttypes.h>

#include "control/report/record_summary.h"
#include "control/workload/child_jobs.h"
#include "creation_failures.h"
#include "workload_pods.h"

/* The pods that a job needs now. */
struct census {
    int64_t running, waiting; /* These exist. */
    int64_t missing;
    int64_t later; /* These are missing too, with the whole of their pod sets. */
};

/* How many pods of 'set' have yet to succeed, by the job's status.  'admission' may be NULL. */
static int64_t
count_unfinished(const struct job *job, const struct pod_set *set,
                 const struct admission *admission)
{
    const struct assignment *given = admission ? admission_find(admission, set->name) : NULL;
    int64_t count = given && given->count >= 0 ? MIN(given->count, set->count) : set->count;
    return MAX(count - reclaimable_get(&job->reclaimable, set->name), 0);
}

static int64_t
count_all_unfinished(const struct job *job, const struct admission *admission)
{
    int64_t count = 0;
    for (size_t i = 0; job->pod_sets && i < job->pod_sets->n; i++) {
        count += count_unfinished(job, &job->pod_sets->items[i], admission);
    }
    return count;
}

/* Counts the missing pods of a Job, or of a job that runs as Jobs and sums up their statuses.
 * Returns false for any other.  A pod leaves the index before its Job counts it as done, so none is
 * missing unless a Job says so. */
static bool
count_by_status(const struct workload_record *record, struct census *census)
{
    const struct job *own = record->owner->job;
    job_vec jobs = own->ready == JOB_SILENT ? (job_vec){0} : child_jobs_list(record);
    int64_t needed = own->kind->counts_pods ? count_all_unfinished(own, NULL) : 0;
    bool counted = own->kind->counts_pods, lacks = own->lacks_pods;
    VEC_FOR_EACH (child, &jobs) {
        if ((*child)->kind->counts_pods && child_is_running(*child)) {
            needed += count_all_unfinished(*child, NULL);
            lacks |= (*child)->lacks_pods;
            counted = true;
        }
    }
    VEC_DESTROY(&jobs);
    int64_t existing = census->running + census->waiting;
    bool none_seen = !existing && !record->pod_added_at && own->ready != JOB_SAYS_YES;
    census->missing = lacks || none_seen ? MAX(needed - existing, 0) : 0;
    return counted;
}

static void
count_by_pod_set(const struct workload_record *record, const struct admission *admission,
                 struct census *census)
{
    const struct job *job = record->owner->job;
    VEC_FOR_EACH (set, job->pod_sets) {
        struct pod_counts own = workload_pods_count_set(record->pods, set->name);
        int64_t found = own.wanted + own.succeeded;
        bool is_later = !found && census->running + census->waiting;
        *(is_later ? &census->later : &census->missing) +=
            MAX(count_unfinished(job, set, admission) - found, 0);
    }
    /* Pods of no known pod set, as when a controller drops a template's labels, fill any gap. */
    struct pod_counts unmarked = workload_pods_count_set(record->pods, NULL);
    int64_t spare = unmarked.wanted + unmarked.succeeded, used = MIN(spare, census->missing);
    census->missing -= used;
    census->later -= MIN(spare - used, census->later);
}

/* Whether Usher knows which pods the job needs. */
static bool
knows_job(const struct workload_record *record)
{
    return record->owner->managed && record_job_is_live(record) && !record_list_error(record);
}

static struct census
take_census(const struct workload_record *record)
{
    struct pod_counts pods = workload_pods_count(record->pods);
    struct census census = {.running = pods.running, .waiting = pods.wanted - pods.running};
    if (!knows_job(record)) {
        return census;
    }
    const struct job *job = record->owner->job;
    const struct admission *admission = record_admission(record);
    if (job->suspended || job_is_of_pods(job)) {
        census.missing = MAX(count_all_unfinished(job, admission) - pods.wanted, 0);
    } else if (!count_by_status(record, &census) && job->ready != JOB_SAYS_YES) {
        count_by_pod_set(record, admission, &census);
    }
    return census;
}

/* Why missing pods cannot be created, or NULL.  A standby, and a new leader, have it from the
 * condition State. */
static const char *
find_refusal(const struct workload_record *record, const struct census *census)
{
    const char *refusal = NULL;
    if (!(census->missing + census->later) || creation_failures_find(record, &refusal)) {
        return refusal;
    }
    const struct condition *state = record_condition(record, WORKLOAD_STATE);
    bool stored = state && str_equal(state->reason, STATE_STARTING_PREFIX "FailedCreate");
    const char *colon = stored ? strstr(str_or(state->message, ""), ": ") : NULL;
    return colon ? colon + strlen(": ") : NULL;
}

bool
pod_progress_is_running(const struct workload_record *record)
{
    struct census census = take_census(record);
    return !census.waiting && !census.missing && !find_refusal(record, &census);
}

bool
pod_progress_lacks_pods(const struct workload_record *record)
{
    struct census census = take_census(record);
    return census.missing + census.later > 0;
}

/* Why a pod does not count as running and ready: its stage, or one of these if it is missing. */
enum {
    CAUSE_REFUSED = N_POD_STAGES,
    CAUSE_SUSPENDED,
    CAUSE_UNRELEASED,
    CAUSE_UNCREATED,
    N_CAUSES,
};

/* Worst first. */
static const struct wording {
    int cause;
    const char *reason;
    const char *one, *many; /* What follows "its pod", and "its pods". */
} wordings[N_CAUSES] = {
    /* clang-format off */
    {CAUSE_REFUSED, "FailedCreate", "cannot be created", "cannot be created"},
    {POD_UNSCHEDULABLE, "Unschedulable", "cannot be scheduled", "cannot be scheduled"},
    {POD_LACKS_IMAGE, "ImagePullFailed", "cannot pull an image", "cannot pull an image"},
    {POD_FAILING, "ContainerFailed", "has a failing container", "have a failing container"},
    {POD_GATED, "SchedulingGated", "has scheduling gates", "have scheduling gates"},
    {CAUSE_SUSPENDED, "Suspended", "waits for the job to be unsuspended",
                                   "wait for the job to be unsuspended"},
    {CAUSE_UNRELEASED, "PodsMissing", "is missing, or still gated", "are missing, or still gated"},
    {CAUSE_UNCREATED, "PodsMissing", "has not been created yet", "have not been created yet"},
    {POD_AWAITS_DOMAIN, "SchedulingGated", "is gated until Usher gives it its place",
                                           "are gated until Usher gives them their places"},
    {POD_AWAITS_NODE, "Scheduling", "waits for the scheduler", "wait for the scheduler"},
    {POD_STARTING, "ContainerCreating", "is starting on its node", "are starting on their nodes"},
    {POD_RUNNING, "PodsNotReady", "is not ready", "are not ready"},
    /* clang-format on */
};

/* The pods that have one cause. */
struct tally {
    int64_t count;
    const char *detail; /* Of one of them, or NULL. */
};

static void
tally_pods(const struct workload_record *record, const struct census *census,
           struct tally tallies[N_CAUSES])
{
    const char *refusal = find_refusal(record, census);
    const struct job *job = record->owner->job;
    int cause = refusal                 ? CAUSE_REFUSED
                : job_is_of_pods(job)   ? CAUSE_UNRELEASED
                : job && job->suspended ? CAUSE_SUSPENDED
                                        : CAUSE_UNCREATED;
    tallies[cause] = (struct tally){census->missing + census->later, refusal};
    if (!census->waiting && workload_pods_count(record->pods).ready == census->running) {
        return;
    }
    WORKLOAD_PODS_FOR_EACH (tracked, record->pods) {
        const struct pod *pod = &tracked->pod;
        if (pod->usage && !pod->killed_at && !(pod->stage == POD_RUNNING && pod->ready)) {
            struct tally *tally = &tallies[pod->stage];
            tally->count++;
            /* The first in the alphabet, so that every replica chooses the same. */
            if (pod->trouble && (!tally->detail || strcmp(pod->trouble, tally->detail) < 0)) {
                tally->detail = pod->trouble;
            }
        }
    }
}

static void
print_cause(const struct wording *wording, bool one, const char *detail, struct buf *message)
{
    buf_printf(message, " %s%s%s", one ? wording->one : wording->many, detail ? ": " : "",
               str_or(detail, ""));
}

const char *
pod_progress_describe(const struct workload_record *record, struct buf *message)
{
    struct census census = take_census(record);
    int64_t total = census.running + census.waiting + census.missing + census.later;
    if (!total && !knows_job(record)) {
        buf_add_string(message, "Usher sees no pods of it, and cannot tell whether any run");
        return "PodsUnknown";
    }
    struct tally tallies[N_CAUSES] = {0};
    tally_pods(record, &census, tallies);
    const char *reason = NULL;
    for (const struct wording *wording = wordings; wording < wordings + N_CAUSES; wording++) {
        const struct tally *tally = &tallies[wording->cause];
        if (!tally->count) {
            continue;
        }
        if (total == 1) {
            buf_add_string(message, "Its pod");
        } else if (tally->count == total) {
            buf_printf(message, "Its %" PRId64 " pods", total);
        } else {
            if (!reason) {
                buf_printf(message, "%" PRId64 " of %" PRId64 " pods %s", census.running, total,
                           census.running == 1 ? "runs" : "run");
            }
            buf_printf(message, "; %" PRId64, tally->count);
        }
        print_cause(wording, tally->count == 1, tally->detail, message);
        reason = str_or(reason, wording->reason);
    }
    return reason;
}

const char *
pod_progress_trouble(const struct workload_record *record, struct buf *message)
{
    struct census census = take_census(record);
    struct tally tallies[N_CAUSES] = {0};
    tally_pods(record, &census, tallies);
    for (const struct wording *wording = wordings; wording < wordings + N_CAUSES; wording++) {
        if (tallies[wording->cause].detail) {
            buf_add_string(message, "A pod");
            print_cause(wording, true, tallies[wording->cause].detail, message);
            return wording->reason;
        }
    }
    return NULL;
}

usec_t
pod_progress_troubled_since(const struct workload_record *record)
{
    struct census census = take_census(record);
    if (find_refusal(record, &census)) {
        return 1; /* Events are read only once pods have been missing for a while. */
    }
    return record->pods ? record->pods->troubled_since : 0;
}
