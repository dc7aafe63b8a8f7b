#include "usher/model/admission.h"

#include <string.h>

#include "decode.h"
#include "topology_assignment.h"
#include "usher/model/pod_sets.h"

#define FAIL(admission, format, ...)                                                               \
    error_set_once(admission, &(admission)->error, "podSetAssignments[%zu]." format,               \
                   (admission)->assignments.n, ##__VA_ARGS__)

static const char *const delayed_states[] = {
    [DELAYED_PENDING] = "Pending",
    [DELAYED_READY] = "Ready",
};

/* A resource with usage but no flavor is dropped.  One with a flavor but no usage is charged 0. */
static void
decode_grants(struct admission *admission, const cJSON *json, struct assignment *assignment)
{
    member_vec flavors = decode_members(json_member(json, "flavors"));
    member_vec usage = decode_members(json_member(json, "resourceUsage"));
    struct grant *grants = rc_array(admission, flavors.n, sizeof *grants);
    assignment->grants.items = grants;
    size_t next = 0;
    VEC_FOR_EACH (flavor, &flavors) {
        while (next < usage.n && strcmp(usage.items[next].key, flavor->key) < 0) {
            next++;
        }
        quantity_t used = 0;
        if (next < usage.n && str_equal(usage.items[next].key, flavor->key)) {
            const char *cause = decode_nonnegative(usage.items[next].value, &used);
            if (cause) {
                FAIL(admission, "resourceUsage: %s: %s", flavor->key, cause);
            }
        }
        atom_t name = decode_atom(admission, flavor->value, "");
        if (name) {
            grants[assignment->grants.n++] = (struct grant){
                .resource = rc_atom(admission, flavor->key),
                .flavor = name,
                .amount = quantity_to_amount(flavor->key, used),
            };
        } else {
            FAIL(admission, "flavors: %s: must be a name", flavor->key);
        }
    }
    VEC_DESTROY(&flavors);
    VEC_DESTROY(&usage);
}

static void
decode_assignment(struct admission *admission, const cJSON *json, struct assignment *assignment)
{
    assignment->pod_set = rc_atom(admission, str_or(decode_text(json, "name"), "main"));
    assignment->count = MAX(json_int32(json, "count", -1), -1);
    decode_grants(admission, json, assignment);

    const char *delayed = decode_text(json, "delayedTopologyRequest");
    int state = delayed ? str_index(delayed, delayed_states, ARRAY_SIZE(delayed_states)) : 0;
    if (state < 0) {
        FAIL(admission, "delayedTopologyRequest: must be Pending or Ready");
    }
    assignment->delayed = state < 0 ? DELAYED_PENDING : (enum delayed_topology) state;

    const cJSON *topology = json_member(json, "topologyAssignment");
    if (topology) {
        const char *cause;
        assignment->placement = rc_adopt(admission, placement_decode(topology, &cause));
        if (cause) {
            FAIL(admission, "topologyAssignment.%s", cause);
        }
    }
}

const struct admission *
admission_decode(const cJSON *json)
{
    if (!json || json_is_null(json)) {
        return NULL;
    }
    struct admission *admission = rc_new(sizeof *admission);
    admission->cluster_queue = rc_atom(admission, str_or(json_string(json, "clusterQueue"), ""));
    if (!*admission->cluster_queue) {
        error_set_once(admission, &admission->error, "clusterQueue: must be a name");
    }
    const cJSON *array = decode_array(json, "podSetAssignments");
    struct assignment *items =
        rc_array(admission, MIN(json_count(array), MAX_POD_SETS), sizeof *items);
    admission->assignments.items = items;
    JSON_FOR_EACH (element, array) {
        if (admission->assignments.n == MAX_POD_SETS) {
            error_set_once(admission, &admission->error,
                           "podSetAssignments: has more than %d entries", MAX_POD_SETS);
            break;
        }
        decode_assignment(admission, element, &items[admission->assignments.n]);
        admission->assignments.n++;
    }
    return admission;
}

static void
encode_assignment(const struct assignment *assignment, cJSON *json)
{
    json_add_string(json, "name", assignment->pod_set);
    if (assignment->count >= 0) {
        json_add_int(json, "count", assignment->count);
    }
    if (assignment->grants.n) {
        cJSON *flavors = json_add_object(json, "flavors");
        cJSON *usage = json_add_object(json, "resourceUsage");
        VEC_FOR_EACH (grant, &assignment->grants) {
            json_add_string(flavors, grant->resource, grant->flavor);
            json_add_string(usage, grant->resource,
                            amount_format(grant->resource, grant->amount).text);
        }
    }
    json_add_string(json, "delayedTopologyRequest", delayed_states[assignment->delayed]);
    if (assignment->placement) {
        json_add(json, "topologyAssignment", placement_encode(assignment->placement));
    }
}

cJSON *
admission_encode(const struct admission *admission)
{
    cJSON *json = json_new_object();
    json_add_string(json, "clusterQueue", admission->cluster_queue);
    cJSON *array = json_add_array(json, "podSetAssignments");
    VEC_FOR_EACH (assignment, &admission->assignments) {
        encode_assignment(assignment, json_add_object(array, NULL));
    }
    return json;
}

static bool
assignment_equal(const struct assignment *a, const struct assignment *b)
{
    if (a->pod_set != b->pod_set || a->count != b->count || a->delayed != b->delayed ||
        a->grants.n != b->grants.n) {
        return false;
    }
    for (size_t i = 0; i < a->grants.n; i++) {
        const struct grant *x = &a->grants.items[i], *y = &b->grants.items[i];
        if (x->resource != y->resource || x->flavor != y->flavor || x->amount != y->amount) {
            return false;
        }
    }
    return placement_equal(a->placement, b->placement);
}

bool
admission_equal(const struct admission *a, const struct admission *b)
{
    if (!a || !b || a == b) {
        return a == b;
    }
    if (a->cluster_queue != b->cluster_queue || a->assignments.n != b->assignments.n) {
        return false;
    }
    for (size_t i = 0; i < a->assignments.n; i++) {
        if (!assignment_equal(&a->assignments.items[i], &b->assignments.items[i])) {
            return false;
        }
    }
    return true;
}

bool
admission_has_flavor(const struct admission *admission, atom_t flavor)
{
    VEC_FOR_EACH (assignment, &admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            if (grant->flavor == flavor) {
                return true;
            }
        }
    }
    return false;
}

const struct assignment *
admission_find(const struct admission *admission, atom_t pod_set)
{
    return VEC_FIND(&admission->assignments, pod_set, pod_set);
}

const struct grant *
assignment_find(const struct assignment *assignment, atom_t resource)
{
    return VEC_FIND(&assignment->grants, resource, resource);
}

bool
assignment_awaits_nodes(const struct assignment *assignment)
{
    return assignment->delayed == DELAYED_PENDING && !assignment->placement;
}

bool
admission_awaits_nodes(const struct admission *admission)
{
    for (size_t i = 0; admission && i < admission->assignments.n; i++) {
        if (assignment_awaits_nodes(&admission->assignments.items[i])) {
            return true;
        }
    }
    return false;
}

bool
admission_is_delayed(const struct admission *admission)
{
    for (size_t i = 0; admission && i < admission->assignments.n; i++) {
        if (admission->assignments.items[i].delayed) {
            return true;
        }
    }
    return false;
}
