#include "shadow.h"

#include "control/reconcile/pending_reason.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* Kueue waits a second or two before it looks at its parked workloads again. */
#define GRACE (5 * USEC_SECOND)

#define ADMISSIONS_PER_PASS 32

struct shadow {
    struct reconciler *reconciler;
    struct records *records;
    struct timer timer;
    int64_t n_agreed, n_differed;
};

/* These log lines are shadow mode's output, so each gets a new log site to avoid the rate limit. */
static void
report(struct shadow *shadow, const struct workload_record *record, const char *kueue,
       const char *usher, const char *detail)
{
    shadow->n_differed++;
    log_write(&(struct log_site){0}, LOG_LEVEL_WARN, "decision differs", "namespace",
              record->namespace, "workload", record->name, "kueue", kueue, "usher", usher, "detail",
              detail, NULL);
}

static void
compare_admission(struct shadow *shadow, const struct workload_record *record,
                  const struct admission *theirs)
{
    const struct admission *ours = record->assumed->admission;
    struct buf detail = {0};
    if (record->passed_over || admission_equal(ours, theirs)) {
        shadow->n_agreed++;
    } else if (ours) {
        cJSON *json = admission_encode(ours);
        json_print(json, &detail);
        json_free(json);
        report(shadow, record, "admitted", "would admit otherwise", detail.data);
    } else {
        if (!pending_reason_obstacle(record, &detail) && record->entry) {
            sched_explain(shadow->records->sched, record->entry, clock_wall(), &detail);
        }
        report(shadow, record, "admitted", "would wait", detail.data);
    }
    buf_destroy(&detail);
}

static bool
is_preempted(const struct workload *workload)
{
    const struct condition *evicted = condition_if_true(&workload->conditions, WORKLOAD_EVICTED);
    return evicted && str_equal(evicted->reason, EVICTION_PREEMPTED);
}

/* Brings Usher's decisions up to date, so that they can be compared with a write just seen. */
static void
decide_now(struct shadow *shadow)
{
    bool more = true;
    while (!reconciler_run(shadow->reconciler) || more) {
        more = !list_is_empty(&shadow->records->work_queue) ||
               sched_pass(shadow->records->sched, clock_wall(), ADMISSIONS_PER_PASS);
    }
}

void
shadow_compare(struct shadow *shadow, const struct workload *old, const struct workload *next)
{
    struct workload_record *record =
        records_find(shadow->records, old->meta.namespace, old->meta.name);
    const struct runtime *runtime = shadow->records->runtime;
    if (runtime->role != ROLE_SHADOW || runtime->cache_state != CACHE_CURRENT) {
        return;
    }
    if (next->admission && !old->admission) {
        decide_now(shadow);
        compare_admission(shadow, record, next->admission);
        record->passed_over = false;
    } else if (old->admission && is_preempted(next) && !is_preempted(old)) {
        decide_now(shadow);
        if (record->assumed->eviction) {
            shadow->n_agreed++;
        } else {
            report(shadow, record, "preempted", "would spare",
                   condition_if_true(&next->conditions, WORKLOAD_EVICTED)->message);
        }
    }
}

static void
report_victims(struct shadow *shadow, const struct workload_record *preemptor)
{
    struct buf victims = {0};
    VEC_FOR_EACH (victim, &preemptor->assumed->claim->victims) {
        buf_separate(&victims, ", ");
        buf_add_string(&victims, *victim);
    }
    report(shadow, preemptor, "waits", "would preempt", victims.data);
    buf_destroy(&victims);
}

static void
expire(struct shadow *shadow, struct workload_record *record, usec_t now)
{
    const struct assumed *assumed = record->assumed;
    if (now - assumed->decided_at < GRACE) {
        return;
    }
    if (assumed->admission && !assumed->replaces) {
        report(shadow, record, "waits", "would admit", assumed->admission->cluster_queue);
    } else if (assumed->claim && preemption_is_pending(&shadow->reconciler->preemptions, record)) {
        report_victims(shadow, record);
    } else {
        return;
    }
    record->passed_over = true;
    record_enqueue(record);
}

static void
on_timer(struct timer *timer)
{
    struct shadow *shadow = CONTAINER_OF(timer, struct shadow, timer);
    usec_t now = clock_wall();
    RECORDS_FOR_EACH (record, shadow->records) {
        expire(shadow, record, now);
    }
    timer_start(shadow->records->runtime->loop, timer, USEC_SECOND);
}

struct shadow *
shadow_create(struct reconciler *reconciler)
{
    struct shadow *shadow = xmalloc(sizeof *shadow);
    *shadow = (struct shadow){reconciler, reconciler->records, .timer.fire = on_timer};
    timer_start(reconciler->records->runtime->loop, &shadow->timer, USEC_SECOND);
    return shadow;
}

void
shadow_destroy(struct shadow *shadow)
{
    if (shadow) {
        LOG_INFO("compared", "agreed", log_int(shadow->n_agreed).text, "differed",
                 log_int(shadow->n_differed).text);
        timer_cancel(shadow->records->runtime->loop, &shadow->timer);
        free(shadow);
    }
}
