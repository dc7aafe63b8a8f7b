/* Questions to the usage history. */
#include "sched/history/accounting_state.h"

#include "sched/objects.h"

/* Returns false if history is off.  On a standby, which makes no passes, this is what brings the
 * weights up to date with the loaded records. */
static bool
prepare(struct sched *sched)
{
    if (!sched->history) {
        return false;
    }
    sched_refresh(sched);
    if (sched->history->loaded) {
        usage_store_average(&sched->history->store);
        history_weigh(sched);
        sched->history->loaded = false;
    }
    return true;
}

static bool
find_weight(const struct sched *sched, const struct history_subject *subject, double *weight)
{
    const struct quota_node *node = subject_node(sched, subject);
    const struct local_queue_state *local_queue = subject_local_queue(sched, subject);
    *weight = node && node->spec                 ? node->spec->weight
              : local_queue && local_queue->spec ? local_queue->spec->weight
                                                 : 1;
    return (node && (node->spec || !node->is_queue)) || (local_queue && local_queue->spec);
}

bool
sched_history_figures(struct sched *sched, const struct history_subject *subject,
                      struct history_figures *figures)
{
    *figures = (struct history_figures){0};
    if (!prepare(sched) || !find_weight(sched, subject, &figures->weight)) {
        return false;
    }
    const struct usage_account *account = usage_store_account(&sched->history->store, subject);
    figures->effective_weight = figures->weight * account->factor;
    figures->used = account->used;
    figures->target = account->target;
    if (account->lacks_cohort_quota) {
        for (const struct quota_node *up = subject_node(sched, subject); up; up = up->parent) {
            figures->root_without_quota = up->name;
        }
    }
    return true;
}

typedef VEC(const struct meter *) meter_vec;

static void
list_held(const struct sched *sched, const struct history_subject *subject, meter_vec *meters)
{
    const struct usage_account *account = usage_store_find(&sched->history->store, subject);
    for (size_t i = 0; account && i < account->meters.n; i++) {
        if (account->meters.items[i]->key.measure == MEASURE_HELD) {
            VEC_PUSH(meters, account->meters.items[i]);
        }
    }
    const struct quota_node *node = subject_node(sched, subject);
    for (size_t i = 0; node && i < node->children.n; i++) {
        struct history_subject child = node_subject(node->children.items[i]);
        list_held(sched, &child, meters);
    }
}

static void
add_amount(struct history_point *point, const struct meter_key *key, double used)
{
    VEC_FOR_EACH (amount, &point->usage) {
        if (amount->flavor == key->flavor && amount->resource == key->resource) {
            amount->used += used;
            return;
        }
    }
    if (used > 0) {
        VEC_PUSH(&point->usage, (struct history_amount){key->flavor, key->resource, used});
    }
}

/* A meter's mean in 'record', or in the open period if 'record' is NULL. */
static double
period_mean(const struct usage_store *store, const struct usage_record *record,
            const struct meter *meter)
{
    return !meter   ? 0
           : record ? record_mean(record, meter)
                    : meter_open_mean(store, meter, HISTORY_PERIODS);
}

void
sched_history_series(struct sched *sched, const struct history_subject *subject, usec_t since,
                     history_series *series)
{
    double weight;
    if (!prepare(sched) || !find_weight(sched, subject, &weight)) {
        return;
    }
    struct usage_store *store = &sched->history->store;
    const struct track *track = &store->tracks[HISTORY_PERIODS];
    const struct meter *discount = account_find(usage_store_account(store, subject),
                                                &(struct meter_key){.measure = MEASURE_DISCOUNT});
    meter_vec held = {0};
    list_held(sched, subject, &held);

    /* Each record may bring a second point, for an idle time before it. */
    size_t n = track->closed.n;
    usec_t reached = USEC_NEVER;
    for (size_t i = n - MIN(n, HISTORY_MAX_POINTS / 2 - 1); i <= n; i++) {
        const struct usage_record *record = i < n ? &track->closed.items[i] : NULL;
        usec_t start = record ? record->start : track->start;
        usec_t end = record ? record->end : track_end(store, HISTORY_PERIODS);
        if (reached < start && start > since) {
            VEC_PUSH(series, (struct history_point){.time = reached, .effective_weight = weight});
        }
        reached = end;
        if (end > MAX(since, start)) {
            struct history_point point = {
                .time = start,
                .effective_weight = weight * (1 - period_mean(store, record, discount)),
            };
            VEC_FOR_EACH (meter, &held) {
                add_amount(&point, &(*meter)->key, period_mean(store, record, *meter));
            }
            VEC_PUSH(series, point);
        }
    }
    VEC_DESTROY(&held);
}

void
history_series_destroy(history_series *series)
{
    VEC_FOR_EACH (point, series) {
        VEC_DESTROY(&point->usage);
    }
    VEC_DESTROY(series);
}

typedef VEC(struct history_day) day_vec;

static void
add_day(day_vec *days, usec_t start, usec_t end, double mean)
{
    struct history_day day = {usec_round_down(start, USEC_DAY),
                              mean * (double) (end - start) / (double) USEC_HOUR};
    if (days->n && days->items[days->n - 1].start == day.start) {
        days->items[days->n - 1].hours += day.hours;
    } else if (day.hours > 0) {
        VEC_PUSH(days, day);
    }
}

static void
list_days(const struct usage_store *store, const struct meter *meter, usec_t from, usec_t end,
          day_vec *days)
{
    const struct track *track = &store->tracks[HISTORY_DAYS];
    VEC_FOR_EACH (record, &track->closed) {
        if (record->start >= from && record->start < end) {
            add_day(days, record->start, record->end, record_mean(record, meter));
        }
    }
    if (track->start >= from && track->start < end) {
        add_day(days, track->start, track_end(store, HISTORY_DAYS),
                meter_open_mean(store, meter, HISTORY_DAYS));
    }
}

void
sched_history_totals(struct sched *sched, usec_t from, usec_t to, history_total_visit *visit,
                     void *aux)
{
    if (!sched->history) {
        return;
    }
    const struct usage_store *store = &sched->history->store;
    usec_t end = usec_round_down(MIN(to, USEC_NEVER - USEC_DAY), USEC_DAY) + USEC_DAY;
    day_vec days = {0};
    VEC_FOR_EACH (item, &store->meters) {
        const struct meter *meter = *item;
        days.n = 0;
        if (meter && meter->key.cluster_queue) {
            list_days(store, meter, usec_round_down(from, USEC_DAY), end, &days);
        }
        if (days.n) {
            struct history_total total = {
                .namespace = meter->account->subject.namespace,
                .local_queue = meter->account->subject.name,
                .cluster_queue = meter->key.cluster_queue,
                .flavor = meter->key.flavor,
                .resource = meter->key.resource,
                .days = {days.items, days.n},
            };
            VEC_FOR_EACH (day, &days) {
                total.hours += day->hours;
            }
            visit(aux, &total);
        }
    }
    VEC_DESTROY(&days);
}
