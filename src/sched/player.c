#include "usher/sched/player.h"

#include "copy.h"

/* What a pass and a workload cost besides the work that the scheduler counts. */
#define PASS_OVERHEAD 4
#define JOB_OVERHEAD 8

struct player {
    struct sched *sched;
    const struct player_listener *listener;
    void *aux;
    usec_t now;
    uint64_t work;
    heap_t ending;                    /* Running jobs that have an end. */
    VEC(struct player_job *) decided; /* Admitted or evicted, and yet to be acted on. */
};

static bool
ends_before(const void *a, const void *b)
{
    return ((const struct player_job *) a)->ends_at < ((const struct player_job *) b)->ends_at;
}

static void
job_moved(void *job, size_t slot)
{
    ((struct player_job *) job)->slot = slot + 1;
}

static const struct heap_order end_order = {ends_before, job_moved};

static void
on_admit(void *player_, void *job, const struct admission *admission UNUSED)
{
    struct player *player = player_;
    VEC_PUSH(&player->decided, job);
}

static void
on_claim(void *player_, void *job UNUSED, const struct claim *claim UNUSED,
         const struct sched_victim *victims, size_t n_victims)
{
    struct player *player = player_;
    for (size_t i = 0; i < n_victims; i++) {
        VEC_PUSH(&player->decided, victims[i].owner);
    }
}

struct player *
player_create(struct sched *model, usec_t now, const struct player_listener *listener, void *aux)
{
    static const struct sched_listener decisions = {.admit = on_admit, .claim = on_claim};
    struct player *player = xcalloc(1, sizeof *player);
    player->sched = sched_copy_setting(model, &decisions, player);
    player->listener = listener;
    player->aux = aux;
    player->now = now;
    player->work = player->sched->work;
    return player;
}

void
player_destroy(struct player *player)
{
    if (player) {
        sched_destroy(player->sched);
        VEC_DESTROY(&player->ending);
        VEC_DESTROY(&player->decided);
        free(player);
    }
}

struct sched *
player_sched(struct player *player)
{
    return player->sched;
}

static void
set_end(struct player *player, struct player_job *job)
{
    const struct sched_workload *workload = sched_workload(job->entry);
    usec_t runtime = workload->time_limit ? MIN(job->runtime, workload->time_limit) : job->runtime;
    if (runtime != USEC_NEVER) {
        job->ends_at = MAX(workload->admitted_at + runtime, player->now);
        heap_push(&player->ending, &end_order, job);
    }
}

static void
clear_end(struct player *player, struct player_job *job)
{
    if (job->slot) {
        heap_remove(&player->ending, &end_order, job->slot - 1);
        job->slot = 0;
    }
}

void
player_submit(struct player *player, struct player_job *job, const struct sched_workload *workload)
{
    struct sched_workload facts = *workload;
    facts.pods_ready = facts.admitted_at;
    job->entry = sched_add(player->sched, &facts, job);
    player->work += JOB_OVERHEAD;
    if (facts.admitted_at) {
        set_end(player, job);
    }
    if (facts.admission && (facts.evicted || !facts.admitted_at)) {
        VEC_PUSH(&player->decided, job);
    }
}

void
player_withdraw(struct player *player, struct player_job *job)
{
    clear_end(player, job);
    sched_remove(player->sched, job->entry);
    job->entry = NULL;
}

static void
start(struct player *player, struct player_job *job)
{
    struct sched_workload facts = *sched_workload(job->entry);
    facts.admitted_at = player->now;
    facts.pods_ready = true;
    sched_update(player->sched, job->entry, &facts);
    set_end(player, job);
    if (player->listener->started) {
        player->listener->started(player->aux, job, player->now);
    }
}

static void
requeue(struct player *player, struct player_job *job)
{
    struct sched_workload facts = *sched_workload(job->entry);
    if (facts.admitted_at && player->listener->stopped) {
        player->listener->stopped(player->aux, job, player->now, true);
    }
    clear_end(player, job);
    facts.admission = NULL;
    facts.reserved_at = facts.admitted_at = 0;
    facts.evicted = facts.pods_ready = false;
    sched_update(player->sched, job->entry, &facts);
}

/* A job that was both admitted and evicted is listed twice, and never starts. */
static void
carry_out(struct player *player)
{
    VEC_FOR_EACH (job, &player->decided) {
        if (!(*job)->entry) {
            continue; /* It came evicted for reaching its limit, and so has ended. */
        }
        const struct sched_workload *workload = sched_workload((*job)->entry);
        if (workload->evicted && workload->ending) {
            player_withdraw(player, *job);
        } else if (workload->evicted) {
            requeue(player, *job);
        } else if (workload->admission) {
            start(player, *job);
        }
        player->work += JOB_OVERHEAD;
    }
    player->decided.n = 0;
}

void
player_decide(struct player *player)
{
    do {
        carry_out(player);
        for (bool more = true; more;) {
            more = sched_pass(player->sched, player->now, SIZE_MAX);
            player->work += player->sched->work + PASS_OVERHEAD;
        }
    } while (player->decided.n);
}

static usec_t
next_end(const struct player *player)
{
    return player->ending.n ? ((const struct player_job *) player->ending.items[0])->ends_at
                            : USEC_NEVER;
}

usec_t
player_next_event(const struct player *player)
{
    usec_t deadline = sched_next_deadline(player->sched);
    return MIN(next_end(player), deadline > player->now ? deadline : player->now + USEC_MS);
}

bool
player_is_idle(const struct player *player)
{
    /* Usage is sampled for ever, but that frees nothing. */
    return !player->ending.n && player->sched->deadline == USEC_NEVER;
}

void
player_advance(struct player *player, usec_t now)
{
    player->now = now;
    while (next_end(player) <= now) {
        struct player_job *job = player->ending.items[0];
        if (player->listener->stopped) {
            player->listener->stopped(player->aux, job, now, false);
        }
        player_withdraw(player, job);
    }
}

uint64_t
player_work(const struct player *player)
{
    return player->work;
}
