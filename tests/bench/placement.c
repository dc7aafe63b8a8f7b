/* placement.c: times topology-aware placement on 10,000 nodes that are 70% full.
 *
 *     make build/bench/placement && build/bench/placement
 *
 * Each line is a label, a value and a unit.  Times are CPU time. */
#include "bench.h"
#include "sched/topology/topology.h"
#include "usher/model/names.h"

#define N_NODES 10000
#define NODES_PER_RACK 20
#define NODES_PER_BLOCK 2500
#define GPUS_PER_NODE 8
#define FULL_PERCENT 70

#define N_REPEATS 21
#define N_SMALL_JOBS 20000
#define N_RUNNING 200
#define N_VICTIMS 5000

struct bench {
    struct topo *topo;
    void *kept; /* Owns what lives to the end. */
    atom_t flavor;
    uint64_t random;
};

static int
roll(struct bench *bench, int n)
{
    bench->random = bench->random * 6364136223846793005U + 1442695040888963407U;
    return (int) ((bench->random >> 33) % (uint64_t) n);
}

/* The pods tolerate one of the two taints, and their affinity refuses a tenth of the nodes. */
static const struct pod_spec *
make_spec(struct bench *bench, int gpus, int millicores)
{
    cJSON *json =
        parse("{'containers': [{'resources': {'requests':"
              "   {'nvidia.com/gpu': '%d', 'cpu': '%dm', 'memory': '%dGi'}}}],"
              " 'tolerations': [{'key': 'nvidia.com/gpu', 'operator': 'Exists'}],"
              " 'affinity': {'nodeAffinity': {'requiredDuringSchedulingIgnoredDuringExecution':"
              "   {'nodeSelectorTerms': [{'matchExpressions': ["
              "     {'key': 'driver', 'operator': 'NotIn', 'values': ['v0', 'broken']},"
              "     {'key': 'rack', 'operator': 'Exists'}]}]}}}}",
              gpus, millicores, 64 * gpus);
    const struct pod_spec *spec = rc_adopt(bench->kept, pod_spec_decode(json));
    json_free(json);
    return spec;
}

static atom_t
add_node(struct bench *bench, int i)
{
    cJSON *json =
        parse("{'metadata': {'name': 'node-%05d', 'labels': {'" LABEL_HOSTNAME "': 'node-%05d',"
              "   'block': 'b%d', 'rack': 'r%d', 'pool': 'gpu', 'driver': 'v%d'}},"
              " 'spec': {'unschedulable': %s, 'taints': [{'key': '%s', 'effect': 'NoSchedule'}]},"
              " 'status': {'conditions': [{'type': 'Ready', 'status': 'True'}], 'allocatable':"
              "   {'nvidia.com/gpu': '%d', 'cpu': '128', 'memory': '1Ti', 'pods': '110'}}}",
              i, i, i / NODES_PER_BLOCK, i / NODES_PER_RACK, roll(bench, 10),
              roll(bench, 100) ? "false" : "true", roll(bench, 20) ? "nvidia.com/gpu" : "repair",
              GPUS_PER_NODE);
    const struct node *node = rc_adopt(bench->kept, node_decode(json));
    topo_set_node(bench->topo, node->meta.name, node);
    json_free(json);
    return node->meta.name;
}

/* Nodes arrive out of order, and pods of 1 to 8 GPUs land on them at random. */
static void
add_cluster(struct bench *bench)
{
    static atom_t names[N_NODES];
    static int used[N_NODES];
    for (int i = 0; i < N_NODES; i++) {
        names[i] = add_node(bench, i * 7919 % N_NODES);
    }

    const struct pod_usage *usages[4];
    for (int i = 0; i < 4; i++) {
        usages[i] = rc_adopt(bench->kept, pod_usage_compute(make_spec(bench, 1 << i, 8000 << i)));
    }
    for (int total = 0; total * 100 < FULL_PERCENT * N_NODES * GPUS_PER_NODE;) {
        int node = roll(bench, N_NODES);
        int size = roll(bench, 4);
        if (used[node] + (1 << size) <= GPUS_PER_NODE) {
            topo_count_pod(bench->topo, names[node], usages[size], 1);
            used[node] += 1 << size;
            total += 1 << size;
        }
    }
}

/* Setting the flavor afresh also forgets all that was cached for it. */
static void
set_flavor(struct bench *bench)
{
    cJSON *json = parse("{'metadata': {'name': 'gpu'},"
                        " 'spec': {'topologyName': 'net', 'nodeLabels': {'pool': 'gpu'}}}");
    const struct flavor *flavor = rc_adopt(bench->kept, flavor_decode(json));
    bench->flavor = flavor->meta.name;
    topo_set_flavor(bench->topo, bench->flavor, NULL);
    topo_set_flavor(bench->topo, bench->flavor, flavor);
    json_free(json);
}

static void
set_topology(struct bench *bench)
{
    cJSON *json = parse("{'metadata': {'name': 'net'}, 'spec': {'levels': [{'nodeLabel': 'block'},"
                        " {'nodeLabel': 'rack'}, {'nodeLabel': '" LABEL_HOSTNAME "'}]}}");
    const struct topology *topology = rc_adopt(bench->kept, topology_decode(json));
    topo_set_topology(bench->topo, topology->meta.name, topology);
    json_free(json);
}

static const struct demand *
make_demand(struct bench *bench, const struct pod_spec *spec, struct topology_request request)
{
    const struct pod_usage *usage = rc_adopt(bench->kept, pod_usage_compute(spec));
    struct pod_demand pods = {.name = rc_atom(bench->kept, "main"),
                              .node = usage->amounts,
                              .spec = spec,
                              .topology = rc_copy(bench->kept, &request, 1, sizeof request)};
    struct demand *demand = rc_new(sizeof *demand);
    *demand = (struct demand){rc_copy(demand, &pods, 1, sizeof pods), 1};
    return rc_adopt(bench->kept, demand);
}

static const struct placement *
place(struct bench *bench, const struct demand *demand, int32_t count)
{
    struct topo_request request = {{{demand->items, bench->flavor, count}}, 1};
    const struct placement *placement;
    check(topo_place(bench->topo, &request, &placement), "a job did not fit");

    for (size_t i = 0; i < placement->n_domains; i++) {
        count -= placement->counts[i];
    }
    check(!count, "pods went missing");
    return placement;
}

static double
time_large_job(struct bench *bench, const struct demand *demand)
{
    double start = cpu_ms();
    rc_unref(place(bench, demand, 2000));
    return cpu_ms() - start;
}

static void
run_large_job(struct bench *bench)
{
    struct topology_request request = {
        TOPOLOGY_PREFERRED, rc_atom(bench->kept, "block"), 2,
        .layers = {{rc_atom(bench->kept, "rack"), 8}, {rc_atom(bench->kept, LABEL_HOSTNAME), 2}}};
    const struct demand *demand = make_demand(bench, make_spec(bench, 2, 16000), request);

    cJSON *json = parse("{'containers': [{}]}");
    const struct pod_spec *bare = rc_adopt(bench->kept, pod_spec_decode(json));
    struct topo_request other = {
        {{make_demand(bench, bare, (struct topology_request){0})->items, bench->flavor, 1}}, 1};
    json_free(json);

    double first[N_REPEATS];
    double again[N_REPEATS];
    double joined[N_REPEATS];
    atom_t newcomer = NULL;
    for (int i = 0; i < N_REPEATS; i++) {
        set_flavor(bench);
        topo_place(bench->topo, &other, NULL);
        first[i] = time_large_job(bench, demand);
        again[i] = time_large_job(bench, demand);

        double start = cpu_ms();
        if (i % 2) {
            topo_set_node(bench->topo, newcomer, NULL);
        } else {
            newcomer = add_node(bench, N_NODES + i);
        }
        time_large_job(bench, demand);
        joined[i] = cpu_ms() - start;
    }
    report(percentile(first, N_REPEATS, 50), "ms", "Place 2,000 pods, the first of their kind");
    report(percentile(again, N_REPEATS, 50), "ms", "Place 2,000 pods again");
    report(percentile(joined, N_REPEATS, 50), "ms",
           "Place 2,000 pods after a node joins or leaves");
}

static struct topo_charge *
admit(struct bench *bench, const struct demand *demand, int32_t count)
{
    struct admission *admission = rc_new(sizeof *admission);
    struct assignment assignment = {demand->items->name, count,
                                    .placement = rc_adopt(admission, place(bench, demand, count))};
    admission->assignments.items = rc_copy(admission, &assignment, 1, sizeof assignment);
    admission->assignments.n = 1;

    struct topo_charge *charge = topo_add_charge(bench->topo, admission, demand);
    rc_unref(admission);
    return charge;
}

/* Jobs of 1 to 8 pods, in all three modes, are placed and charged while as many end. */
static void
run_small_jobs(struct bench *bench, int n_kinds)
{
    VEC(const struct demand *) demands = {0};
    for (int i = 0; i == 0 || i < n_kinds; i++) {
        struct topology_request request = {TOPOLOGY_REQUIRED + i % 3, rc_atom(bench->kept, "rack")};
        VEC_PUSH(&demands, make_demand(bench, make_spec(bench, 1 << i % 2, 4000 + i), request));
    }

    struct topo_charge *running[N_RUNNING] = {0};
    double start = cpu_ms();
    for (int i = 0; i < N_SMALL_JOBS; i++) {
        topo_remove_charge(bench->topo, running[i % N_RUNNING]);
        running[i % N_RUNNING] =
            admit(bench, demands.items[roll(bench, n_kinds)], 1 + roll(bench, 8));
    }
    report(N_SMALL_JOBS * 1e3 / (cpu_ms() - start), "jobs/s", "Place small jobs of %d pod sizes",
           n_kinds);

    for (int i = 0; i < N_RUNNING; i++) {
        topo_remove_charge(bench->topo, running[i]);
    }
    VEC_DESTROY(&demands);
}

/* Asks whether a job fits a rack after each of many charges is lifted, as a victim search does. */
static void
run_victim_search(struct bench *bench)
{
    static struct topo_charge *running[N_VICTIMS];
    struct topology_request rack = {TOPOLOGY_REQUIRED, rc_atom(bench->kept, "rack")};
    const struct demand *small = make_demand(bench, make_spec(bench, 1, 4000), rack);
    for (int i = 0; i < N_VICTIMS; i++) {
        running[i] = admit(bench, small, 1 + roll(bench, 4));
    }

    const struct demand *large = make_demand(bench, make_spec(bench, GPUS_PER_NODE, 4000), rack);
    struct topo_request request = {{{large->items, bench->flavor, NODES_PER_RACK}}, 1};
    double start = cpu_ms();
    for (int i = 0; i < N_VICTIMS; i++) {
        topo_lift(bench->topo, running[i]);
        check(!topo_place(bench->topo, &request, NULL), "a whole rack was free");
    }
    report(cpu_ms() - start, "ms", "Try 5,000 victims one by one");

    for (int i = 0; i < N_VICTIMS; i++) {
        topo_remove_charge(bench->topo, running[i]);
    }
}

int
main(void)
{
    struct bench bench = {topo_create(), rc_new(0), .random = 1};
    set_topology(&bench);
    set_flavor(&bench);
    add_cluster(&bench);

    run_large_job(&bench);
    run_small_jobs(&bench, 30);
    run_small_jobs(&bench, 1000);
    run_victim_search(&bench);

    check(!topo_recount(bench.topo), "a recount differs");
    topo_destroy(bench.topo);
    rc_unref(bench.kept);
    return 0;
}
