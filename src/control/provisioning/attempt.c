#include "attempt.h"

#include <inttypes.h>

#include "made_for.h"
#include "usher/model/object_name.h"

/* Takes 'name'. */
static char *
cut_if_long(char *name)
{
    if (strlen(name) <= MAX_NAME_PREFIX) {
        return name;
    }
    char *cut = object_name_with_hash(name, MAX_NAME_PREFIX, name);
    free(name);
    return cut;
}

static char *
request_name(const struct attempt *attempt, int64_t number)
{
    return cut_if_long(
        xasprintf("%s-%s-%" PRId64, attempt->workload->meta.name, attempt->state->name, number));
}

char *
attempt_request_name(const struct attempt *attempt)
{
    return request_name(attempt, attempt->number);
}

char *
attempt_template_name(const struct attempt *attempt, const struct merged_set *set)
{
    char *request = attempt_request_name(attempt);
    char *name = xasprintf(POD_TEMPLATE_PREFIX "%s-%s", request,
                           attempt->workload->pod_sets->items[set->first].name);
    free(request);
    return cut_if_long(name);
}

static bool
containers_use(const struct container_resources *containers, size_t n, atom_t resource)
{
    for (size_t i = 0; i < n; i++) {
        if (VEC_FIND(&containers[i].requests, resource, resource) ||
            VEC_FIND(&containers[i].limits, resource, resource)) {
            return true;
        }
    }
    return false;
}

static bool
is_managed(const struct provisioning_config *config, const struct pod_spec *spec)
{
    VEC_FOR_EACH (resource, &config->managed_resources) {
        if (containers_use(spec->containers.items, spec->containers.n, *resource) ||
            containers_use(spec->init_containers.items, spec->init_containers.n, *resource)) {
            return true;
        }
    }
    return !config->managed_resources.n;
}

int32_t
provisioning_count(const struct provisioning_config *config, const struct admission *admission,
                   const struct pod_set *set)
{
    const struct assignment *assignment = admission_find(admission, set->name);
    if (!assignment || !is_managed(config, set->spec)) {
        return 0;
    }
    return assignment_count(assignment, set->count);
}

int32_t
attempt_count(const struct attempt *attempt, const struct pod_set *set)
{
    return provisioning_count(attempt->config, attempt->workload->admission, set);
}

static bool
has_flavors_of(const struct assignment *a, const struct assignment *b)
{
    VEC_FOR_EACH (grant, &b->grants) {
        if (!VEC_FIND(&a->grants, flavor, grant->flavor)) {
            return false;
        }
    }
    return true;
}

/* One template has the node labels of one choice of flavors, so those must be equal too. */
static bool
may_merge(const struct attempt *attempt, size_t i, size_t j)
{
    enum merge_policy policy = attempt->config->merge_policy;
    const struct source_set *sets = attempt->source->sets;
    const struct workload *workload = attempt->workload;
    const struct pod_set *items = workload->pod_sets->items;
    const struct assignment *a = admission_find(workload->admission, items[i].name);
    const struct assignment *b = admission_find(workload->admission, items[j].name);
    return sets[i].first_equal[policy] == sets[j].first_equal[policy] && has_flavors_of(a, b) &&
           has_flavors_of(b, a);
}

static void
merge_sets(struct attempt *attempt)
{
    for (size_t i = 0; i < attempt->workload->pod_sets->n; i++) {
        int64_t count = attempt_count(attempt, &attempt->workload->pod_sets->items[i]);
        if (!count) {
            continue;
        }
        size_t at = 0;
        while (at < attempt->n_sets && !may_merge(attempt, attempt->sets[at].first, i)) {
            at++;
        }
        if (at == attempt->n_sets) {
            attempt->sets[attempt->n_sets++] = (struct merged_set){.first = i};
        }
        attempt->sets[at].count = (int32_t) MIN(attempt->sets[at].count + count, INT32_MAX);
    }
}

static bool
is_named(const struct attempt *attempt, const struct provisioning_object *request, int64_t number)
{
    char *name = request_name(attempt, number);
    bool equal = str_equal(name, request->meta.name);
    free(name);
    return equal;
}

/* Returns which attempt of the check the request is, or 0 if it is none, or one that is over. Kueue
 * may have got further than retryCount says. */
static int64_t
number_of(const struct attempt *attempt, const struct provisioning_object *request)
{
    if (is_named(attempt, request, attempt->number)) {
        return attempt->number;
    }
    const char *dash = strrchr(request->meta.name, '-');
    int32_t number = dash ? str_to_count(dash + 1) : 0;
    return number > attempt->number && is_named(attempt, request, number) ? number : 0;
}

static void
find_request(struct attempt *attempt, const struct owned_objects *owned)
{
    VEC_FOR_EACH (each, &owned->requests) {
        const struct provisioning_request *request = (const struct provisioning_request *) *each;
        int64_t number = number_of(attempt, *each);
        if (number && !(*each)->meta.deleting && made_for_matches(*each, attempt->workload) &&
            request->class_name == attempt->config->class_name) {
            attempt->request = request;
            attempt->number = number;
        }
    }
}

/* The Workload's annotations may have replaced values of the config. */
static bool
has_parameters(const struct attempt *attempt)
{
    VEC_FOR_EACH (parameter, &attempt->config->parameters) {
        atom_t value = labels_get(&attempt->request->parameters, parameter->key);
        bool replaced =
            value && attempt->source && labels_get(&attempt->source->parameters, parameter->key);
        if (value != parameter->value && !replaced) {
            return false;
        }
    }
    return true;
}

static bool
has_pod_sets(const struct attempt *attempt)
{
    bool equal = attempt->request->pod_sets.n == attempt->n_sets;
    for (size_t i = 0; equal && i < attempt->n_sets; i++) {
        const struct requested_pods *pods = &attempt->request->pod_sets.items[i];
        char *name = attempt_template_name(attempt, &attempt->sets[i]);
        equal = str_equal(pods->template_name, name) && pods->count == attempt->sets[i].count;
        free(name);
    }
    return equal;
}

/* Whether the config was edited since the request was made.  Kueue merges pod sets differently, so
 * the pod sets of its requests are not compared. */
static bool
is_outdated(const struct attempt *attempt)
{
    return !has_parameters(attempt) ||
           (attempt->state->verdict == CHECK_PENDING && attempt->request->object.made_for &&
            !has_pod_sets(attempt));
}

bool
attempt_find(const struct provisioning *provisioning, const struct workload *workload,
             const struct check_state *state, struct attempt *attempt)
{
    const struct admission_check *check =
        store_get(provisioning->records->cache->checks, NULL, state->name);
    if (!check || !check->provisions) {
        return false;
    }
    const struct provisioning_config *config =
        store_get(provisioning->configs, NULL, check->config);
    *attempt =
        (struct attempt){workload, state, check, config && config->class_name ? config : NULL,
                         .number = (int64_t) state->retry_count + 1};
    if (!attempt->config || !reservation_is_live(workload)) {
        return true;
    }
    VEC_FOR_EACH (set, workload->pod_sets) {
        attempt->needed |= attempt_count(attempt, set) > 0;
    }
    if (!attempt->needed) {
        return true;
    }

    const struct owned_objects *owned = owned_objects_find(provisioning, &workload->meta);
    if (owned) {
        find_request(attempt, owned);
        bool concerns_check = !owned->error_check || owned->error_check == state->name;
        attempt->error = concerns_check ? owned->error : NULL;
    }
    attempt->needs_source =
        state->verdict == CHECK_PENDING || (attempt->request && !has_parameters(attempt));
    if (attempt->needs_source && owned && owned->source &&
        owned->source->pod_sets == workload->pod_sets) {
        attempt->source = owned->source;
        merge_sets(attempt);
        if (attempt->request && is_outdated(attempt)) {
            attempt->request = NULL;
            attempt->number = (int64_t) state->retry_count + 1;
        }
    }
    return true;
}
