#include "usher/sched/held_back.h"

#include "sched/limits/limit_table.h"
#include "sched/objects.h"
#include "sched/quota/quota_request.h"

void
sched_visit_held_back(struct sched *sched, held_back_visit *visit, void *aux)
{
    sched_refresh(sched);
    TABLE_FOR_EACH (const struct shape, shape, &sched->shapes) {
        struct wait_reason reason = {0};
        bool held_back = shape->state == SHAPE_READY && !shape->request->inadmissible &&
                         limits_refuse(sched, shape_front(shape), &reason);
        for (size_t i = 0; held_back && i < reason.n; i++) {
            if (wait_cause_is_policy(reason.items[i].cause)) {
                visit(aux, shape_queue(shape)->node.name, &reason.items[i], shape->entries.n);
                break;
            }
        }
        wait_reason_destroy(&reason);
    }
}
