#include "member_claims.h"

#include "control/pods/resource_claims.h"
#include "control/workload/record_queries.h"
#include "oversized_pods.h"
#include "start_failures.h"

/* A claim that comes wakes its group.  This is for a cluster whose claims cannot be watched. */
#define RECOUNT_PERIOD (10 * USEC_SECOND)

static const struct made_claims *
claims_of(const struct group_member *member)
{
    return resource_claims_made_for(member->group->groups->records->resource_claims, member->pod);
}

struct claims_builder {
    struct existing_claims *result; /* NULL until the first entry. */
    VEC(struct pod_set_claims) entries;
    struct table known; /* By pod set and claims. */
};

/* Takes over the reference to 'claims'. */
static void
add_entry(struct claims_builder *builder, atom_t pod_set, const struct made_claims *claims)
{
    if (table_put(&builder->known, pod_set, claims, pod_set)) {
        rc_unref(claims);
        return;
    }
    if (!builder->result) {
        builder->result = rc_new(sizeof *builder->result);
    }
    struct pod_set_claims entry = {rc_atom(builder->result, pod_set),
                                   rc_adopt(builder->result, claims)};
    VEC_PUSH(&builder->entries, entry);
}

void
member_claims_update(struct pod_group *group, struct classification *classes)
{
    struct claims_builder builder = {0};
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        const struct pod_set *set = queued_pod_set(member->pod);
        if ((member->state == MEMBER_GATED || member->state == MEMBER_STARTED) &&
            set->spec->claims.n) {
            add_entry(&builder, set->name, claims_of(member));
        }
    }
    for (size_t i = 0; builder.result && i < classes->n_roles; i++) {
        const struct role_counts *role = &classes->roles[i];
        if (role->placed + role->succeeded < role->set->count) {
            add_entry(&builder, role->set->name, NULL);
        }
    }
    if (builder.result) {
        builder.result->n = builder.entries.n;
        builder.result->items = rc_copy(builder.result, builder.entries.items, builder.entries.n,
                                        sizeof *builder.entries.items);
    }
    RC_MOVE(group->summary.claims, builder.result);
    VEC_DESTROY(&builder.entries);
    table_destroy(&builder.known);
}

/* The first resource of which the pod's claims take more than its share of the admission. */
static atom_t
find_uncovered(const struct workload_record *record, size_t index, const struct pod_demand *pod)
{
    const struct cluster_queue *queue = record_cluster_queue(record);
    VEC_FOR_EACH (amount, &pod->devices->claimed) {
        bool is_charged = !record_config(record)->sched.ignore_undeclared ||
                          (queue && cluster_queue_covers(queue, amount->resource));
        if (is_charged && amounts_get(&pod->quota, amount->resource) >
                              oversized_pods_allowance(record, index, amount->resource)) {
            return amount->resource;
        }
    }
    return NULL;
}

static bool
lacks_a_claim(const struct made_claims *claims)
{
    return VEC_FIND(claims, spec, NULL) != NULL;
}

/* Returns whether the pod must stay gated. */
static bool
check_member(struct group_member *member, struct classification *classes,
             const struct made_claims *claims)
{
    const struct workload_record *record = group_record(member->group);
    const struct role_counts *role = classify_role(classes, member->pod);
    const struct demand *demand = oversized_pods_demand(record->records, member->pod);

    const struct pod_devices *devices = demand->items->devices;
    atom_t error = devices ? devices->error : NULL;
    atom_t uncovered =
        devices ? find_uncovered(record, (size_t) (role - classes->roles), demand->items) : NULL;
    if (uncovered) {
        char *cause =
            xasprintf("its ResourceClaims ask for more %s than was reserved for it", uncovered);
        start_failures_evict(member, cause);
        free(cause);
    } else if (error && (devices->escapes_charge || !classes->n_running)) {
        start_failures_evict(member, error);
    }
    rc_unref(demand);
    return error && lacks_a_claim(claims);
}

void
member_claims_check(struct pod_group *group, struct classification *classes)
{
    if (!group->summary.claims) {
        return;
    }
    /* Like pods come in a row, so the last one's verdict mostly holds for the next. */
    const struct group_member *last = NULL;
    const struct made_claims *last_claims = NULL;
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        const struct made_claims *claims =
            member->state == MEMBER_GATED && classify_role(classes, member->pod) ? claims_of(member)
                                                                                 : NULL;
        if (!claims) {
            continue;
        }
        bool is_like_last =
            last && claims == last_claims && member->pod->usage == last->pod->usage &&
            classify_role(classes, member->pod) == classify_role(classes, last->pod);
        member->uncounted = is_like_last ? last->uncounted : check_member(member, classes, claims);
        if (member->uncounted) {
            group_enqueue_after(group, RECOUNT_PERIOD);
        }
        last = member;
        RC_MOVE(last_claims, claims);
    }
    rc_unref(last_claims);
}
