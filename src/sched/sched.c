/* The scheduler's life, and its pass, which runs cycles over the trees that have changed. */
#include "history_gap.h"

#include "notify.h"
#include "objects.h"
#include "sched/cycle/claim_review.h"
#include "sched/cycle/cycle.h"
#include "sched/cycle/retry_pass.h"
#include "sched/history/accounting.h"
#include "sched/limits/limit_table.h"
#include "sched/queue/local_queue.h"
#include "sched/quota/cohort_tree.h"
#include "sched/state/marks.h"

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
    list_init(&sched->claims.in_force);
    list_init(&sched->claims.unrestored);
    list_init(&sched->claims.invalid);
    list_init(&sched->evicted);
    list_init(&sched->changes.entries);
    list_init(&sched->changes.nodes);
    list_init(&sched->changes.local_queues);
    limits_add(sched, &block_admission_limit);
    history_create(sched);
    return sched;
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

    table_destroy(&sched->claims.preemptors);
    objects_destroy(sched);
    trees_destroy(sched);
    history_destroy(sched);
    topo_destroy(sched->topo);
    nomination_destroy(&sched->scratch.trial);
    nomination_destroy(&sched->scratch.probe);
    VEC_DESTROY(&sched->limits.rows);
    VEC_DESTROY(&sched->cycle.heads);
    VEC_DESTROY(&sched->prune.skipped);
    VEC_DESTROY(&sched->cycle.ranking);
    VEC_DESTROY(&sched->scratch.probe_charges);
    VEC_DESTROY(&sched->scratch.ascent);
    VEC_DESTROY(&sched->scratch.net);
    VEC_DESTROY(&sched->prune.tried);
    VEC_DESTROY(&sched->scratch.probe_victims);
    VEC_DESTROY(&sched->scratch.sources);
    free(sched);
}

/* Wakes the trees in which more may fit because of time, a limit, nodes or pods. */
static void
wake_trees(struct sched *sched)
{
    while (topo_next_grown(sched->topo)) {
        tree_wake(sched, sched->topology_tree);
    }
    limits_wake(sched);
    if (sched->now >= sched->deadline) {
        sched->deadline = USEC_NEVER;
        VEC_FOR_EACH (item, &sched->trees) {
            struct cohort_tree *tree = *item;
            if (sched->now >= tree->deadline) {
                tree_wake(sched, tree);
            } else {
                sched->deadline = MIN(sched->deadline, tree->deadline);
            }
        }
    }
    local_queues_sample(sched);
}

static bool
has_work(const struct sched *sched)
{
    return !list_is_empty(&sched->busy) || !list_is_empty(&sched->claims.invalid);
}

bool
sched_pass(struct sched *sched, usec_t now, size_t max_admissions)
{
    sched->now = now;
    sched->pass.n_tried = sched->pass.n_admissions = sched->work = sched->prune.next_check = 0;
    sched_refresh(sched);
    history_close_gap(sched);
    history_before_pass(sched);
    wake_trees(sched);

    sched->pass.deciding = true;
    while (has_work(sched) && sched->pass.n_admissions < max_admissions &&
           (sched->work < PASS_WORK || sched->testing.no_yield)) {
        claims_review_invalid(sched);
        retry_passes_start(sched);
        cycle_run(sched);
        retry_passes_end(sched);
        sched->work++;
    }
    sched->pass.deciding = false;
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
    return MIN(MIN(sched->deadline, sched->next_sample),
               MIN(history_deadline(sched), limits_next_deadline(sched)));
}
