#include "reservation_status.h"

#include "control/report/record_summary.h"
#include "usher/sched/reservations.h"

#define MAX_LISTED_JOBS 50 /* The CRD's limit. */

static cJSON *
encode_jobs(const sched_owner_vec *records)
{
    cJSON *jobs = records->n ? json_new_array() : NULL;
    for (size_t i = 0; i < MIN(records->n, MAX_LISTED_JOBS); i++) {
        cJSON *reference = record_reference(records->items[i]), *job = json_add_object(jobs, NULL);
        json_copy_member(job, "namespace", reference);
        json_add_string(job, "name",
                        str_or(json_string(reference, "job.name"), json_string(reference, "name")));
        json_add_string(job, "kind", str_or(json_string(reference, "job.kind"), "Workload"));
        json_free(reference);
    }
    return jobs;
}

usec_t
reservation_status_plan(struct status_diff *diff, struct sched *sched,
                        const struct reservation *reservation, usec_t now, struct buf *message)
{
    static const char *const phases[] = {[RESERVATION_UPCOMING] = "Upcoming",
                                         [RESERVATION_BEGUN] = "Begun",
                                         [RESERVATION_ENDED] = "Ended"};
    enum reservation_phase phase = reservation_phase(reservation, now);
    bool valid = !reservation->policy.meta.error;
    status_diff_want(diff, "phase", json_add_string(NULL, NULL, valid ? phases[phase] : NULL));
    status_diff_want(diff, "start", valid ? json_add_time(NULL, NULL, reservation->start) : NULL);
    status_diff_want(diff, "end", valid ? json_add_time(NULL, NULL, reservation->end) : NULL);

    struct reservation_status status = {0};
    sched_reservation_status(sched, reservation->policy.meta.name, &status);
    status_diff_want(diff, "inTheWay", encode_jobs(&status.in_the_way));
    status_diff_want_count(diff, "inTheWayCount", status.in_the_way.n);
    if (status.warning.length) {
        buf_printf(message, ". %s", status.warning.data);
    }
    reservation_status_destroy(&status);
    return !valid || phase == RESERVATION_ENDED
               ? USEC_NEVER
               : (phase == RESERVATION_UPCOMING ? reservation->start : reservation->end) - now;
}
