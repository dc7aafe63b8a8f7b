#include "policy_scope.h"

#include "control/report/record_summary.h"

/* Without the parameter "name", each policy has this many of its users or jobs. */
#define FIRST_FEW 10

static bool
wants_queue(const struct view *view, atom_t cluster_queue)
{
    return cluster_queue && (!view->cluster_queue || cluster_queue == view->cluster_queue);
}

static bool
wants_local_queue(const struct view *view, const struct local_queue *queue)
{
    return view_wants(view, queue->meta.namespace, queue->meta.name) &&
           wants_queue(view, queue->cluster_queue);
}

static void
add_job(struct policy_scope *scope, const struct workload_record *record)
{
    const struct view *view = scope->view;
    atom_t queue = record_charged_queue(record), user = sched_workload(record->entry)->user;
    bool is_own = user && user == scope->caller && !view->namespace && !view->local_queue;
    if (wants_queue(view, queue) &&
        (is_own || view_wants(view, record->namespace, record_queue_name(record)))) {
        table_put(&scope->queues, NULL, queue, scope);
        table_put(&scope->users, queue, user, scope);
        table_put(&scope->users, NULL, user, scope);
    }
}

void
policy_scope_init(struct policy_scope *scope, struct view *view)
{
    bool is_of_one = view_parameter(view, "name");
    *scope = (struct policy_scope){
        .view = view,
        .caller = rc_atom(view->owner, view_parameter(view, VIEWS_CALLER)),
        .covers_all =
            !view->scope.n && !view->cluster_queue && !view->namespace && !view->local_queue,
        .offset = is_of_one ? view->offset : 0,
        .limit = is_of_one ? view->limit : FIRST_FEW,
    };
    if (scope->covers_all) {
        return;
    }
    if (view->cluster_queue && !view->scope.n && !view->namespace && !view->local_queue) {
        table_put(&scope->queues, NULL, view->cluster_queue, scope);
    }
    TABLE_FOR_EACH (const struct local_queue, queue, &view->control->cache.local_queues->objects) {
        if (wants_local_queue(view, queue)) {
            table_put(&scope->queues, NULL, queue->cluster_queue, scope);
        }
    }
    RECORDS_FOR_EACH (record, &view->control->records) {
        if (record->entry) {
            add_job(scope, record);
        }
    }
}

void
policy_scope_destroy(struct policy_scope *scope)
{
    table_destroy(&scope->queues);
    table_destroy(&scope->users);
}

atom_vec
policy_scope_queues(const struct policy_scope *scope, const struct policy_target *target)
{
    atom_vec queues = {0};
    sched_target_queues(scope->view->control->sched, target, &queues);
    size_t n = 0;
    VEC_FOR_EACH (queue, &queues) {
        if (scope->covers_all || table_find(&scope->queues, NULL, *queue)) {
            queues.items[n++] = *queue;
        }
    }
    queues.n = n;
    return queues;
}

static bool
covers_local_queue(const struct view *view, const struct policy_target *target)
{
    const struct local_queue *queue =
        store_get(view->control->cache.local_queues, target->namespace, target->name);
    return queue ? wants_local_queue(view, queue)
                 : !view->cluster_queue && view_wants(view, target->namespace, target->name);
}

bool
policy_scope_covers(const struct policy_scope *scope, const struct policy *policy)
{
    const struct view *view = scope->view;
    const struct policy_target *target = &policy->target;
    if (target->kind == TARGET_USER) {
        bool is_own = view->scope.n && target->name && target->name == scope->caller;
        return view_wants_user(view, target->name) &&
               (scope->covers_all || is_own || table_find(&scope->users, NULL, target->name));
    }
    if (scope->covers_all) {
        return true;
    }
    if (target->kind == TARGET_LOCAL_QUEUE) {
        return covers_local_queue(view, target);
    }
    if (target->kind == TARGET_CLUSTER_QUEUE) {
        return table_find(&scope->queues, NULL, target->name); /* It may not exist. */
    }
    atom_vec queues = policy_scope_queues(scope, target);
    bool covers = queues.n;
    VEC_DESTROY(&queues);
    return covers;
}

bool
policy_scope_has_user(const struct policy_scope *scope, const atom_vec *queues, atom_t user)
{
    if (scope->covers_all) {
        return true;
    }
    VEC_FOR_EACH (queue, queues) {
        if (table_find(&scope->users, *queue, user)) {
            return true;
        }
    }
    return false;
}
