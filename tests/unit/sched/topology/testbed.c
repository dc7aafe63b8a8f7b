#include "testbed.h"

#include <string.h>

#include "testbed_devices.h"
#include "unit/test.h"
#include "usher/base/json.h"

cJSON *
testbed_json(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    cJSON *json = json_parse_string(text);
    free(text);
    assert_non_null(json);
    return json;
}

atom_t
testbed_atom(struct testbed *testbed, const char *string)
{
    return rc_atom(testbed->kept, string);
}

atom_span
testbed_split(struct testbed *testbed, const char *text, const char *separators)
{
    atom_t *words = rc_array(testbed->kept, strlen(text), sizeof *words);
    size_t n = 0;
    char *copy = xstrdup(text);
    char *rest = NULL;
    for (char *word = strtok_r(copy, separators, &rest); word;
         word = strtok_r(NULL, separators, &rest)) {
        words[n++] = testbed_atom(testbed, word);
    }
    free(copy);
    return (atom_span){words, n};
}

struct testbed *
testbed_create(const char *levels)
{
    struct testbed *testbed = xcalloc(1, sizeof *testbed);
    testbed->topo = topo_create();
    testbed->kept = rc_new(0);

    cJSON *json = testbed_json("{'metadata': {'name': 'net'}, 'spec': {'levels': []}}");
    atom_span names = testbed_split(testbed, levels, " ");
    VEC_FOR_EACH (name, &names) {
        json_add(json_edit(json, "spec.levels"), NULL, testbed_json("{'nodeLabel': '%s'}", *name));
    }
    const struct topology *topology = topology_decode(json);
    topo_set_topology(testbed->topo, topology->meta.name, topology);
    rc_unref(topology);
    json_free(json);

    testbed_flavor(testbed, "gpu", "'nodeLabels': {'site': 'here'}");
    return testbed;
}

void
testbed_destroy(struct testbed *testbed)
{
    assert_int_equal(topo_recount(testbed->topo), 0);
    VEC_FOR_EACH (charge, &testbed->charges) {
        topo_remove_charge(testbed->topo, *charge);
    }
    VEC_DESTROY(&testbed->charges);
    table_destroy(&testbed->needs);
    topo_destroy(testbed->topo);
    rc_unref(testbed->kept);
    free(testbed);
}

void
testbed_flavor(struct testbed *testbed, const char *name, const char *spec)
{
    cJSON *json = testbed_json("{'metadata': {'name': '%s'}, 'spec': {'topologyName': 'net', %s}}",
                               name, spec);
    testbed->flavor = rc_adopt(testbed->kept, flavor_decode(json));
    topo_set_flavor(testbed->topo, testbed->flavor->meta.name, testbed->flavor);
    json_free(json);
}

void
testbed_set_node(struct testbed *testbed, const struct testbed_node *node)
{
    const atom_t *path = testbed_split(testbed, node->path, "/").items;
    cJSON *json = testbed_json(
        "{'metadata': {'name': '%s', 'labels':"
        "  {'site': 'here', 'block': '%s', 'rack': '%s', '" HOST "': '%s', 'pool': '%s'}},"
        " 'spec': {'unschedulable': %s, 'taints': []},"
        " 'status': {'allocatable': {'gpu': '%d', 'cpu': '%d', 'pods': '%d'},"
        "  'conditions': [{'type': 'Ready', 'status': '%s'}]}}",
        path[2], path[0], path[1], str_or(node->hostname, path[2]), str_or(node->pool, "main"),
        node->cordoned ? "true" : "false", node->gpus, node->cpus, node->pods ? node->pods : 110,
        node->not_ready ? "False" : "True");
    if (node->taint) {
        json_add(json_edit(json, "spec.taints"), NULL,
                 testbed_json("{'key': '%s', 'effect': 'NoSchedule'}", node->taint));
    }

    const struct node *decoded = node_decode(json);
    topo_set_node(testbed->topo, decoded->meta.name, decoded);
    rc_unref(decoded);
    json_free(json);
}

void
testbed_remove_node(struct testbed *testbed, const char *name)
{
    topo_set_node(testbed->topo, testbed_atom(testbed, name), NULL);
}

void
testbed_nodes(struct testbed *testbed, const char *nodes)
{
    atom_span words = testbed_split(testbed, nodes, " =");
    for (size_t i = 0; i < words.n; i += 2) {
        TESTBED_NODE(testbed, words.items[i], .gpus = (int) strtol(words.items[i + 1], NULL, 10));
    }
}

static const struct pod_spec *
decode_spec(struct testbed *testbed, const struct testbed_set *set)
{
    cJSON *json =
        testbed_json("{'containers': [{'resources': {'requests': {'gpu': '%d', 'cpu': '%d'}}}]}",
                     set->gpus, set->cpus);
    if (!set->gpus && !set->cpus) {
        json_set(json, "containers", testbed_json("[{}]"));
    }
    if (set->devices && !strchr(set->devices, '@')) {
        json_add(json, "resourceClaims",
                 testbed_json("[{'name': 'c', 'resourceClaimTemplateName': 't'}]"));
    }
    if (set->pool) {
        json_add(json, "nodeSelector", testbed_json("{'pool': '%s'}", set->pool));
    }
    if (set->tolerates) {
        json_add(json, "tolerations",
                 testbed_json("[{'key': '%s', 'operator': 'Exists'}]", set->tolerates));
    }
    if (set->avoids) {
        json_add(json_ensure(json, "affinity.nodeAffinity"),
                 "requiredDuringSchedulingIgnoredDuringExecution",
                 testbed_json("{'nodeSelectorTerms': [{'matchExpressions':"
                              " [{'key': 'pool', 'operator': 'NotIn', 'values': ['%s']}]}]}",
                              set->avoids));
    }
    const struct pod_spec *spec = rc_adopt(testbed->kept, pod_spec_decode(json));
    json_free(json);
    assert_null(spec->error);
    return spec;
}

static const struct pod_usage *
usage_of(struct testbed *testbed, const struct pod_spec *spec)
{
    return rc_adopt(testbed->kept, pod_usage_compute(spec));
}

void
testbed_other_pod(struct testbed *testbed, const char *node, int gpus, int delta)
{
    const struct pod_spec *spec = decode_spec(testbed, &(struct testbed_set){.gpus = gpus});
    topo_count_pod(testbed->topo, testbed_atom(testbed, node), usage_of(testbed, spec), delta);
}

static const struct topology_request *
request_of(struct testbed *testbed, const struct testbed_set *set)
{
    struct topology_request *request = rc_array(testbed->kept, 1, sizeof *request);
    request->mode = set->required    ? TOPOLOGY_REQUIRED
                    : set->preferred ? TOPOLOGY_PREFERRED
                                     : TOPOLOGY_UNSET;
    request->level = testbed_atom(testbed, str_or(set->required, set->preferred));
    request->group = testbed_atom(testbed, set->group);
    for (size_t i = 0; i < MAX_SLICE_LAYERS && set->layers[i].level; i++) {
        request->layers[request->n_layers++] =
            (struct slice_layer){testbed_atom(testbed, set->layers[i].level), set->layers[i].size};
    }
    return request;
}

struct testbed_job *
testbed_job(struct testbed *testbed, const struct testbed_set *sets, size_t n)
{
    struct demand *demand = rc_new(sizeof *demand);
    struct pod_demand *items = rc_array(demand, n, sizeof *items);
    *demand = (struct demand){items, n};

    struct testbed_job *job = rc_array(testbed->kept, 1, sizeof *job);
    job->demand = rc_adopt(testbed->kept, demand);
    job->name = rc_printf(testbed->kept, "job%zu", testbed->n_jobs++);
    job->request.n = n;
    for (size_t i = 0; i < n; i++) {
        const struct pod_spec *spec = decode_spec(testbed, &sets[i]);
        items[i] = (struct pod_demand){.name = rc_printf(demand, "s%zu", i),
                                       .count = sets[i].count,
                                       .node = usage_of(testbed, spec)->amounts,
                                       .spec = spec,
                                       .topology = request_of(testbed, &sets[i]),
                                       .devices = testbed_needs(testbed, sets[i].devices)};
        job->request.sets[i] = (struct topo_pod_set){
            &items[i], testbed_atom(testbed, str_or(sets[i].flavor, "gpu")), sets[i].count};
    }
    return job;
}

static const char *
keep_text(struct testbed *testbed, struct buf *text)
{
    const char *kept = testbed_atom(testbed, buf_string(text));
    buf_destroy(text);
    return kept;
}

static const char *
describe(struct testbed *testbed, const struct admission *admission)
{
    struct buf text = {0};
    VEC_FOR_EACH (assignment, &admission->assignments) {
        const struct placement *placement = assignment->placement;
        buf_separate(&text, " |");
        for (size_t i = 0; placement && i < placement->n_domains; i++) {
            buf_separate(&text, " ");
            for (size_t j = 0; j < placement->levels.n; j++) {
                buf_printf(&text, "%s%s", j ? "/" : "",
                           placement->values[i * placement->levels.n + j]);
            }
            buf_printf(&text, ":%d", placement->counts[i]);
        }
    }
    return keep_text(testbed, &text);
}

static const char *
explain(struct testbed *testbed, const struct testbed_job *job)
{
    struct buf reason = {0};
    struct buf text = {0};
    struct wait_reason why = {0};
    size_t blamed = topo_explain(testbed->topo, &job->request, &why);
    wait_reason_print(&why, &reason);
    wait_reason_destroy(&why);
    assert_true(reason.length);
    buf_printf(&text, "%s: %s", job->demand->items[blamed].name, buf_string(&reason));
    buf_destroy(&reason);
    return keep_text(testbed, &text);
}

static const struct admission *
try_admission(struct testbed *testbed, const struct testbed_job *job)
{
    const struct placement *placements[MAX_POD_SETS];
    bool placed = topo_place(testbed->topo, &job->request, placements);
    assert_int_equal(topo_place(testbed->topo, &job->request, NULL), placed);
    if (!placed) {
        return NULL;
    }

    struct admission *admission = rc_new(sizeof *admission);
    struct assignment *assignments = rc_array(admission, job->request.n, sizeof *assignments);
    for (size_t i = 0; i < job->request.n; i++) {
        const struct topo_pod_set *set = &job->request.sets[i];
        struct grant grant = {testbed_atom(testbed, "gpu"), set->flavor, 0};
        size_t n_grants = set->pods->node.n || set->pods->devices ? 1 : 0;
        assignments[i] = (struct assignment){
            .pod_set = set->pods->name,
            .count = set->count,
            .grants = {rc_copy(admission, &grant, n_grants, sizeof grant), n_grants},
            .placement = rc_adopt(admission, placements[i])};
    }
    admission->assignments.items = assignments;
    admission->assignments.n = job->request.n;
    return rc_adopt(testbed->kept, admission);
}

const char *
testbed_place(struct testbed *testbed, const struct testbed_job *job)
{
    const struct admission *admission = try_admission(testbed, job);
    return admission ? describe(testbed, admission) : explain(testbed, job);
}

void
testbed_finish(struct testbed *testbed, struct testbed_job *job)
{
    VEC_FOR_EACH (charge, &testbed->charges) {
        if (*charge == job->charge) {
            *charge = NULL;
        }
    }
    topo_remove_charge(testbed->topo, job->charge);
    job->charge = NULL;
    job->admission = NULL;
}

void
testbed_charge(struct testbed *testbed, struct testbed_job *job, const struct admission *admission)
{
    testbed_finish(testbed, job);
    job->admission = admission;
    job->charge = topo_add_charge(testbed->topo, admission, job->demand);
    if (job->charge) {
        topo_name_charge(testbed->topo, job->charge, NULL, job->name);
    }
    VEC_PUSH(&testbed->charges, job->charge);
}

const char *
testbed_admit(struct testbed *testbed, struct testbed_job *job)
{
    const struct admission *admission = try_admission(testbed, job);
    if (!admission) {
        return explain(testbed, job);
    }
    testbed_charge(testbed, job, admission);
    return describe(testbed, admission);
}

const char *
testbed_replace(struct testbed *testbed, struct testbed_job *job, const char *failed)
{
    atom_span names = testbed_split(testbed, failed, " ");
    const struct admission *admission =
        topo_replace_nodes(testbed->topo, job->charge, &(struct node_failures){names});
    if (!admission) {
        return "no room";
    }
    testbed_charge(testbed, job, rc_adopt(testbed->kept, admission));
    return describe(testbed, admission);
}
