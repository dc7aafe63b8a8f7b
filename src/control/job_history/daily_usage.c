#include "daily_usage.h"

#include "usher/base/atom.h"

static void
visit_run(const struct job_run *run, usec_t from, usec_t to, struct daily_usage *usage,
          daily_usage_visit *visit, void *aux)
{
    usage->keys[USAGE_CLUSTER_QUEUE] = run->cluster_queue;
    usec_t end = MIN(run->end, to);
    for (usec_t start = MAX(run->start, from); start < end; start = usage->day + USEC_DAY) {
        usage->day = day_of(start);
        double hours = (double) (MIN(end, usage->day + USEC_DAY) - start) / (double) USEC_HOUR;
        VEC_FOR_EACH (held, &run->held) {
            usage->keys[USAGE_FLAVOR] = held->flavor;
            usage->keys[USAGE_RESOURCE] = held->resource;
            usage->hours = held->amount * hours;
            if (usage->hours > 0) {
                visit(aux, usage);
            }
        }
    }
}

void
past_job_usage(const struct past_job *job, usec_t from, usec_t to, daily_usage_visit *visit,
               void *aux)
{
    struct daily_usage usage = {.keys = {[USAGE_USER] = job->user,
                                         [USAGE_NAMESPACE] = job->namespace,
                                         [USAGE_LOCAL_QUEUE] = job->local_queue}};
    VEC_FOR_EACH (run, &job->runs) {
        visit_run(run, MAX(from, job->counted_until), to, &usage, visit, aux);
    }
}

struct daily_usage
daily_usage_of_total(const struct history_total *total, usec_t day, double hours)
{
    return (struct daily_usage){day,
                                {[USAGE_NAMESPACE] = total->namespace,
                                 [USAGE_LOCAL_QUEUE] = total->local_queue,
                                 [USAGE_CLUSTER_QUEUE] = total->cluster_queue,
                                 [USAGE_FLAVOR] = total->flavor,
                                 [USAGE_RESOURCE] = total->resource},
                                hours};
}

/* The table's key is a hash of the row's day and keys, and a count of the collisions before it. */
void
usage_sums_add(void *sums_, const struct daily_usage *usage)
{
    struct usage_sums *sums = sums_;
    uint64_t hash = (uint64_t) usage->day;
    for (size_t i = 0; i < N_USAGE_KEYS; i++) {
        hash = usage->keys[i] ? hash_string(usage->keys[i], hash + i) : hash;
    }
    struct daily_usage *row;
    uint64_t n_collisions = 0;
    while ((row = table_find(&sums->rows, table_number(n_collisions), table_number(hash)))) {
        if (row->day == usage->day && !daily_usage_compare_keys(row, usage)) {
            row->hours += usage->hours;
            return;
        }
        n_collisions++;
    }
    row = xmalloc(sizeof *row);
    *row = *usage;
    for (size_t i = 0; i < N_USAGE_KEYS; i++) {
        row->keys[i] = atom_new(usage->keys[i]);
    }
    table_put(&sums->rows, table_number(n_collisions), table_number(hash), row);
}

static void
free_row(struct daily_usage *row)
{
    for (size_t i = 0; i < N_USAGE_KEYS; i++) {
        atom_unref(row->keys[i]);
    }
    free(row);
}

void
usage_sums_destroy(struct usage_sums *sums)
{
    TABLE_DESTROY_WITH(&sums->rows, free_row);
}

int
daily_usage_compare_keys(const struct daily_usage *a, const struct daily_usage *b)
{
    int order = 0;
    for (size_t i = 0; i < N_USAGE_KEYS && !order; i++) {
        if (a->keys[i] != b->keys[i]) {
            order = strcmp(str_or(a->keys[i], ""), str_or(b->keys[i], ""));
        }
    }
    return order;
}

static int
compare_rows(const void *a_, const void *b_)
{
    const struct daily_usage *a = a_, *b = b_;
    int order = daily_usage_compare_keys(a, b);
    return order ? order : COMPARE(a->day, b->day);
}

daily_usage_vec
usage_sums_sorted(const struct usage_sums *sums)
{
    daily_usage_vec rows = {0};
    TABLE_FOR_EACH (const struct daily_usage, row, &sums->rows) {
        VEC_PUSH(&rows, *row);
    }
    VEC_SORT(&rows, compare_rows);
    return rows;
}
