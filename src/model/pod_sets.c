#include "usher/model/pod_sets.h"

#include <string.h>

#include "decode.h"
#include "pod_template.h"
#include "topology_request.h"
#include "usher/model/intern.h"

/* Pod sets and their items in one allocation. */
struct stored_sets {
    struct pod_sets sets;
    struct pod_set items[];
};

#define DEFAULT_GRACE_SECONDS 30

#define FAIL(sets, format, ...)                                                                    \
    error_set_once(sets, &(sets)->error, "spec.podSets[%zu]." format, (sets)->n, ##__VA_ARGS__)

static struct stored_sets *
start_sets(size_t n)
{
    bool ok = n >= 1 && n <= MAX_POD_SETS;
    struct stored_sets *stored =
        rc_new(sizeof *stored + MIN(n, MAX_POD_SETS) * sizeof *stored->items);
    stored->sets.items = stored->items;
    if (!ok) {
        stored->sets.error =
            rc_printf(stored, "spec.podSets: must have 1 to %d pod sets, not %zu", MAX_POD_SETS, n);
    }
    return stored;
}

static void
check_set(struct pod_sets *sets, const struct pod_set_source *source, const struct pod_set *set)
{
    const char *cause = pod_template_check(source->template);
    if (cause) {
        FAIL(sets, "template.%s", cause);
    } else if (set->spec->error) {
        FAIL(sets, "template.spec.%s", set->spec->error);
    } else if (pod_sets_find(sets, set->name)) {
        FAIL(sets, "name: \"%s\" is listed twice", set->name);
    } else if (source->count < 0) {
        FAIL(sets, "count: must not be negative");
    } else if (source->min_count < 0) {
        FAIL(sets, "minCount: must not be negative");
    }
}

static usec_t
read_grace_period(const cJSON *template)
{
    int64_t seconds =
        json_int(template, "spec.terminationGracePeriodSeconds", DEFAULT_GRACE_SECONDS);
    return MIN(MAX(seconds, 0), INT32_MAX) * USEC_SECOND;
}

static void
add_set(struct stored_sets *stored, const struct pod_set_source *source)
{
    struct pod_set *set = &stored->items[stored->sets.n];
    set->name = rc_atom(stored, str_or(source->name, "main"));
    set->count = MAX(source->count, 0);
    set->min_count = MAX(0, MIN(source->min_count, set->count));
    set->grace_period = read_grace_period(source->template);
    set->spec = rc_adopt(stored, pod_spec_decode(json_member(source->template, "spec")));
    set->topology = rc_adopt(stored, topology_request_intern(&source->topology));
    set->containers_hash = pod_template_hash(source->template, set->spec);

    struct buf overlay = {0};
    pod_template_print_overlay(source->template, &overlay);
    set->overlay = rc_adopt_string(stored, buf_steal(&overlay));

    check_set(&stored->sets, source, set);
    stored->sets.n++;
}

static const struct pod_sets *
finish_sets(struct stored_sets *stored)
{
    struct buf key = intern_key("sets");
    intern_key_pointer(&key, stored->sets.error);
    VEC_FOR_EACH (set, &stored->sets) {
        intern_key_pointer(&key, set->name);
        intern_key_number(&key, (uint32_t) set->count);
        intern_key_number(&key, (uint32_t) set->min_count);
        intern_key_number(&key, (uint64_t) set->grace_period);
        intern_key_pointer(&key, set->spec);
        intern_key_pointer(&key, set->topology);
        intern_key_number(&key, set->containers_hash);
        intern_key_pointer(&key, set->overlay);
    }
    return intern_object(stored, &key);
}

const struct pod_sets *
pod_sets_create(const struct pod_set_source *sources, size_t n)
{
    struct stored_sets *stored = start_sets(n);
    for (size_t i = 0; i < MIN(n, MAX_POD_SETS); i++) {
        add_set(stored, &sources[i]);
    }
    return finish_sets(stored);
}

const struct pod_sets *
pod_sets_decode(const cJSON *array)
{
    array = decode_array(array, "");
    struct stored_sets *stored = start_sets(json_count(array));
    void *scratch = rc_new(0);
    JSON_FOR_EACH (json, array) {
        if (stored->sets.n == MAX_POD_SETS) {
            break;
        }
        struct pod_set_source source = {
            .name = decode_text(json, "name"),
            .count = json_int32(json, "count", 1),
            .min_count = json_int32(json, "minCount", 0),
            .template = json_member(json, "template"),
        };
        atom_t error = topology_request_decode(scratch, json_member(json, "topologyRequest"),
                                               &source.topology);
        if (error) {
            FAIL(&stored->sets, "topologyRequest.%s", error);
        }
        add_set(stored, &source);
    }
    rc_unref(scratch);
    return finish_sets(stored);
}

usec_t
pod_sets_grace_period(const struct pod_sets *sets)
{
    usec_t longest = 0;
    VEC_FOR_EACH (set, sets) {
        longest = MAX(longest, set->grace_period);
    }
    return longest;
}

const struct pod_set *
pod_sets_find(const struct pod_sets *sets, atom_t name)
{
    return VEC_FIND(sets, name, name);
}

void
reclaimable_init(void *owner, const struct reclaimable *entries, size_t n,
                 reclaimable_span *reclaimable)
{
    VEC(struct reclaimable) kept = {0};
    for (size_t i = 0; i < n; i++) {
        if (entries[i].pod_set && entries[i].count > 0) {
            VEC_PUSH(&kept, entries[i]);
        }
    }
    VEC_SORT(&kept, atom_compare);
    *reclaimable = (reclaimable_span){rc_copy(owner, kept.items, kept.n, sizeof *entries), kept.n};
    VEC_DESTROY(&kept);
}

int32_t
reclaimable_get(const reclaimable_span *reclaimable, atom_t pod_set)
{
    for (size_t i = 0; reclaimable && i < reclaimable->n; i++) {
        if (reclaimable->items[i].pod_set == pod_set) {
            return reclaimable->items[i].count;
        }
    }
    return 0;
}

bool
reclaimable_equal(const reclaimable_span *a, const reclaimable_span *b)
{
    for (size_t i = 0; a->n == b->n && i < a->n; i++) {
        if (a->items[i].pod_set != b->items[i].pod_set || a->items[i].count != b->items[i].count) {
            return false;
        }
    }
    return a->n == b->n;
}
