#include "check_controllers.h"

#include "control/provisioning/check_answer.h"
#include "evict.h"
#include "usher/model/names.h"

struct check_controller {
    const char *name; /* The check's spec.controllerName. */
    void (*reconcile)(struct status_edit *edit, const struct admission_check *check,
                      const struct check_state *state);
};

/* Usher lacks MultiKueue's controller, so a reservation that waited for it would wait for ever.
 * The model marks its checks as 'unsupported', which keeps the queue inactive.  A Workload that
 * is evicted or scaled to zero may have pods, so evict.c releases its quota. */
static void
give_up_reservation(struct status_edit *edit, const struct admission_check *check,
                    const struct check_state *state)
{
    if (state->verdict == CHECK_PENDING && edit->admission &&
        !status_edit_is(edit, WORKLOAD_ADMITTED) && !status_edit_is(edit, WORKLOAD_EVICTED) &&
        !record_group(edit->record)->scaled_to_zero) {
        evict_clear_admission(edit, "Inadmissible", UNSUPPORTED_CHECK_FORMAT, check->meta.name,
                              check->controller);
    }
}

static const struct check_controller controllers[] = {
    {CONTROLLER_PROVISIONING, provisioning_answer},
    {CONTROLLER_MULTIKUEUE, give_up_reservation},
};

static const struct check_controller *
find_controller(const struct admission_check *check)
{
    for (size_t i = 0; check && i < ARRAY_SIZE(controllers); i++) {
        if (str_equal(controllers[i].name, check->controller)) {
            return &controllers[i];
        }
    }
    return NULL;
}

static void
on_check(void *records, const struct store_change *change)
{
    if (!change->old && find_controller(change->new)) {
        records_enqueue_if(records, NULL, NULL);
    }
}

void
check_controllers_start(struct records *records)
{
    store_subscribe(records->cache->checks, on_check, records);
}

void
check_controllers_run(struct status_edit *edit)
{
    VEC_FOR_EACH (state, &edit->workload->extras->checks) {
        const struct admission_check *check =
            store_get(edit->record->records->cache->checks, NULL, state->name);
        const struct check_controller *controller = find_controller(check);
        if (controller) {
            controller->reconcile(edit, check, state);
        }
    }
}
