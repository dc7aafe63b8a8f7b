/* The scheduler alone: 2,000 ClusterQueues in a tree four deep, with fair sharing, usage history
 * and preemption.
 *
 *   build/bench/sched [CASE [policies] | week]
 *
 * Each case submits all its workloads, runs until nothing moves, and then ends one running workload
 * at a time.  Each line is a label, a value and a unit.  Times are CPU time. */

#include "policies.h"
#include "usher/model/names.h"
#include "usher/sched/history.h"
#include "usher/sched/view.h"

#define N_QUEUES 2000
#define WINDOW (168 * USEC_HOUR)
#define INTERVAL (5 * USEC_MINUTE)
#define N_SIZES 4
#define N_PRIORITIES 3
#define N_MODES 3
#define N_FINISHES 100
#define N_NODES 10000

/* Cores for each queue: enough for 50 workloads of any kind, and for about ten. */
#define ROOMY 816
#define FULL 36

struct bench_case {
    const char *name, *label;
    int n_queues, cores;
    size_t n_jobs;
    bool mixed;    /* Four sizes and three priorities, in place of one of each. */
    bool on_nodes; /* A third each of the jobs require a rack, prefer one, and go anywhere. */
    bool compared; /* A run of all cases plays this one with policies too. */
    bool policies, reserved; /* See policies.h. */
};

/* A full tree gets so many that 100,000 still wait once it has filled. */
static const struct bench_case settings[] = {
    {"roomy", "room for all", N_QUEUES, ROOMY, 100000, .mixed = true, .compared = true},
    {"full", "full with one shape", N_QUEUES, FULL, 118000, .compared = true},
    {"contested", "full with twelve shapes", N_QUEUES, FULL, 121000, .mixed = true,
     .compared = true},
    {"reserved", "full but for a Reservation", N_QUEUES, FULL, 118000, .reserved = true},
    {"topology", "room for all on 10,000 nodes", N_QUEUES, ROOMY, 100000, true, true},
    {"short", "20 full queues and 5,000 jobs", 20, FULL, 5000},
    {"long", "20 full queues and 100,000 jobs", 20, FULL, 100180, .compared = true},
};

/* The root has 5 divisions of 5 departments of 8 groups of 10 queues. */
static const int queues_per_cohort[] = {10, 80, 400, N_QUEUES};

struct job {
    struct sched_workload workload;
    struct sched_entry *entry;
    size_t slot; /* In 'running'. */
};

struct bench {
    const struct bench_case *setting;
    struct sched *sched;
    usec_t now;
    const struct demand *demands[N_MODES][N_SIZES];
    atom_t namespaces[N_QUEUES], local_queue;
    struct job *jobs;
    VEC(struct job *) running, evicted;
    size_t n_admitted, n_evicted;
    unsigned seed;
};

static void
on_admit(void *aux, void *owner, const struct admission *admission UNUSED)
{
    struct bench *bench = aux;
    struct job *job = owner;
    job->slot = bench->running.n;
    VEC_PUSH(&bench->running, job);
    bench->n_admitted++;
}

static void
stop_running(struct bench *bench, const struct job *job)
{
    struct job *last = bench->running.items[--bench->running.n];
    last->slot = job->slot;
    bench->running.items[last->slot] = last;
}

static void
on_claim(void *aux, void *owner UNUSED, const struct claim *claim UNUSED,
         const struct sched_victim *victims, size_t n_victims)
{
    struct bench *bench = aux;
    for (size_t i = 0; i < n_victims; i++) {
        stop_running(bench, victims[i].owner);
        VEC_PUSH(&bench->evicted, victims[i].owner);
        bench->n_evicted++;
    }
}

/* Decodes 'json', which it takes, and hands the object to the scheduler. */
#define GIVE(sched, kind, json)                                                                    \
    do {                                                                                           \
        cJSON *text = (json);                                                                      \
        const struct kind *object = kind##_decode(text);                                           \
        sched_set_##kind(sched, object->meta.name, object);                                        \
        rc_unref(object);                                                                          \
        json_free(text);                                                                           \
    } while (0)

static void
add_cohorts(struct bench *bench)
{
    for (size_t level = 0; level + 1 < ARRAY_SIZE(queues_per_cohort); level++) {
        for (int first = 0; first < bench->setting->n_queues; first += queues_per_cohort[level]) {
            GIVE(bench->sched, cohort,
                 parse("{'metadata': {'name': 'c%zu-%d'}, 'spec': {'parentName': 'c%zu-%d'}}",
                       level, first / queues_per_cohort[level], level + 1,
                       first / queues_per_cohort[level + 1]));
        }
    }
}

/* Every other queue has no quota of its own, and lives on what its neighbours lend. */
static void
add_queue(struct bench *bench, int index)
{
    int own = index % 2 ? 0 : 2 * bench->setting->cores;
    GIVE(bench->sched, cluster_queue,
         parse("{'metadata': {'name': 'q%d'}, 'spec': {'cohortName': 'c0-%d',"
               " 'namespaceSelector': {}, 'preemption': {'withinClusterQueue': 'LowerPriority',"
               " 'reclaimWithinCohort': 'Any'}, 'resourceGroups': [{'coveredResources':"
               " ['cpu', 'memory'], 'flavors': [{'name': 'default', 'resources': ["
               " {'name': 'cpu', 'nominalQuota': %d},"
               " {'name': 'memory', 'nominalQuota': '%dGi'}]}]}]}}",
               index, index / queues_per_cohort[0], own / 4, own));

    cJSON *json = parse("{'metadata': {'namespace': 'team%d', 'name': 'main'},"
                        " 'spec': {'clusterQueue': 'q%d'}}",
                        index, index);
    const struct local_queue *local = local_queue_decode(json);
    sched_set_local_queue(bench->sched, local->meta.namespace, local->meta.name, local);
    bench->namespaces[index] = atom_ref(local->meta.namespace);
    atom_set(&bench->local_queue, local->meta.name);
    rc_unref(local);
    json_free(json);
}

/* The rest of the quota belongs to the root, and is shared out by fair sharing. */
static void
add_root(struct bench *bench)
{
    int cores = bench->setting->cores * bench->setting->n_queues;
    GIVE(bench->sched, cohort,
         parse("{'metadata': {'name': 'c3-0'}, 'spec': {'resourceGroups': [{'coveredResources':"
               " ['cpu', 'memory'], 'flavors': [{'name': 'default', 'resources': ["
               " {'name': 'cpu', 'nominalQuota': %d},"
               " {'name': 'memory', 'nominalQuota': '%dGi'}]}]}]}}",
               3 * cores / 4, 3 * cores));
}

static void
add_nodes(struct bench *bench)
{
    GIVE(bench->sched, topology,
         parse("{'metadata': {'name': 'net'}, 'spec': {'levels': [{'nodeLabel': 'block'},"
               " {'nodeLabel': 'rack'}, {'nodeLabel': '" LABEL_HOSTNAME "'}]}}"));
    for (int i = 0; i < N_NODES; i++) {
        GIVE(bench->sched, node,
             parse("{'metadata': {'name': 'n%d', 'labels': {'" LABEL_HOSTNAME "': 'n%d',"
                   " 'block': 'b%d', 'rack': 'r%d', 'pool': 'all'}}, 'status': {'conditions':"
                   " [{'type': 'Ready', 'status': 'True'}],"
                   " 'allocatable': {'cpu': '128', 'memory': '1Ti', 'pods': '110'}}}",
                   i, i, i / 2500, i / 20));
    }
}

static const struct demand *
make_demand(int cores, int mode)
{
    static const char *const modes[N_MODES] = {
        "'count': 1",
        "'count': 2, 'topologyRequest': {'preferred': 'rack'}",
        "'count': 4, 'topologyRequest': {'required': 'rack'}",
    };
    static const struct resource_rules rules;
    static const struct table classes;
    cJSON *json = parse("[{'name': 'main', %s, 'template': {'spec': {'containers': [{"
                        "'resources': {'requests': {'cpu': %d, 'memory': '%dGi'}}}]}}}]",
                        modes[mode], cores, 2 * cores);
    const struct pod_sets *sets = pod_sets_decode(json);
    struct demand_context context = {.rules = &rules, .runtime_classes = &classes};
    const struct demand *demand = demand_compute(sets, &(reclaimable_span){0}, &context);
    rc_unref(sets);
    json_free(json);
    return demand;
}

static void
set_up(struct bench *bench, const struct bench_case *setting)
{
    static const struct sched_policy policy = {
        .claim_timeout = USEC_HOUR,
        .fair_sharing = true,
        .final_share_strategy = true,
        .initial_share_strategy = true,
        .history = {.window = WINDOW, .interval = INTERVAL, .strength = 0.5},
    };
    static const struct sched_listener listener = {.admit = on_admit, .claim = on_claim};
    *bench = (struct bench){setting, .now = USEC_HOUR, .seed = 1};
    bench->sched = sched_create(&policy, &listener, bench);
    GIVE(bench->sched, flavor,
         parse("{'metadata': {'name': 'default'}, 'spec': {%s}}",
               setting->on_nodes ? "'topologyName': 'net', 'nodeLabels': {'pool': 'all'}" : ""));
    if (setting->on_nodes) {
        add_nodes(bench);
    }
    add_root(bench);
    add_cohorts(bench);
    for (int i = 0; i < setting->n_queues; i++) {
        add_queue(bench, i);
    }
    for (int i = 0; i < N_MODES * N_SIZES; i++) {
        bench->demands[i / N_SIZES][i % N_SIZES] = make_demand(1 << i % N_SIZES, i / N_SIZES);
    }
    if (setting->policies) {
        add_policies(bench->sched, setting->n_queues, GROUP_SIZE * setting->cores / 4,
                     setting->cores == FULL);
    }
    if (setting->reserved) {
        add_near_reservation(bench->sched);
    }
    sched_pass(bench->sched, bench->now, SIZE_MAX);
}

static void
make_jobs(struct bench *bench)
{
    const struct bench_case *setting = bench->setting;
    unsigned user_seed = 1;
    bench->jobs = xcalloc(setting->n_jobs, sizeof *bench->jobs);
    for (size_t i = 0; i < setting->n_jobs; i++) {
        char *name = xasprintf("job-%zu", i);
        int priority = setting->mixed ? rand_r(&bench->seed) % N_PRIORITIES : 0;
        int size = setting->mixed ? rand_r(&bench->seed) % N_SIZES : 2;
        int mode = setting->on_nodes ? rand_r(&bench->seed) % N_MODES : 0;
        bench->jobs[i].workload = (struct sched_workload){
            .namespace = bench->namespaces[i % (size_t) setting->n_queues],
            .name = atom_new(name),
            .local_queue = bench->local_queue,
            .user = random_user((int) i % setting->n_queues, setting->n_queues, &user_seed),
            .priority = priority,
            .time_limit = 8 * USEC_HOUR,
            .queued_at = ++bench->now,
            .demand = bench->demands[mode][size],
        };
        free(name);
    }
}

/* Returns the bytes that each waiting workload takes. */
static double
submit(struct bench *bench)
{
    double before = heap_bytes();
    for (size_t i = 0; i < bench->setting->n_jobs; i++) {
        bench->jobs[i].entry = sched_add(bench->sched, &bench->jobs[i].workload, &bench->jobs[i]);
    }
    return (heap_bytes() - before) / (double) bench->setting->n_jobs;
}

/* Runs passes, with victims stopping at once, until nothing moves.  Returns how long that took. */
static double
settle(struct bench *bench)
{
    double start = cpu_ms();
    for (bool more = true; more;) {
        more = sched_pass(bench->sched, ++bench->now, SIZE_MAX) || bench->evicted.n;
        VEC_FOR_EACH (job, &bench->evicted) {
            sched_update(bench->sched, (*job)->entry, &(*job)->workload);
        }
        bench->evicted.n = 0;
    }
    return cpu_ms() - start;
}

/* Lets an hour pass, so that past use bears on the weights. */
static void
gather_history(struct bench *bench)
{
    double times[USEC_HOUR / INTERVAL];
    for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
        bench->now += INTERVAL;
        times[i] = settle(bench);
    }
    report(percentile(times, ARRAY_SIZE(times), 50), "ms",
           "Scheduler, %s: after an update of the weights, median", bench->setting->label);
}

static void
time_finishes(struct bench *bench)
{
    const char *label = bench->setting->label;
    double times[N_FINISHES], total = 0;
    bench->n_admitted = bench->n_evicted = 0;
    for (size_t i = 0; i < N_FINISHES; i++) {
        struct job *job = bench->running.items[(size_t) rand_r(&bench->seed) % bench->running.n];
        stop_running(bench, job);
        double start = cpu_ms();
        sched_remove(bench->sched, job->entry);
        settle(bench);
        times[i] = cpu_ms() - start;
        total += times[i];
    }
    report(percentile(times, N_FINISHES, 50), "ms", "Scheduler, %s: after a finish, median", label);
    report(percentile(times, N_FINISHES, 90), "ms",
           "Scheduler, %s: after a finish, 90th percentile", label);
    if (bench->n_evicted) {
        double n_decisions = (double) (bench->n_admitted + bench->n_evicted);
        report(n_decisions / N_FINISHES, "decisions",
               "Scheduler, %s: starts and evictions per finish", label);
        report(total / n_decisions, "ms", "Scheduler, %s: per start or eviction, mean", label);
    }
}

static void
run(const struct bench_case *setting)
{
    static struct bench bench;
    const char *label = setting->label;
    set_up(&bench, setting);
    make_jobs(&bench);
    double start = cpu_ms();
    report(submit(&bench), "bytes", "Scheduler, %s: memory per waiting job", label);
    settle(&bench);
    double time = cpu_ms() - start;
    report(time, "ms", "Scheduler, %s: until nothing moves", label);
    if (setting->cores == ROOMY) {
        check(bench.running.n == setting->n_jobs, "a job that has room still waits");
        report((double) setting->n_jobs * 1e3 / time, "jobs/s", "Scheduler, %s: admitted", label);
    } else {
        report((double) (setting->n_jobs - bench.running.n), "jobs", "Scheduler, %s: still waiting",
               label);
        gather_history(&bench);
        time_finishes(&bench);
    }
    report(cpu_ms() - start, "ms", "Scheduler, %s: in all", label);
    check(!sched_recount(bench.sched), "a recount differs");
    sched_destroy(bench.sched);
}

static void
run_with_policies(const struct bench_case *plain)
{
    struct bench_case setting = *plain;
    char *label = xasprintf("%s, with policies", plain->label);
    setting.label = label;
    setting.policies = true;
    run(&setting);
    free(label);
}

static void
print_track(struct bench *bench, const char *title, enum history_track track)
{
    struct history_span span = {0};
    size_t n = 0, total = 0, open = 0;
    struct buf text = {0};
    double start = cpu_ms();
    while (!span.open && sched_history_record(bench->sched, track, span.end, &span, &text)) {
        n += !span.open;
        *(span.open ? &open : &total) += text.length;
        buf_truncate(&text, 0);
    }
    report((cpu_ms() - start) / (double) (n + 1), "ms", "History, %s: printing a record", title);
    report((double) n, "records", "History, %s: closed", title);
    report((double) total / (double) MAX(n, 1), "bytes", "History, %s: a closed record", title);
    report((double) open, "bytes", "History, %s: the open record", title);
    buf_destroy(&text);
}

/* A week and a little in which every queue has about eight jobs running, which come and go. */
static void
run_week(void)
{
    static struct bench bench;
    static double times[WINDOW / INTERVAL + 2];
    static const struct bench_case week = {
        .n_queues = N_QUEUES, .cores = FULL, .n_jobs = (size_t) 8 * N_QUEUES};
    const size_t n_jobs = week.n_jobs, turnover = 200;
    set_up(&bench, &week);
    make_jobs(&bench);
    submit(&bench);
    settle(&bench);
    double before = heap_bytes();
    for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
        bench.now = sched_next_deadline(bench.sched);
        times[i] = settle(&bench);
        struct job *jobs = &bench.jobs[i * turnover % n_jobs];
        for (struct job *job = jobs; job < jobs + turnover; job++) {
            stop_running(&bench, job);
            sched_remove(bench.sched, job->entry);
        }
        settle(&bench);
        bench.now += (usec_t) rand_r(&bench.seed) % (INTERVAL / 2);
        for (struct job *job = jobs; job < jobs + turnover; job++) {
            job->entry = sched_add(bench.sched, &job->workload, job);
        }
        settle(&bench);
    }
    report((heap_bytes() - before) / 1024, "KiB", "History: the heap's growth in a week");
    report(percentile(times, ARRAY_SIZE(times), 50), "ms", "History: an update of all weights");
    print_track(&bench, "periods", HISTORY_PERIODS);
    print_track(&bench, "days", HISTORY_DAYS);
    sched_destroy(bench.sched);
}

int
main(int argc, char **argv)
{
    if (argc == 2 && str_equal(argv[1], "week")) {
        run_week();
        return 0;
    }
    bool ran = false;
    bool policies = argc == 3 && str_equal(argv[2], "policies");
    for (size_t i = 0; (argc <= 2 || policies) && i < ARRAY_SIZE(settings); i++) {
        bool chosen = argc == 1 || str_equal(argv[1], settings[i].name);
        if (chosen && !policies) {
            run(&settings[i]);
        }
        if (chosen && (policies || (argc == 1 && settings[i].compared))) {
            run_with_policies(&settings[i]);
        }
        ran |= chosen;
    }
    if (!ran) {
        fprintf(stderr, "usage: %s [", argv[0]);
        for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
            fprintf(stderr, "%s | ", settings[i].name);
        }
        fputs("week] [policies]\n", stderr);
    }
    return ran ? 0 : 2;
}
