#include "object_plan.h"

#include "compose_objects.h"
#include "control/workload/record_queries.h"
#include "made_for.h"

typedef VEC(struct attempt) attempt_vec;

static struct object_write *
new_write(enum kube_verb verb, const struct store *store, const struct meta *object)
{
    struct object_write *write = rc_new(sizeof *write);
    write->verb = verb;
    write->store = store;
    write->object = rc_adopt(write, rc_ref(object));
    write->name = object ? object->name : NULL;
    return write;
}

/* Takes 'body'. */
static const struct object_write *
with_body(struct object_write *write, const struct attempt *attempt, cJSON *body)
{
    write->check = rc_atom(write, attempt->state->name);
    write->name = str_or(write->name, rc_atom(write, json_string(body, "metadata.name")));
    write->body = rc_adopt_string(write, json_to_string(body));
    json_free(body);
    return write;
}

static bool
may_create(const struct attempt *attempt)
{
    return attempt->source && attempt->state->verdict == CHECK_PENDING &&
           attempt->workload->active &&
           !condition_if_true(&attempt->workload->conditions, WORKLOAD_DEACTIVATION_TARGET);
}

/* Deletion. */

static bool
uses_template(const struct attempt *attempt, const struct provisioning_object *template)
{
    if (attempt->request) {
        return VEC_FIND(&attempt->request->pod_sets, template_name, template->meta.name) != NULL;
    }
    bool found = false;
    for (size_t i = 0; may_create(attempt) && !found && i < attempt->n_sets; i++) {
        char *name = attempt_template_name(attempt, &attempt->sets[i]);
        found = str_equal(name, template->meta.name);
        free(name);
    }
    return found && made_for_matches(template, attempt->workload);
}

static bool
is_in_use(const attempt_vec *attempts, const struct provisioning_object *object, bool is_template)
{
    VEC_FOR_EACH (attempt, attempts) {
        if (is_template ? uses_template(attempt, object)
                        : (const void *) attempt->request == object) {
            return true;
        }
    }
    return false;
}

/* Without the gate CleanupProvisioningRequestsOnEviction, objects stay until the next
 * reservation. */
static bool
outlasts_eviction(const struct owned_objects *owned, const struct workload *workload,
                  const struct provisioning_object *object)
{
    return !owned->provisioning->records->runtime->config->clean_up_requests && workload &&
           object->owner.uid == workload->meta.uid && !reservation_is_live(workload) &&
           !workload->meta.deleting && !condition_if_true(&workload->conditions, WORKLOAD_FINISHED);
}

static const struct object_write *
plan_deletion(const struct owned_objects *owned, const struct workload *workload,
              const attempt_vec *attempts, bool of_templates)
{
    const struct provisioning *provisioning = owned->provisioning;
    VEC_FOR_EACH (each, of_templates ? &owned->templates : &owned->requests) {
        if (!(*each)->meta.deleting && !is_in_use(attempts, *each, of_templates) &&
            !outlasts_eviction(owned, workload, *each)) {
            return new_write(KUBE_DELETE,
                             of_templates ? provisioning->templates : provisioning->requests,
                             &(*each)->meta);
        }
    }
    return NULL;
}

/* Creation. */

/* Whether the template belongs to a request that is gone, and awaits garbage collection. */
static bool
is_left_over(const struct provisioning *provisioning, const struct provisioning_object *template)
{
    const struct meta *request =
        store_get(provisioning->requests, template->meta.namespace, template->owner.name);
    return str_equal(template->owner.kind, "ProvisioningRequest") &&
           (!request || request->uid != template->owner.uid || request->deleting);
}

/* A template that no Workload or request owns is used as it is. */
static bool
can_serve(const struct attempt *attempt, const struct provisioning_object *template)
{
    const struct owner_ref *owner = &template->owner;
    if (str_equal(owner->kind, "ProvisioningRequest")) {
        return attempt->request && owner->uid == attempt->request->object.meta.uid;
    }
    return !str_equal(owner->kind, "Workload") || owner->uid == attempt->workload->meta.uid;
}

static const struct object_write *
create_template(const struct provisioning *provisioning, const struct attempt *attempt,
                const struct merged_set *set, const char *name)
{
    const struct meta *meta = &attempt->workload->meta;
    struct object_write *write = new_write(KUBE_POST, provisioning->templates, NULL);
    atom_t missing =
        record_missing_flavor(records_find(provisioning->records, meta->namespace, meta->name));
    if (!missing) {
        return with_body(write, attempt,
                         compose_template(attempt, set, provisioning->records->cache->flavors));
    }
    write->name = rc_atom(write, name);
    write->obstacle = rc_printf(write, "ResourceFlavor %s doesn't exist", missing);
    return write;
}

/* If another's template has the name, the creation fails, and so tells the Workload why. */
static const struct object_write *
plan_template(const struct provisioning *provisioning, const struct attempt *attempt,
              const struct merged_set *set)
{
    char *name = attempt_template_name(attempt, set);
    atom_t atom = atom_find(name);
    const struct provisioning_object *template =
        store_get(provisioning->templates, attempt->workload->meta.namespace, atom);
    bool present = template && !template->meta.deleting;
    const struct object_write *write = NULL;
    if (attempt->request && !(atom && VEC_FIND(&attempt->request->pod_sets, template_name, atom))) {
        /* Kueue merged this pod set into another. */
    } else if (present && is_left_over(provisioning, template)) {
        write = new_write(KUBE_DELETE, provisioning->templates, &template->meta);
    } else if (!present || !can_serve(attempt, template)) {
        write = create_template(provisioning, attempt, set, name);
    }
    free(name);
    return write;
}

static const struct object_write *
plan_creation(const struct provisioning *provisioning, const struct attempt *attempt)
{
    const struct object_write *write = NULL;
    for (size_t i = 0; !write && i < attempt->n_sets; i++) {
        write = plan_template(provisioning, attempt, &attempt->sets[i]);
    }
    if (!write && !attempt->request) {
        write = with_body(new_write(KUBE_POST, provisioning->requests, NULL), attempt,
                          compose_request(attempt));
    }
    return write;
}

static const struct object_write *
plan_adoption(const struct owned_objects *owned, const struct attempt *attempt)
{
    VEC_FOR_EACH (template, &owned->templates) {
        if (!(*template)->meta.deleting && uses_template(attempt, *template)) {
            return with_body(
                new_write(KUBE_MERGE_PATCH, owned->provisioning->templates, &(*template)->meta),
                attempt, compose_adoption(attempt));
        }
    }
    return NULL;
}

static const struct object_write *
plan_for(const struct owned_objects *owned, const struct workload *workload,
         const attempt_vec *attempts)
{
    VEC_FOR_EACH (attempt, attempts) {
        if (attempt_awaits_source(attempt)) {
            return new_write(KUBE_GET, owned->provisioning->records->cache->workloads,
                             &attempt->workload->meta);
        }
    }
    const struct object_write *write = plan_deletion(owned, workload, attempts, false);
    write = write ? write : plan_deletion(owned, workload, attempts, true);
    VEC_FOR_EACH (attempt, attempts) {
        write = write || !may_create(attempt) ? write : plan_creation(owned->provisioning, attempt);
    }
    VEC_FOR_EACH (attempt, attempts) {
        write = write || !attempt->request ? write : plan_adoption(owned, attempt);
    }
    return write;
}

const struct object_write *
object_plan(const struct owned_objects *owned, const struct workload *workload)
{
    attempt_vec attempts = {0};
    for (size_t i = 0; workload && i < workload->extras->checks.n; i++) {
        struct attempt attempt;
        if (attempt_find(owned->provisioning, workload, &workload->extras->checks.items[i],
                         &attempt)) {
            VEC_PUSH(&attempts, attempt);
        }
    }
    const struct object_write *write = plan_for(owned, workload, &attempts);
    VEC_DESTROY(&attempts);
    return write;
}
