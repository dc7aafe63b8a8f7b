#include "budget_counter.h"

#include "control/cache/own_config_maps.h"
#include "control/job_history/job_history.h"
#include "history_walk.h"
#include "past_usage.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

struct counted_budget {
    const struct budget *budget;         /* The store keeps it alive. */
    const struct checkpoint *checkpoint; /* Counted.  From its status, or NULL. */
    bool known;           /* The scheduler's figure has been counted for 'key.spec'. */
    bool complete;        /* It is known, and has each of the Budget's resources. */
    struct count_key key; /* What it was last counted for. */
    uint64_t scope;       /* What 'key.scope' should be. */

    /* Its part in the reading that is under way. */
    struct count {
        bool is_on;
        struct count_key key;
        usec_t period_start;
        const struct checkpoint *base;           /* Counted, or NULL. */
        const struct usage_tally *since, *whole; /* Since 'base', and of the period; or NULL. */
    } count;
};

struct budget_counter {
    struct records *records;
    struct table budgets;       /* Each struct counted_budget, by (NULL, name). */
    struct past_usage *reading; /* NULL unless one is under way. */
    bool changed;               /* A count may have become due. */
    bool complete;              /* Every Budget is, as of the last step. */
    bool has_history;           /* Job history was readable when the scopes were worked out. */
    struct timer list_timer;
};

static void
drop_count(struct counted_budget *counted)
{
    rc_unref(counted->count.base);
    counted->count = (struct count){0};
}

static void
counted_budget_destroy(struct counted_budget *counted)
{
    drop_count(counted);
    rc_unref(counted->checkpoint);
    free(counted);
}

static bool
is_due(const struct counted_budget *counted)
{
    return !counted->budget->policy.meta.error &&
           (!counted->complete || counted->scope != counted->key.scope);
}

/* Whether the daily sums may have usage from after 'time'. */
static bool
is_summed_past(const struct budget_counter *counter, usec_t time)
{
    const struct job_log *log = job_history_log(counter->records->job_history);
    return log && job_log_state(log, NULL, NULL).horizon > time;
}

static uint64_t
scope_of(const struct budget_counter *counter, const struct budget *budget, const atom_vec *queues)
{
    uint64_t members = 0;
    VEC_FOR_EACH (queue, queues) {
        members += hash_string(*queue, 0);
    }
    bool in_force = !sched_policy_problem(counter->records->sched, &budget->policy, NULL);
    uint64_t hash = hash_add(count_key_resources(budget), members);
    return hash_add(hash_add(hash, in_force), counter->has_history);
}

static void
begin_count(struct budget_counter *counter, struct counted_budget *counted, const atom_vec *queues,
            usec_t now)
{
    const struct budget *budget = counted->budget;
    struct count *count = &counted->count;
    *count = (struct count){true,
                            {count_key_spec(budget), counted->scope},
                            .period_start = budget_period_at(budget, now).start};
    if (!counted->known && checkpoint_applies(counted->checkpoint, budget, now)) {
        count->base = rc_ref(counted->checkpoint);
        count->since = past_usage_add(counter->reading, budget, queues, count->base->observed_at);
    }
    if (!count->base || count->base->key.scope != counted->scope ||
        is_summed_past(counter, count->base->observed_at)) {
        count->whole = past_usage_add(counter->reading, budget, queues, count->period_start);
    }
}

/* Works out each Budget's scope, and begins one reading for all whose count is due. */
static void
begin_reading(struct budget_counter *counter, usec_t now)
{
    atom_vec queues = {0};
    counter->changed = false;
    counter->has_history = history_is_readable(counter->records);
    TABLE_FOR_EACH (struct counted_budget, counted, &counter->budgets) {
        queues.n = 0;
        sched_target_queues(counter->records->sched, &counted->budget->policy.target, &queues);
        counted->scope = scope_of(counter, counted->budget, &queues);
        if (is_due(counted)) {
            counter->reading =
                counter->reading ? counter->reading : past_usage_create(counter->records);
            begin_count(counter, counted, &queues, now);
        }
    }
    VEC_DESTROY(&queues);
}

static double
tally_hours(const struct usage_tally *tally, atom_t resource)
{
    const quantity_span *hours = tally ? &tally->budget->hours : NULL;
    return hours ? tally->hours[VEC_FIND(hours, resource, resource) - hours->items] : 0;
}

/* Continues 'spending' from a checkpoint, after which 'added' hours were held until 'now'.  If the
 * limit was reached in that time, the rate is taken to have been even. */
static void
carry_over(struct spending *spending, const struct checkpoint *checkpoint, double added, usec_t now)
{
    const struct spending *stored = VEC_FIND(&checkpoint->resources, resource, spending->resource);
    if (!stored) {
        return;
    }
    spending->spent = stored->spent + added;
    if (stored->spent + (stored->spent_at ? CHECKPOINT_PRECISION : 0) >= spending->limit) {
        spending->spent = MAX(spending->spent, spending->limit);
        spending->spent_at = stored->spent_at;
    } else if (spending->spent >= spending->limit) {
        double part = (spending->limit - stored->spent) / added;
        spending->spent_at =
            checkpoint->observed_at + (usec_t) (part * (double) (now - checkpoint->observed_at));
    }
}

static void
end_count(struct budget_counter *counter, struct counted_budget *counted, usec_t now)
{
    const struct count *count = &counted->count;
    atom_t name = counted->budget->policy.meta.name;
    struct budget_status status = {0};
    sched_budget_status(counter->records->sched, name, now, &status);
    if (status.period.start != count->period_start) {
        counter->changed = true;
    } else {
        VEC_FOR_EACH (spending, &status.resources) {
            spending->spent = counted->known ? spending->spent : 0;
            if (count->base) {
                carry_over(spending, count->base, tally_hours(count->since, spending->resource),
                           now);
            }
            spending->spent = MAX(spending->spent, tally_hours(count->whole, spending->resource));
        }
        sched_set_spending(counter->records->sched, name, now, status.resources.items,
                           status.resources.n);
        counted->known = counted->complete = true;
        counted->key = count->key;
    }
    VEC_DESTROY(&status.resources);
    drop_count(counted);
}

/* No count may be on. */
static void
end_reading(struct budget_counter *counter)
{
    past_usage_destroy(counter->reading);
    counter->reading = NULL;
}

static bool
has_work(const struct budget_counter *counter)
{
    return table_count(&counter->budgets) &&
           (counter->reading || counter->changed ||
            counter->has_history != history_is_readable(counter->records));
}

static void
step(struct budget_counter *counter, usec_t now)
{
    sched_advance(counter->records->sched, now);
    if (!counter->reading) {
        begin_reading(counter, now);
    }
    bool done = counter->reading && past_usage_step(counter->reading, now);
    counter->complete = true;
    TABLE_FOR_EACH (struct counted_budget, counted, &counter->budgets) {
        if (done && counted->count.is_on) {
            end_count(counter, counted, now);
        }
        counter->complete &= counted->complete || counted->budget->policy.meta.error;
    }
    if (done) {
        end_reading(counter);
    }
}

bool
budget_counter_run(struct budget_counter *counter, usec_t now)
{
    struct runtime *runtime = counter->records->runtime;
    if (!has_work(counter)) {
        return true;
    }
    if (history_is_awaited(counter->records)) {
        timer_start_by(runtime->loop, &counter->list_timer, HISTORY_CHECK_PERIOD);
        return counter->complete;
    }
    if (counter->records->job_history && !history_is_readable(counter->records) &&
        !counter->complete) {
        LOG_WARN("job history cannot be read, so Budgets count only their statuses and the jobs "
                 "that exist",
                 "error", job_history_store_error(counter->records->job_history));
    }
    step(counter, now);
    if (has_work(counter)) {
        runtime_wake(runtime);
    }
    return counter->complete;
}

void
budget_counter_finish(struct budget_counter *counter, usec_t now)
{
    while (has_work(counter)) {
        step(counter, now);
    }
}

const struct count_key *
budget_counter_key(const struct budget_counter *counter, atom_t name)
{
    const struct counted_budget *counted = table_find(&counter->budgets, NULL, name);
    return counted && counted->complete && !is_due(counted) ? &counted->key : NULL;
}

static void
invalidate(struct budget_counter *counter, struct counted_budget *counted, bool keeps_figure)
{
    drop_count(counted);
    counted->known &= keeps_figure;
    counted->complete = counter->complete = false;
    counter->changed = true;
}

void
budget_counter_take_over(struct budget_counter *counter)
{
    TABLE_FOR_EACH (struct counted_budget, counted, &counter->budgets) {
        invalidate(counter, counted, false);
    }
    end_reading(counter);
}

/* A standby sees each start and end a little late, so it takes the leader's figures. */
static void
follow_checkpoint(struct budget_counter *counter, const struct counted_budget *counted)
{
    const struct checkpoint *checkpoint = counted->checkpoint;
    atom_t name = counted->budget->policy.meta.name;
    usec_t now = clock_wall();
    if (!counted->complete || !checkpoint_applies(checkpoint, counted->budget, now)) {
        return;
    }
    struct budget_status status = {0};
    sched_budget_status(counter->records->sched, name, now, &status);
    double hours = (double) MAX(now - checkpoint->observed_at, 0) / (double) USEC_HOUR;
    VEC_FOR_EACH (spending, &status.resources) {
        carry_over(spending, checkpoint, spending->rate * hours, now);
    }
    sched_set_spending(counter->records->sched, name, now, status.resources.items,
                       status.resources.n);
    VEC_DESTROY(&status.resources);
}

static void
on_budget(void *aux, const struct store_change *change)
{
    struct budget_counter *counter = aux;
    const struct budget *old = change->old, *new = change->new;
    struct counted_budget *counted = table_remove(&counter->budgets, NULL, change->meta->name);
    if (!new) {
        counted_budget_destroy(counted);
        if (!table_count(&counter->budgets)) {
            end_reading(counter);
        }
        return;
    }
    counted = counted ? counted : xcalloc(1, sizeof *counted);
    table_put(&counter->budgets, NULL, change->meta->name, counted);
    counted->budget = new;
    RC_MOVE(counted->checkpoint, checkpoint_decode(json_get(change->json, "status")));
    if (!old || old->policy.meta.error || new->policy.meta.error ||
        count_key_spec(old) != count_key_spec(new)) {
        invalidate(counter, counted, false);
    } else if (count_key_resources(old) != count_key_resources(new)) {
        invalidate(counter, counted, true);
    } else if (counter->records->runtime->role == ROLE_STANDBY &&
               counter->records->runtime->cache_state == CACHE_CURRENT) {
        follow_checkpoint(counter, counted);
    }
}

static void
on_queue(void *counter, const struct store_change *change)
{
    ((struct budget_counter *) counter)->changed |= store_change_is_material(change);
}

static void
on_history_listed(void *counter)
{
    runtime_wake(((struct budget_counter *) counter)->records->runtime);
}

static void
on_list_timer(struct timer *timer)
{
    on_history_listed(CONTAINER_OF(timer, struct budget_counter, list_timer));
}

struct budget_counter *
budget_counter_create(const struct policy_watches *watches)
{
    static const struct informer_ops history_ops = {.listed = on_history_listed};
    struct cache *cache = watches->records->cache;
    struct budget_counter *counter = xmalloc(sizeof *counter);
    *counter = (struct budget_counter){watches->records, .list_timer.fire = on_list_timer};
    store_subscribe(watches->stores[POLICY_BUDGET], on_budget, counter);
    store_subscribe(cache->cohorts, on_queue, counter);
    store_subscribe(cache->cluster_queues, on_queue, counter);
    store_subscribe(cache->local_queues, on_queue, counter);
    if (watches->records->job_history) {
        store_observe(cache_own_config_maps(cache), &history_ops, counter);
    }
    return counter;
}

void
budget_counter_destroy(struct budget_counter *counter)
{
    timer_cancel(counter->records->runtime->loop, &counter->list_timer);
    TABLE_DESTROY_WITH(&counter->budgets, counted_budget_destroy);
    past_usage_destroy(counter->reading);
    free(counter);
}
