/* A Reservation's window, the jobs in its way, and the jobs that it holds back. */
#include "policy_reports.h"
#include "query/common/sweep_rows.h"
#include "usher/sched/reservations.h"

int64_t
rank_reservation(const struct view *view, const struct policy *policy)
{
    const struct reservation *reservation = (const void *) policy;
    return reservation_phase(reservation, view->now) == RESERVATION_ENDED
               ? USEC_NEVER - MAX(reservation->end, 0)
               : reservation->start;
}

static int
compare_ages(const void *a_, const void *b_)
{
    const struct workload_record *a = *(void *const *) a_, *b = *(void *const *) b_;
    int order = COMPARE(record_queued_at(a), record_queued_at(b));
    order = order ? order : strcmp(a->namespace, b->namespace);
    return order ? order : strcmp(str_or(a->name, ""), str_or(b->name, ""));
}

static void
add_jobs(const struct policy_scope *scope, cJSON *parent, const char *key,
         const sched_owner_vec *owners)
{
    const struct view *view = scope->view;
    row_vec rows = {0};
    int64_t n_others = 0;
    VEC_FOR_EACH (owner, owners) {
        const struct workload_record *record = *owner;
        if (view->cluster_queue && record_charged_queue(record) != view->cluster_queue) {
            continue;
        }
        if (view_wants_record(view, record)) {
            VEC_PUSH(&rows, (struct workload_row){.record = record});
        }
        n_others += !view_may_show(view, record->namespace) && !view->user;
    }
    cJSON *json = json_add_object(parent, key);
    json_add_int(json, "count", (int64_t) rows.n);
    json_add_int(json, "others", n_others);
    rows_fold_sweeps(view, &rows);
    json_add_int(json, "total", (int64_t) rows.n);
    cJSON *items = json_add_array(json, "items");
    for (size_t i = scope->offset; i < rows.n && i - scope->offset < scope->limit; i++) {
        row_add(view, items, NULL, &rows.items[i]);
    }
    VEC_DESTROY(&rows);
}

static void
add_terms(const struct view *view, const struct reservation *reservation, cJSON *json)
{
    static const char *const phases[] = {[RESERVATION_UPCOMING] = "Upcoming",
                                         [RESERVATION_BEGUN] = "Begun",
                                         [RESERVATION_ENDED] = "Ended"};
    if (!reservation->policy.meta.error) {
        json_add_string(json, "phase", phases[reservation_phase(reservation, view->now)]);
        json_add_time(json, "start", reservation->start);
        json_add_time(json, "end", reservation->end);
    }
    json_add_string(json, "flavor", reservation->flavor);
    view_add_amounts(json, "resources", &reservation->resources);
    view_add_strings(json, "for", reservation->queues.items, reservation->queues.n);
    json_add_string(json, "purpose", str_nonempty(reservation->reason));
    json_add_bool(json, "evict", reservation->evict);
}

void
report_reservation(const struct policy_scope *scope, const struct policy *policy, cJSON *json)
{
    struct sched *sched = scope->view->control->sched;
    add_terms(scope->view, (const void *) policy, json);

    struct reservation_status status = {0};
    sched_reservation_status(sched, policy->meta.name, &status);
    json_add_string(json, "warning", str_nonempty(status.warning.data));
    add_jobs(scope, json, "inTheWay", &status.in_the_way);
    reservation_status_destroy(&status);

    sched_owner_vec held_back = {0};
    sched_reservation_held_back(sched, policy->meta.name, &held_back);
    VEC_SORT(&held_back, compare_ages);
    add_jobs(scope, json, "heldBack", &held_back);
    VEC_DESTROY(&held_back);
}
