#include "failed_flavors.h"

/* Keeps the message below the size at which it would be cut.  The oldest failures are dropped. */
#define MAX_FAILED_FLAVORS 64

static bool
is_covered(const struct cluster_queue *queue, const struct admission_check *check, atom_t flavor)
{
    for (size_t i = 0; queue && i < queue->checks.n; i++) {
        const struct check_rule *rule = &queue->checks.items[i];
        if (rule->check == check->meta.name && check_rule_covers(rule, flavor)) {
            return true;
        }
    }
    return false;
}

static void
move_last(atom_vec *flavors, atom_t flavor)
{
    size_t i = VEC_INDEX(flavors, flavor);
    if (i < flavors->n) {
        VEC_REMOVE(flavors, i);
    }
    VEC_PUSH(flavors, flavor);
}

void
failed_flavors_add(struct status_edit *edit, const struct admission_check *check)
{
    if (!edit->admission) {
        return;
    }
    /* The edit's condition is read, since another check may have failed in the same write. */
    void *owner = rc_new(0);
    atom_span earlier;
    failed_flavors_decode(owner, status_edit_is(edit, WORKLOAD_FAILED_FLAVORS), &earlier);
    atom_vec flavors = {0};
    VEC_APPEND(&flavors, &earlier);

    const struct cluster_queue *queue = record_cluster_queue(edit->record);
    VEC_FOR_EACH (assignment, &edit->admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            if (is_covered(queue, check, grant->flavor)) {
                move_last(&flavors, grant->flavor);
            }
        }
    }
    size_t n = MIN(flavors.n, MAX_FAILED_FLAVORS);
    if (n) {
        char *message = failed_flavors_encode(&(atom_span){&flavors.items[flavors.n - n], n});
        conditions_set(&edit->conditions, WORKLOAD_FAILED_FLAVORS, true, "ProvisioningFailed", "%s",
                       message);
        free(message);
    }
    VEC_DESTROY(&flavors);
    rc_unref(owner);
}

void
failed_flavors_clear(struct status_edit *edit)
{
    conditions_remove(&edit->conditions, WORKLOAD_FAILED_FLAVORS);
}
