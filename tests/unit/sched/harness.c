#include "harness.h"

#include <string.h>

#include "forecast/copy.h"
#include "sched/state/state.h"
#include "usher/model/pod_sets.h"
#include "usher/sched/order.h"

#define START_TIME (INT64_C(1800000000) * USEC_SECOND)
#define MAX_TURNS 2000

/* A new scheduler repeats a preemption loop once before it recognises the loop. */
#define MAX_RESTARTS 8

static void
on_admit(void *aux, void *owner, const struct admission *admission)
{
    struct harness *harness = aux;
    struct test_job *job = owner;
    if (harness->before_admit) {
        harness->before_admit(harness, job, admission);
    }
    RC_SET(job->workload.admission, admission);
    RC_SET(job->workload.claim, NULL);
    job->workload.reserved_at = harness->now;
    job->workload.admitted_at = admission_awaits_nodes(admission) ? 0 : harness->now;
    job->unconfirmed = true;
    harness->n_decisions++;
}

static void
on_place(void *aux, void *owner, const struct admission *admission)
{
    struct harness *harness = aux;
    struct test_job *job = owner;
    if (harness->before_place) {
        harness->before_place(harness, job, admission);
    }
    RC_SET(job->workload.admission, admission);
    job->workload.admitted_at = harness->now;
    job->workload.placeable = false;
    job->unconfirmed = true;
    harness->n_decisions++;
}

static void
on_claim(void *aux, void *owner, const struct claim *claim, const struct sched_victim *victims,
         size_t n_victims)
{
    struct harness *harness = aux;
    struct test_job *job = owner;
    if (harness->before_claim) {
        harness->before_claim(harness, job, claim, victims, n_victims);
    }
    RC_SET(job->workload.claim, claim);
    job->n_claims += claim != NULL;
    job->unconfirmed = true;
    harness->n_decisions++;
    for (size_t i = 0; i < n_victims; i++) {
        struct test_job *victim = victims[i].owner;
        victim->workload.evicted = victim->unconfirmed = true;
        victim->n_evictions++;
        atom_set(&victim->eviction_reason, victims[i].reason);
        atom_set(&victim->eviction_message, victims[i].explanation);
        harness->n_evictions++;
    }
}

static void
on_evict(void *aux, void *owner, const struct reservation *reservation)
{
    struct harness *harness = aux;
    struct test_job *job = owner;
    if (harness->before_evict) {
        harness->before_evict(harness, job, reservation);
    }
    job->workload.evicted = job->unconfirmed = true;
    job->n_evictions++;
    atom_set(&job->eviction_reason, "Reservation");
    atom_set(&job->eviction_message, reservation->policy.meta.name);
    harness->n_evictions++;
    harness->n_decisions++;
}

static void
on_waits(void *aux, void *owner)
{
    ((struct harness *) aux)->n_waits++;
    ((struct test_job *) owner)->n_waits++;
}

static void
on_changed(void *aux, atom_t name UNUSED)
{
    ((struct harness *) aux)->n_status_changes++;
}

static void
on_local_changed(void *aux, atom_t namespace UNUSED, atom_t name)
{
    on_changed(aux, name);
}

static const struct sched_listener listener = {
    .admit = on_admit,
    .place = on_place,
    .claim = on_claim,
    .evict = on_evict,
    .waits = on_waits,
    .cluster_queue_changed = on_changed,
    .local_queue_changed = on_local_changed,
    .cohort_changed = on_changed,
};

struct harness *
harness_create(bool fair_sharing)
{
    struct harness *harness = xcalloc(1, sizeof *harness);
    harness->policy = (struct sched_policy){
        .partial_admission = true,
        .claim_timeout = 10 * USEC_MINUTE,
        .fair_sharing = fair_sharing,
        .final_share_strategy = true,
        .initial_share_strategy = true,
    };
    harness->sched = sched_create(&harness->policy, &listener, harness);
    harness->now = START_TIME;
    harness->namespace = atom_new("ns");
    return harness;
}

static void
test_job_destroy(struct test_job *job)
{
    const struct sched_workload *workload = &job->workload;
    atom_t atoms[] = {workload->namespace,   workload->name, workload->uid,
                      workload->local_queue, workload->user, job->eviction_reason,
                      job->eviction_message};
    for (size_t i = 0; i < ARRAY_SIZE(atoms); i++) {
        atom_unref(atoms[i]);
    }
    rc_unref(workload->demand);
    rc_unref(workload->rules);
    rc_unref(workload->claim);
    rc_unref(workload->admission);
    free(job);
}

void
harness_destroy(struct harness *harness)
{
    sched_destroy(harness->sched);
    VEC_FOR_EACH (job, &harness->jobs) {
        test_job_destroy(*job);
    }
    VEC_FOR_EACH (object, &harness->objects) {
        json_free(*object);
    }
    VEC_DESTROY(&harness->jobs);
    VEC_DESTROY(&harness->objects);
    atom_unref(harness->namespace);
    free(harness);
}

static void
count_pod(struct harness *harness, const cJSON *pod, int delta)
{
    const struct pod_spec *spec = pod_spec_decode(json_get(pod, "spec"));
    const struct pod_usage *usage = pod_usage_compute(spec);
    atom_t node = atom_new(json_string(pod, "spec.nodeName"));
    sched_count_pod(harness->sched, node, usage, delta);
    atom_unref(node);
    rc_unref(usage);
    rc_unref(spec);
}

/* Tells the scheduler that an object is there, or is gone. */
static void
tell(struct harness *harness, const cJSON *object, bool present)
{
    struct sched *sched = harness->sched;
    const char *kind = json_string(object, "kind");
    atom_t name = atom_new(json_string(object, "metadata.name"));
    atom_t namespace = atom_new(json_string(object, "metadata.namespace"));
    const void *model = NULL;
    int policy_kind = str_index(kind, policy_kind_names, N_POLICY_KINDS);
    if (policy_kind >= 0) {
        model = present ? policy_decode(policy_kind, object) : NULL;
        sched_set_policy(sched, policy_kind, name, model);
    } else if (!strcmp(kind, "ResourceFlavor")) {
        sched_set_flavor(sched, name, model = present ? flavor_decode(object) : NULL);
    } else if (!strcmp(kind, "Topology")) {
        sched_set_topology(sched, name, model = present ? topology_decode(object) : NULL);
    } else if (!strcmp(kind, "AdmissionCheck")) {
        sched_set_check(sched, name, model = present ? admission_check_decode(object) : NULL);
    } else if (!strcmp(kind, "Cohort")) {
        sched_set_cohort(sched, name, model = present ? cohort_decode(object) : NULL);
    } else if (!strcmp(kind, "ClusterQueue")) {
        sched_set_cluster_queue(sched, name, model = present ? cluster_queue_decode(object) : NULL);
    } else if (!strcmp(kind, "LocalQueue")) {
        model = present ? local_queue_decode(object) : NULL;
        sched_set_local_queue(sched, namespace, name, model);
    } else if (!strcmp(kind, "Namespace")) {
        sched_set_namespace(sched, name, model = present ? namespace_decode(object) : NULL);
    } else if (!strcmp(kind, "Node")) {
        sched_set_node(sched, name, model = present ? node_decode(object) : NULL);
    } else if (!strcmp(kind, "Pod")) {
        count_pod(harness, object, present ? 1 : -1);
    }
    rc_unref(model);
    atom_unref(name);
    atom_unref(namespace);
}

/* A controller would find the spending in job history. */
static void
hand_over_spending(struct harness *harness, struct sched *old)
{
    policy_vec budgets = {0};
    sched_list_policies(old, POLICY_BUDGET, &budgets);
    VEC_FOR_EACH (budget, &budgets) {
        struct budget_status status = {0};
        sched_budget_status(old, (*budget)->meta.name, harness->now, &status);
        sched_set_spending(harness->sched, (*budget)->meta.name, harness->now,
                           status.resources.items, status.resources.n);
        VEC_DESTROY(&status.resources);
    }
    VEC_DESTROY(&budgets);
}

void
harness_restart(struct harness *harness, unsigned seed)
{
    struct sched *old = harness->sched;
    harness->sched = sched_create(&harness->policy, &listener, harness);

    VEC(struct test_job *) holders = {0}; /* Of backfill reservations, which Workloads store. */
    VEC_FOR_EACH (job, &harness->jobs) {
        if (sched_holds_reservation((*job)->entry)) {
            VEC_PUSH(&holders, *job);
        }
    }

    size_t n = harness->objects.n + harness->jobs.n;
    size_t *order = xcalloc(n, sizeof *order);
    for (size_t i = 0; i < n; i++) {
        size_t j = (size_t) rand_r(&seed) % (i + 1);
        order[i] = order[j];
        order[j] = i;
    }
    for (size_t i = 0; i < n; i++) {
        if (order[i] < harness->objects.n) {
            tell(harness, harness->objects.items[order[i]], true);
            continue;
        }
        struct test_job *job = harness->jobs.items[order[i] - harness->objects.n];
        if (job->workload.claim) {
            char *text = claim_encode(job->workload.claim);
            RC_MOVE(job->workload.claim, claim_decode(text));
            free(text);
        }
        job->entry = sched_add(harness->sched, &job->workload, job);
    }
    free(order);
    VEC_FOR_EACH (job, &holders) {
        sched_set_reservation(harness->sched, (*job)->entry, true);
    }
    VEC_DESTROY(&holders);
    hand_over_spending(harness, old);
    sched_destroy(old);
}

void
harness_copy(struct harness *harness)
{
    struct sched *old = harness->sched;
    harness->sched = sched_copy_without_workloads(old, &listener, harness);
    VEC_FOR_EACH (job, &harness->jobs) {
        bool holds_reservation = sched_holds_reservation((*job)->entry);
        (*job)->entry = sched_add(harness->sched, &(*job)->workload, *job);
        sched_set_reservation(harness->sched, (*job)->entry, holds_reservation);
    }
    sched_destroy(old);
}

static cJSON **
find_object(const struct harness *harness, const char *kind, const char *namespace,
            const char *name)
{
    VEC_FOR_EACH (object, &harness->objects) {
        if (str_equal(json_string(*object, "kind"), kind) &&
            str_equal(json_string(*object, "metadata.name"), name) &&
            (!namespace || str_equal(json_string(*object, "metadata.namespace"), namespace))) {
            return object;
        }
    }
    return NULL;
}

const cJSON *
harness_object(const struct harness *harness, const char *kind, const char *name)
{
    cJSON **object = find_object(harness, kind, NULL, name);
    return object ? *object : NULL;
}

void
harness_apply(struct harness *harness, const cJSON *object)
{
    cJSON *copy = json_copy(object);
    cJSON **old =
        find_object(harness, json_string(copy, "kind"), json_string(copy, "metadata.namespace"),
                    json_string(copy, "metadata.name"));
    if (old) {
        json_free(*old);
        *old = copy;
    } else {
        VEC_PUSH(&harness->objects, copy);
    }
    tell(harness, copy, true);
}

void
harness_delete(struct harness *harness, const char *kind, const char *name)
{
    cJSON **object = find_object(harness, kind, NULL, name);
    tell(harness, *object, false);
    json_free(*object);
    *object = harness->objects.items[--harness->objects.n];
}

static void
merge(cJSON *target, const cJSON *patch)
{
    JSON_FOR_EACH (member, patch) {
        cJSON *old = (cJSON *) json_member(target, member->string);
        if (json_is_null(member)) {
            json_remove(target, member->string);
        } else if (json_is_object(member) && json_is_object(old)) {
            merge(old, member);
        } else {
            json_set(target, member->string, json_copy(member));
        }
    }
}

void
harness_patch(struct harness *harness, const char *kind, const char *name, const cJSON *merge_patch)
{
    cJSON *object = *find_object(harness, kind, NULL, name);
    merge(object, merge_patch);
    tell(harness, object, true);
}

static void
add_pod_set(cJSON *sets, const cJSON *description)
{
    cJSON *set = json_add_object(sets, NULL);
    json_add_string(set, "name", "main");
    json_add_int(set, "count", json_int(description, "pods", 1));
    json_add(set, "minCount", json_copy(json_get(description, "minPods")));

    /* The other keys of a job mean nothing in a pod's spec. */
    cJSON *spec = json_add(json_add_object(set, "template"), "spec", json_copy(description));
    if (!json_get(spec, "containers")) {
        cJSON *container = json_add_object(json_add_array(spec, "containers"), NULL);
        json_add(json_add_object(container, "resources"), "requests",
                 json_copy(json_get(description, "requests")));
    }

    void *owner = rc_new(1);
    struct topology_request request = {0};
    topology_request_parse(owner, json_get(description, "annotations"), &request);
    json_add(set, "topologyRequest", topology_request_encode(&request));
    rc_unref(owner);
}

static const struct demand *
compute_demand(const struct harness *harness, const cJSON *description)
{
    cJSON *json = json_copy(json_get(description, "podSets"));
    if (!json) {
        add_pod_set(json = json_new_array(), description);
    }
    const struct pod_sets *sets = pod_sets_decode(json);
    json_free(json);

    static const struct resource_rules no_rules;
    const struct limit_range *range = NULL;
    VEC_FOR_EACH (object, &harness->objects) {
        if (str_equal(json_string(*object, "kind"), "LimitRange")) {
            RC_MOVE(range, limit_range_decode(*object));
        }
    }
    atom_vec failed = {0};
    JSON_FOR_EACH (flavor, json_get(description, "failedFlavors")) {
        VEC_PUSH(&failed, json_string(flavor, ""));
    }
    struct demand_context context = {
        .rules = &no_rules,
        .failed_flavors = {failed.items, failed.n},
        .limit_ranges = {&range, range != NULL},
        .runtime_classes = &(struct table){0},
    };
    const struct demand *demand = demand_compute(sets, &(reclaimable_span){0}, &context);
    VEC_DESTROY(&failed);
    rc_unref(range);
    rc_unref(sets);
    return demand;
}

struct test_job *
harness_submit(struct harness *harness, const cJSON *description)
{
    struct test_job *job = xcalloc(1, sizeof *job);
    char *uid = xasprintf("uid-%s", json_string(description, "name"));
    job->workload = (struct sched_workload){
        .namespace = atom_new(str_or(json_string(description, "namespace"), harness->namespace)),
        .name = atom_new(json_string(description, "name")),
        .uid = atom_new(uid),
        .local_queue = atom_new(json_string(description, "queue")),
        .user = atom_new(json_string(description, "user")),
        .rules = job_rules_make(
            &(struct job_rules){json_string(description, "sweep"),
                                .sweep_limit = json_int32(description, "sweepLimit", 0)}),
        .priority = json_int32(description, "priority", 0),
        .queued_at = ++harness->now,
        .demand = compute_demand(harness, description),
    };
    free(uid);
    job->workload.job_name = job->workload.name;
    job->entry = sched_add(harness->sched, &job->workload, job);
    VEC_PUSH(&harness->jobs, job);
    return job;
}

struct test_job *
harness_job(const struct harness *harness, const char *name)
{
    VEC_FOR_EACH (job, &harness->jobs) {
        if (str_equal((*job)->workload.name, name)) {
            return *job;
        }
    }
    return NULL;
}

void
harness_update(struct harness *harness, struct test_job *job)
{
    job->unconfirmed = false;
    sched_update(harness->sched, job->entry, &job->workload);
}

void
harness_stop(struct harness *harness, struct test_job *job)
{
    RC_SET(job->workload.admission, NULL);
    job->workload.reserved_at = job->workload.admitted_at = 0;
    job->workload.evicted = job->workload.pods_ready = job->workload.placeable = false;
    harness_update(harness, job);
}

void
harness_finish(struct harness *harness, struct test_job *job)
{
    size_t n = 0;
    VEC_FOR_EACH (other, &harness->jobs) {
        if (*other != job) {
            harness->jobs.items[n++] = *other;
        }
    }
    harness->jobs.n = n;
    sched_remove(harness->sched, job->entry);
    test_job_destroy(job);
}

bool
harness_pass(struct harness *harness)
{
    harness->sched->testing.exhaustive = harness->exhaustive;
    harness->sched->testing.no_yield = harness->no_yield;
    for (int turn = 0; turn < MAX_TURNS; turn++) {
        int before = harness->n_decisions;
        bool more = sched_pass(harness->sched, ++harness->now, 1);
        VEC_FOR_EACH (job, &harness->jobs) {
            if ((*job)->unconfirmed) {
                harness_update(harness, *job);
            }
        }
        if (!more && harness->n_decisions == before) {
            return true;
        }
    }
    return false;
}

/* Returns whether any job stopped. */
static bool
stop_evicted(struct harness *harness, enum stop_order order)
{
    bool any = false;
    for (size_t i = 0; i < harness->jobs.n && (!any || order == STOP_TOGETHER); i++) {
        struct test_job *job =
            harness->jobs.items[order == STOP_NEWEST_FIRST ? harness->jobs.n - 1 - i : i];
        if (job->workload.evicted && !job->stops_late) {
            harness_stop(harness, job);
            any = true;
        }
    }
    return any;
}

bool
harness_settle(struct harness *harness, enum stop_order order)
{
    for (int turn = 0; turn < MAX_TURNS; turn++) {
        if (order == STOP_WITH_RESTARTS && turn < MAX_RESTARTS) {
            harness_restart(harness, (unsigned) turn);
        }
        if (!harness_pass(harness)) {
            return false;
        }
        if (!stop_evicted(harness, order)) {
            return true;
        }
    }
    return false;
}
