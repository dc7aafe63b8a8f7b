#include "usher/forecast/simulator.h"

#include "copy.h"
#include "job_ends.h"
#include "sched/reservations/calendar.h"

/* What a pass and a workload cost besides the work that the scheduler counts. */
#define PASS_OVERHEAD 4
#define JOB_OVERHEAD 8

/* Aging and recent use can change the order for ever without letting anything start.  A simulator
 * in which nothing else is to come counts as idle after this many such events in a row. */
#define MAX_IDLE_EVENTS 1000

struct simulator {
    struct sched *sched;
    const struct simulator_listener *listener;
    void *aux;
    usec_t now;
    uint64_t work;
    struct job_ends ends;
    size_t n_idle_events;                /* Since a job last came, started or was running. */
    heap_t ending;                       /* Running jobs that have an end. */
    VEC(struct simulator_job *) decided; /* Admitted or evicted, and yet to be acted on. */
};

static bool
ends_before(const void *a, const void *b)
{
    return ((const struct simulator_job *) a)->ends_at <
           ((const struct simulator_job *) b)->ends_at;
}

static void
job_moved(void *job, size_t slot)
{
    ((struct simulator_job *) job)->slot = slot + 1;
}

static const struct heap_order end_order = {ends_before, job_moved};

static void
on_admit(void *simulator_, void *job, const struct admission *admission UNUSED)
{
    struct simulator *simulator = simulator_;
    VEC_PUSH(&simulator->decided, job);
}

static void
on_claim(void *simulator_, void *job UNUSED, const struct claim *claim UNUSED,
         const struct sched_victim *victims, size_t n_victims)
{
    struct simulator *simulator = simulator_;
    for (size_t i = 0; i < n_victims; i++) {
        VEC_PUSH(&simulator->decided, victims[i].owner);
    }
}

static void
on_evict(void *simulator_, void *job_, const struct reservation *reservation)
{
    struct simulator *simulator = simulator_;
    struct simulator_job *job = job_;
    job->evicted_for = reservation;
    VEC_PUSH(&simulator->decided, job);
}

struct simulator *
simulator_create(struct sched *original, usec_t now, const struct simulator_listener *listener,
                 void *aux)
{
    static const struct sched_listener decisions = {
        .admit = on_admit, .claim = on_claim, .evict = on_evict};
    struct simulator *simulator = xcalloc(1, sizeof *simulator);
    simulator->sched = sched_copy_without_workloads(original, &decisions, simulator);
    simulator->ends.sched = simulator->sched;
    simulator->listener = listener;
    simulator->aux = aux;
    simulator->now = now;
    simulator->work = simulator->sched->work;
    return simulator;
}

void
simulator_destroy(struct simulator *simulator)
{
    if (simulator) {
        sched_destroy(simulator->sched);
        job_ends_destroy(&simulator->ends);
        VEC_DESTROY(&simulator->ending);
        VEC_DESTROY(&simulator->decided);
        free(simulator);
    }
}

struct sched *
simulator_sched(struct simulator *simulator)
{
    return simulator->sched;
}

static void
set_end(struct simulator *simulator, struct simulator_job *job, usec_t end)
{
    if (end != USEC_NEVER) {
        job->ends_at = MAX(end, simulator->now);
        heap_push(&simulator->ending, &end_order, job);
    }
}

static usec_t
end_of_run(const struct simulator_job *job)
{
    const struct sched_workload *workload = sched_workload(job->entry);
    if (workload->time_limit && job->runtime >= workload->time_limit) {
        return workload->admitted_at + workload->time_limit + job->overtime;
    }
    return job->runtime == USEC_NEVER ? USEC_NEVER : workload->admitted_at + job->runtime;
}

static void
clear_end(struct simulator *simulator, struct simulator_job *job)
{
    if (job->slot) {
        heap_remove(&simulator->ending, &end_order, job->slot - 1);
        job->slot = 0;
    }
}

/* Lets the job keep its quota until its pods have ended. */
static void
begin_stop(struct simulator *simulator, struct simulator_job *job)
{
    const struct sched_workload *workload = sched_workload(job->entry);
    usec_t now = simulator->now, grace = workload->admitted_at ? workload->grace_period : 0;
    bool time_is_up = workload->admitted_at && workload->time_limit &&
                      workload->admitted_at + workload->time_limit <= now;
    job->stopping = true;
    job->requeues = !workload->ending && !time_is_up;
    clear_end(simulator, job);
    set_end(simulator, job, workload->stops_by ? workload->stops_by : now + grace);
}

void
simulator_submit(struct simulator *simulator, struct simulator_job *job,
                 const struct sched_workload *workload)
{
    struct sched_workload update = *workload;
    update.pods_ready = update.pods_troubled ? update.pods_ready : update.admitted_at != 0;
    job->entry = sched_add(simulator->sched, &update, job);
    job_ends_add(&simulator->ends, job);
    simulator->work += JOB_OVERHEAD;
    simulator->n_idle_events = 0;
    if (update.admission && (update.evicted || update.ending)) {
        begin_stop(simulator, job);
    } else if (update.admitted_at) {
        set_end(simulator, job, end_of_run(job));
    } else if (update.admission) {
        VEC_PUSH(&simulator->decided, job);
    }
}

void
simulator_withdraw(struct simulator *simulator, struct simulator_job *job)
{
    clear_end(simulator, job);
    job_ends_remove(&simulator->ends, job);
    sched_remove(simulator->sched, job->entry);
    job->entry = NULL;
}

static void
start(struct simulator *simulator, struct simulator_job *job)
{
    if (simulator->listener->may_start &&
        !simulator->listener->may_start(simulator->aux, job, simulator->now)) {
        return;
    }
    struct sched_workload update = *sched_workload(job->entry);
    update.admitted_at = simulator->now;
    update.pods_ready = true;
    sched_update(simulator->sched, job->entry, &update);
    set_end(simulator, job, end_of_run(job));
    if (simulator->listener->started) {
        simulator->listener->started(simulator->aux, job, simulator->now);
    }
}

static void
requeue(struct simulator *simulator, struct simulator_job *job)
{
    struct sched_workload update = *sched_workload(job->entry);
    if (update.admitted_at && simulator->listener->stopped) {
        simulator->listener->stopped(simulator->aux, job, simulator->now, true);
    }
    clear_end(simulator, job);
    job->stopping = job->requeues = false;
    job->evicted_for = NULL;
    update.admission = NULL;
    update.reserved_at = update.admitted_at = update.stops_by = 0;
    update.evicted = update.pods_ready = false;
    sched_update(simulator->sched, job->entry, &update);
}

static void
evict(struct simulator *simulator, struct simulator_job *job)
{
    const struct sched_workload *workload = sched_workload(job->entry);
    if (!workload->admitted_at || !workload->grace_period) {
        requeue(simulator, job);
        return;
    }
    begin_stop(simulator, job);
    if (simulator->listener->stopping) {
        simulator->listener->stopping(simulator->aux, job, simulator->now);
    }
}

/* Acts on the decisions.  A job that was admitted and then evicted is listed twice and never
 * starts. */
static void
carry_out(struct simulator *simulator)
{
    VEC_FOR_EACH (job, &simulator->decided) {
        const struct sched_workload *workload = sched_workload((*job)->entry);
        if ((*job)->stopping) {
            continue; /* It was over already when it was chosen as a victim. */
        }
        if (workload->evicted) {
            evict(simulator, *job);
        } else if (workload->admission) {
            start(simulator, *job);
        }
        simulator->work += JOB_OVERHEAD;
        simulator->n_idle_events = 0;
    }
    simulator->decided.n = 0;
}

void
simulator_decide(struct simulator *simulator)
{
    do {
        carry_out(simulator);
        for (bool more = true; more;) {
            more = sched_pass(simulator->sched, simulator->now, SIZE_MAX);
            simulator->work += simulator->sched->work + PASS_OVERHEAD;
        }
    } while (simulator->decided.n);
}

static usec_t
next_end(const struct simulator *simulator)
{
    return simulator->ending.n
               ? ((const struct simulator_job *) simulator->ending.items[0])->ends_at
               : USEC_NEVER;
}

usec_t
simulator_next_event(const struct simulator *simulator)
{
    usec_t deadline = sched_next_deadline(simulator->sched);
    return MIN(next_end(simulator),
               deadline > simulator->now ? deadline : simulator->now + USEC_MS);
}

bool
simulator_is_idle(const struct simulator *simulator)
{
    /* sched_next_deadline() includes usage samples, which never end and free nothing. */
    return !simulator->ending.n && simulator->sched->deadline == USEC_NEVER &&
           !simulator->sched->limits.budgets.reset_is_awaited &&
           !calendars_are_awaited(simulator->sched) &&
           (simulator->sched->order.wake_at == USEC_NEVER ||
            simulator->n_idle_events >= MAX_IDLE_EVENTS);
}

void
simulator_advance(struct simulator *simulator, usec_t now)
{
    simulator->now = now;
    simulator->n_idle_events =
        simulator->ending.n ? 0
                            : simulator->n_idle_events + (now >= simulator->sched->order.wake_at);
    while (next_end(simulator) <= now) {
        struct simulator_job *job = simulator->ending.items[0];
        if (job->requeues) {
            requeue(simulator, job);
            continue;
        }
        if (simulator->listener->stopped) {
            simulator->listener->stopped(simulator->aux, job, now, false);
        }
        simulator->work += job_ends_finish(&simulator->ends, job);
        simulator_withdraw(simulator, job);
    }
}

uint64_t
simulator_work(const struct simulator *simulator)
{
    return simulator->work;
}
