#include "oracle.h"

struct view {
    const struct oracle *oracle;
    const usage_vec *usage;
    atom_t flavor, resource;
};

void
oracle_clear(struct oracle *oracle)
{
    for (size_t i = 0; i < oracle->n; i++) {
        rc_unref(oracle->members[i].queue);
        rc_unref(oracle->members[i].cohort);
    }
    *oracle = (struct oracle){0};
}

void
oracle_load(struct oracle *oracle, const struct harness *harness)
{
    oracle_clear(oracle);
    VEC_FOR_EACH (object, &harness->objects) {
        const char *kind = json_string(*object, "kind");
        if (str_equal(kind, "ClusterQueue")) {
            const struct cluster_queue *queue = cluster_queue_decode(*object);
            oracle->members[oracle->n++] =
                (struct oracle_member){queue->meta.name, &queue->member, .queue = queue};
        } else if (str_equal(kind, "Cohort")) {
            const struct cohort *cohort = cohort_decode(*object);
            oracle->members[oracle->n++] =
                (struct oracle_member){cohort->meta.name, &cohort->member, .cohort = cohort};
        }
    }
    for (size_t i = 0; i < oracle->n; i++) {
        static const struct tree_member only_named = {.min_runtime = -1};
        atom_t parent = oracle->members[i].spec->parent;
        if (parent && !oracle_queue(oracle, parent)) {
            oracle->members[oracle->n++] = (struct oracle_member){parent, &only_named};
        }
        oracle->members[i].parent = oracle_queue(oracle, parent);
    }
}

const struct oracle_member *
oracle_queue(const struct oracle *oracle, atom_t name)
{
    for (size_t i = 0; i < oracle->n; i++) {
        if (oracle->members[i].name == name) {
            return &oracle->members[i];
        }
    }
    return NULL;
}

bool
oracle_is_under(const struct oracle_member *member, const struct oracle_member *ancestor)
{
    return member && (member == ancestor || oracle_is_under(member->parent, ancestor));
}

usec_t
oracle_min_runtime(const struct oracle_member *member)
{
    return !member                         ? 0
           : member->spec->min_runtime < 0 ? oracle_min_runtime(member->parent)
                                           : member->spec->min_runtime;
}

bool
oracle_may_preempt(const struct oracle *oracle, const struct sched_workload *preemptor,
                   const struct sched_workload *victim, usec_t now)
{
    const struct oracle_member *own = oracle_queue(oracle, preemptor->local_queue);
    const struct oracle_member *other = oracle_queue(oracle, victim->admission->cluster_queue);
    const struct oracle_member *fence = own;
    while (fence->parent && !(fence->cohort && fence->cohort->preemption_fence)) {
        fence = fence->parent;
    }
    enum preemption_policy policy = own == other ? own->queue->within_queue : own->queue->reclaim;
    return oracle_is_under(other, fence) && !other->queue->stop_policy &&
           now >= victim->admitted_at + oracle_min_runtime(other) &&
           (policy == PREEMPT_ANY || (policy && victim->priority < preemptor->priority) ||
            (policy == PREEMPT_LOWER_OR_NEWER_EQUAL && victim->priority == preemptor->priority &&
             victim->queued_at > preemptor->queued_at));
}

static struct quota
own_quota_of(const struct view *view, const struct oracle_member *member)
{
    VEC_FOR_EACH (group, &member->spec->groups) {
        VEC_FOR_EACH (flavor, &group->flavors) {
            for (size_t i = 0; i < group->resources.n; i++) {
                if (flavor->flavor == view->flavor && group->resources.items[i] == view->resource) {
                    return flavor->quotas[i];
                }
            }
        }
    }
    return (struct quota){0, LIMIT_UNSET, LIMIT_UNSET};
}

static int64_t
granted(const struct admission *admission, atom_t flavor, atom_t resource)
{
    int64_t total = 0;
    VEC_FOR_EACH (assignment, &admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            total += grant->flavor == flavor && grant->resource == resource ? grant->amount : 0;
        }
    }
    return total;
}

struct figures {
    int64_t quota, guaranteed, used;
};

static struct figures
figures_of(const struct view *view, const struct oracle_member *member)
{
    struct quota own = own_quota_of(view, member);
    struct figures figures = {own.nominal};
    VEC_FOR_EACH (admission, view->usage) {
        if ((*admission)->cluster_queue == member->name) {
            figures.used += granted(*admission, view->flavor, view->resource);
        }
    }
    for (size_t i = 0; i < view->oracle->n; i++) {
        if (view->oracle->members[i].parent == member) {
            struct figures child = figures_of(view, &view->oracle->members[i]);
            figures.quota += child.quota - child.guaranteed;
            figures.used += MAX(0, child.used - child.guaranteed);
        }
    }
    if (own.lending_limit != LIMIT_UNSET) {
        figures.guaranteed = MAX(0, figures.quota - own.lending_limit);
    }
    return figures;
}

static int64_t
available(const struct view *view, const struct oracle_member *member)
{
    struct figures f = figures_of(view, member);
    if (!member->parent) {
        return f.quota - f.used;
    }
    int64_t above = available(view, member->parent);
    int64_t limit = own_quota_of(view, member).borrowing_limit;
    if (limit != LIMIT_UNSET) {
        above = MIN(above, f.quota - f.guaranteed - MAX(0, f.used - f.guaranteed) + limit);
    }
    return MAX(0, f.guaranteed - f.used) + above;
}

int64_t
oracle_used(const struct oracle *oracle, const struct oracle_member *member, const usage_vec *usage,
            atom_t flavor, atom_t resource)
{
    return figures_of(&(struct view){oracle, usage, flavor, resource}, member).used;
}

int64_t
oracle_available(const struct oracle *oracle, const struct oracle_member *member,
                 const usage_vec *usage, atom_t flavor, atom_t resource)
{
    return available(&(struct view){oracle, usage, flavor, resource}, member);
}

bool
oracle_fits(const struct oracle *oracle, const usage_vec *usage, const struct admission *admission,
            bool own_quota)
{
    const struct oracle_member *queue = oracle_queue(oracle, admission->cluster_queue);
    VEC_FOR_EACH (assignment, &admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            struct view view = {oracle, usage, grant->flavor, grant->resource};
            struct figures f = figures_of(&view, queue);
            int64_t amount = granted(admission, grant->flavor, grant->resource);
            if ((amount && amount > available(&view, queue)) ||
                (own_quota && f.used + amount > f.quota)) {
                return false;
            }
        }
    }
    return true;
}
