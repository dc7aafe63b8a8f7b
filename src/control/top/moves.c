#include "moves.h"

#include "control/report/record_summary.h"
#include "places.h"
#include "rotation.h"
#include "usher/base/clock.h"
#include "usher/sched/order.h"

/* The first failures of a write are mostly races. */
#define MAX_FAILURES 3

/* A Workload that was made by hand can have any time.  Places near these can be stored. */
#define EARLIEST_PLACE USEC_DAY
#define LATEST_PLACE (USEC_DAY * 365 * 8000)

static struct place
stored_place(const struct workload_record *record)
{
    const struct place *place = record->workload ? record->workload->extras->place : NULL;
    return place ? *place : (struct place){0};
}

static usec_t
admin_request(const struct workload_record *record)
{
    usec_t top = record->workload->extras->top;
    return top != stored_place(record).admin_request ? top : 0;
}

static usec_t
job_top(const struct workload_record *record)
{
    return record->owner->managed ? record->owner->job->top : 0;
}

usec_t
record_top_request(const struct workload_record *record)
{
    if (!record->workload || !(record->workload->extras->top || job_top(record)) ||
        record_workload_is_deleted(record) || record_condition(record, WORKLOAD_FINISHED)) {
        return 0;
    }
    return admin_request(record)                                 ? admin_request(record)
           : job_top(record) != stored_place(record).job_request ? job_top(record)
                                                                 : 0;
}

bool
record_writes_fail(const struct workload_record *record)
{
    return record->retry.failures >= MAX_FAILURES && retry_wait(&record->retry, clock_monotonic());
}

bool
record_is_movable(const struct workload_record *record)
{
    return record->entry && !record_admission(record) && !record->refusal &&
           !record_writes_fail(record) && record_queue_time(record) > EARLIEST_PLACE &&
           record_queue_time(record) < LATEST_PLACE;
}

static usec_t
place_time(const struct workload_record *record)
{
    return record_place(record) ? record_place(record)->time : record_queue_time(record);
}

static bool
is_pinned(const struct workload_record *record)
{
    return record_place(record) && record_place(record)->pinned_queue;
}

static int32_t
priority_of(const struct workload_record *record)
{
    return sched_priority(record->records->sched, record->entry, clock_wall()).capped;
}

/* Whether 'other' waits in the ClusterQueue of 'record', with its priority. */
static bool
is_peer(const struct workload_record *other, const struct workload_record *record)
{
    return other->entry && !record_admission(other) &&
           record_cluster_queue_name(other) == record_cluster_queue_name(record) &&
           priority_of(other) == priority_of(record);
}

/* The record's usher/place, moved to 'time'. */
static struct place
moved_to(const struct workload_record *record, usec_t time)
{
    struct place stored = stored_place(record);
    return (struct place){time, record_queue_time(record), .job_request = stored.job_request,
                          .admin_request = stored.admin_request};
}

static struct place
pin_first(const struct workload_record *record)
{
    usec_t time = place_time(record);
    RECORDS_FOR_EACH (other, record->records) {
        if (other != record && is_peer(other, record)) {
            time = MIN(time, place_time(other) - 1);
        }
    }
    struct place place = moved_to(record, MAX(time, 1));
    place.pinned_queue = record->workload->queue_name;
    place.pinned_priority = record->workload->priority.value;
    return place;
}

/* One of the user's jobs, at the place that it had before this request moved any. */
struct own_job {
    struct workload_record *record;
    usec_t time;
};

typedef VEC(struct own_job) own_job_vec;
typedef VEC(usec_t) usec_vec;

static int
compare_times(const void *a, const void *b)
{
    return COMPARE(*(const usec_t *) a, *(const usec_t *) b);
}

/* As the scheduler orders them. */
static int
compare_own_jobs(const void *a_, const void *b_)
{
    const struct own_job *a = a_, *b = b_;
    const struct sched_workload *x = sched_workload(a->record->entry);
    const struct sched_workload *y = sched_workload(b->record->entry);
    return a->time != b->time             ? COMPARE(a->time, b->time)
           : x->queued_at != y->queued_at ? COMPARE(x->queued_at, y->queued_at)
                                          : strcmp(str_or(x->uid, ""), str_or(y->uid, ""));
}

/* Other users' jobs count in any queue and state: they may compete in a cohort, or queue again. */
static void
list_places(const struct workload_record *record, own_job_vec *own, usec_vec *others)
{
    usec_t request = record_top_request(record);
    RECORDS_FOR_EACH (each, record->records) {
        if (record_known_user(each) != record_known_user(record)) {
            if (!record_condition(each, WORKLOAD_FINISHED)) {
                VEC_PUSH(others, place_time(each));
            }
        } else if (record_is_movable(each) && !is_pinned(each) && is_peer(each, record)) {
            const struct place *place = record_place(each);
            bool has_moved = place && place->moved_for == request;
            VEC_PUSH(own, (struct own_job){each, has_moved ? place->moved_from : place_time(each)});
        }
    }
    VEC_SORT(own, compare_own_jobs);
    VEC_SORT(others, compare_times);
}

/* Appends the moves of the user's other jobs, and returns the place for the record's. */
static struct place
rotate(const struct workload_record *record, move_vec *moves)
{
    own_job_vec own = {0};
    usec_vec others = {0}, times = {0};
    list_places(record, &own, &others);
    size_t first = 0;
    VEC_FOR_EACH (job, &own) {
        first = job->record == record ? times.n : first;
        VEC_PUSH(&times, job->time);
    }
    rotation_apply(times.items, times.n, first, others.items, others.n);

    struct place result = stored_place(record);
    for (size_t i = 0; i < times.n; i++) {
        struct move move = {own.items[i].record, moved_to(own.items[i].record, times.items[i])};
        if (move.place.time == place_time(move.record)) {
            continue;
        }
        if (i == first) {
            result = move.place;
        } else {
            move.place.moved_for = record_top_request(record);
            move.place.moved_from = own.items[i].time;
            VEC_PUSH(moves, move);
        }
    }
    VEC_DESTROY(&own);
    VEC_DESTROY(&others);
    VEC_DESTROY(&times);
    return result;
}

void
moves_plan(struct workload_record *record, move_vec *moves)
{
    struct place place = stored_place(record);
    if (record_is_movable(record) && admin_request(record)) {
        place = pin_first(record);
    } else if (record_is_movable(record) && !is_pinned(record)) {
        place = rotate(record, moves);
    }
    if (!moves->n) {
        place.admin_request = record->workload->extras->top;
        place.job_request = job_top(record);
        VEC_PUSH(moves, (struct move){record, place});
    }
}
