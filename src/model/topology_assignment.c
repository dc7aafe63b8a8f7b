#include "topology_assignment.h"

#include <stdio.h>
#include <string.h>

#include "decode.h"
#include "usher/model/names.h"

#define MAX_RUNS 1000
#define MAX_RUN_LENGTH 100000
#define MAX_LISTED_VALUES 250000 /* A megabyte of slices could list as hundreds. */
#define MAX_VALUE_SIZE 254       /* With its NUL. */

/* Returns the number of domains in 'run', or 0 if its lists disagree about that.  A run of several
 * domains must list the values of some level, so that a short text cannot declare millions. */
static size_t
run_length(const cJSON *run, size_t n_levels)
{
    size_t n = (size_t) MAX(json_int(run, "domainCount", 0), 0);
    const cJSON *levels = decode_array(run, "valuesPerLevel");
    bool listed = false;
    JSON_FOR_EACH (level, levels) {
        if (!json_string(level, "universal")) {
            if (json_count(decode_array(level, "individual.roots")) != n) {
                return 0;
            }
            listed = true;
        }
    }
    bool counted = json_get(run, "podCounts.universal") ||
                   json_count(decode_array(run, "podCounts.individual")) == n;
    return json_count(levels) == n_levels && counted && (listed || n == 1) ? n : 0;
}

/* Fills in one level of 'n' domains, which is every 'levels.n'th element of 'values'. */
static bool
decode_level(struct placement *placement, const cJSON *level, size_t n, atom_t *values)
{
    atom_t universal = rc_atom(placement, json_string(level, "universal"));
    if (universal) {
        for (size_t i = 0; i < n; i++) {
            values[i * placement->levels.n] = universal;
        }
        return true;
    }
    const char *prefix = str_or(json_string(level, "individual.prefix"), "");
    const char *suffix = str_or(json_string(level, "individual.suffix"), "");
    size_t i = 0;
    JSON_FOR_EACH (root, json_get(level, "individual.roots")) {
        char value[MAX_VALUE_SIZE];
        const char *text = json_string(root, "");
        if (!text ||
            snprintf(value, sizeof value, "%s%s%s", prefix, text, suffix) >= MAX_VALUE_SIZE) {
            return false;
        }
        values[i++ * placement->levels.n] = rc_atom(placement, value);
    }
    return true;
}

static bool
decode_run(struct placement *placement, const cJSON *run, size_t n, atom_t *values, int32_t *counts)
{
    JSON_FOR_EACH (level, json_get(run, "valuesPerLevel")) {
        if (!decode_level(placement, level, n, values++)) {
            return false;
        }
    }
    const cJSON *universal = json_get(run, "podCounts.universal");
    const cJSON *count = universal ? universal : json_first(json_get(run, "podCounts.individual"));
    for (size_t i = 0; i < n; i++, count = universal ? universal : count->next) {
        counts[i] = json_int32(count, "", -1);
        if (counts[i] < 0) {
            return false;
        }
    }
    return true;
}

static const char *
decode_domains(struct placement *placement, const cJSON *json)
{
    size_t n_levels = placement->levels.n;
    if (!n_levels || n_levels > MAX_LEVELS || n_levels != json_count(json_member(json, "levels"))) {
        return "levels: must list 1 to 16 node labels";
    }
    const cJSON *runs = decode_array(json, "slices");
    JSON_FOR_EACH (run, runs) {
        size_t n = run_length(run, n_levels);
        if (!n) {
            return "slices: each needs a value for every level and a pod count, for every domain";
        }
        placement->n_domains += n;
    }

    atom_t *values = rc_array(placement, placement->n_domains * n_levels, sizeof *values);
    int32_t *counts = rc_array(placement, placement->n_domains, sizeof *counts);
    placement->values = values;
    placement->counts = counts;
    JSON_FOR_EACH (run, runs) {
        size_t n = run_length(run, n_levels);
        if (!decode_run(placement, run, n, values, counts)) {
            return "slices: a value is not a label's, or a pod count is negative";
        }
        values += n * n_levels;
        counts += n;
    }
    return NULL;
}

const struct placement *
placement_decode(const cJSON *json, const char **error)
{
    struct placement *placement = rc_new(sizeof *placement);
    decode_atoms(placement, json_member(json, "levels"), "", &placement->levels);
    *error = decode_domains(placement, json);
    if (*error) {
        rc_unref(placement);
        return NULL;
    }
    return placement;
}

static size_t
common_prefix(const char *a, const char *b)
{
    size_t n = 0;
    while (a[n] && a[n] == b[n]) {
        n++;
    }
    return n;
}

static size_t
common_suffix(const char *a, const char *b)
{
    size_t a_length = strlen(a), b_length = strlen(b), n = 0;
    while (n < MIN(a_length, b_length) && a[a_length - 1 - n] == b[b_length - 1 - n]) {
        n++;
    }
    return n;
}

static void
add_substring(cJSON *parent, const char *key, const char *text, size_t length)
{
    if (length || !key) {
        json_adopt_string(parent, key, xstrndup(text, length));
    }
}

/* Encodes 'n' values that lie 'stride' apart, and returns whether it listed them one by one. */
static bool
encode_level(const atom_t *values, size_t n, size_t stride, bool must_list, cJSON *json)
{
    size_t length = strlen(values[0]), prefix = length, suffix = length, shortest = length;
    bool universal = !must_list;
    for (size_t i = 1; i < n; i++) {
        atom_t value = values[i * stride];
        if (value != values[0]) {
            universal = false;
            prefix = MIN(prefix, common_prefix(values[0], value));
            suffix = MIN(suffix, common_suffix(values[0], value));
            shortest = MIN(shortest, strlen(value));
        }
    }
    if (universal) {
        json_add_string(json, "universal", values[0]);
        return false;
    }
    prefix = MIN(prefix, shortest - suffix);
    cJSON *individual = json_add_object(json, "individual");
    add_substring(individual, "prefix", values[0], prefix);
    add_substring(individual, "suffix", values[0] + length - suffix, suffix);
    cJSON *roots = json_add_array(individual, "roots");
    for (size_t i = 0; i < n; i++) {
        atom_t value = values[i * stride];
        add_substring(roots, NULL, value + prefix, strlen(value) - prefix - suffix);
    }
    return true;
}

static void
encode_counts(const int32_t *counts, size_t n, cJSON *json)
{
    size_t n_equal = 1;
    while (n_equal < n && counts[n_equal] == counts[0]) {
        n_equal++;
    }
    if (n_equal == n) {
        json_add_int(json, "universal", counts[0]);
        return;
    }
    cJSON *array = json_add_array(json, "individual");
    for (size_t i = 0; i < n; i++) {
        json_add_int(array, NULL, counts[i]);
    }
}

/* Appends the domains from 'start' up to 'end' to 'runs', as one run if one can hold them. */
static void
encode_range(const struct placement *placement, size_t start, size_t end, cJSON *runs)
{
    size_t n_levels = placement->levels.n;
    for (; start < end; start += MAX_RUN_LENGTH) {
        size_t n = MIN(end - start, MAX_RUN_LENGTH);
        cJSON *run = json_add_object(runs, NULL);
        json_add_int(run, "domainCount", (int64_t) n);
        cJSON *levels = json_add_array(run, "valuesPerLevel");
        bool listed = false;
        for (size_t i = 0; i < n_levels; i++) {
            /* run_length() refuses several domains without a list, even if they are all equal. */
            bool must_list = n > 1 && !listed && i + 1 == n_levels;
            listed |= encode_level(&placement->values[start * n_levels + i], n, n_levels, must_list,
                                   json_add_object(levels, NULL));
        }
        encode_counts(&placement->counts[start], n, json_add_object(run, "podCounts"));
    }
}

struct hostname {
    atom_t name;
    size_t shared; /* The length of the longest prefix that another name has too. */
};

static int
compare_hosts(const void *a, const void *b)
{
    return strcmp((*(struct hostname *const *) a)->name, (*(struct hostname *const *) b)->name);
}

static struct hostname *
list_hosts(const struct placement *placement)
{
    size_t n = placement->n_domains;
    struct hostname *hosts = xcalloc(n, sizeof *hosts);
    struct hostname **sorted = xcalloc(n, sizeof *sorted);
    for (size_t i = 0; i < n; i++) {
        hosts[i].name = placement->values[i];
        sorted[i] = &hosts[i];
    }
    qsort(sorted, n, sizeof *sorted, compare_hosts);
    for (size_t i = 1; i < n; i++) {
        sorted[i]->shared = common_prefix(sorted[i - 1]->name, sorted[i]->name);
        sorted[i - 1]->shared = MAX(sorted[i - 1]->shared, sorted[i]->shared);
    }
    free(sorted);
    return hosts;
}

/* A host's pool is the longest shared prefix of its name that ends in one of its first 'depth'
 * dashes.  Returns its length, and raises '*deepest' to the number of dashes in it. */
static size_t
pool_length(const struct hostname *host, size_t depth, size_t *deepest)
{
    size_t length = 0, dashes = 0;
    for (size_t i = 0; i < host->shared && dashes < depth; i++) {
        if (host->name[i] == '-') {
            length = i + 1;
            dashes++;
        }
    }
    *deepest = MAX(*deepest, dashes);
    return length;
}

typedef VEC(size_t) index_vec;

/* Lists where each run of hosts of one pool ends, and returns the most dashes in any pool. */
static size_t
find_runs(const struct hostname *hosts, size_t n, size_t depth, index_vec *ends)
{
    size_t deepest = 0, previous = pool_length(&hosts[0], depth, &deepest);
    ends->n = 0;
    for (size_t i = 1; i < n; i++) {
        size_t length = pool_length(&hosts[i], depth, &deepest);
        if (length != previous || memcmp(hosts[i].name, hosts[i - 1].name, length) != 0) {
            VEC_PUSH(ends, i);
        }
        previous = length;
    }
    VEC_PUSH(ends, n);
    return deepest;
}

/* Returns one run for each stretch of hosts from one pool, or NULL if that makes only one run. */
static cJSON *
encode_by_pool(const struct placement *placement)
{
    struct hostname *hosts = list_hosts(placement);
    index_vec ends = {0};
    size_t depth = SIZE_MAX;
    do {
        depth = find_runs(hosts, placement->n_domains, depth, &ends) - 1;
    } while (ends.n + placement->n_domains / MAX_RUN_LENGTH > MAX_RUNS && ends.n > 1);

    cJSON *runs = ends.n > 1 ? json_new_array() : NULL;
    for (size_t i = 0; runs && i < ends.n; i++) {
        encode_range(placement, i ? ends.items[i - 1] : 0, ends.items[i], runs);
    }
    VEC_DESTROY(&ends);
    free(hosts);
    return runs;
}

static size_t
printed_size(const cJSON *json)
{
    char *text = json_to_string(json);
    size_t size = strlen(text);
    free(text);
    return size;
}

cJSON *
placement_encode(const struct placement *placement)
{
    cJSON *json = json_new_object();
    cJSON *levels = json_add_array(json, "levels");
    VEC_FOR_EACH (level, &placement->levels) {
        json_add_string(levels, NULL, *level);
    }
    cJSON *runs = json_add_array(json, "slices");
    encode_range(placement, 0, placement->n_domains, runs);

    if (placement->n_domains > 1 && placement->levels.n == 1 &&
        str_equal(placement->levels.items[0], LABEL_HOSTNAME)) {
        cJSON *split = encode_by_pool(placement);
        if (split && printed_size(split) <= printed_size(runs)) {
            json_set(json, "slices", split);
        } else {
            json_free(split);
        }
    }
    return json;
}

static bool
decode_listed_domains(struct placement *placement, const cJSON *domains)
{
    size_t n_levels = placement->levels.n;
    placement->n_domains = json_count(domains);
    atom_t *values = rc_array(placement, placement->n_domains * n_levels, sizeof *values);
    int32_t *counts = rc_array(placement, placement->n_domains, sizeof *counts);
    placement->values = values;
    placement->counts = counts;
    JSON_FOR_EACH (domain, domains) {
        *counts = json_int32(domain, "count", -1);
        if (*counts++ < 0 || json_count(decode_array(domain, "values")) != n_levels) {
            return false;
        }
        JSON_FOR_EACH (value, json_get(domain, "values")) {
            *values = rc_atom(placement, json_string(value, ""));
            if (!*values++) {
                return false;
            }
        }
    }
    return true;
}

const char *
placement_to_slices(cJSON *json)
{
    const cJSON *domains = decode_array(json, "domains");
    if (!domains) {
        return NULL;
    }
    struct placement *placement = rc_new(sizeof *placement);
    decode_atoms(placement, json_member(json, "levels"), "", &placement->levels);
    bool is_valid = placement->levels.n && placement->levels.n <= MAX_LEVELS &&
                    decode_listed_domains(placement, domains);
    if (is_valid) {
        cJSON *sliced = placement_encode(placement);
        json_set(json, "slices", json_copy(json_member(sliced, "slices")));
        json_remove(json, "domains");
        json_free(sliced);
    }
    rc_unref(placement);
    return is_valid ? NULL
                    : "topologyAssignment: needs 1 to 16 levels, and in each domain a count and "
                      "one value for each level";
}

const char *
placement_to_domain_list(cJSON *json)
{
    const char *error = NULL;
    const struct placement *placement = placement_decode(json, &error);
    if (placement && placement->n_domains * placement->levels.n > MAX_LISTED_VALUES) {
        error = "slices: too many domains to list";
    } else if (placement) {
        cJSON *domains = json_set(json, "domains", json_new_array());
        const atom_t *value = placement->values;
        for (size_t i = 0; i < placement->n_domains; i++) {
            cJSON *domain = json_add_object(domains, NULL);
            cJSON *values = json_add_array(domain, "values");
            for (size_t level = 0; level < placement->levels.n; level++) {
                json_add_string(values, NULL, *value++);
            }
            json_add_int(domain, "count", placement->counts[i]);
        }
        json_remove(json, "slices");
    }
    rc_unref(placement);
    return error;
}

static bool
same_bytes(const void *a, const void *b, size_t size)
{
    return !size || !memcmp(a, b, size);
}

bool
placement_equal(const struct placement *a, const struct placement *b)
{
    if (!a || !b || a == b) {
        return a == b;
    }
    return a->levels.n == b->levels.n && a->n_domains == b->n_domains &&
           same_bytes(a->levels.items, b->levels.items, a->levels.n * sizeof(atom_t)) &&
           same_bytes(a->values, b->values, a->n_domains * a->levels.n * sizeof(atom_t)) &&
           same_bytes(a->counts, b->counts, a->n_domains * sizeof(int32_t));
}
