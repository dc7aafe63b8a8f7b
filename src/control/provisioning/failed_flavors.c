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

/* Returns the queue's flavors in the order in which the scheduler tries them. */
static atom_vec
order_tried(const struct cluster_queue *queue, const atom_span *failed)
{
    atom_vec order = {0};
    for (size_t i = 0; queue && i < queue->member.groups.n; i++) {
        VEC_FOR_EACH (quotas, &queue->member.groups.items[i].flavors) {
            if (!ATOMS_CONTAIN(failed, quotas->flavor)) {
                VEC_PUSH(&order, quotas->flavor);
            }
        }
    }
    VEC_APPEND(&order, failed);
    return order;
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
    /* Flavors that fail together change places.  Otherwise a job whose pod sets are split between
     * them would be split in the same way at every attempt. */
    atom_vec tried = order_tried(queue, &earlier);
    for (size_t i = tried.n; i-- > 0;) {
        atom_t flavor = tried.items[i];
        if (admission_has_flavor(edit->admission, flavor) && is_covered(queue, check, flavor)) {
            move_last(&flavors, flavor);
        }
    }
    VEC_DESTROY(&tried);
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
