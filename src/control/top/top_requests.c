#include "top_requests.h"

#include "control/api/patch.h"
#include "control/workload/record_queries.h"
#include "moves.h"
#include "usher/model/names.h"

/* Both tables are by (NULL, record). */
struct top_requests {
    struct records *records;
    struct table unanswered;         /* Of workload records. */
    struct table writes;             /* Of counted struct place: those that are yet to be stored. */
    struct workload_record *current; /* Whose request the writes are for, or NULL. */
    atom_t last_user;                /* Counted.  Whose request was begun last. */
};

static bool
is_stored(const struct workload_record *record, const struct place *wanted)
{
    const struct place *stored = record->workload ? record->workload->extras->place : NULL;
    return stored && stored->time == wanted->time && stored->queued_at == wanted->queued_at &&
           stored->job_request == wanted->job_request &&
           stored->admin_request == wanted->admin_request;
}

static void
drop_request(struct top_requests *requests, const struct workload_record *record)
{
    table_remove(&requests->unanswered, NULL, record);
    if (requests->current == record) {
        requests->current = NULL;
    }
}

void
top_requests_observe(struct workload_record *record)
{
    struct top_requests *requests = record->records->top_requests;
    if (record_top_request(record)) {
        table_put(&requests->unanswered, NULL, record, record);
    } else {
        drop_request(requests, record);
    }
    /* A write that is dropped is planned again if it is still needed. */
    const struct place *wanted = table_find(&requests->writes, NULL, record);
    if (wanted && (is_stored(record, wanted) || record_writes_fail(record) ||
                   (record != requests->current && !record_is_movable(record)))) {
        rc_unref(table_remove(&requests->writes, NULL, record));
    }
}

void
top_requests_forget(struct workload_record *record)
{
    struct top_requests *requests = record->records->top_requests;
    drop_request(requests, record);
    rc_unref(table_remove(&requests->writes, NULL, record));
}

/* Oldest first, but no user has two turns in a row while another waits. */
static bool
goes_before(const struct top_requests *requests, const struct workload_record *a,
            const struct workload_record *b)
{
    bool a_again = record_known_user(a) == requests->last_user;
    bool b_again = record_known_user(b) == requests->last_user;
    return a_again != b_again ? b_again : record_top_request(a) < record_top_request(b);
}

static void
choose_request(struct top_requests *requests)
{
    requests->current = NULL;
    TABLE_FOR_EACH (struct workload_record, record, &requests->unanswered) {
        if (!record_writes_fail(record) &&
            (!requests->current || goes_before(requests, record, requests->current))) {
            requests->current = record;
        }
    }
    if (requests->current) {
        atom_set(&requests->last_user, record_known_user(requests->current));
    }
}

void
top_requests_update(struct top_requests *requests)
{
    if (table_count(&requests->writes) || !runtime_writes(requests->records->runtime)) {
        return;
    }
    if (!requests->current || record_writes_fail(requests->current)) {
        choose_request(requests);
    }
    move_vec moves = {0};
    if (requests->current) {
        moves_plan(requests->current, &moves);
    }
    VEC_FOR_EACH (move, &moves) {
        struct place *place = rc_new(sizeof *place);
        *place = move->place;
        place->pinned_queue = rc_atom(place, place->pinned_queue);
        table_put(&requests->writes, NULL, move->record, place);
        record_enqueue(move->record);
    }
    VEC_DESTROY(&moves);
}

void
top_requests_plan(const struct workload_record *record, cJSON **patch)
{
    const struct place *wanted = table_find(&record->records->top_requests->writes, NULL, record);
    if (wanted) {
        char *text = place_encode(wanted, record->workload->meta.uid);
        patch_set_string(patch, "metadata.annotations", ANNOTATION_PLACE, text);
        free(text);
    }
}

void
top_requests_create(struct records *records)
{
    records->top_requests = xcalloc(1, sizeof *records->top_requests);
    records->top_requests->records = records;
}

void
top_requests_destroy(struct top_requests *requests)
{
    table_destroy(&requests->unanswered);
    TABLE_DESTROY_WITH(&requests->writes, rc_unref);
    atom_unref(requests->last_user);
    free(requests);
}
