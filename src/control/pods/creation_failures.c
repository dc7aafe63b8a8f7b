#include "creation_failures.h"

#include "control/workload/child_jobs.h"
#include "control/workload/record_queries.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/model/pod.h"

/* The pause between two lists, of whichever jobs.  Each makes the API server read all the events of
 * a namespace, so a slow list lengthens the pause, and lists take about a tenth of the time. */
#define MIN_PAUSE (500 * USEC_MS)
#define MAX_PAUSE (5 * USEC_MINUTE)
#define PAUSE_FACTOR 9

/* Events have whole seconds, and a controller creates pods side by side. */
#define TIME_MARGIN (2 * USEC_SECOND)

static const struct retry_policy list_policy = {3 * USEC_SECOND, 2 * USEC_MINUTE, .factor = 2};

/* A job that lacks pods. */
struct inquiry {
    struct workload_record *record;
    usec_t since;       /* Earlier events are of an earlier run, or of a cause that has ended. */
    struct retry retry; /* When to list next. */
    bool answered;
    atom_t refusal;
};

struct creation_failures {
    struct runtime *runtime;
    struct table inquiries; /* By (NULL, record). */
    struct timer timer;
    struct kube_writer writer;
    struct inquiry *current; /* Whose events are being listed, or NULL. */
    usec_t sent_at;          /* Of the last list. */
    usec_t paused_until;
};

/* Whether the controller of 'job' may have tried to create a pod that is missing. */
static bool
may_have_failed(const struct job *job)
{
    return child_is_running(job) &&
           (!job->kind->counts_pods || (job->lacks_pods && job->has_start_time));
}

/* The UID of the object whose events would tell of the failure, or NULL. */
static atom_t
find_creator(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    if (job_is_of_pods(job)) {
        return record_group(record)->owner ? record_group(record)->owner->job.meta.uid : NULL;
    }
    job_vec children = child_jobs_list(record);
    const struct job *found = job && may_have_failed(job) ? job : NULL;
    VEC_FOR_EACH (child, &children) {
        found = may_have_failed(*child) ? *child : found; /* Each follows its own owner. */
    }
    VEC_DESTROY(&children);
    return found ? found->meta.uid : NULL;
}

/* Has the timer fire once 'inquiry' is due and the pause is over, unless it fires sooner. */
static void
schedule(struct creation_failures *failures, const struct inquiry *inquiry, usec_t now)
{
    usec_t delay = MAX(retry_wait(&inquiry->retry, now), failures->paused_until - now);
    timer_start_by(failures->runtime->loop, &failures->timer, delay);
}

static void
pause_for(struct creation_failures *failures, usec_t duration, usec_t now)
{
    failures->paused_until = now + MIN(MAX(duration, MIN_PAUSE), MAX_PAUSE);
    timer_cancel(failures->runtime->loop, &failures->timer);
    TABLE_FOR_EACH (struct inquiry, inquiry, &failures->inquiries) {
        schedule(failures, inquiry, now);
    }
}

static void
on_timer(struct timer *timer)
{
    struct creation_failures *failures = CONTAINER_OF(timer, struct creation_failures, timer);
    if (!kube_writer_in_flight(&failures->writer)) {
        kube_writer_queue(failures->runtime->client, &failures->writer, KUBE_EVENT);
    }
}

/* Of the jobs that are due, the one that was asked about least goes first. */
static struct inquiry *
find_due(const struct creation_failures *failures, usec_t now)
{
    struct inquiry *found = NULL;
    TABLE_FOR_EACH (struct inquiry, inquiry, &failures->inquiries) {
        if (!retry_wait(&inquiry->retry, now) &&
            (!found || inquiry->retry.failures < found->retry.failures)) {
            found = inquiry;
        }
    }
    return found;
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    static const struct kube_resource events = {"", "v1", "events", "Event"};
    struct creation_failures *failures = CONTAINER_OF(writer, struct creation_failures, writer);
    usec_t now = clock_monotonic();
    struct inquiry *inquiry = runtime_writes(failures->runtime) ? find_due(failures, now) : NULL;
    atom_t creator = inquiry ? find_creator(inquiry->record) : NULL;
    if (inquiry) {
        retry_fail(&inquiry->retry, &list_policy, now, 0);
    }
    if (!creator) {
        pause_for(failures, MIN_PAUSE, now);
        return false;
    }
    char *selector = xasprintf("involvedObject.uid=%s,type=Warning", creator);
    request->verb = KUBE_GET;
    kube_path(&events, inquiry->record->namespace, NULL, NULL, &request->path);
    kube_query(&request->path, "fieldSelector", selector);
    kube_query(&request->path, "limit", "500");
    free(selector);
    failures->current = inquiry;
    failures->sent_at = now;
    return true;
}

/* Each controller has its own spelling, such as FailedCreatePod or FailedToCreateWorkerPod. */
static bool
tells_of_failure(const cJSON *event)
{
    const char *reason = str_or(json_string(event, "reason"), "");
    return str_has_prefix(reason, "FailedCreate") || str_has_prefix(reason, "FailedToCreate") ||
           strstr(reason, "CreationFailed");
}

static usec_t
last_seen(const cJSON *event)
{
    usec_t first = json_time(event, "eventTime"), last = json_time(event, "lastTimestamp");
    usec_t of_series = json_time(event, "series.lastObservedTime");
    return MAX(first, MAX(last, of_series));
}

/* The message of the latest failure at or after 'since', or NULL.  What precedes the cause goes,
 * since it has a pod's name that differs at each try. */
static const char *
read_refusal(const cJSON *list, usec_t since)
{
    const char *message = NULL;
    JSON_FOR_EACH (event, json_get(list, "items")) {
        if (tells_of_failure(event) && last_seen(event) >= since) {
            since = last_seen(event);
            message = json_string(event, "message");
        }
    }
    static const char *const preambles[] = {"Error creating: ", "is forbidden: "};
    for (size_t i = 0; message && i < ARRAY_SIZE(preambles); i++) {
        const char *found = strstr(message, preambles[i]);
        message = found ? found + strlen(preambles[i]) : message;
    }
    return message;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct creation_failures *failures = CONTAINER_OF(writer, struct creation_failures, writer);
    struct inquiry *inquiry = failures->current;
    usec_t now = clock_monotonic();
    failures->current = NULL;
    pause_for(failures, PAUSE_FACTOR * (now - failures->sent_at), now);
    if (reply->outcome != KUBE_OK) {
        LOG_WARN("cannot list events, which tell why a job has no pods", "error", reply->message);
    } else if (inquiry) {
        atom_t refusal = pod_trouble_text(read_refusal(reply->body, inquiry->since));
        atom_unref(inquiry->refusal);
        inquiry->refusal = refusal;
        inquiry->answered = true;
        record_enqueue(inquiry->record);
    }
}

static void
begin_inquiry(struct creation_failures *failures, struct workload_record *record)
{
    const struct condition *admitted = record_condition(record, WORKLOAD_ADMITTED);
    usec_t now = clock_monotonic();
    usec_t last_pod = record->pod_added_at ? clock_wall() - (now - record->pod_added_at) : 0;
    struct inquiry *inquiry = xcalloc(1, sizeof *inquiry);
    inquiry->record = record;
    inquiry->since = MAX(admitted ? admitted->since : 0, last_pod) - TIME_MARGIN;
    retry_fail(&inquiry->retry, &list_policy, now, 0);
    table_put(&failures->inquiries, NULL, record, inquiry);
    schedule(failures, inquiry, now);
}

void
creation_failures_observe(struct workload_record *record, bool lacks_pods)
{
    struct creation_failures *failures = record->records->creation_failures;
    struct inquiry *inquiry = table_find(&failures->inquiries, NULL, record);
    if (!inquiry && lacks_pods && find_creator(record)) {
        begin_inquiry(failures, record);
    } else if (inquiry && !lacks_pods) {
        failures->current = failures->current == inquiry ? NULL : failures->current;
        table_remove(&failures->inquiries, NULL, record);
        atom_unref(inquiry->refusal);
        free(inquiry);
    }
}

bool
creation_failures_find(const struct workload_record *record, const char **refusal)
{
    const struct inquiry *inquiry =
        table_find(&record->records->creation_failures->inquiries, NULL, record);
    *refusal = inquiry ? inquiry->refusal : NULL;
    return inquiry && inquiry->answered;
}

void
creation_failures_create(struct records *records)
{
    static const struct kube_writer_ops ops = {compose, finish};
    records->creation_failures = xmalloc(sizeof *records->creation_failures);
    *records->creation_failures = (struct creation_failures){
        .runtime = records->runtime, .timer.fire = on_timer, .writer.ops = &ops};
}

void
creation_failures_destroy(struct creation_failures *failures)
{
    timer_cancel(failures->runtime->loop, &failures->timer);
    kube_writer_cancel(failures->runtime->client, &failures->writer);
    table_destroy(&failures->inquiries);
    free(failures);
}
