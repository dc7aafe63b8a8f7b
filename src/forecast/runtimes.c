#include "usher/forecast/runtimes.h"

#include <math.h>
#include <string.h>

#include "usher/base/list.h"
#include "usher/base/table.h"

#define MAX_CLASSES 4096
#define MAX_RUNS 32
#define ID_BITS 26

/* The longest prediction, so that sums of times cannot overflow. */
#define LONGEST (USEC_HOUR * 24 * 365 * 100)

/* A run's weight relative to the next later run, and a class's relative to the next narrower class.
 * The declared time has so little weight that it matters only when past runs are lacking. */
#define OLDER_RUN_WEIGHT 0.85
#define WIDER_CLASS_WEIGHT 0.25
#define DECLARED_WEIGHT 0.001

/* The next run lies between the shortest and the longest of this many four times in five. */
#define ENOUGH_RUNS 9

/* Runs with other stems are evidence if they have at least this many different stems. */
#define MIN_STEMS 4

/* With no like runs, a run may be off by this factor from an expected run time, or else by this one
 * from the median; and a job that seems to be short may yet take an hour. */
#define EXPECTED_DOUBT 2.0
#define MEDIAN_DOUBT 8.0
#define SHORT_JOB_DOUBT USEC_HOUR

/* The doubt about a median spans all strata up to this many runs, and then falls as a standard
 * error does. */
#define FEW_RUNS 3

/* Classes, narrowest first. */
enum {
    SAME_JOB,         /* Stem, declared times and demand. */
    SAME_DECLARATION, /* Stem and declared times. */
    SAME_STEM,
    SAME_SCALE, /* Any stem, and a declared time within a factor of two or so. */
    N_LEVELS,
};

struct past_run {
    float ratio;           /* The run time, divided by unit_of(). */
    uint32_t finished;     /* In seconds. */
    uint32_t stem : 6;     /* A hash of its stem. */
    uint32_t id : ID_BITS; /* 0 for none. */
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

void
job_size_add(struct job_size *size, const char *resource, int64_t amount)
{
    size->hash += (hash_string(str_or(resource, ""), 0) | 1) * (uint64_t) amount;
}

struct job_size
job_size_of(const struct demand *demand)
{
    struct job_size size = {0};
    VEC_FOR_EACH (pods, demand) {
        job_size_add(&size, NULL, pods->count);
        VEC_FOR_EACH (amount, &pods->quota) {
            job_size_add(&size, amount->resource, amount_multiply(amount->value, pods->count));
        }
    }
    return size;
}

/* The expected run time, or else the time limit, or 0. */
static usec_t
declared(const struct sched_workload *workload)
{
    return workload->expected_runtime ? workload->expected_runtime : workload->time_limit;
}

static void
compute_keys(const struct sched_workload *workload, struct job_size size, uint64_t keys[N_LEVELS])
{
    uint64_t team = hash_string(str_or(workload->local_queue, ""),
                                hash_string(str_or(workload->namespace, ""), 0));
    team = hash_add(team, workload->expected_runtime ? 2 : workload->time_limit ? 1 : 0);
    uint64_t scale = (uint64_t) __builtin_clzll((uint64_t) declared(workload) | 1);
    keys[SAME_SCALE] = hash_add(team, scale);
    keys[SAME_STEM] = hash_stem(str_or(workload->job_name, workload->name), team);
    keys[SAME_DECLARATION] = hash_add(hash_add(keys[SAME_STEM], (uint64_t) workload->time_limit),
                                      (uint64_t) workload->expected_runtime);
    keys[SAME_JOB] = hash_add(keys[SAME_DECLARATION], size.hash);
}

uint64_t
runtimes_class(const struct sched_workload *workload)
{
    uint64_t keys[N_LEVELS];
    compute_keys(workload, job_size_of(workload->demand), keys);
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
    for (size_t i = 0; run.id && i < class->n_runs; i++) {
        if (class->runs[i].id == run.id) {
            return;
        }
    }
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
runtimes_learn_run(struct runtimes *runtimes, const struct finished_run *finished)
{
    const struct sched_workload *workload = finished->workload;
    usec_t runtime = MAX(finished->end - workload->admitted_at, 0);
    if (workload->time_limit && runtime >= workload->time_limit) {
        runtime =
            MAX(workload->time_limit, workload->expected_runtime); /* The limit cut it short. */
    }
    uint64_t keys[N_LEVELS];
    compute_keys(workload, finished->size, keys);
    struct past_run run = {(float) ((double) runtime / unit_of(workload)),
                           (uint32_t) MIN(finished->end / USEC_SECOND, UINT32_MAX),
                           (uint8_t) (keys[SAME_STEM] >> 58) & 63U,
                           finished->id & ((1U << ID_BITS) - 1)};
    for (size_t level = 0; level < N_LEVELS; level++) {
        struct job_class *class = class_get(runtimes, keys[level]);
        class_add(class, run);
        list_remove(&class->link);
        list_append(&runtimes->by_age, &class->link);
    }
}

void
runtimes_learn(struct runtimes *runtimes, const struct sched_workload *workload, usec_t finished_at)
{
    struct finished_run run = {workload, job_size_of(workload->demand), .end = finished_at};
    runtimes_learn_run(runtimes, &run);
}

/* The run times that are still possible, shortest first, each with its weight. */
struct runtime_evidence {
    struct weighted_runtime {
        double runtime, weight;
    } guesses[N_LEVELS * MAX_RUNS + 1];
    size_t n;
    double total;
    double elapsed, limit;
    size_t n_known[N_LEVELS];    /* The runs of each class that count. */
    size_t n_possible[N_LEVELS]; /* Those of them that the run has not outlasted. */
};

/* Returns whether 'runtime' is still possible. */
static bool
evidence_add(struct runtime_evidence *evidence, double runtime, double weight)
{
    runtime = MIN(runtime, evidence->limit);
    if (runtime <= evidence->elapsed) {
        return false;
    }
    size_t slot = evidence->n++;
    for (; slot && evidence->guesses[slot - 1].runtime > runtime; slot--) {
        evidence->guesses[slot] = evidence->guesses[slot - 1];
    }
    evidence->guesses[slot] = (struct weighted_runtime){runtime, weight};
    evidence->total += weight;
    return true;
}

static bool
is_varied(const struct job_class *class)
{
    uint64_t stems = 0;
    for (size_t i = 0; i < class->n_runs; i++) {
        stems |= UINT64_C(1) << class->runs[i].stem;
    }
    return class->n_runs >= ENOUGH_RUNS && __builtin_popcountll(stems) >= MIN_STEMS;
}

static void
gather(const struct runtimes *runtimes, const struct sched_workload *workload, usec_t now,
       struct runtime_evidence *evidence)
{
    evidence->n = 0;
    evidence->total = 0;
    evidence->elapsed = workload->admitted_at ? (double) (now - workload->admitted_at) : -1;
    evidence->limit = (double) (workload->time_limit ? workload->time_limit : LONGEST);
    uint64_t keys[N_LEVELS];
    compute_keys(workload, job_size_of(workload->demand), keys);
    double level_weight = 1;
    for (size_t level = 0; level < N_LEVELS; level++, level_weight *= WIDER_CLASS_WEIGHT) {
        const struct job_class *class =
            table_find(&runtimes->classes, NULL, table_number(keys[level]));
        bool counts = class && (level != SAME_SCALE || is_varied(class));
        evidence->n_known[level] = counts ? class->n_runs : 0;
        evidence->n_possible[level] = 0;
        double weight = level_weight;
        for (size_t i = 0; i < evidence->n_known[level]; i++, weight *= OLDER_RUN_WEIGHT) {
            evidence->n_possible[level] +=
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

static void
set_strata(const struct sched_workload *workload, const struct runtime_evidence *evidence,
           struct runtime_spread *spread)
{
    size_t next = 0;
    double passed = 0;
    for (size_t i = 0; i < RUNTIME_STRATA; i++) {
        double fraction = ((double) i + 0.5) / RUNTIME_STRATA;
        while (next + 1 < evidence->n &&
               passed + evidence->guesses[next].weight < fraction * evidence->total) {
            passed += evidence->guesses[next++].weight;
        }
        spread->strata[i] = llround(evidence->n ? evidence->guesses[next].runtime
                                                : overrun(workload, evidence, fraction));
    }
}

static void
set_basis(const struct sched_workload *workload, const struct runtime_evidence *evidence,
          struct runtime_spread *spread)
{
    const size_t *possible = evidence->n_possible;
    size_t n_like = MAX(possible[SAME_JOB], MAX(possible[SAME_DECLARATION], possible[SAME_STEM]));
    spread->n_like = (uint8_t) n_like;
    spread->basis = n_like                       ? RUNTIME_BY_LIKE_JOBS
                    : possible[SAME_SCALE]       ? RUNTIME_BY_OTHER_JOBS
                    : !evidence->n               ? RUNTIME_BY_ELAPSED
                    : workload->expected_runtime ? RUNTIME_BY_EXPECTED
                                                 : RUNTIME_BY_LIMIT;
}

/* How many like runs there are.  One that differs in demand or declared times counts as half. */
static double
count_like_runs(const struct runtime_evidence *evidence)
{
    const size_t *possible = evidence->n_possible;
    return (double) (possible[SAME_JOB] + MAX(possible[SAME_JOB], possible[SAME_STEM])) / 2;
}

/* The time that is 'part' of the way from 'from' to 'to', by ratio.  A negative time, such as
 * what is left to a job past its limit, counts as 0. */
static double
interpolate(double from, double to, double part)
{
    return pow(MAX(from, 0) + 1, 1 - part) * pow(MAX(to, 0) + 1, part) - 1;
}

/* Sets how far off the median could be.  There are two causes.  Runs that vary leave their median
 * uncertain.  And a few runs do not show how much runs vary, even if they agree. */
static void
set_doubt(const struct sched_workload *workload, const struct runtime_evidence *evidence,
          struct runtime_spread *spread)
{
    double n = count_like_runs(evidence), elapsed = MAX(evidence->elapsed, 0);
    double median = (double) runtime_median(spread);
    double part = MIN(sqrt((FEW_RUNS + 1) / (n + 1)), 1);
    double least_left = interpolate(median - elapsed, (double) spread->strata[0] - elapsed, part);
    double most = interpolate(median, (double) spread->strata[RUNTIME_STRATA - 1], part);

    double expected = (double) workload->expected_runtime;
    double factor = expected ? EXPECTED_DOUBT : MEDIAN_DOUBT;
    double plausible = expected               ? factor * MAX(most, expected)
                       : workload->time_limit ? evidence->limit
                                              : MAX(factor * most, elapsed + SHORT_JOB_DOUBT);
    part = pow(MAX(1 - n / ENOUGH_RUNS, 0), 2);
    spread->optimistic = llround(elapsed + least_left / pow(factor, part));
    spread->pessimistic = llround(interpolate(most, MIN(plausible, evidence->limit), part));
    spread->thin = n < ENOUGH_RUNS;
    spread->rough = spread->basis == RUNTIME_BY_ELAPSED ||
                    (spread->thin && (double) spread->pessimistic > ROUGH_FACTOR * median);
}

bool
runtimes_predict(const struct runtimes *runtimes, const struct sched_workload *workload, usec_t now,
                 struct runtime_spread *spread)
{
    if (workload->pods_troubled) {
        return false;
    }
    struct runtime_evidence evidence;
    gather(runtimes, workload, now, &evidence);
    if (!evidence.n && !declared(workload) &&
        MAX(evidence.n_known[SAME_STEM], evidence.n_known[SAME_SCALE]) < ENOUGH_RUNS) {
        return false;
    }
    set_strata(workload, &evidence, spread);
    set_basis(workload, &evidence, spread);
    set_doubt(workload, &evidence, spread);
    return true;
}
