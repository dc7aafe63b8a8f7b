#include "farm.h"

#include <string.h>

#include "unit/test.h"
#include "usher/base/json.h"

static cJSON *PRINTF_LIKE(1, 2) parse(const char *format, ...)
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
farm_atom(struct farm *farm, const char *string)
{
    return rc_atom(farm->kept, string);
}

static atom_span
split(struct farm *farm, const char *text, const char *separators)
{
    atom_t *words = rc_array(farm->kept, strlen(text), sizeof *words);
    size_t n = 0;
    char *copy = xstrdup(text);
    char *rest = NULL;
    for (char *word = strtok_r(copy, separators, &rest); word;
         word = strtok_r(NULL, separators, &rest)) {
        words[n++] = farm_atom(farm, word);
    }
    free(copy);
    return (atom_span){words, n};
}

struct farm *
farm_create(const char *levels)
{
    struct farm *farm = xcalloc(1, sizeof *farm);
    farm->topo = topo_create();
    farm->kept = rc_new(0);

    cJSON *json = parse("{'metadata': {'name': 'net'}, 'spec': {'levels': []}}");
    atom_span names = split(farm, levels, " ");
    VEC_FOR_EACH (name, &names) {
        json_add(json_edit(json, "spec.levels"), NULL, parse("{'nodeLabel': '%s'}", *name));
    }
    const struct topology *topology = topology_decode(json);
    topo_set_topology(farm->topo, topology->meta.name, topology);
    rc_unref(topology);
    json_free(json);

    farm_flavor(farm, "gpu", "'nodeLabels': {'site': 'here'}");
    return farm;
}

void
farm_destroy(struct farm *farm)
{
    assert_int_equal(topo_recount(farm->topo), 0);
    VEC_FOR_EACH (charge, &farm->bookings) {
        topo_remove_charge(farm->topo, *charge);
    }
    VEC_DESTROY(&farm->bookings);
    topo_destroy(farm->topo);
    rc_unref(farm->kept);
    free(farm);
}

void
farm_flavor(struct farm *farm, const char *name, const char *spec)
{
    cJSON *json =
        parse("{'metadata': {'name': '%s'}, 'spec': {'topologyName': 'net', %s}}", name, spec);
    farm->flavor = rc_adopt(farm->kept, flavor_decode(json));
    topo_set_flavor(farm->topo, farm->flavor->meta.name, farm->flavor);
    json_free(json);
}

void
farm_set_node(struct farm *farm, const struct farm_node *node)
{
    const atom_t *path = split(farm, node->path, "/").items;
    cJSON *json =
        parse("{'metadata': {'name': '%s', 'labels':"
              "  {'site': 'here', 'block': '%s', 'rack': '%s', '" HOST "': '%s', 'pool': '%s'}},"
              " 'spec': {'unschedulable': %s, 'taints': []},"
              " 'status': {'allocatable': {'gpu': '%d', 'cpu': '%d', 'pods': '%d'},"
              "  'conditions': [{'type': 'Ready', 'status': '%s'}]}}",
              path[2], path[0], path[1], str_or(node->hostname, path[2]),
              str_or(node->pool, "main"), node->cordoned ? "true" : "false", node->gpus, node->cpus,
              node->pods ? node->pods : 110, node->not_ready ? "False" : "True");
    if (node->taint) {
        json_add(json_edit(json, "spec.taints"), NULL,
                 parse("{'key': '%s', 'effect': 'NoSchedule'}", node->taint));
    }

    const struct node *decoded = node_decode(json);
    topo_set_node(farm->topo, decoded->meta.name, decoded);
    rc_unref(decoded);
    json_free(json);
}

void
farm_remove_node(struct farm *farm, const char *name)
{
    topo_set_node(farm->topo, farm_atom(farm, name), NULL);
}

void
farm_nodes(struct farm *farm, const char *nodes)
{
    atom_span words = split(farm, nodes, " =");
    for (size_t i = 0; i < words.n; i += 2) {
        FARM_NODE(farm, words.items[i], .gpus = (int) strtol(words.items[i + 1], NULL, 10));
    }
}

static const struct pod_spec *
decode_spec(struct farm *farm, const struct farm_set *set)
{
    cJSON *json = parse("{'containers': [{'resources': {'requests': {'gpu': '%d', 'cpu': '%d'}}}]}",
                        set->gpus, set->cpus);
    if (!set->gpus && !set->cpus) {
        json_set(json, "containers", parse("[{}]"));
    }
    if (set->pool) {
        json_add(json, "nodeSelector", parse("{'pool': '%s'}", set->pool));
    }
    if (set->tolerates) {
        json_add(json, "tolerations",
                 parse("[{'key': '%s', 'operator': 'Exists'}]", set->tolerates));
    }
    if (set->avoids) {
        json_add(json_ensure(json, "affinity.nodeAffinity"),
                 "requiredDuringSchedulingIgnoredDuringExecution",
                 parse("{'nodeSelectorTerms': [{'matchExpressions':"
                       " [{'key': 'pool', 'operator': 'NotIn', 'values': ['%s']}]}]}",
                       set->avoids));
    }
    const struct pod_spec *spec = rc_adopt(farm->kept, pod_spec_decode(json));
    json_free(json);
    assert_null(spec->error);
    return spec;
}

static const struct pod_usage *
usage_of(struct farm *farm, const struct pod_spec *spec)
{
    return rc_adopt(farm->kept, pod_usage_compute(spec));
}

void
farm_other_pod(struct farm *farm, const char *node, int gpus, int delta)
{
    const struct pod_spec *spec = decode_spec(farm, &(struct farm_set){.gpus = gpus});
    topo_count_pod(farm->topo, farm_atom(farm, node), usage_of(farm, spec), delta);
}

static const struct topology_request *
request_of(struct farm *farm, const struct farm_set *set)
{
    struct topology_request *request = rc_array(farm->kept, 1, sizeof *request);
    request->mode = set->required    ? TOPOLOGY_REQUIRED
                    : set->preferred ? TOPOLOGY_PREFERRED
                                     : TOPOLOGY_UNSET;
    request->level = farm_atom(farm, str_or(set->required, set->preferred));
    request->group = farm_atom(farm, set->group);
    for (size_t i = 0; i < MAX_SLICE_LAYERS && set->layers[i].level; i++) {
        request->layers[request->n_layers++] =
            (struct slice_layer){farm_atom(farm, set->layers[i].level), set->layers[i].size};
    }
    return request;
}

struct farm_job *
farm_job(struct farm *farm, const struct farm_set *sets, size_t n)
{
    struct demand *demand = rc_new(sizeof *demand);
    struct pod_demand *items = rc_array(demand, n, sizeof *items);
    *demand = (struct demand){items, n};

    struct farm_job *job = rc_array(farm->kept, 1, sizeof *job);
    job->demand = rc_adopt(farm->kept, demand);
    job->request.n = n;
    for (size_t i = 0; i < n; i++) {
        const struct pod_spec *spec = decode_spec(farm, &sets[i]);
        items[i] = (struct pod_demand){.name = rc_printf(demand, "s%zu", i),
                                       .count = sets[i].count,
                                       .node = usage_of(farm, spec)->amounts,
                                       .spec = spec,
                                       .topology = request_of(farm, &sets[i])};
        job->request.sets[i] = (struct topo_pod_set){
            &items[i], farm_atom(farm, str_or(sets[i].flavor, "gpu")), sets[i].count};
    }
    return job;
}

static const char *
keep_text(struct farm *farm, struct buf *text)
{
    const char *kept = farm_atom(farm, buf_string(text));
    buf_destroy(text);
    return kept;
}

static const char *
describe(struct farm *farm, const struct admission *admission)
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
    return keep_text(farm, &text);
}

static const char *
explain(struct farm *farm, const struct farm_job *job)
{
    struct buf reason = {0};
    struct buf text = {0};
    size_t blamed = topo_explain(farm->topo, &job->request, &reason);
    assert_true(reason.length);
    buf_printf(&text, "%s: %s", job->demand->items[blamed].name, buf_string(&reason));
    buf_destroy(&reason);
    return keep_text(farm, &text);
}

static const struct admission *
try_admission(struct farm *farm, const struct farm_job *job)
{
    const struct placement *placements[MAX_POD_SETS];
    bool placed = topo_place(farm->topo, &job->request, placements);
    assert_int_equal(topo_place(farm->topo, &job->request, NULL), placed);
    if (!placed) {
        return NULL;
    }

    struct admission *admission = rc_new(sizeof *admission);
    struct assignment *assignments = rc_array(admission, job->request.n, sizeof *assignments);
    for (size_t i = 0; i < job->request.n; i++) {
        const struct topo_pod_set *set = &job->request.sets[i];
        struct grant grant = {farm_atom(farm, "gpu"), set->flavor, 0};
        size_t n_grants = set->pods->node.n ? 1 : 0;
        assignments[i] =
            (struct assignment){set->pods->name,
                                set->count,
                                {rc_copy(admission, &grant, n_grants, sizeof grant), n_grants},
                                rc_adopt(admission, placements[i])};
    }
    admission->assignments.items = assignments;
    admission->assignments.n = job->request.n;
    return rc_adopt(farm->kept, admission);
}

const char *
farm_place(struct farm *farm, const struct farm_job *job)
{
    const struct admission *admission = try_admission(farm, job);
    return admission ? describe(farm, admission) : explain(farm, job);
}

void
farm_finish(struct farm *farm, struct farm_job *job)
{
    VEC_FOR_EACH (charge, &farm->bookings) {
        if (*charge == job->charge) {
            *charge = NULL;
        }
    }
    topo_remove_charge(farm->topo, job->charge);
    job->charge = NULL;
    job->admission = NULL;
}

void
farm_book(struct farm *farm, struct farm_job *job, const struct admission *admission)
{
    farm_finish(farm, job);
    job->admission = admission;
    job->charge = topo_add_charge(farm->topo, admission, job->demand);
    VEC_PUSH(&farm->bookings, job->charge);
}

const char *
farm_admit(struct farm *farm, struct farm_job *job)
{
    const struct admission *admission = try_admission(farm, job);
    if (!admission) {
        return explain(farm, job);
    }
    farm_book(farm, job, admission);
    return describe(farm, admission);
}

const char *
farm_replace(struct farm *farm, struct farm_job *job, const char *failed)
{
    atom_span names = split(farm, failed, " ");
    const struct admission *admission =
        topo_replace_nodes(farm->topo, job->charge, &(struct node_failures){names});
    if (!admission) {
        return "no room";
    }
    farm_book(farm, job, rc_adopt(farm->kept, admission));
    return describe(farm, admission);
}
