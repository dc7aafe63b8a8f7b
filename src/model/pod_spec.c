#include "usher/model/pod_spec.h"

#include <string.h>

#include "decode.h"
#include "intern_keys.h"
#include "node_terms.h"

#define FAIL(spec, ...) error_set_once(spec, &(spec)->error, __VA_ARGS__)

static const cJSON *
list_at(struct pod_spec *spec, const cJSON *json, const char *path)
{
    const cJSON *list = json_get(json, path);
    if (list && !json_is_array(list)) {
        FAIL(spec, "%s: must be a list", path);
        return NULL;
    }
    return list;
}

/* Returns NULL, or what is wrong, with a path that starts at "resources". */
static atom_t
decode_resources(struct pod_spec *spec, const cJSON *json, struct container_resources *resources)
{
    if (json && !json_is_object(json)) {
        return rc_atom(spec, "resources: must be an object");
    }
    atom_t requests =
        quantities_decode_nonnegative(spec, json_member(json, "requests"), &resources->requests);
    atom_t limits =
        quantities_decode_nonnegative(spec, json_member(json, "limits"), &resources->limits);
    return requests ? rc_printf(spec, "resources.requests: %s", requests)
           : limits ? rc_printf(spec, "resources.limits: %s", limits)
                    : NULL;
}

static const struct container_resources *
decode_containers(struct pod_spec *spec, const cJSON *json, bool init, size_t *n)
{
    const char *key = init ? "initContainers" : "containers";
    const cJSON *array = list_at(spec, json, key);
    struct container_resources *items = rc_array(spec, json_count(array), sizeof *items);
    JSON_FOR_EACH (container, array) {
        atom_t error = decode_resources(spec, json_member(container, "resources"), &items[*n]);
        if (error) {
            FAIL(spec, "%s[%zu].%s", key, *n, error);
        } else if (!json_is_object(container)) {
            FAIL(spec, "%s[%zu]: must be an object", key, *n);
        }
        items[(*n)++].sidecar =
            init && str_equal(json_string(container, "restartPolicy"), "Always");
    }
    return items;
}

static void
decode_claims(struct pod_spec *spec, const cJSON *array)
{
    struct pod_claim *items = rc_array(spec, json_count(array), sizeof *items);
    spec->claims.items = items;
    JSON_FOR_EACH (claim, array) {
        items[spec->claims.n++] = (struct pod_claim){
            .name = decode_atom(spec, claim, "name"),
            .template_name = decode_atom(spec, claim, "resourceClaimTemplateName"),
            .claim_name = decode_atom(spec, claim, "resourceClaimName"),
        };
    }
}

static void
decode_cost(struct pod_spec *spec, const cJSON *json)
{
    spec->containers.items = decode_containers(spec, json, false, &spec->containers.n);
    spec->init_containers.items = decode_containers(spec, json, true, &spec->init_containers.n);

    const cJSON *resources = json_member(json, "resources");
    if (resources) {
        struct container_resources level = {0};
        atom_t error = decode_resources(spec, resources, &level);
        if (error) {
            FAIL(spec, "%s", error);
        }
        spec->pod_level = rc_copy(spec, &level, level.requests.n || level.limits.n, sizeof level);
    }
    atom_t error =
        quantities_decode_nonnegative(spec, json_member(json, "overhead"), &spec->overhead);
    if (error) {
        FAIL(spec, "overhead: %s", error);
    }
    spec->runtime_class = decode_atom(spec, json, "runtimeClassName");
    decode_claims(spec, list_at(spec, json, "resourceClaims"));
}

static void
decode_constraints(struct pod_spec *spec, const cJSON *json)
{
    const cJSON *selector = json_member(json, "nodeSelector");
    labels_decode(spec, selector, &spec->node_selector);
    if (!decode_is_string_map(selector)) {
        FAIL(spec, "nodeSelector: must be a map of strings");
    }
    tolerations_decode(spec, list_at(spec, json, "tolerations"), &spec->tolerations);

    spec->has_affinity = json_get(json, REQUIRED_AFFINITY) != NULL;
    const cJSON *array = list_at(spec, json, REQUIRED_AFFINITY ".nodeSelectorTerms");
    atom_t error = node_terms_decode(spec, array, &spec->affinity.items, &spec->affinity.n);
    if (error) {
        FAIL(spec, REQUIRED_AFFINITY ".nodeSelectorTerms%s", error);
    }
}

static void
key_containers(struct buf *key, const struct container_resources *containers, size_t n)
{
    intern_key_number(key, n);
    for (size_t i = 0; i < n; i++) {
        intern_key_quantities(key, &containers[i].requests);
        intern_key_quantities(key, &containers[i].limits);
        intern_key_number(key, containers[i].sidecar);
    }
}

static void
key_requirements(struct buf *key, const requirement_span *requirements)
{
    intern_key_number(key, requirements->n);
    VEC_FOR_EACH (requirement, requirements) {
        intern_key_pointer(key, requirement->key);
        intern_key_number(key, requirement->op);
        intern_key_atoms(key, &requirement->values);
    }
}

static void
key_constraints(struct buf *key, const struct pod_spec *spec)
{
    intern_key_number(key, spec->node_selector.n);
    VEC_FOR_EACH (label, &spec->node_selector) {
        intern_key_pointer(key, label->key);
        intern_key_pointer(key, label->value);
    }
    intern_key_tolerations(key, &spec->tolerations);
    intern_key_number(key, spec->has_affinity);
    intern_key_number(key, spec->affinity.n);
    VEC_FOR_EACH (term, &spec->affinity) {
        key_requirements(key, &term->labels);
        key_requirements(key, &term->fields);
    }
}

const struct pod_spec *
pod_spec_decode(const cJSON *json)
{
    struct pod_spec *spec = rc_new(sizeof *spec);
    decode_cost(spec, json);
    decode_constraints(spec, json);
    spec->priority_class = decode_atom(spec, json, "priorityClassName");

    struct buf key = intern_key("pod_spec");
    key_containers(&key, spec->containers.items, spec->containers.n);
    key_containers(&key, spec->init_containers.items, spec->init_containers.n);
    key_containers(&key, spec->pod_level, spec->pod_level != NULL);
    intern_key_quantities(&key, &spec->overhead);
    key_constraints(&key, spec);
    intern_key_pointer(&key, spec->runtime_class);
    intern_key_pointer(&key, spec->priority_class);
    intern_key_number(&key, spec->claims.n);
    VEC_FOR_EACH (claim, &spec->claims) {
        intern_key_pointer(&key, claim->name);
        intern_key_pointer(&key, claim->template_name);
        intern_key_pointer(&key, claim->claim_name);
    }
    intern_key_pointer(&key, spec->error);
    return intern_object(spec, &key);
}

static void
add_selector(struct pod_spec *spec, const label_span *more)
{
    label_span own = spec->node_selector;
    struct label *items = rc_array(spec, own.n + more->n, sizeof *items);
    size_t n = 0;
    VEC_FOR_EACH (label, &own) {
        items[n++] = *label;
    }
    VEC_FOR_EACH (label, more) {
        if (!labels_get(&own, label->key)) {
            items[n++] = (struct label){rc_atom(spec, label->key), rc_atom(spec, label->value)};
        }
    }
    if (n > 1) {
        qsort(items, n, sizeof *items, atom_compare);
    }
    spec->node_selector = (label_span){items, n};
}

static void
add_tolerations(struct pod_spec *spec, const toleration_span *more)
{
    struct toleration *items = rc_array(spec, spec->tolerations.n + more->n, sizeof *items);
    size_t n = 0;
    VEC_FOR_EACH (toleration, &spec->tolerations) {
        items[n++] = *toleration;
    }
    VEC_FOR_EACH (toleration, more) {
        items[n] = *toleration;
        items[n].key = rc_atom(spec, toleration->key);
        items[n++].value = rc_atom(spec, toleration->value);
    }
    spec->tolerations = (toleration_span){items, n};
}

const struct pod_spec *
pod_spec_constrain(const struct pod_spec *spec, const label_span *selector,
                   const toleration_span *tolerations)
{
    if (!selector->n && !tolerations->n) {
        return rc_ref(spec);
    }
    struct pod_spec *result = rc_new(sizeof *result);
    *result = *spec;
    rc_adopt(result, rc_ref(spec));
    add_selector(result, selector);
    add_tolerations(result, tolerations);

    struct buf key = intern_key("constrained pod_spec");
    intern_key_pointer(&key, spec);
    key_constraints(&key, result);
    return intern_object(result, &key);
}

bool
pod_spec_affinity_matches(const struct pod_spec *spec, const char *node_name,
                          const label_span *node_labels)
{
    return !spec->has_affinity ||
           node_terms_match(spec->affinity.items, spec->affinity.n, node_name, node_labels);
}
