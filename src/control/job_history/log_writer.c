#include "log_writer.h"

#include "control/cache/own_config_maps.h"
#include "receipt.h"
#include "record_line.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/base/offload.h"

/* Each batch rewrites the last segment, so segments are small.  They are smaller still with a small
 * maxRecords, so that little more than that is stored. */
#define MAX_SEGMENT_RECORDS 256
#define MIN_SEGMENT_RECORDS 4
#define MAX_SEGMENT_TEXT ((size_t) 256 << 10)

#define MAX_SEGMENTS_PER_TRIM 16
#define TRIM_TIME_LIMIT USEC_MINUTE

/* A trim waits this long for receipts, and looks at them this often. */
#define RECEIPT_TIMEOUT USEC_MINUTE
#define RECEIPT_CHECK_PERIOD (250 * USEC_MS)

/* Workloads stop waiting for their records once writes have been refused, or have failed in any
 * other way, for this long. */
#define REFUSAL_TIMEOUT (30 * USEC_SECOND)
#define FAILURE_TIMEOUT (5 * USEC_MINUTE)

static struct runtime *
runtime_of(const struct log_writer *writer)
{
    return writer->records->runtime;
}

static size_t
max_records(const struct log_writer *writer)
{
    return (size_t) runtime_of(writer)->config->job_history.max_records;
}

static size_t
segment_capacity(const struct log_writer *writer)
{
    return MIN(MAX(max_records(writer) / 4, MIN_SEGMENT_RECORDS), MAX_SEGMENT_RECORDS);
}

static bool
may_write(const struct log_writer *writer)
{
    struct cache *cache = writer->records->cache;
    return cache_may_write(cache) && own_namespace_exists(cache) &&
           !store_is_listing(cache_own_config_maps(cache));
}

static bool
send_map(struct log_writer *writer, enum log_map_kind kind, uint64_t number,
         const struct meta *stored, struct buf *packed, struct kube_request *request)
{
    log_map_compose(kind, number, stored, packed, runtime_of(writer)->config->namespace, request);
    buf_destroy(packed);
    writer->kind = kind;
    writer->number = number;
    return true;
}

static bool
compose_first_page(struct log_writer *writer, struct kube_request *request)
{
    if (job_log_pages(writer->log)->n) {
        return false;
    }
    usec_t oldest = clock_wall();
    RECORDS_FOR_EACH (record, writer->records) {
        if (record->workload && record->workload->meta.created > 0) {
            oldest = MIN(oldest, record->workload->meta.created);
        }
    }
    struct buf packed = {0};
    log_trim_pack_first(writer->log, oldest, &packed);
    return send_map(writer, LOG_SUMS, job_log_next_number(writer->log, LOG_SUMS), NULL, &packed,
                    request);
}

static bool
batch_is_due(const struct log_writer *writer)
{
    size_t n = table_count(&writer->unstored->records);
    return n && (n >= MAX_SEGMENT_RECORDS || writer->batch_due <= clock_monotonic());
}

static void
add_line(void *lines, const struct past_job *job)
{
    record_line_print(job, lines);
    buf_add_char(lines, '\n');
}

static bool
compose_batch(struct log_writer *writer, struct kube_request *request)
{
    if (!batch_is_due(writer)) {
        return false;
    }
    const segment_vec *segments = job_log_segments(writer->log);
    const struct segment *last = segments->n ? segments->items[segments->n - 1] : NULL;
    last = last && !last->full && log_map_may_change(&last->map) ? last : NULL;
    struct buf lines = {0}, packed = {0};
    size_t n_jobs = last ? last->n_jobs : 0, n_left = table_count(&writer->unstored->records);
    if (last) {
        segment_get_lines(last, &lines);
    }
    bool full = false;
    struct table_cursor cursor = table_begin(&writer->unstored->records);
    for (; n_left && !full; n_left--) {
        unstored_read(table_next(&cursor), writer->log, add_line, &lines);
        full = ++n_jobs >= segment_capacity(writer) || lines.length >= MAX_SEGMENT_TEXT;
    }
    if (!n_left) {
        writer->batch_due = USEC_NEVER;
    }
    uint64_t number = last ? last->map.number : job_log_next_number(writer->log, LOG_SEGMENT);
    segment_pack(number, full, &lines, &packed);
    buf_destroy(&lines);
    return send_map(writer, LOG_SEGMENT, number, last ? last->map.meta : NULL, &packed, request);
}

static bool
compose_page(struct log_writer *writer, struct kube_request *request)
{
    return writer->page.length && send_map(writer, LOG_SUMS, writer->trim.page_number,
                                           writer->trim.stored, &writer->page, request);
}

static bool
compose_deletion(struct log_writer *writer, struct kube_request *request)
{
    const struct log_map *map = log_trim_find_useless(writer->log, clock_wall());
    if (map) {
        log_map_compose_deletion(map, request);
        writer->kind = map->kind;
        writer->number = map->number;
    }
    return map;
}

static void
forget_failures(struct log_writer *writer)
{
    retry_reset(&writer->retry);
    writer->failing_since = 0;
    atom_set(&writer->error, NULL);
}

/* After a failure another kind of write comes first, so that none can block the others. */
static bool
compose(struct kube_writer *kube_writer, struct kube_request *request)
{
    static bool (*const kinds[])(struct log_writer *, struct kube_request *) = {
        compose_first_page, compose_batch, compose_page, compose_deletion};
    struct log_writer *writer = CONTAINER_OF(kube_writer, struct log_writer, writer);
    for (size_t i = 0; may_write(writer) && i < ARRAY_SIZE(kinds); i++) {
        if (kinds[(i + writer->retry.failures) % ARRAY_SIZE(kinds)](writer, request)) {
            writer->verb = request->verb;
            return true;
        }
    }
    /* With nothing left to write, no reply will tell that the failures are over. */
    if (may_write(writer) && !table_count(&writer->unstored->records) && !writer->expiring &&
        !writer->trim.n) {
        forget_failures(writer);
    }
    return false;
}

static void
end_trim(struct log_writer *writer)
{
    rc_unref(writer->trim.stored);
    writer->trim = (struct log_trim){0};
    writer->expiring = 0;
}

static bool
is_unstored(const struct workload_record *record, const void *unstored)
{
    return record->workload && unstored_find(unstored, record->workload->meta.uid);
}

static void
note_failure(struct log_writer *writer, const struct kube_reply *reply)
{
    usec_t now = clock_monotonic();
    bool refused = kube_reply_is_refusal(reply);
    if (refused && writer->verb != KUBE_POST) {
        job_log_leave_alone(writer->log, writer->kind, writer->number);
    }
    kube_retry_later(&writer->retry, reply);
    if (writer->kind != LOG_SEGMENT || writer->verb == KUBE_DELETE) {
        LOG_AT(writer->retry.failures > 2 ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG,
               "cannot sum or delete old job history", "error", reply->message);
        return;
    }
    writer->failing_since = writer->failing_since ? writer->failing_since : now;
    writer->batch_due = now;
    if (!writer->error &&
        now - writer->failing_since >= (refused ? REFUSAL_TIMEOUT : FAILURE_TIMEOUT)) {
        atom_set(&writer->error, reply->message);
        LOG_WARN("job history cannot be stored, and is kept in memory meanwhile", "namespace",
                 runtime_of(writer)->config->namespace, "error", reply->message);
        records_enqueue_if(writer->records, is_unstored, writer->unstored);
    }
}

static void
finish(struct kube_writer *kube_writer, const struct kube_reply *reply)
{
    struct log_writer *writer = CONTAINER_OF(kube_writer, struct log_writer, writer);
    bool deleted = writer->verb == KUBE_DELETE &&
                   (reply->outcome == KUBE_OK || reply->outcome == KUBE_NOT_FOUND);
    if (writer->kind == LOG_SUMS && writer->verb != KUBE_DELETE && !writer->child &&
        !writer->page.length) {
        /* A page may have been refused for its size. */
        writer->max_segments =
            kube_reply_is_refusal(reply) ? MAX(writer->trim.n / 2, 1) : MAX_SEGMENTS_PER_TRIM;
        end_trim(writer);
    }
    if (deleted) {
        /* The watch will tell that it is gone, and it must not be deleted again until then. */
        job_log_leave_alone(writer->log, writer->kind, writer->number);
    } else if (reply->outcome == KUBE_OK) {
        forget_failures(writer);
        informer_offer(cache_own_config_maps(writer->records->cache)->informer, reply->body);
    } else {
        note_failure(writer, reply);
    }
    log_writer_wake(writer);
}

static void
pack_page(void *writer_, struct buf *output)
{
    const struct log_writer *writer = writer_;
    log_trim_pack(writer->log, &writer->trim, output);
}

static void
on_page_packed(void *writer_, struct buf *output, const char *problem)
{
    struct log_writer *writer = writer_;
    writer->child = NULL;
    if (problem) {
        LOG_WARN("cannot add old job history to the daily sums", "error", problem);
        retry_fail(&writer->retry, &kube_retry_policy, clock_monotonic(), 0);
        end_trim(writer);
    }
    buf_add(&writer->page, buf_string(output), output->length);
    log_writer_wake(writer);
}

/* Enqueues the records whose Workloads lack a receipt, and returns whether there are any. */
static bool
ask_for_receipts(struct log_writer *writer)
{
    bool any = false;
    RECORDS_FOR_EACH (record, writer->records) {
        char *receipt = receipt_due(writer->log, record, writer->expiring);
        if (receipt) {
            record_enqueue(record);
            any = true;
        }
        free(receipt);
    }
    return any;
}

static void
advance_trim(struct log_writer *writer, usec_t now)
{
    if (writer->trim.n) {
        return;
    }
    struct log_trim trim =
        log_trim_plan(writer->log, max_records(writer), writer->keep_from, writer->max_segments);
    writer->expiring_since = writer->expiring ? writer->expiring_since : now;
    writer->expiring = trim.newest;
    if (trim.n && ask_for_receipts(writer) && now < writer->expiring_since + RECEIPT_TIMEOUT) {
        rc_unref(trim.stored);
        timer_start_by(runtime_of(writer)->loop, &writer->timer, RECEIPT_CHECK_PERIOD);
    } else if (trim.n) {
        writer->trim = trim;
        writer->child = offload_start(runtime_of(writer)->loop, TRIM_TIME_LIMIT, pack_page,
                                      on_page_packed, writer);
    }
}

static void
on_timer(struct timer *timer)
{
    struct log_writer *writer = CONTAINER_OF(timer, struct log_writer, timer);
    struct runtime *runtime = runtime_of(writer);
    usec_t now = clock_monotonic(), backoff = retry_wait(&writer->retry, now);
    if (!may_write(writer) || kube_writer_in_flight(&writer->writer)) {
        return;
    }
    if (backoff) {
        timer_start(runtime->loop, timer, backoff);
        return;
    }
    advance_trim(writer, now);
    if (writer->batch_due > now && writer->batch_due != USEC_NEVER) {
        timer_start_by(runtime->loop, timer, writer->batch_due - now);
    }
    kube_writer_queue(runtime->client, &writer->writer, KUBE_CREATE);
}

void
log_writer_wake(struct log_writer *writer)
{
    timer_start(runtime_of(writer)->loop, &writer->timer, 0);
}

void
log_writer_store_by(struct log_writer *writer, usec_t delay)
{
    usec_t now = clock_monotonic();
    size_t n_unstored = table_count(&writer->unstored->records);
    /* Others may have stored the records for which an earlier time was set. */
    writer->batch_due = n_unstored > 1 ? MIN(writer->batch_due, now + delay) : now + delay;
    timer_start_by(runtime_of(writer)->loop, &writer->timer,
                   n_unstored == MAX_SEGMENT_RECORDS ? 0 : delay);
}

const char *
log_writer_error(const struct log_writer *writer)
{
    if (!own_namespace_exists(writer->records->cache)) {
        return "Usher's namespace does not exist";
    }
    return str_or(job_log_list_error(writer->log), writer->error);
}

void
log_writer_init(struct log_writer *writer, struct records *records, struct job_log *log,
                const struct unstored *unstored)
{
    static const struct kube_writer_ops ops = {compose, finish};
    *writer = (struct log_writer){
        .records = records,
        .log = log,
        .unstored = unstored,
        .keep_from = UINT64_MAX,
        .writer.ops = &ops,
        .timer.fire = on_timer,
        .batch_due = USEC_NEVER,
        .max_segments = MAX_SEGMENTS_PER_TRIM,
    };
}

void
log_writer_destroy(struct log_writer *writer)
{
    kube_writer_cancel(runtime_of(writer)->client, &writer->writer);
    timer_cancel(runtime_of(writer)->loop, &writer->timer);
    offload_cancel(writer->child);
    end_trim(writer);
    buf_destroy(&writer->page);
    atom_unref(writer->error);
}
