/* The scheduler alone: 2,000 ClusterQueues in a tree four deep, with fair sharing, usage history
 * and preemption.
 *
 *   build/bench/sched [WAITING | week]
 *
 * "Roomy" has quota for every workload.  "Full" has quota for about ten in each queue, and
 * workloads of one kind.  "Contested" is as full, with twelve kinds, so that fair sharing and
 * priorities preempt against each other.  Each then ends one running workload at a time. */
#include <malloc.h>
#include <stdio.h>
#include <time.h>

#include "usher/base/json.h"
#include "usher/sched/history.h"
#include "usher/sched/view.h"

#define N_QUEUES 2000
#define WINDOW (168 * USEC_HOUR)
#define INTERVAL (5 * USEC_MINUTE)
#define N_SIZES 4
#define N_PRIORITIES 3
#define N_FINISHES 50
#define PATIENCE (60 * USEC_SECOND)

/* The root has 5 divisions of 5 departments of 8 groups of 10 queues. */
static const int queues_per_cohort[] = {10, 80, 400, N_QUEUES};

struct job {
    struct sched_workload facts;
    struct sched_entry *entry;
    size_t slot; /* In 'running'. */
};

struct bench {
    struct sched *sched;
    usec_t now;
    const struct demand *demands[N_SIZES];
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

static cJSON *parse(const char *format, ...) PRINTF_LIKE(1, 2);

static cJSON *
parse(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    for (char *c = text; *c; c++) {
        *c = (char) (*c == '\'' ? '"' : *c);
    }
    cJSON *json = json_parse_string(text);
    free(text);
    return json;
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
        for (int first = 0; first < N_QUEUES; first += queues_per_cohort[level]) {
            GIVE(bench->sched, cohort,
                 parse("{'metadata': {'name': 'c%zu-%d'}, 'spec': {'parentName': 'c%zu-%d'}}",
                       level, first / queues_per_cohort[level], level + 1,
                       first / queues_per_cohort[level + 1]));
        }
    }
}

/* Every other queue has no quota of its own, and lives on what its neighbours lend. */
static void
add_queue(struct bench *bench, int index, int cores)
{
    int own = index % 2 ? 0 : 2 * cores;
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
add_root(struct bench *bench, int cores)
{
    GIVE(bench->sched, cohort,
         parse("{'metadata': {'name': 'c3-0'}, 'spec': {'resourceGroups': [{'coveredResources':"
               " ['cpu', 'memory'], 'flavors': [{'name': 'default', 'resources': ["
               " {'name': 'cpu', 'nominalQuota': %d},"
               " {'name': 'memory', 'nominalQuota': '%dGi'}]}]}]}}",
               3 * cores / 4 * N_QUEUES, 3 * cores * N_QUEUES));
}

static const struct demand *
make_demand(int cores)
{
    static const struct resource_rules rules;
    static const struct table classes;
    cJSON *json = parse("[{'name': 'main', 'count': 1, 'template': {'spec': {'containers': [{"
                        "'resources': {'requests': {'cpu': %d, 'memory': '%dGi'}}}]}}}]",
                        cores, 2 * cores);
    const struct pod_sets *sets = pod_sets_decode(json);
    struct demand_context context = {.rules = &rules, .runtime_classes = &classes};
    const struct demand *demand = demand_compute(sets, &(reclaimable_span){0}, &context);
    rc_unref(sets);
    json_free(json);
    return demand;
}

static void
set_up(struct bench *bench, int cores, bool mixed, size_t n_jobs)
{
    static const struct sched_policy policy = {
        .claim_timeout = USEC_HOUR,
        .fair_sharing = true,
        .final_share_strategy = true,
        .initial_share_strategy = true,
        .history = {.window = WINDOW, .interval = INTERVAL, .strength = 0.5},
    };
    static const struct sched_listener listener = {.admit = on_admit, .claim = on_claim};
    *bench = (struct bench){.now = USEC_HOUR, .seed = 1};
    bench->sched = sched_create(&policy, &listener, bench);
    GIVE(bench->sched, flavor, parse("{'metadata': {'name': 'default'}}"));
    add_root(bench, cores);
    add_cohorts(bench);
    for (int i = 0; i < N_QUEUES; i++) {
        add_queue(bench, i, cores);
    }
    for (int i = 0; i < N_SIZES; i++) {
        bench->demands[i] = make_demand(1 << i);
    }
    sched_pass(bench->sched, bench->now, SIZE_MAX);

    bench->jobs = xcalloc(n_jobs, sizeof *bench->jobs);
    for (size_t i = 0; i < n_jobs; i++) {
        char *name = xasprintf("job-%zu", i);
        bench->jobs[i].facts = (struct sched_workload){
            .namespace = bench->namespaces[i % N_QUEUES],
            .name = atom_new(name),
            .local_queue = bench->local_queue,
            .priority = mixed ? rand_r(&bench->seed) % N_PRIORITIES : 0,
            .queued_at = ++bench->now,
            .demand = bench->demands[mixed ? rand_r(&bench->seed) % N_SIZES : 2],
        };
        free(name);
    }
}

/* Returns the bytes that each waiting workload takes. */
static size_t
submit(struct bench *bench, size_t n_jobs)
{
    size_t before = mallinfo2().uordblks;
    for (size_t i = 0; i < n_jobs; i++) {
        bench->jobs[i].entry = sched_add(bench->sched, &bench->jobs[i].facts, &bench->jobs[i]);
    }
    return (mallinfo2().uordblks - before) / n_jobs;
}

/* Processor time, which other work on the machine disturbs least. */
static usec_t
cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * USEC_SECOND + now.tv_nsec / 1000;
}

/* Runs passes, with victims stopping at once, until nothing moves or PATIENCE is up.  Returns how
 * long that took. */
static usec_t
settle(struct bench *bench)
{
    usec_t start = cpu_time();
    for (bool more = true; more && cpu_time() - start < PATIENCE;) {
        more = sched_pass(bench->sched, ++bench->now, SIZE_MAX) || bench->evicted.n;
        VEC_FOR_EACH (job, &bench->evicted) {
            sched_update(bench->sched, (*job)->entry, &(*job)->facts);
        }
        bench->evicted.n = 0;
    }
    return cpu_time() - start;
}

static int
compare_times(const void *a, const void *b)
{
    return COMPARE(*(const usec_t *) a, *(const usec_t *) b);
}

static void
time_finishes(struct bench *bench)
{
    static usec_t times[N_FINISHES];
    size_t n = MIN(N_FINISHES, bench->running.n / 2);
    bench->n_admitted = bench->n_evicted = 0;
    for (size_t i = 0; i < n; i++) {
        struct job *job = bench->running.items[(size_t) rand_r(&bench->seed) % bench->running.n];
        stop_running(bench, job);
        sched_remove(bench->sched, job->entry);
        times[i] = settle(bench);
    }
    qsort(times, n, sizeof *times, compare_times);
    printf("  a pass after one finish: median %ld us, 90%% %ld us, 99%% %ld us"
           " (%zu finishes, %zu admissions, %zu evictions)\n",
           (long) times[n / 2], (long) times[n * 9 / 10], (long) times[n * 99 / 100], n,
           bench->n_admitted, bench->n_evicted);
}

static bool
run(const char *title, int cores, bool mixed, size_t n_jobs)
{
    static struct bench bench;
    set_up(&bench, cores, mixed, n_jobs);
    size_t bytes = submit(&bench, n_jobs);
    usec_t time = settle(&bench);
    printf("%s: %zu waiting, %zu bytes each\n  %zu admitted and %zu evicted in %ld ms\n", title,
           n_jobs, bytes, bench.n_admitted, bench.n_evicted, (long) (time / USEC_MS));
    if (time < PATIENCE) {
        time_finishes(&bench);
    } else {
        puts("  still preempting");
    }
    bool right = !sched_recount(bench.sched);
    sched_destroy(bench.sched);
    return right;
}

static void
print_track(struct bench *bench, const char *title, enum history_track track)
{
    struct history_span span = {0};
    size_t n = 0, total = 0, open = 0;
    struct buf text = {0};
    usec_t start = cpu_time();
    while (!span.open && sched_history_record(bench->sched, track, span.end, &span, &text)) {
        n += !span.open;
        *(span.open ? &open : &total) += text.length;
        buf_truncate(&text, 0);
    }
    printf("  %s: %zu closed of %zu bytes each, an open one of %zu, each printed in %ld us\n",
           title, n, total / MAX(n, 1), open, (long) (cpu_time() - start) / (long) (n + 1));
    buf_destroy(&text);
}

/* A week and a little in which every queue has about eight jobs running, which come and go. */
static void
run_week(void)
{
    static struct bench bench;
    static usec_t times[WINDOW / INTERVAL + 2];
    const size_t n_jobs = (size_t) 8 * N_QUEUES, turnover = 200;
    set_up(&bench, 36, false, n_jobs);
    submit(&bench, n_jobs);
    settle(&bench);
    size_t before = mallinfo2().uordblks;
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
            job->entry = sched_add(bench.sched, &job->facts, job);
        }
        settle(&bench);
    }
    qsort(times, ARRAY_SIZE(times), sizeof *times, compare_times);
    printf("A week: the heap grew by %zu KiB\n  an update of all weights: median %ld us\n",
           (mallinfo2().uordblks - before) >> 10, (long) times[ARRAY_SIZE(times) / 2]);
    print_track(&bench, "periods", HISTORY_PERIODS);
    print_track(&bench, "days", HISTORY_DAYS);
    sched_destroy(bench.sched);
}

int
main(int argc, char **argv)
{
    int64_t n_jobs = 100000;
    if (argc == 2 && str_equal(argv[1], "week")) {
        run_week();
        return 0;
    }
    if (argc > 2 || (argc == 2 && (!str_to_int64(argv[1], &n_jobs) || n_jobs < N_QUEUES))) {
        fprintf(stderr, "usage: %s [WAITING | week], with at least %d waiting\n", argv[0],
                N_QUEUES);
        return 2;
    }
    int roomy = (int) (n_jobs / N_QUEUES + 1) << N_SIZES;
    setlinebuf(stdout);
    return !(run("Roomy", roomy, true, (size_t) n_jobs) &&
             run("Full", 36, false, (size_t) n_jobs) &&
             run("Contested", 36, true, (size_t) n_jobs));
}
