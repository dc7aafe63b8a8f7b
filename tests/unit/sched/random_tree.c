#include "random_tree.h"

#include "unit/test.h"
#include "usher/base/table.h"
#include "usher/base/yaml.h"
#include "usher/model/names.h"

#define MAX_JOBS 24
#define N_FLAVORS 2
#define N_NODES 6

struct random_tree random_tree;

int
random_below(int limit)
{
    return rand_r(&random_tree.random) / 8 % limit;
}

/* False one time in 'n', and far less often in a crowded tree. */
static bool
usually(int n)
{
    return random_below(random_tree.crowded ? 6 * n : n);
}

/* Parses and empties 'text'.  The caller frees the array of documents. */
static cJSON *
parse(struct buf *text)
{
    char *error = NULL;
    cJSON *documents = yaml_load_text("random", text->data, text->length, &error);
    assert_non_null(documents);
    buf_destroy(text);
    return documents;
}

void
random_tree_apply(struct buf *text)
{
    cJSON *documents = parse(text);
    JSON_FOR_EACH (object, documents) {
        harness_apply(random_tree.harness, object);
    }
    json_free(documents);
}

static void
add_quotas(struct buf *text, int most, bool has_parent)
{
    buf_add_string(text, "resourceGroups: [{coveredResources: [cpu, gpu], flavors: [");
    for (int flavor = 0, n = random_tree.crowded ? 1 : 1 + random_below(N_FLAVORS); flavor < n;
         flavor++) {
        buf_printf(text, "{name: f%d, resources: [", flavor);
        for (int resource = 0; resource < 2; resource++) {
            int nominal = random_below(most + 1);
            buf_printf(text, "{name: %s, nominalQuota: %d", resource ? "gpu" : "cpu", nominal);
            if (has_parent && !usually(4)) {
                buf_printf(text, ", borrowingLimit: %d", random_below(5));
            }
            if (has_parent && !usually(4)) {
                buf_printf(text, ", lendingLimit: %d", random_below(nominal + 1));
            }
            buf_add_string(text, "},");
        }
        buf_add_string(text, "]},");
    }
    buf_printf(text, "]}], fairSharing: {weight: %s}", PICK("1", "1", "2", "0.5", "0"));
}

static void
make_cohort(int index)
{
    struct buf text = {0};
    buf_printf(&text, "{kind: Cohort, metadata: {name: c%d, annotations: {%s}}, spec: {", index,
               PICK("", "", "", "", "usher/preemption-fence: 'true'", "usher/min-runtime: 30s"));
    if (index) {
        buf_printf(&text, "parentName: c%d, ", random_below(index));
    }
    add_quotas(&text, random_tree.crowded && !index ? 30 : 2, index);
    buf_add_string(&text, "}}");
    random_tree_apply(&text);
}

static void
make_queue(int index)
{
    struct buf text = {0};
    buf_printf(&text, "{kind: ClusterQueue, metadata: {name: q%d, annotations: {%s}}, ", index,
               random_tree.exotic && !usually(5) ? ANNOTATION_BACKFILL ": 'true'" : "");
    buf_add_string(&text, "spec: {namespaceSelector: {}, ");
    buf_printf(&text, "queueingStrategy: %s, ", usually(5) ? "BestEffortFIFO" : "StrictFIFO");
    buf_printf(&text, "stopPolicy: %s, ", random_below(20) ? "None" : "Hold");
    buf_printf(&text, "flavorFungibility: {whenCanBorrow: %s, ",
               PICK("MayStopSearch", "TryNextFlavor"));
    buf_printf(&text, "whenCanPreempt: %s}, ", PICK("MayStopSearch", "TryNextFlavor"));
    buf_printf(&text, "preemption: {withinClusterQueue: %s, ",
               PICK("Never", "LowerPriority", "LowerOrNewerEqualPriority"));
    buf_printf(&text, "%s}, ",
               PICK("", "reclaimWithinCohort: LowerPriority", "reclaimWithinCohort: Any",
                    "reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}"));
    if (!usually(4)) {
        buf_add_string(&text, "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}, ");
    }
    if (random_tree.provisioned) {
        const char *all = "{name: nodes}";
        buf_printf(&text, "admissionChecksStrategy: {admissionChecks: [%s]}, ",
                   random_tree.exotic ? PICK(all, "{name: nodes, onFlavors: [f1]}", "") : all);
    }
    bool has_parent = random_tree.crowded || random_below(10);
    if (has_parent) {
        buf_printf(&text, "cohortName: c%d, ", random_below(random_tree.n_cohorts));
    }
    add_quotas(&text, random_tree.crowded ? 2 : 6, has_parent);
    buf_printf(&text,
               "}}\n---\n{kind: LocalQueue, metadata: {name: q%d, namespace: ns},"
               " spec: {clusterQueue: q%d}}",
               index, index);
    random_tree_apply(&text);
}

static void
add_two_pod_sets(struct buf *text)
{
    buf_add_string(text, "podSets: [");
    for (int set = 0; set < 2; set++) {
        buf_printf(text,
                   "{name: s%d, count: %d, template: {spec: {containers: [{resources:"
                   " {requests: {cpu: 1, gpu: %d}}}]}}},",
                   set, 1 + random_below(2), set);
    }
    buf_add_string(text, "], ");
}

static void
submit(void)
{
    struct buf text = {0};
    int pods = 1 + random_below(3);
    buf_printf(&text, "{name: j%d, queue: q%d, ", random_tree.step,
               random_below(random_tree.n_queues));
    buf_printf(&text, "priority: %d, pods: %d, ", random_below(4), pods);
    buf_printf(&text, "requests: {cpu: %d", 1 + random_below(3));
    buf_printf(&text, "%s}, ", PICK("", "", ", gpu: 1", ", gpu: 2"));
    if (random_tree.exotic && !random_below(4)) {
        add_two_pod_sets(&text);
    }
    if (random_tree.provisioned) {
        buf_printf(&text, "failedFlavors: [%s], ", PICK("", "", "f0", "f1", "f0, f1", "f1, f0"));
    }
    if (random_tree.describe_job) {
        random_tree.describe_job(&text);
    }
    buf_printf(&text, "%s}", random_below(6) ? "" : "minPods: 1");
    cJSON *documents = parse(&text);
    struct test_job *job = harness_submit(random_tree.harness, json_first(documents));
    job->stops_late = !random_below(3);
    if (random_tree.exotic) {
        job->workload.time_limit = random_below(4) * USEC_HOUR;
        harness_update(random_tree.harness, job);
    }
    json_free(documents);
}

static void
change_job(struct test_job *job)
{
    struct sched_workload *workload = &job->workload;
    int what = random_below(10);
    if (workload->evicted && what < 9) {
        harness_stop(random_tree.harness, job);
    } else if (what < 7) {
        harness_finish(random_tree.harness, job);
    } else {
        if (what == 7) {
            workload->priority = random_below(4);
        } else if (workload->admission) {
            workload->evicted = !workload->evicted;
        } else {
            workload->held = !workload->held;
        }
        harness_update(random_tree.harness, job);
    }
}

static void
add_node(int index)
{
    struct buf text = {0};
    buf_printf(&text,
               "{kind: Node, metadata: {name: n%d, labels:"
               " {site: here, rack: r%d, " LABEL_HOSTNAME ": n%d}}, status: {allocatable:"
               " {cpu: %d, gpu: 4, pods: 110}, conditions: [{type: Ready, status: 'True'}]}}",
               index, index % 2, index, 2 + random_below(6));
    random_tree_apply(&text);
}

/* Does what the check's controller and an autoscaler might. */
static void
provision(void)
{
    struct harness *harness = random_tree.harness;
    VEC_FOR_EACH (job, &harness->jobs) {
        if (admission_awaits_nodes((*job)->workload.admission) && !random_below(4)) {
            (*job)->workload.placeable = random_below(8);
            harness_update(harness, *job);
        }
    }
    int index = random_below(N_NODES);
    char *name = xasprintf("n%d", index);
    bool exists = harness_object(harness, "Node", name);
    if (!exists && !random_below(3)) {
        add_node(index);
    } else if (exists && !random_below(12)) {
        harness_delete(harness, "Node", name);
    }
    free(name);
}

void
random_tree_advance_time(void)
{
    random_tree.harness->now += random_below(20) ? random_below(10) * USEC_SECOND : 6 * USEC_MINUTE;
}

bool
random_tree_change(void)
{
    struct harness *harness = random_tree.harness;
    size_t max_jobs = random_tree.crowded ? 2 * MAX_JOBS : MAX_JOBS;
    if (random_tree.provisioned) {
        provision();
    }
    int what = random_below(100);
    if (!harness->jobs.n ||
        (what < (random_tree.crowded ? 65 : 55) && harness->jobs.n < max_jobs)) {
        submit();
    } else if (what < 93) {
        change_job(harness->jobs.items[random_below((int) harness->jobs.n)]);
    } else if (what < 95) {
        harness_restart(harness, (unsigned) random_below(1000));
    } else {
        what < 98 ? make_queue(random_below(random_tree.n_queues))
                  : make_cohort(random_below(random_tree.n_cohorts));
        return true;
    }
    return false;
}

static void
add_topology(void)
{
    struct buf text = {0};
    buf_add_string(&text, "{kind: Topology, metadata: {name: net}, spec: {levels:"
                          " [{nodeLabel: rack}, {nodeLabel: " LABEL_HOSTNAME "}]}}");
    random_tree_apply(&text);
}

static void
add_flavor(int index, bool has_topology)
{
    struct buf text = {0};
    buf_printf(&text, "{kind: ResourceFlavor, metadata: {name: f%d}, spec: {%s}}", index,
               has_topology ? "nodeLabels: {site: here}, topologyName: net" : "");
    random_tree_apply(&text);
}

void
random_tree_create(unsigned seed, bool exotic)
{
    random_tree = (struct random_tree){seed, (unsigned) hash_add(seed, 0), .crowded = seed % 3 == 0,
                                       .exotic = exotic};
    struct harness *harness = random_tree.harness =
        harness_create(random_below(2) || random_tree.crowded);
    int strategies = random_below(6);
    harness->policy.final_share_strategy = strategies != 0;
    harness->policy.initial_share_strategy = strategies != 1;
    harness->policy.admission_fair_sharing = true;
    harness->policy.usage_half_life = harness->policy.usage_interval = USEC_MINUTE;
    if (harness->policy.fair_sharing && seed % 2) {
        harness->policy.history = (struct history_policy){USEC_HOUR, 0, USEC_MINUTE, 0.5};
        harness_restart(harness, seed);
    }
    bool on_nodes = exotic && random_below(2);
    if (on_nodes) {
        add_topology();
        for (int i = 0; i < N_NODES; i++) {
            add_node(i);
        }
    }
    for (int i = 0; i < N_FLAVORS; i++) {
        add_flavor(i, on_nodes && !i);
    }
    random_tree.n_cohorts = 1 + random_below(4);
    random_tree.n_queues = 1 + random_below(random_tree.crowded ? 12 : 6);
    for (int i = 0; i < random_tree.n_cohorts; i++) {
        make_cohort(i);
    }
    for (int i = 0; i < random_tree.n_queues; i++) {
        make_queue(i);
    }
}

void
random_tree_add_provisioning(void)
{
    random_tree.provisioned = true;
    struct buf text = {0};
    buf_add_string(&text, "{kind: AdmissionCheck, metadata: {name: nodes},"
                          " spec: {controllerName: " CONTROLLER_PROVISIONING "},"
                          " status: {conditions: [{type: Active, status: 'True'}]}}");
    random_tree_apply(&text);
    add_topology();
    for (int i = 0; i < N_FLAVORS; i++) {
        add_flavor(i, true);
    }
    for (int i = 0; i < random_tree.n_queues; i++) {
        make_queue(i);
    }
}

void
random_tree_play_seeds(void (*play)(unsigned seed), int64_t default_steps)
{
    int64_t seed, steps;
    seed = str_to_int64(getenv("SEED"), &seed) ? seed : 1;
    steps = str_to_int64(getenv("STEPS"), &steps) ? steps : default_steps;
    for (int64_t done = 0; done < steps; done += STEPS_PER_TREE) {
        play((unsigned) seed++);
    }
}
