#include "sacct_sizes.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "sacct_values.h"
#include "usher/base/json.h"

/* Totals that do not divide evenly take up to one more pod set than there are resources. */
#define MAX_RESOURCES (MAX_POD_SETS - 1)
#define MAX_TRES 64
#define MIB 1048576.0

/* Old releases of Slurm print this number in place of "gpu". */
#define GPU_PLUGIN_ID "7696487"

/* A kind of trackable resource, and the present row's amount of it. */
struct tres {
    atom_t name;     /* Without a type: "gres/gpu", also for "gres/gpu:a100". */
    atom_t resource; /* NULL if it is not requested. */
    bool chosen;     /* --column has decided on 'resource'. */
    bool seen;
    double total;
    double plain, typed; /* In the present cell. */
};

enum {
    TRES_NODE,
    TRES_CPU,
    TRES_MEMORY,
    TRES_GPU
};

struct sacct_size {
    int32_t n_nodes;
    int64_t totals[MAX_RESOURCES]; /* By the index in 'resources'.  Memory is in MiB. */
    const struct demand *demand;   /* NULL until it is needed. */
};

struct sacct_sizes {
    struct trace *trace;
    VEC(struct tres) kinds;
    VEC(atom_t) resources;
    bool pods_have_quota;
    struct table known; /* Sizes, by (NULL, their text). */
    struct buf text;
    void *owner;
};

/* Returns NULL if there are too many kinds. */
static struct tres *
find_tres(struct sacct_sizes *sizes, const char *name)
{
    VEC_FOR_EACH (tres, &sizes->kinds) {
        if (str_equal(tres->name, name)) {
            return tres;
        }
    }
    if (sizes->kinds.n == MAX_TRES) {
        return NULL;
    }
    const char *resource = str_equal(name, "mem")        ? "memory"
                           : str_equal(name, "gres/gpu") ? "nvidia.com/gpu"
                                                         : name;
    VEC_PUSH(&sizes->kinds,
             (struct tres){rc_atom(sizes->owner, name), .resource = simulated_cluster_resource(
                                                            sizes->trace->cluster, resource)});
    return &sizes->kinds.items[sizes->kinds.n - 1];
}

struct sacct_sizes *
sacct_sizes_create(struct trace *trace)
{
    struct sacct_sizes *sizes = xcalloc(1, sizeof *sizes);
    sizes->trace = trace;
    sizes->owner = rc_new(0);
    sizes->pods_have_quota = simulated_cluster_resource(trace->cluster, "pods");
    for (const char *const *name = STRINGS("node", "cpu", "mem", "gres/gpu"); *name; name++) {
        find_tres(sizes, *name);
    }
    return sizes;
}

void
sacct_sizes_destroy(struct sacct_sizes *sizes)
{
    struct buf names = {0};
    VEC_FOR_EACH (tres, &sizes->kinds) {
        if (tres->seen && !tres->resource && !tres->chosen &&
            str_index(tres->name, STRINGS("node", "billing", "energy"), 3) < 0) {
            buf_separate(&names, ", ");
            buf_add_string(&names, tres->name);
        }
    }
    if (names.length) {
        buf_printf(&sizes->trace->notes,
                   "ignoring %s, which no ClusterQueue has quota for; --column RESOURCE=TRES "
                   "names the resource for one\n",
                   names.data);
    }
    buf_destroy(&names);
    VEC_DESTROY(&sizes->kinds);
    VEC_DESTROY(&sizes->resources);
    table_destroy(&sizes->known);
    buf_destroy(&sizes->text);
    rc_unref(sizes->owner);
    free(sizes);
}

void
sacct_sizes_map(struct sacct_sizes *sizes, const char *resource, const char *tres)
{
    VEC_FOR_EACH (other, &sizes->kinds) {
        if (!other->chosen && str_equal(other->resource, resource)) {
            *other = (struct tres){other->name, .chosen = true};
        }
    }
    struct tres *kind = *tres ? find_tres(sizes, tres) : NULL;
    if (kind) {
        *kind = (struct tres){kind->name, rc_atom(sizes->owner, resource), .chosen = true};
    }
}

static bool
counts_nodes(enum sacct_field field)
{
    return field == FIELD_ALLOC_NODES || field == FIELD_N_NODES || field == FIELD_REQ_NODES;
}

bool
sacct_sizes_are_given(const struct sacct_sizes *sizes, const struct sacct_table *table)
{
    bool nodes_count = sizes->pods_have_quota || sizes->kinds.items[TRES_NODE].resource;
    for (enum sacct_field field = FIELD_ALLOC_TRES; field < N_FIELDS; field++) {
        if (table->numbers[field] && (nodes_count || !counts_nodes(field))) {
            return true;
        }
    }
    return false;
}

static double
count_nodes(const struct sacct_sizes *sizes)
{
    return MAX(round(sizes->kinds.items[TRES_NODE].total), 1);
}

/* Adds 'amount' of 'name', which may end in a type, and is overwritten. */
static bool
add_amount(struct sacct_sizes *sizes, char *name, double amount)
{
    for (const char *c = name; *c; c++) {
        if (!isgraph((unsigned char) *c)) {
            return false;
        }
    }
    char *type = strchr(name, ':');
    if (type) {
        *type = '\0';
    }
    struct tres *tres = find_tres(sizes, name);
    if (tres) {
        *(type ? &tres->typed : &tres->plain) += amount;
    }
    return *name;
}

/* Like "mem=64G".  Memory with no suffix is in MiB. */
static bool
read_tres(struct sacct_sizes *sizes, char *item)
{
    char *name = strsep(&item, "=");
    double amount;
    const char *rest =
        item ? sacct_parse_amount(item, str_equal(name, "mem") ? MIB : 1, &amount) : NULL;
    return rest && !*rest && add_amount(sizes, name, amount);
}

/* Like "gpu", "gpu:2", "gpu:v100:2" or "PER_JOB:gpu:2".  A request is for each node. */
static bool
read_gres(struct sacct_sizes *sizes, char *item, bool is_request)
{
    bool per_node = is_request && !str_has_prefix(item, "PER_JOB:");
    if (str_has_prefix(item, "PER_") || str_has_prefix(item, "gres:")) {
        strsep(&item, ":");
    }
    if (!item) {
        return false;
    }
    char *last = strrchr(item, ':'), name[128];
    double amount;
    const char *rest = last ? sacct_parse_amount(last + 1, 1, &amount) : NULL;
    if (rest && !*rest) {
        *last = '\0';
    } else {
        amount = 1;
    }
    snprintf(name, sizeof name, "gres/%.100s", str_equal(item, GPU_PLUGIN_ID) ? "gpu" : item);
    return add_amount(sizes, name, amount * (per_node ? count_nodes(sizes) : 1));
}

static bool
read_list(struct sacct_sizes *sizes, enum sacct_field field, const char *text)
{
    buf_truncate(&sizes->text, 0);
    buf_add_string(&sizes->text, text);
    bool is_tres = field == FIELD_ALLOC_TRES || field == FIELD_REQ_TRES;
    for (char *rest = sizes->text.data, *item; (item = strsep(&rest, ","));) {
        if (!(is_tres ? read_tres(sizes, item) : read_gres(sizes, item, field == FIELD_REQ_GRES))) {
            return false;
        }
    }
    return true;
}

/* "4Gn" is for each node, "4000Mc" for each CPU, and "64G" for the job.  "0?" is unknown. */
static bool
read_memory(struct sacct_sizes *sizes, const char *text)
{
    double amount;
    const char *rest = sacct_parse_amount(text, MIB, &amount);
    if (!rest || (*rest && (rest[1] || !strchr("nc?", *rest)))) {
        return false;
    }
    double n_cpus = MAX(sizes->kinds.items[TRES_CPU].total, count_nodes(sizes));
    sizes->kinds.items[TRES_MEMORY].plain = amount * (*rest == 'n'   ? count_nodes(sizes)
                                                      : *rest == 'c' ? n_cpus
                                                                     : 1);
    return true;
}

static bool
read_field(struct sacct_sizes *sizes, enum sacct_field field, const char *text)
{
    if (field == FIELD_REQ_MEM) {
        return read_memory(sizes, text);
    }
    if (field == FIELD_ALLOC_TRES || field == FIELD_REQ_TRES || field == FIELD_ALLOC_GRES ||
        field == FIELD_REQ_GRES) {
        return read_list(sizes, field, text);
    }
    struct tres *tres = &sizes->kinds.items[counts_nodes(field) ? TRES_NODE : TRES_CPU];
    const char *rest = sacct_parse_amount(text, 1, &tres->plain);
    return rest && !*rest;
}

/* The first field that gives a kind decides its total.  A count with no type includes the types. */
static bool
take_totals(struct sacct_sizes *sizes)
{
    bool in_range = true;
    VEC_FOR_EACH (tres, &sizes->kinds) {
        tres->total = tres->total ? tres->total : tres->plain ? tres->plain : tres->typed;
        tres->plain = tres->typed = 0;
        tres->seen |= tres->total > 0;
        in_range &= !tres->resource || tres->total <= 0x1p62;
    }
    return in_range && count_nodes(sizes) <= INT32_MAX;
}

static struct sacct_size *
intern_size(struct sacct_sizes *sizes, const struct sacct_size *size)
{
    buf_truncate(&sizes->text, 0);
    buf_printf(&sizes->text, "%" PRId32, size->n_nodes);
    for (size_t i = 0; i < MIN(sizes->resources.n, MAX_RESOURCES); i++) {
        buf_printf(&sizes->text, " %" PRId64, size->totals[i]);
    }
    struct sacct_size *known = table_find(&sizes->known, NULL, atom_find(sizes->text.data));
    if (!known) {
        known = rc_copy(sizes->owner, size, 1, sizeof *size);
        table_put(&sizes->known, NULL, rc_atom(sizes->owner, sizes->text.data), known);
    }
    return known;
}

enum sacct_field
sacct_sizes_read(struct sacct_sizes *sizes, const struct sacct_table *table,
                 struct sacct_size **size)
{
    VEC_FOR_EACH (tres, &sizes->kinds) {
        tres->total = 0;
    }
    for (enum sacct_field field = FIELD_ALLOC_TRES; field < N_FIELDS; field++) {
        const char *text = sacct_table_cell(table, field);
        if (!sacct_is_absent(text) && !(read_field(sizes, field, text) && take_totals(sizes))) {
            return field;
        }
    }
    struct sacct_size read = {.n_nodes = (int32_t) count_nodes(sizes)};
    bool takes_quota = sizes->pods_have_quota;
    VEC_FOR_EACH (tres, &sizes->kinds) {
        size_t i = VEC_INDEX(&sizes->resources, tres->resource);
        if (tres->resource && tres->total && i < MAX_RESOURCES) {
            if (i == sizes->resources.n) {
                VEC_PUSH(&sizes->resources, tres->resource);
            }
            double unit = str_equal(tres->resource, "memory") ? MIB : 1;
            read.totals[i] = amount_add(read.totals[i], llround(tres->total / unit));
            takes_quota = true;
        }
    }
    *size = takes_quota ? intern_size(sizes, &read) : NULL;
    return FIELD_OTHER;
}

/* Adds the pods from 'first' on that are alike, and returns the next pod.  The earlier pods take
 * what does not divide evenly, so the totals are exact. */
static int64_t
add_pod_set(const struct sacct_sizes *sizes, const struct sacct_size *size, int64_t first,
            cJSON *sets)
{
    int64_t end = size->n_nodes;
    char *name = xasprintf("set-%zu", json_count(sets));
    cJSON *set = json_add_object(sets, NULL);
    json_adopt_string(set, "name", name);
    cJSON *containers = json_add_array(json_ensure(set, "template.spec"), "containers");
    cJSON *requests = json_ensure(json_add_object(containers, NULL), "resources.requests");
    for (size_t i = 0; i < sizes->resources.n; i++) {
        atom_t resource = sizes->resources.items[i];
        int64_t n_larger = size->totals[i] % size->n_nodes;
        int64_t amount = size->totals[i] / size->n_nodes + (first < n_larger);
        end = first < n_larger ? MIN(end, n_larger) : end;
        if (amount) {
            json_adopt_string(
                requests, resource,
                xasprintf("%" PRId64 "%s", amount, str_equal(resource, "memory") ? "Mi" : ""));
        }
    }
    json_add_int(set, "count", end - first);
    return end;
}

/* Returns NULL if the components need more pod sets than a Workload can have. */
static const struct demand *
make_demand(struct sacct_sizes *sizes, struct sacct_size *const *components, size_t n)
{
    cJSON *sets = json_new_array();
    for (size_t i = 0; i < n && json_count(sets) <= MAX_POD_SETS; i++) {
        for (int64_t pod = 0; pod < components[i]->n_nodes;) {
            pod = add_pod_set(sizes, components[i], pod, sets);
        }
    }
    char *text = json_count(sets) <= MAX_POD_SETS ? json_to_string(sets) : NULL;
    const struct demand *demand = text ? trace_demand(sizes->trace, text) : NULL;
    free(text);
    json_free(sets);
    return demand;
}

const struct demand *
sacct_sizes_demand(struct sacct_sizes *sizes, struct sacct_size *const *components, size_t n)
{
    struct sacct_size *size = components[0];
    if (n > 1) {
        const struct demand *demand = make_demand(sizes, components, n);
        if (demand) {
            return demand;
        }
        struct sacct_size sum = {0};
        for (size_t i = 0; i < n; i++) {
            sum.n_nodes = (int32_t) MIN((int64_t) sum.n_nodes + components[i]->n_nodes, INT32_MAX);
            for (size_t j = 0; j < MAX_RESOURCES; j++) {
                sum.totals[j] = amount_add(sum.totals[j], components[i]->totals[j]);
            }
        }
        size = intern_size(sizes, &sum);
    }
    if (!size->demand) {
        size->demand = make_demand(sizes, &size, 1);
    }
    return size->demand;
}
