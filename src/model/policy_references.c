/* Compares a valid policy with the queues that it names. */
#include <string.h>

#include "usher/base/spell.h"
#include "usher/model/validate_policy.h"

/* One policy, and what the context has under its target. */
struct comparison {
    const struct policy_context *context;
    const struct policy *policy;
    VEC(const struct tree_member *) members; /* The queues and cohorts whose quota it concerns. */
    bool is_complete;                        /* The target exists, and no member is unknown. */
};

static const struct tree_member *
find_cohort(const struct policy_context *context, atom_t name)
{
    const struct cohort *cohort = table_find(context->cohorts, NULL, name);
    return cohort ? &cohort->member : NULL;
}

/* Counts its steps, because cohorts may form a cycle. */
static bool
is_under(const struct policy_context *context, const struct tree_member *member, atom_t cohort)
{
    for (size_t i = 0; member && i <= table_count(context->cohorts); i++) {
        if (member->parent == cohort) {
            return true;
        }
        member = find_cohort(context, member->parent);
    }
    return false;
}

static void
warn_with_hint(const struct field *field, const char *text, const struct spelling *spelling)
{
    struct buf hint = {0};
    spell_suggest(spelling, &hint);
    field_fail(field, FIELD_FORBIDDEN, "%s%s", text, buf_string(&hint));
    buf_destroy(&hint);
}

/* Returns the object of 'objects' that 'field' names, or NULL. */
static const void *
follow(const struct comparison *comparison, const struct field *field, const struct table *objects,
       const char *kind, atom_t namespace)
{
    struct spelling spelling = {.typed = field_string(field)};
    const void *object = table_find(objects, namespace, atom_find(spelling.typed));
    if (!object && spelling.typed && !comparison->context->partial) {
        TABLE_FOR_EACH (const struct meta, each, objects) {
            if (each->namespace == namespace) {
                spell_consider(&spelling, each->name);
            }
        }
        char *text = xasprintf("%s %s \"%s%s%s\"", comparison->context->absence, kind,
                               str_or(namespace, ""), namespace ? "/" : "", spelling.typed);
        warn_with_hint(field, text, &spelling);
        free(text);
    }
    return object;
}

/* Gathers all that is under 'cohort', or for NULL all that there is. */
static void
gather_members(struct comparison *comparison, atom_t cohort)
{
    const struct policy_context *context = comparison->context;
    TABLE_FOR_EACH (const struct cluster_queue, queue, context->cluster_queues) {
        if (!cohort || is_under(context, &queue->member, cohort)) {
            VEC_PUSH(&comparison->members, &queue->member);
        }
    }
    TABLE_FOR_EACH (const struct cohort, each, context->cohorts) {
        if (!cohort || each->meta.name == cohort || is_under(context, &each->member, cohort)) {
            VEC_PUSH(&comparison->members, &each->member);
        }
    }
    comparison->is_complete = comparison->members.n && !context->partial;
}

/* A cohort needs no object, so the names that members give count too. */
static void
warn_of_missing_cohort(const struct policy_context *context, const struct field *name)
{
    struct spelling spelling = {.typed = field_string(name)};
    TABLE_FOR_EACH (const struct cluster_queue, queue, context->cluster_queues) {
        spell_consider(&spelling, str_or(queue->member.parent, ""));
    }
    TABLE_FOR_EACH (const struct cohort, cohort, context->cohorts) {
        spell_consider(&spelling, cohort->meta.name);
        spell_consider(&spelling, str_or(cohort->member.parent, ""));
    }
    bool is_queue = table_find(context->cluster_queues, NULL, atom_find(spelling.typed));
    char *text = xasprintf("%s Cohort \"%s\"%s", context->absence, spelling.typed,
                           is_queue ? " (that is a ClusterQueue)" : "");
    warn_with_hint(name, text, &spelling);
    free(text);
}

static void
follow_target(struct comparison *comparison, const struct field *name)
{
    const struct policy_context *context = comparison->context;
    const struct policy_target *target = &comparison->policy->target;
    const struct cluster_queue *queue = NULL;
    if (target->kind == TARGET_CLUSTER_QUEUE) {
        queue = follow(comparison, name, context->cluster_queues, "ClusterQueue", NULL);
    } else if (target->kind == TARGET_LOCAL_QUEUE) {
        /* A file may leave the namespace to kubectl. */
        const struct local_queue *local = table_find(context->local_queues, NULL, target->name);
        local = local ? local
                      : follow(comparison, name, context->local_queues, "LocalQueue",
                               target->namespace);
        queue = local ? table_find(context->cluster_queues, NULL, local->cluster_queue) : NULL;
    } else {
        gather_members(comparison, target->kind == TARGET_COHORT ? target->name : NULL);
    }
    if (queue) {
        VEC_PUSH(&comparison->members, &queue->member);
        comparison->is_complete = true;
    } else if (target->kind == TARGET_COHORT && !comparison->members.n && !context->partial) {
        warn_of_missing_cohort(context, name);
    }
}

/* What the target has of one resource. */
struct target_quota {
    bool is_listed;
    bool follows_nodes; /* Some of 'nominal' is a share of the nodes, and not an amount. */
    int64_t nominal;
    struct spelling spelling; /* Of the resource, among those that the target has. */
};

static void
add_group(const struct comparison *comparison, const struct resource_group *group,
          const atom_span *flavors, struct target_quota *total)
{
    VEC_FOR_EACH (quotas, &group->flavors) {
        if (flavors->n && !ATOMS_CONTAIN(flavors, quotas->flavor)) {
            continue;
        }
        const struct flavor *flavor =
            table_find(comparison->context->flavors, NULL, quotas->flavor);
        for (size_t i = 0; i < group->resources.n; i++) {
            const char *resource = group->resources.items[i];
            spell_consider(&total->spelling, resource);
            if (!total->spelling.best && strchr(resource, '/') &&
                !strcasecmp(strchr(resource, '/') + 1, total->spelling.typed)) {
                total->spelling.best = resource;
            }
            if (!total->spelling.typed[0] || str_equal(resource, total->spelling.typed)) {
                total->is_listed = true;
                total->follows_nodes |= flavor && flavor->quota_from_nodes;
                total->nominal = amount_add(total->nominal, quotas->quotas[i].nominal);
            }
        }
    }
}

/* An empty 'resource' or 'flavors' stands for all. */
static struct target_quota
find_quota(const struct comparison *comparison, const char *resource, const atom_span *flavors)
{
    struct target_quota total = {.spelling.typed = resource};
    VEC_FOR_EACH (member, &comparison->members) {
        VEC_FOR_EACH (group, &(*member)->groups) {
            add_group(comparison, group, flavors, &total);
        }
    }
    return total;
}

/* Returns whether the target has the flavor, or may have. */
static bool
check_flavor(const struct comparison *comparison, const struct field *field)
{
    const struct flavor *flavor =
        follow(comparison, field, comparison->context->flavors, "ResourceFlavor", NULL);
    if (flavor && comparison->is_complete &&
        !find_quota(comparison, "", &(atom_span){&flavor->meta.name, 1}).is_listed) {
        field_fail(field, FIELD_FORBIDDEN, "the target has no quota of the flavor %s",
                   flavor->meta.name);
        return false;
    }
    return flavor || comparison->context->partial;
}

/* 'reserved' may be NULL. */
static void
check_resources(const struct comparison *comparison, const struct field *map,
                const atom_span *flavors, const amount_span *reserved)
{
    if (!comparison->is_complete) {
        return;
    }
    FIELD_FOR_EACH (entry, map) {
        struct target_quota quota = find_quota(comparison, entry.name, flavors);
        int64_t amount = reserved ? amounts_get(reserved, atom_find(entry.name)) : 0;
        const char *where = flavors->n > 1 ? " in these flavors"
                            : flavors->n   ? " in this flavor"
                                           : "";
        if (!quota.is_listed) {
            char *text = xasprintf("the target has no quota of this resource%s", where);
            warn_with_hint(&entry, text, &quota.spelling);
            free(text);
        } else if (amount > quota.nominal && !quota.follows_nodes) {
            field_fail(&entry, FIELD_FORBIDDEN,
                       "%s is more than the target's quota of %s%s, and a Reservation makes no new "
                       "quota",
                       amount_format(entry.name, amount).text,
                       amount_format(entry.name, quota.nominal).text, where);
        }
    }
}

static void
check_queue_policy(const struct comparison *comparison, const struct field *spec)
{
    const struct queue_policy *policy = (const void *) comparison->policy;
    check_resources(comparison, FIELD_AT(spec, "perUser.resources"), &(atom_span){0}, NULL);
    FIELD_FOR_EACH (exception, FIELD_AT(spec, "exceptions")) {
        check_resources(comparison, FIELD_AT(&exception, "perUser.resources"), &(atom_span){0},
                        NULL);
    }
    if (policy->aging.add && policy->aging.up_to <= 0) {
        field_fail(FIELD_AT(spec, "aging.upTo"), FIELD_FORBIDDEN,
                   "aging stops at the priority %d, so it raises no job of the default priority, 0",
                   policy->aging.up_to);
    }
}

static void
check_budget(const struct comparison *comparison, const struct field *spec)
{
    const struct budget *budget = (const void *) comparison->policy;
    bool has_flavors = true;
    FIELD_FOR_EACH (flavor, FIELD_AT(spec, "flavors")) {
        has_flavors &= check_flavor(comparison, &flavor);
    }
    if (has_flavors) {
        check_resources(comparison, FIELD_AT(spec, "hours"), &budget->flavors, NULL);
    }
}

static void
check_reservation(const struct comparison *comparison, const struct field *spec)
{
    const struct policy_context *context = comparison->context;
    const struct reservation *reservation = (const void *) comparison->policy;
    if (reservation->end <= context->now) {
        field_fail(FIELD_AT(spec, "start"), FIELD_FORBIDDEN, "the Reservation ended at %s",
                   usec_format(reservation->end).text);
    }
    if (!reservation->flavor || check_flavor(comparison, FIELD_AT(spec, "flavor"))) {
        atom_span flavors = {&reservation->flavor, reservation->flavor != NULL};
        check_resources(comparison, FIELD_AT(spec, "resources"), &flavors, &reservation->resources);
    }
    FIELD_FOR_EACH (name, FIELD_AT(spec, "for")) {
        const struct cluster_queue *queue =
            follow(comparison, &name, context->cluster_queues, "ClusterQueue", NULL);
        bool is_inside = !queue || !comparison->is_complete;
        VEC_FOR_EACH (member, &comparison->members) {
            is_inside = is_inside || *member == &queue->member;
        }
        if (!is_inside) {
            field_fail(&name, FIELD_FORBIDDEN,
                       "ClusterQueue %s is not under the target, so it cannot use what is reserved",
                       queue->meta.name);
        }
    }
}

void
policy_find_warnings(const cJSON *object, const struct policy_context *context,
                     struct field_errors *warnings)
{
    static void (*const checks[N_POLICY_KINDS])(const struct comparison *, const struct field *) = {
        [POLICY_QUEUE_POLICY] = check_queue_policy,
        [POLICY_BUDGET] = check_budget,
        [POLICY_RESERVATION] = check_reservation,
    };
    enum policy_kind kind = policy_kind_of(object);
    if (kind == N_POLICY_KINDS) {
        return;
    }
    struct comparison comparison = {context, .policy = policy_decode(kind, object)};
    if (!comparison.policy->meta.error) {
        struct field root = field_root(object, warnings), spec = field_get(&root, "spec");
        follow_target(&comparison, FIELD_AT(&spec, "target.name"));
        checks[kind](&comparison, &spec);
    }
    VEC_DESTROY(&comparison.members);
    rc_unref(comparison.policy);
}
