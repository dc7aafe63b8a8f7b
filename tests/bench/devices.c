/* The memory and time that ResourceSlices take in the whole controller: the store, the catalog and
 * the scheduler.  Each node has 8 GPUs with attributes like those of NVIDIA's driver. */
#include "bench.h"
#include "control/devices/device_watches.h"
#include "offline.h"
#include "usher/model/names.h"

#define GPUS_PER_NODE 8
#define N_SELECTORS 10
#define N_CHANGES 1001

#define DRIVER "gpu.nvidia.com"
#define ATTRIBUTES "device.attributes[\\'" DRIVER "\\']"

static void
put_json(struct store *store, cJSON *json)
{
    store_put(store, json);
    json_free(json);
}

static struct store *
device_store(enum device_kind kind)
{
    return control->records.devices->stores[kind];
}

/* No two devices have the same UUID or PCI address. */
static cJSON *
node_slice(int node, int generation, int n_devices)
{
    struct buf devices = {0};
    for (int i = 0; i < n_devices; i++) {
        uint64_t id = hash_add((uint64_t) node, (uint64_t) i);
        buf_separate(&devices, ",");
        buf_printf(
            &devices,
            "{'name': 'gpu-%d', 'capacity': {'memory': {'value': '81559Mi'}}, 'attributes': {"
            " 'addressingMode': {'string': 'HMM'}, 'architecture': {'string': 'Hopper'},"
            " 'brand': {'string': 'Nvidia'}, 'cudaComputeCapability': {'version': '9.0.0'},"
            " 'cudaDriverVersion': {'version': '13.0.0'},"
            " 'driverVersion': {'version': '580.82.7'}, 'index': {'int': %d},"
            " 'productName': {'string': 'NVIDIA H100 80GB HBM3'},"
            " 'resource.kubernetes.io/pciBusID': {'string': '%04x:%02x:00.0'},"
            " 'resource.kubernetes.io/pcieRoot': {'string': 'pci0000:%02x'},"
            " 'type': {'string': 'gpu'},"
            " 'uuid': {'string': 'GPU-%08x-1f2e-4d3c-8b4a-%012x'}}}",
            i, i, node, 16 * i, 32 * (i / 2), (unsigned) id, (unsigned) (id >> 32));
    }
    cJSON *json =
        parse("{'metadata': {'name': 'node-%05d-" DRIVER "-x7k2p', 'uid': '%036d',"
              "   'resourceVersion': '%d'},"
              " 'spec': {'driver': '" DRIVER "', 'nodeName': 'node-%05d', 'devices': [%s],"
              "   'pool': {'name': 'node-%05d', 'generation': %d, 'resourceSliceCount': 1}}}",
              node, node, generation, node, devices.data, node, generation);
    buf_destroy(&devices);
    return json;
}

static void
add_nodes(int n_nodes)
{
    struct cache *cache = &control->cache;
    put_json(cache->namespaces, parse("{'metadata': {'name': 'ns'}}"));
    put_json(cache->topologies,
             parse("{'metadata': {'name': 't'}, 'spec': {'levels':"
                   " [{'nodeLabel': 'rack'}, {'nodeLabel': '" LABEL_HOSTNAME "'}]}}"));
    put_json(cache->flavors, parse("{'metadata': {'name': 'f'},"
                                   " 'spec': {'topologyName': 't', 'nodeLabels': {'pool': 'a'}}}"));
    cache->nodes->informer = NULL; /* The flavor began a list, which would never end. */
    put_json(cache->cluster_queues,
             parse("{'metadata': {'name': 'q'}, 'spec': {'namespaceSelector': {}, 'resourceGroups':"
                   " [{'coveredResources': ['cpu', 'gpus'], 'flavors': [{'name': 'f', 'resources':"
                   "   [{'name': 'cpu', 'nominalQuota': '1M'},"
                   "    {'name': 'gpus', 'nominalQuota': '1M'}]}]}]}}"));
    put_json(
        cache->local_queues,
        parse("{'metadata': {'name': 'q', 'namespace': 'ns'}, 'spec': {'clusterQueue': 'q'}}"));
    for (int i = 0; i < n_nodes; i++) {
        put_json(cache->nodes,
                 parse("{'metadata': {'name': 'node-%05d', 'labels': {'pool': 'a', 'rack': 'r%d',"
                       "   '" LABEL_HOSTNAME "': 'node-%05d'}},"
                       " 'status': {'allocatable': {'cpu': 64, 'pods': 110},"
                       "   'conditions': [{'type': 'Ready', 'status': 'True'}]}}",
                       i, i / 20, i));
    }
}

/* Submits 8 pods for one rack, with a GPU each unless 'selector' is NULL.  Returns the time until
 * they are placed. */
static double
start_job(const char *selector)
{
    static int number;
    char claims[80] = "";
    number++;
    if (selector) {
        cJSON *template =
            parse("{'metadata': {'name': 't%d', 'namespace': 'ns'}, 'spec': {'spec': {'devices':"
                  " {'requests': [{'name': 'r', 'exactly': {'deviceClassName': 'gpu',"
                  "   'selectors': [{'cel': {'expression': '%s'}}]}}]}}}}",
                  number, selector);
        put_json(device_store(DEVICE_TEMPLATES), template);
        snprintf(claims, sizeof claims, "{'name': 'c', 'resourceClaimTemplateName': 't%d'}",
                 number);
    }
    cJSON *json = parse(
        "{'metadata': {'name': 'w%d', 'namespace': 'ns', 'uid': 'u%d'}, 'spec': {'queueName': 'q',"
        " 'podSets': [{'name': 'main', 'count': 8, 'topologyRequest': {'required': 'rack'},"
        "   'template': {'spec': {'resourceClaims': [%s],"
        "     'containers': [{'resources': {'requests': {'cpu': 1}}}]}}}]}}",
        number, number, claims);
    double began = cpu_ms();
    put_json(control->cache.workloads, json);
    sync_all();
    double spent = cpu_ms() - began;
    RECORDS_FOR_EACH (record, &control->records) {
        check(record->assumed->admission != NULL, "a job was not admitted");
    }
    return spent;
}

/* The median of as many jobs as selectors, each of which is 'start', a number and 'end'. */
static double
start_jobs(const char *start, const char *end)
{
    double times[N_SELECTORS / 2];
    for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
        char *selector = xasprintf("%s%zu%s", start, i, end);
        times[i] = start_job(selector);
        free(selector);
    }
    return percentile(times, ARRAY_SIZE(times), 50);
}

/* Takes a device from one node after another, and gives it back. */
static double
change_slices(int n_nodes)
{
    double times[N_CHANGES];
    for (int i = 0; i < N_CHANGES; i++) {
        cJSON *json = node_slice(i / 2 * 37 % n_nodes, 2 + i, GPUS_PER_NODE - 1 + i % 2);
        double began = cpu_ms();
        store_put(device_store(DEVICE_SLICES), json);
        while (sched_pass(control->sched, clock_wall(), SIZE_MAX)) {
        }
        times[i] = cpu_ms() - began;
        json_free(json);
    }
    return percentile(times, N_CHANGES, 50);
}

static void
measure(const struct config *config, int n_nodes, const char *size)
{
    create_control(loop_create(), config);
    add_nodes(n_nodes);
    start_job(NULL);

    double before = heap_bytes();
    put_json(device_store(DEVICE_CLASSES),
             parse("{'metadata': {'name': 'gpu'}, 'spec': {'selectors': [{'cel': {'expression':"
                   " 'device.driver == \\'" DRIVER "\\' && " ATTRIBUTES
                   ".type == \\'gpu\\''}}]}}"));
    for (int i = 0; i < n_nodes; i++) {
        put_json(device_store(DEVICE_SLICES), node_slice(i, 1, GPUS_PER_NODE));
    }
    report((heap_bytes() - before) / 1e6, "MB", "%s: the slices", size);
    report(start_jobs(ATTRIBUTES ".cudaComputeCapability.major() > ", ""), "ms",
           "%s: the first job with a selector by model", size);
    report(start_jobs(ATTRIBUTES ".uuid != \\'GPU-", "\\'"), "ms",
           "%s: the first job with a selector by UUID", size);
    report((heap_bytes() - before) / 1e6, "MB", "%s: the slices, with %d selectors in use", size,
           N_SELECTORS);
    report(1000 * change_slices(n_nodes), "us", "%s: a change to one slice", size);
}

int
main(void)
{
    char *error;
    struct config config = *config_load(NULL, NULL, &error);
    struct device_mapping mapping = {atom_new("gpus"), {&(atom_t){atom_new("gpu")}, 1}};
    config.resources.device_mappings.items = &mapping;
    config.resources.device_mappings.n = 1;
    measure(&config, 100, "100 nodes");
    measure(&config, 10000, "10,000 nodes");
    return 0;
}
