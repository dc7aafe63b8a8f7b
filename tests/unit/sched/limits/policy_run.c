#include "policy_run.h"

#include <inttypes.h>
#include <stdio.h>

#include "sched/state/state.h"
#include "spending_oracle.h"
#include "unit/test.h"
#include "usher/model/names.h"
#include "usher/sched/order.h"

/* Timers go off late.  So the oracle, which rounds otherwise, agrees that a Budget has run out. */
#define TIMER_DELAY (300 * USEC_MS)
#define MAX_DEADLINES 10000 /* From one event to the next. */

static const struct run_hooks *hooks;
static int told_revisions[N_OF_EACH_KIND];
static uint64_t told_coverage;

bool
run_is_at_rest(void)
{
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        if ((*job)->workload.evicted) {
            return false;
        }
    }
    return true;
}

static struct test_job *
any_job(void)
{
    struct harness *harness = random_tree.harness;
    return harness->jobs.items[random_below((int) harness->jobs.n)];
}

static void
describe_job(struct buf *text)
{
    const char *user = user_names[random_below(N_USERS)];
    if (user) {
        buf_printf(text, "user: %s, ", user);
    }
    buf_printf(text, "namespace: %s, ", PICK("ns", "ns", "other"));
    buf_add_string(text, PICK("", "", "", "", "sweep: s0, sweepLimit: 1, ", "sweep: s0, ",
                              "sweep: s1, sweepLimit: 2, ", "sweep: s1, sweepLimit: 1, "));
}

/* With NULL, the job's dependency is met. */
static void
wait_for(struct test_job *job, atom_t other)
{
    struct job_rules rules = job->workload.rules ? *job->workload.rules : (struct job_rules){0};
    struct dependency dependency = {other, AWAIT_ENDED};
    rules.after.items = &dependency;
    rules.after.n = other != NULL;
    RC_MOVE(job->workload.rules, job_rules_make(&rules));
    harness_update(random_tree.harness, job);
}

static void
meet_dependencies(void)
{
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        const struct job_rules *rules = (*job)->workload.rules;
        if (rules && rules->after.n &&
            !harness_job(random_tree.harness, rules->after.items[0].job)) {
            wait_for(*job, NULL);
        }
    }
}

/* As `kubectl usher top` does. */
static void
put_first(struct test_job *job)
{
    struct sched_workload *workload = &job->workload;
    workload->pinned = random_below(2);
    VEC_FOR_EACH (item, &random_tree.harness->jobs) {
        const struct sched_workload *other = &(*item)->workload;
        usec_t place = other->place ? other->place : other->queued_at;
        if ((workload->pinned || other->user == workload->user) &&
            (!workload->place || place <= workload->place)) {
            workload->place = place - 1;
        }
    }
    harness_update(random_tree.harness, job);
}

static void
tell_spending(void)
{
    PLAIN_FOR_EACH (budget, budgets) {
        int *told = &told_revisions[budget - random_policies.budgets];
        if (*told == budget->revision) {
            continue;
        }
        *told = budget->revision;
        struct spending resources[N_RESOURCES];
        for (int i = 0; i < N_RESOURCES; i++) {
            resources[i] = (struct spending){atom_find(resource_names[i]),
                                             .spent = spending_of(budget)->spent[i]};
        }
        sched_set_spending(random_tree.harness->sched, atom_find(budget->policy.name),
                           random_tree.harness->now, resources, N_RESOURCES);
    }
}

static void
change_policies(void (*change)(void))
{
    change();
    spending_oracle_update();
    tell_spending();
}

/* A ClusterQueue stays while a job holds its quota.  random_tree_change() makes it again. */
static void
delete_member(void)
{
    if (tree_oracle.n < 2) {
        return;
    }
    const struct oracle_member *member = &tree_oracle.members[random_below((int) tree_oracle.n)];
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        if ((*job)->workload.admission && (*job)->workload.local_queue == member->name) {
            return;
        }
    }
    if (member->queue || member->cohort) {
        harness_delete(random_tree.harness, member->queue ? "ClusterQueue" : "Cohort",
                       member->name);
        oracle_load(&tree_oracle, random_tree.harness);
    }
}

static void
turn_backfill_on(const char *queue)
{
    cJSON *patch = json_parse_string("{\"metadata\": {\"annotations\": {\"" ANNOTATION_BACKFILL
                                     "\": \"true\"}}}");
    harness_patch(random_tree.harness, "ClusterQueue", queue, patch);
    json_free(patch);
}

static void
change_tree(void)
{
    struct harness *harness = random_tree.harness;
    size_t n_jobs = harness->jobs.n;
    const struct sched *sched = harness->sched;
    if (random_tree_change()) {
        oracle_load(&tree_oracle, harness);
    } else if (harness->sched != sched) {
        told_coverage = 0;
    } else if (harness->jobs.n > n_jobs) {
        struct test_job *job = harness->jobs.items[n_jobs];
        job->workload.time_limit =
            random_below(3) ? (1 + random_below(random_below(2) ? 30 : 200)) * USEC_HOUR : 0;
        wait_for(job, random_below(8) ? NULL : harness->jobs.items[n_jobs / 2]->workload.name);
    }
}

static void
change_something(void)
{
    change_tree();
    int what = random_below(100);
    struct test_job *job = random_tree.harness->jobs.n ? any_job() : NULL;
    if (what < 25) {
        change_policies(random_policies_change);
    } else if (what < 26) {
        delete_member();
    } else if (what < 34 && job && !job->workload.admission) {
        what < 32 ? put_first(job) : wait_for(job, any_job()->workload.name);
    }
    VEC_FOR_EACH (item, &random_tree.harness->jobs) {
        if ((*item)->workload.evicted && random_below(2)) {
            harness_stop(random_tree.harness, *item);
        }
    }
}

static void
run_passes(void)
{
    meet_dependencies();
    uint64_t coverage = sched_past_use_coverage(random_tree.harness->sched);
    if (coverage != told_coverage) {
        told_coverage = coverage;
        spending_oracle_tell_runs();
    }
    LAW(harness_settle(random_tree.harness, (unsigned) random_tree.step % STOP_WITH_RESTARTS));
    if (hooks->after_passes) {
        hooks->after_passes(random_tree.harness);
    }
}

static void
move_clock(usec_t time)
{
    random_tree.harness->now = MAX(time, random_tree.harness->now);
    spending_oracle_update();
}

/* To the second, so that the harness's clock, which creeps, does not reorder jobs' ends. */
static usec_t
end_of(const struct sched_workload *workload)
{
    return workload->admission && workload->time_limit
               ? usec_round_down(workload->admitted_at + workload->time_limit, USEC_SECOND)
               : USEC_NEVER;
}

static usec_t
first_end(void)
{
    usec_t first = USEC_NEVER;
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        first = MIN(first, end_of(&(*job)->workload));
    }
    return first;
}

static void
end_due_jobs(void)
{
    struct harness *harness = random_tree.harness;
    for (size_t i = harness->jobs.n; i--;) {
        if (end_of(&harness->jobs.items[i]->workload) <= harness->now) {
            harness_finish(harness, harness->jobs.items[i]);
        }
    }
}

static void
let_time_pass(usec_t until)
{
    for (int n_deadlines = 0;; n_deadlines++) {
        LAW(n_deadlines < MAX_DEADLINES);
        usec_t end = first_end(), event = MIN(end, until);
        usec_t deadline = sched_next_deadline(random_tree.harness->sched);
        if (deadline <= event) {
            move_clock(deadline + TIMER_DELAY);
        } else {
            move_clock(event);
            if (hooks->before_event) {
                hooks->before_event(random_tree.harness);
            }
        }
        end_due_jobs();
        if (deadline > event && end > until) {
            return;
        }
        run_passes();
    }
}

static usec_t
draw_pause(void)
{
    int kind = random_below(20);
    return (1 + random_below(60)) * (kind < 4    ? USEC_SECOND
                                     : kind < 8  ? USEC_MINUTE
                                     : kind < 19 ? USEC_HOUR
                                                 : 9 * USEC_HOUR);
}

static void
set_up(unsigned seed)
{
    random_tree_create(seed, seed % 4 == 0);
    random_tree.describe_job = describe_job;
    struct harness *harness = random_tree.harness;
    harness->now += random_below(4 * 365) * USEC_DAY;

    /* With a sample each minute, months would take too long, and no deadline could be missed. */
    harness->policy.admission_fair_sharing = seed % 2;
    harness->policy.usage_half_life = harness->policy.usage_interval = 5 * USEC_DAY;
    if (harness->policy.history.window) {
        harness->policy.history = (struct history_policy){28 * USEC_DAY, 0, 2 * USEC_DAY, 0.5};
    }
    harness_restart(harness, seed);

    oracle_load(&tree_oracle, harness);
    for (size_t i = 0; i < tree_oracle.n; i++) {
        const char *name = tree_oracle.members[i].name;
        if (tree_oracle.members[i].queue) {
            struct buf text = {0};
            buf_printf(&text,
                       "{kind: LocalQueue, metadata: {name: %s, namespace: other},"
                       " spec: {clusterQueue: %s}}",
                       name, name);
            random_tree_apply(&text);
            if (!random_below(6)) {
                turn_backfill_on(name);
            }
        }
    }
    oracle_load(&tree_oracle, harness);
    told_coverage = 0;
    memset(told_revisions, 0, sizeof told_revisions);
    change_policies(random_policies_create);
}

void
policy_run_play(unsigned seed, const struct run_hooks *run_hooks)
{
    hooks = run_hooks;
    set_up(seed);
    struct harness *harness = random_tree.harness;
    if (hooks->before_run) {
        hooks->before_run(harness);
    }
    usec_t event = usec_round_down(harness->now, USEC_SECOND);
    for (random_tree.step = 0; random_tree.step < STEPS_PER_TREE; random_tree.step++) {
        change_something();
        if (random_below(4)) {
            run_passes();
            let_time_pass(event += draw_pause());
        }
    }
    spending_oracle_clear();
    oracle_clear(&tree_oracle);
    harness_destroy(harness);
}

static void
print_job(const struct test_job *job)
{
    const struct sched_workload *workload = &job->workload;
    printf("%s/%s in %s of %s, priority %d, queued %s, place %" PRId64 "%s, limit %s",
           workload->namespace, workload->name, workload->local_queue,
           user_in_policy(user_index(workload->user)), workload->priority,
           usec_format(workload->queued_at).text, workload->place,
           workload->pinned ? " pinned" : "", usec_format_duration(workload->time_limit).text);
    if (workload->rules) {
        printf(", sweep %s/%d", str_or(workload->rules->sweep, "-"), workload->rules->sweep_limit);
    }
    VEC_FOR_EACH (pods, workload->demand) {
        printf(", %d..%d pods of", pods->min_count, pods->count);
        VEC_FOR_EACH (amount, &pods->quota) {
            printf(" %s %s", amount_format(amount->resource, amount->value).text, amount->resource);
        }
    }
    struct buf text = {0};
    if (admission_or_claim(workload)) {
        struct holding holding = holding_of(workload, admission_or_claim(workload));
        buf_printf(&text, "%s since %s:",
                   workload->claim     ? "CLAIMS"
                   : workload->evicted ? "EVICTED"
                                       : "RUNS",
                   usec_format(workload->reserved_at).text);
        PAIRS_FOR_EACH (flavor, resource) {
            buf_printf(&text, " %d", holding.amounts[flavor][resource]);
        }
    } else if (!random_tree.harness->sched->pass.deciding) {
        sched_explain(random_tree.harness->sched, job->entry, random_tree.harness->now, &text);
    }
    printf("\n        %s\n", workload->held && !workload->admission ? "HELD" : buf_string(&text));
    buf_destroy(&text);
}

void
policy_run_print(const struct test_job *marked)
{
    const struct harness *harness = random_tree.harness;
    printf("At %s, with fair sharing %s:\n", usec_format_micro(harness->now).text,
           harness->policy.fair_sharing ? "on" : "off");
    VEC_FOR_EACH (object, &harness->objects) {
        struct buf text = {0};
        json_print(*object, &text);
        printf("%s\n", text.data);
        buf_destroy(&text);
    }
    PLAIN_FOR_EACH (budget, budgets) {
        const struct plain_spending *spending = spending_of(budget);
        printf("%s has spent %g and %g\n", budget->policy.name, spending->spent[0],
               spending->spent[1]);
    }
    VEC_FOR_EACH (job, &harness->jobs) {
        printf("%s ", *job == marked ? "=>" : "  ");
        print_job(*job);
    }
    fflush(stdout);
}
