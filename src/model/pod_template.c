#include "pod_template.h"

#include "decode.h"

static const char *const container_lists[] = {"spec.initContainers", "spec.containers"};

bool
pod_label_is_generated(const char *key)
{
    static const char *const generated[] = {
        "batch.kubernetes.io/controller-uid",
        "batch.kubernetes.io/job-name",
        "controller-uid",
        "job-name",
    };
    return str_index(key, generated, ARRAY_SIZE(generated)) >= 0;
}

/* Returns the last setting of each of a container's variables, sorted by name.  Positions count
 * down, so that members_sort() keeps the last setting. */
static member_vec
effective_env(const cJSON *container)
{
    member_vec env = {0};
    JSON_FOR_EACH (entry, decode_array(container, "env")) {
        const char *name = str_or(json_string(entry, "name"), "");
        VEC_PUSH(&env, (struct object_member){name, entry, SIZE_MAX - env.n});
    }
    members_sort(&env);
    return env;
}

static int
compare_as_listed(const void *a_, const void *b_)
{
    const struct object_member *a = a_, *b = b_;
    return COMPARE(b->position, a->position);
}

static void
drop_overridden_env(cJSON *container)
{
    member_vec env = effective_env(container);
    if (env.n < json_count(decode_array(container, "env"))) {
        VEC_SORT(&env, compare_as_listed);
        cJSON *array = json_new_array();
        VEC_FOR_EACH (entry, &env) {
            json_add(array, NULL, json_copy(entry->value));
        }
        json_set(container, "env", array);
    }
    VEC_DESTROY(&env);
}

cJSON *
pod_template_copy(const cJSON *template)
{
    cJSON *copy = json_is_object(template) ? json_copy(template) : json_new_object();
    for (size_t i = 0; i < ARRAY_SIZE(container_lists); i++) {
        JSON_FOR_EACH (container, decode_array(copy, container_lists[i])) {
            drop_overridden_env((cJSON *) container);
        }
    }
    return copy;
}

static uint64_t
hash_strings(const cJSON *array, uint64_t hash)
{
    JSON_FOR_EACH (element, array) {
        hash = hash_string(json_string(element, ""), hash);
    }
    return hash_string(NULL, hash);
}

/* Hashes only fields that every schema has and none gives a default, so that a job and its Workload
 * agree. */
static uint64_t
hash_program(const cJSON *container, uint64_t hash)
{
    hash = hash_string(decode_text(container, "name"), hash);
    hash = hash_string(decode_text(container, "image"), hash);
    hash = hash_strings(decode_array(container, "command"), hash);
    hash = hash_strings(decode_array(container, "args"), hash);
    member_vec env = effective_env(container);
    VEC_FOR_EACH (entry, &env) {
        hash = hash_string(decode_text(entry->value, "value"), hash_string(entry->key, hash));
    }
    VEC_DESTROY(&env);
    return hash;
}

static uint64_t
hash_quantities(const quantity_span *quantities, uint64_t hash)
{
    VEC_FOR_EACH (entry, quantities) {
        hash = hash_bytes(&entry->value, sizeof entry->value, hash_string(entry->resource, hash));
    }
    return hash_add(hash, quantities->n);
}

static uint64_t
hash_resources(const struct container_resources *containers, size_t n, uint64_t hash)
{
    for (size_t i = 0; i < n; i++) {
        hash = hash_quantities(&containers[i].requests, hash);
        hash = hash_quantities(&containers[i].limits, hash);
        hash = hash_add(hash, containers[i].sidecar);
    }
    return hash_add(hash, n);
}

uint64_t
pod_template_hash(const cJSON *template, const struct pod_spec *spec)
{
    uint64_t hash = hash_string(spec->runtime_class, spec->claims.n);
    VEC_FOR_EACH (claim, &spec->claims) {
        hash = hash_string(claim->name, hash);
        hash = hash_string(claim->claim_name, hash_string(claim->template_name, hash));
    }
    for (size_t i = 0; i < ARRAY_SIZE(container_lists); i++) {
        JSON_FOR_EACH (container, decode_array(template, container_lists[i])) {
            hash = hash_program(container, hash);
        }
    }
    hash = hash_resources(spec->containers.items, spec->containers.n, hash);
    hash = hash_resources(spec->init_containers.items, spec->init_containers.n, hash);
    hash = hash_resources(spec->pod_level, spec->pod_level != NULL, hash);
    return hash_quantities(&spec->overhead, hash);
}

typedef bool member_filter(const struct object_member *member); /* NULL keeps every member. */

static bool
is_own_label(const struct object_member *member)
{
    return !pod_label_is_generated(member->key);
}

/* In a toleration or a gate an empty string means the same as none, and some writers drop it. */
static bool
is_set_field(const struct object_member *member)
{
    return !str_equal(json_string(member->value, ""), "");
}

/* Starts a member of the object that is being printed. */
static void
print_key(const char *key, struct buf *out)
{
    if (out->data[out->length - 1] != '{') {
        buf_add_char(out, ',');
    }
    json_print_string(key, out);
    buf_add_char(out, ':');
}

/* Returns whether it printed any member. */
static bool
print_sorted(const cJSON *object, member_filter *keep, struct buf *out)
{
    bool any = false;
    member_vec members = decode_members(object);
    buf_add_char(out, '{');
    VEC_FOR_EACH (member, &members) {
        if (!keep || keep(member)) {
            print_key(member->key, out);
            json_print(member->value, out);
            any = true;
        }
    }
    buf_add_char(out, '}');
    VEC_DESTROY(&members);
    return any;
}

static void
print_map(const cJSON *parent, const char *key, member_filter *keep, struct buf *out)
{
    const cJSON *map = json_member(parent, key);
    size_t start = out->length;
    if (map) {
        print_key(key, out);
        if (!print_sorted(map, keep, out)) {
            buf_truncate(out, start);
        }
    }
}

static void
print_list(const cJSON *parent, const char *key, struct buf *out)
{
    const cJSON *array = decode_array(parent, key);
    if (json_first(array)) {
        print_key(key, out);
        buf_add_char(out, '[');
        JSON_FOR_EACH (element, array) {
            print_sorted(element, is_set_field, out);
            buf_add_char(out, element->next ? ',' : ']');
        }
    }
}

void
pod_template_print_overlay(const cJSON *template, struct buf *out)
{
    const cJSON *metadata = json_member(template, "metadata");
    const cJSON *spec = json_member(template, "spec");
    buf_add_char(out, '{');
    print_map(metadata, "annotations", NULL, out);
    print_map(metadata, "labels", is_own_label, out);
    print_map(spec, "nodeSelector", NULL, out);
    print_list(spec, "schedulingGates", out);
    print_list(spec, "tolerations", out);
    buf_add_char(out, '}');
}

const char *
pod_template_check(const cJSON *template)
{
    if (!json_is_object(json_member(template, "spec"))) {
        return "spec: must be an object";
    }
    if (!decode_is_string_map(json_get(template, "metadata.labels"))) {
        return "metadata.labels: must be a map of strings";
    }
    if (!decode_is_string_map(json_get(template, "metadata.annotations"))) {
        return "metadata.annotations: must be a map of strings";
    }
    return NULL;
}
