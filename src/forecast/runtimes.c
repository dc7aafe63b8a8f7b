#include "usher/forecast/runtimes.h"

#include <math.h>
#include <string.h>

#include "usher/base/list.h"
#include "usher/base/table.h"

#define MAX_CLASSES 4096
#define MAX_RUNS 32

/* The longest prediction, so that sums of times cannot overflow. */
#define LONGEST (USEC_HOUR * 24 * 365 * 100)

/* A run's weight relative to the next later run, and a class's relative to the next narrower class.
 * The declared time has so little weight that it matters only when past runs are lacking. */
#define OLDER_RUN_WEIGHT 0.85
#define WIDER_CLASS_WEIGHT 0.25
#define DECLARED_WEIGHT 0.001

/* The optimistic run time uses this part of what is left of the limit. */
#define OPTIMISTIC_PART 0.25

/* Classes, narrowest first. */
enum {
    SAME_JOB,         /* Stem, declared times and demand. */
    SAME_DECLARATION, /* Stem and declared times. */
    SAME_STEM,
    SAME_SCALE, /* Any stem, and a declared time within a factor of two or so. */
    N_LEVELS,
};

struct past_run {
    float ratio;       /* The run time, divided by unit_of(). */
    uint32_t finished; /* In seconds. */
};

struct job_class {
    uint64_t key;
    struct list link;
    size_t n_runs;
    struct past_run runs[MAX_RUNS]; /* Latest first. */
};

struct runtimes {
    struct table classes;
    struct list by_age; /* The least recently updated class is first. */
};

struct runtimes *
runtimes_create(void)
{
    struct runtimes *runtimes = xcalloc(1, sizeof *runtimes);
    list_init(&runtimes->by_age);
    return runtimes;
}

void
runtimes_destroy(struct runtimes *runtimes)
{
    if (runtimes) {
        TABLE_DESTROY_WITH(&runtimes->classes, free);
        free(runtimes);
    }
}

/* Hashes 'name' without counters and generated suffixes: "train-7" and "train-xk2pq" are
 * "train". */
static uint64_t
hash_stem(const char *name, uint64_t hash)
{
    size_t length = strcspn(name, "-."), letters = length;
    while (letters && strchr("0123456789", name[letters - 1])) {
        letters--;
    }
    hash = hash_bytes(name, letters ? letters : length, hash);
    while (name[length]) {
        name += length + 1;
        length = strcspn(name, "-.");
        if (strcspn(name, "0123456789") >= length && strcspn(name, "aeiouy") < length) {
            hash = hash_bytes(name, length, hash);
        }
    }
    return hash;
}

/* Hashes the contents, not the address, because a demand is freed with its last workload. */
static uint64_t
hash_demand(const struct demand *demand, uint64_t hash)
{
    VEC_FOR_EACH (pods, demand) {
        hash = hash_add(hash, (uint64_t) pods->count);
        VEC_FOR_EACH (amount, &pods->node) {
            hash = hash_add(hash_string(amount->resource, hash), (uint64_t) amount->value);
        }
    }
    return hash;
}

/* The expected run time, or else the time limit, or 0. */
static usec_t
declared(const struct sched_workload *workload)
{
    return workload->expected_runtime ? workload->expected_runtime : workload->time_limit;
}

static void
compute_keys(const struct sched_workload *workload, uint64_t keys[N_LEVELS])
{
    uint64_t team = hash_string(str_or(workload->local_queue, ""),
                                hash_string(str_or(workload->namespace, ""), 0));
    team = hash_add(team, workload->expected_runtime ? 2 : workload->time_limit ? 1 : 0);
    uint64_t scale = (uint64_t) __builtin_clzll((uint64_t) declared(workload) | 1);
    keys[SAME_SCALE] = hash_add(team, scale);
    keys[SAME_STEM] = hash_stem(str_or(workload->job_name, workload->name), team);
    keys[SAME_DECLARATION] = hash_add(hash_add(keys[SAME_STEM], (uint64_t) workload->time_limit),
                                      (uint64_t) workload->expected_runtime);
    keys[SAME_JOB] = hash_demand(workload->demand, keys[SAME_DECLARATION]);
}

uint64_t
runtimes_class(const struct sched_workload *workload)
{
    uint64_t keys[N_LEVELS];
    compute_keys(workload, keys);
    return keys[SAME_JOB];
}

static struct job_class *
class_get(struct runtimes *runtimes, uint64_t key)
{
    struct job_class *class = table_find(&runtimes->classes, NULL, table_number(key));
    if (class) {
        return class;
    }
    if (table_count(&runtimes->classes) == MAX_CLASSES) {
        const struct job_class *oldest =
            CONTAINER_OF(list_pop(&runtimes->by_age), struct job_class, link);
        free(table_remove(&runtimes->classes, NULL, table_number(oldest->key)));
    }
    class = xcalloc(1, sizeof *class);
    class->key = key;
    table_put(&runtimes->classes, NULL, table_number(key), class);
    return class;
}

static void
class_add(struct job_class *class, struct past_run run)
{
    size_t slot = 0;
    while (slot<class->n_runs &&class->runs[slot].finished> run.finished) {
        slot++;
    }
    if (slot < MAX_RUNS) {
        class->n_runs = MIN(class->n_runs + 1, MAX_RUNS);
        memmove(&class->runs[slot + 1], &class->runs[slot],
                (class->n_runs - 1 - slot) * sizeof run);
        class->runs[slot] = run;
    }
}

static double
unit_of(const struct sched_workload *workload)
{
    return (double) (declared(workload) ? declared(workload) : USEC_SECOND);
}

void
runtimes_learn(struct runtimes *runtimes, const struct sched_workload *workload, usec_t finished_at)
{
    usec_t runtime = MAX(finished_at - workload->admitted_at, 0);
    if (workload->time_limit && runtime >= workload->time_limit) {
        runtime =
            MAX(workload->time_limit, workload->expected_runtime); /* The limit cut it short. */
    }
    struct past_run run = {(float) ((double) runtime / unit_of(workload)),
                           (uint32_t) MIN(finished_at / USEC_SECOND, UINT32_MAX)};
    uint64_t keys[N_LEVELS];
    compute_keys(workload, keys);
    for (size_t level = 0; level < N_LEVELS; level++) {
        struct job_class *class = class_get(runtimes, keys[level]);
        class_add(class, run);
        list_remove(&class->link);
        list_append(&runtimes->by_age, &class->link);
    }
}

/* The run times that are still possible, shortest first, each with its weight. */
struct runtime_evidence {
    struct weighted_runtime {
        double runtime, weight;
    } guesses[N_LEVELS * MAX_RUNS + 1];
    size_t n;
    double total;
    double elapsed, limit;
    bool any; /* Some was found, even if the run has outlasted it all. */
};

static void
evidence_add(struct runtime_evidence *evidence, double runtime, double weight)
{
    evidence->any = true;
    runtime = MIN(runtime, evidence->limit);
    if (runtime > evidence->elapsed) {
        size_t slot = evidence->n++;
        for (; slot && evidence->guesses[slot - 1].runtime > runtime; slot--) {
            evidence->guesses[slot] = evidence->guesses[slot - 1];
        }
        evidence->guesses[slot] = (struct weighted_runtime){runtime, weight};
        evidence->total += weight;
    }
}

static void
gather(const struct runtimes *runtimes, const struct sched_workload *workload,
       struct runtime_evidence *evidence)
{
    uint64_t keys[N_LEVELS];
    compute_keys(workload, keys);
    double level_weight = 1;
    for (size_t level = 0; level < N_LEVELS; level++, level_weight *= WIDER_CLASS_WEIGHT) {
        const struct job_class *class =
            table_find(&runtimes->classes, NULL, table_number(keys[level]));
        double weight = level_weight;
        for (size_t i = 0; class && i < class->n_runs; i++, weight *= OLDER_RUN_WEIGHT) {
            evidence_add(evidence, class->runs[i].ratio * unit_of(workload), weight);
        }
    }
    if (declared(workload)) {
        evidence_add(evidence, unit_of(workload), DECLARED_WEIGHT);
    }
}

/* Predicts a run that has outlasted all evidence.  The median is that its overrun doubles. */
static double
overrun(const struct sched_workload *workload, const struct runtime_evidence *evidence,
        double fraction)
{
    double excess =
        MAX(evidence->elapsed - (double) workload->expected_runtime, (double) USEC_SECOND);
    return MIN(evidence->elapsed + excess * fraction / (1 - fraction), evidence->limit);
}

bool
runtimes_predict(const struct runtimes *runtimes, const struct sched_workload *workload, usec_t now,
                 struct runtime_spread *spread)
{
    struct runtime_evidence evidence;
    evidence.n = 0;
    evidence.total = 0;
    evidence.any = false;
    evidence.elapsed = workload->admitted_at ? (double) (now - workload->admitted_at) : -1;
    evidence.limit = (double) (workload->time_limit ? workload->time_limit : LONGEST);
    gather(runtimes, workload, &evidence);

    size_t next = 0;
    double passed = 0;
    for (size_t i = 0; evidence.any && i < RUNTIME_STRATA; i++) {
        double fraction = ((double) i + 0.5) / RUNTIME_STRATA;
        while (next + 1 < evidence.n &&
               passed + evidence.guesses[next].weight < fraction * evidence.total) {
            passed += evidence.guesses[next++].weight;
        }
        spread->strata[i] = llround(evidence.n ? evidence.guesses[next].runtime
                                               : overrun(workload, &evidence, fraction));
    }
    if (!evidence.any) {
        return false;
    }
    bool only_limit = evidence.n == 1 && workload->time_limit && !workload->expected_runtime;
    double elapsed = MAX(evidence.elapsed, 0);
    spread->optimistic = only_limit
                             ? llround(elapsed + OPTIMISTIC_PART * (evidence.limit - elapsed))
                             : runtime_median(spread);
    return true;
}
