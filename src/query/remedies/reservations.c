/* Remedies for a workload that a Reservation keeps waiting: a time limit that ends before it, or
 * else a change to the Reservation. */
#include "obstacles.h"
#include "remedies.h"
#include "usher/model/names.h"

static void
end_in_time(struct remedy *remedy, const struct obstacle *obstacle, const obstacle_vec *all UNUSED)
{
    remedy_limit_time(remedy, &obstacle->step, obstacle->n);
    remedy->summary = rc_printf(remedy->view->owner, "%s, which ends before Reservation %s",
                                remedy->summary, obstacle->policy->meta.name);
}

static void
join(struct remedy *remedy, const struct obstacle *obstacle, const obstacle_vec *all UNUSED)
{
    atom_t queue = record_cluster_queue_name(remedy->record);
    struct reservation *draft = remedy_draft_policy(remedy, obstacle->policy, sizeof *draft);
    atom_t *queues = REMEDY_COPY_ITEMS(remedy, &draft->queues, 1);
    queues[draft->queues.n++] = queue;
    draft->queues.items = queues;
    cJSON *patch = json_new_array();
    json_patch_add(patch, "add", "/spec/for", "-", json_add_string(NULL, NULL, queue));
    remedy_note(remedy, "JoinReservation", BY_ADMIN, change_policy(remedy, obstacle->policy, patch),
                "let ClusterQueue %s share Reservation %s", queue, obstacle->policy->meta.name);
}

static void
end_maintenance(struct remedy *remedy, const struct obstacle *obstacle,
                const obstacle_vec *all UNUSED)
{
    atom_t name = obstacle->policy->meta.name;
    struct reservation *draft = remedy_draft_policy(remedy, obstacle->policy, sizeof *draft);
    draft->start = draft->end = 1; /* One that has ended is as good as gone. */
    cJSON *change = json_new_object();
    json_add_string(change, "action", "delete");
    json_add_string(change, "apiVersion", POLICY_API_VERSION);
    json_add_string(change, "kind", policy_kind_names[POLICY_RESERVATION]);
    json_add_string(change, "name", name);
    json_adopt_string(change, "command",
                      xasprintf("kubectl delete reservations." POLICY_GROUP " %s", name));
    remedy_note(remedy, "EndReservation", BY_ADMIN, change,
                "delete Reservation %s, if its maintenance is over or called off", name);
}

/* The gap shrinks while the user reads, so the limit is a step short of the longest that fits. */
static struct obstacle
choose_change(const struct remedy *base, const struct reservation *reservation)
{
    const struct policy *policy = &reservation->policy;
    usec_t gap = reservation->start - base->view->now;
    usec_t step = gap > 12 * USEC_HOUR  ? USEC_HOUR
                  : gap > USEC_HOUR / 2 ? 5 * USEC_MINUTE
                                        : USEC_MINUTE;
    int64_t n = gap / step - 1;
    if (n > 0) {
        return (struct obstacle){end_in_time, policy, NULL, step, n, n};
    }
    return (struct obstacle){reservation->queues.n ? join : end_maintenance, policy, NULL, 1, 1, 1};
}

void
find_reservation_obstacles(const struct remedy *base, obstacle_vec *obstacles)
{
    struct wait_reason reason = {0};
    sched_wait_reason(base->sched, base->record->entry, base->view->now, &reason);
    VEC_FOR_EACH (clause, &reason) {
        if (clause->cause == WAIT_RESERVATION_AHEAD || clause->cause == WAIT_RESERVATION_BEGUN) {
            const struct reservation *reservation = (const struct reservation *) sched_policy(
                base->sched, POLICY_RESERVATION, atom_find(clause->names[0]));
            if (!VEC_CONTAINS(&reservation->queues, record_cluster_queue_name(base->record))) {
                VEC_PUSH(obstacles, choose_change(base, reservation));
                break;
            }
        }
    }
    wait_reason_destroy(&reason);
}
