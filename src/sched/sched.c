/* The scheduler's life, and its pass: sweeps of rounds over each realm that was woken. */
#include "state.h"

#include "causes.h"
#include "claim.h"
#include "local.h"
#include "notify.h"
#include "objects.h"
#include "rest.h"
#include "round.h"
#include "sched/history/accounting.h"
#include "tree.h"

/* After about 4 ms a pass yields. */
#define PASS_WORK 40000

struct sched *
sched_create(const struct sched_policy *policy, const struct sched_listener *listener, void *aux)
{
    struct sched *sched = xcalloc(1, sizeof *sched);
    sched->policy = policy;
    sched->listener = listener;
    sched->aux = aux;
    sched->topo = topo_create();
    sched->deadline = sched->next_sample = USEC_NEVER;
    list_init(&sched->busy);
    list_init(&sched->claimants);
    list_init(&sched->arrived_claimants);
    list_init(&sched->doubtful_claimants);
    list_init(&sched->leaving);
    list_init(&sched->untold);
    list_init(&sched->changed_members);
    list_init(&sched->changed_locals);
    history_create(sched);
    return sched;
}

void
sched_list_entries(const struct sched *sched, entry_vec *entries)
{
    TABLE_FOR_EACH (struct shape, shape, &sched->shapes) {
        for (size_t i = 0; i < shape->entries.n; i++) {
            VEC_PUSH(entries, shape->entries.items[i]);
        }
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (holding, &queue->holdings) {
            if (!(*holding)->is_claim) {
                VEC_PUSH(entries, (*holding)->entry);
            }
        }
    }
}

void
sched_destroy(struct sched *sched)
{
    if (!sched) {
        return;
    }
    entry_vec entries = {0};
    sched_list_entries(sched, &entries);
    while (entries.n) {
        sched_remove(sched, entries.items[--entries.n]);
    }
    VEC_DESTROY(&entries);

    table_destroy(&sched->ousters);
    objects_destroy(sched);
    trees_destroy(sched);
    history_destroy(sched);
    topo_destroy(sched->topo);
    proposal_destroy(&sched->trial);
    proposal_destroy(&sched->probe);
    VEC_DESTROY(&sched->heads);
    VEC_DESTROY(&sched->onlookers);
    VEC_DESTROY(&sched->rivals);
    VEC_DESTROY(&sched->asked);
    VEC_DESTROY(&sched->ascent);
    VEC_DESTROY(&sched->net);
    VEC_DESTROY(&sched->doubted);
    VEC_DESTROY(&sched->oracle);
    VEC_DESTROY(&sched->sources);
    free(sched);
}

void
sched_refresh(struct sched *sched)
{
    if (sched->stale) {
        trees_rebuild(sched);
        history_relink(sched);
        objects_update(sched);
        claims_relink(sched);
    }
    claims_take_in(sched);
}

/* Wakes the realms for which time, nodes or pods have changed something. */
static void
wake_realms(struct sched *sched)
{
    while (topo_next_grown(sched->topo)) {
        realm_wake(sched, sched->node_realm);
    }
    if (sched->was_blocked && !sched_blocks_admission(sched)) {
        sched->was_blocked = false;
        realms_wake(sched);
    }
    if (sched->now >= sched->deadline) {
        sched->deadline = USEC_NEVER;
        VEC_FOR_EACH (item, &sched->realms) {
            struct realm *realm = *item;
            if (sched->now >= realm->deadline) {
                realm_wake(sched, realm);
            } else {
                sched->deadline = MIN(sched->deadline, realm->deadline);
            }
        }
    }
    locals_sample(sched);
}

static void
reopen(struct sched *sched, struct queue *queue)
{
    queue->parked_since = queue->member.realm->sweep;
    queue->n_passed = 0;
    if (queue->shapes.n) {
        queue_open(sched, queue);
    }
}

/* A sweep that is sure to decide nothing leaves out the queues in which it would only park every
 * shape again, for the cause that it has. */
static void
start_sweep(struct sched *sched, struct realm *realm)
{
    realm->woken = realm->unsettled = false;
    realm->sweeping = true;
    realm->sweep = ++sched->stamp;
    realm->deadline = USEC_NEVER;
    claims_review(sched, realm);
    VEC_FOR_EACH (item, &realm->queues) {
        struct queue *queue = *item;
        queue->parked_since = 1;
        queue->n_passed = queue->shapes.n;
        queue->n_resumes = 0;
        queue->standing = false;
    }
    sched->work += realm->queues.n / 4;

    claims_measure_gaps(realm);
    bool at_rest = rest_is_certain(sched, realm);
    realm->looked = true;
    realm->all_open = !at_rest;
    if (at_rest) {
        causes_list_stale(realm, &sched->doubted);
    }
    const queue_vec *queues = at_rest ? &sched->doubted : &realm->queues;
    VEC_FOR_EACH (queue, queues) {
        reopen(sched, *queue);
    }
}

/* A decision can let a parked workload preempt, so only a sweep that decides nothing is the last.
 */
static void
end_sweeps(struct sched *sched)
{
    LIST_FOR_EACH (link, &sched->busy) {
        struct realm *realm = CONTAINER_OF(link, struct realm, busy_link);
        if (!realm->open && realm->unsettled) {
            realm->woken = true;
        } else if (!realm->open) {
            if (realm->sweeping) {
                causes_record(realm);
            }
            realm->sweeping = false;
            list_remove(link);
        }
    }
}

static bool
has_work(const struct sched *sched)
{
    return !list_is_empty(&sched->busy) || !list_is_empty(&sched->doubtful_claimants);
}

bool
sched_pass(struct sched *sched, usec_t now, size_t max_admissions)
{
    sched->now = now;
    sched->n_tried = sched->n_admissions = sched->work = sched->next_look = 0;
    sched_refresh(sched);
    history_before_pass(sched);
    wake_realms(sched);

    sched->deciding = true;
    while (has_work(sched) && sched->n_admissions < max_admissions &&
           (sched->work < PASS_WORK || sched->tireless)) {
        claims_review_doubtful(sched);
        LIST_FOR_EACH (link, &sched->busy) {
            struct realm *realm = CONTAINER_OF(link, struct realm, busy_link);
            if (realm->woken) {
                start_sweep(sched, realm);
            }
        }
        round_run(sched);
        end_sweeps(sched);
        sched->work++;
    }
    sched->deciding = false;
    history_after_pass(sched);

    bool more = has_work(sched);
    if (!more) {
        notify_flush_waits(sched);
    }
    notify_flush_statuses(sched);
    return more;
}

usec_t
sched_next_deadline(const struct sched *sched)
{
    return MIN(MIN(sched->deadline, sched->next_sample), history_deadline(sched));
}
