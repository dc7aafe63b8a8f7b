#include "stage.h"

#include <string.h>

#include "sched/state.h"
#include "usher/model/pod_sets.h"

#define START_TIME (INT64_C(1800000000) * USEC_SECOND)
#define MAX_TURNS 2000

/* A new scheduler goes round a preemption loop once before it knows it for one. */
#define MAX_RESTARTS 8

static void
on_admit(void *aux, void *owner, const struct admission *admission)
{
    struct stage *stage = aux;
    struct actor *actor = owner;
    if (stage->before_admit) {
        stage->before_admit(stage, actor, admission);
    }
    RC_SET(actor->facts.admission, admission);
    RC_SET(actor->facts.claim, NULL);
    actor->facts.reserved_at = actor->facts.admitted_at = stage->now;
    actor->touched = true;
    stage->n_decisions++;
}

static void
on_claim(void *aux, void *owner, const struct claim *claim, const struct sched_victim *victims,
         size_t n_victims)
{
    struct stage *stage = aux;
    struct actor *actor = owner;
    if (stage->before_claim) {
        stage->before_claim(stage, actor, claim, victims, n_victims);
    }
    RC_SET(actor->facts.claim, claim);
    actor->n_claims += claim != NULL;
    actor->touched = true;
    stage->n_decisions++;
    for (size_t i = 0; i < n_victims; i++) {
        struct actor *victim = victims[i].owner;
        victim->facts.evicted = victim->touched = true;
        victim->n_evictions++;
        atom_set(&victim->eviction_reason, victims[i].reason);
        atom_set(&victim->eviction_message, victims[i].message);
        stage->n_evictions++;
    }
}

static void
on_waits(void *aux, void *owner)
{
    ((struct stage *) aux)->n_waits++;
    ((struct actor *) owner)->n_waits++;
}

static void
on_changed(void *aux, atom_t name UNUSED)
{
    ((struct stage *) aux)->n_status_changes++;
}

static void
on_local_changed(void *aux, atom_t namespace UNUSED, atom_t name)
{
    on_changed(aux, name);
}

static const struct sched_listener listener = {on_admit,   on_claim,         on_waits,
                                               on_changed, on_local_changed, on_changed};

struct stage *
stage_create(bool fair_sharing)
{
    struct stage *stage = xcalloc(1, sizeof *stage);
    stage->policy = (struct sched_policy){
        .partial_admission = true,
        .claim_timeout = 10 * USEC_MINUTE,
        .fair_sharing = fair_sharing,
        .final_share_strategy = true,
        .initial_share_strategy = true,
    };
    stage->sched = sched_create(&stage->policy, &listener, stage);
    stage->now = START_TIME;
    stage->namespace = atom_new("ns");
    return stage;
}

static void
actor_destroy(struct actor *actor)
{
    const struct sched_workload *facts = &actor->facts;
    atom_t atoms[] = {
        facts->namespace,       facts->name, facts->uid, facts->local_queue, actor->eviction_reason,
        actor->eviction_message};
    for (size_t i = 0; i < ARRAY_SIZE(atoms); i++) {
        atom_unref(atoms[i]);
    }
    rc_unref(facts->demand);
    rc_unref(facts->claim);
    rc_unref(facts->admission);
    free(actor);
}

void
stage_destroy(struct stage *stage)
{
    sched_destroy(stage->sched);
    VEC_FOR_EACH (actor, &stage->actors) {
        actor_destroy(*actor);
    }
    VEC_FOR_EACH (object, &stage->objects) {
        json_free(*object);
    }
    VEC_DESTROY(&stage->actors);
    VEC_DESTROY(&stage->objects);
    atom_unref(stage->namespace);
    free(stage);
}

static void
count_pod(struct stage *stage, const cJSON *pod, int delta)
{
    const struct pod_spec *spec = pod_spec_decode(json_get(pod, "spec"));
    const struct pod_usage *usage = pod_usage_compute(spec);
    atom_t node = atom_new(json_string(pod, "spec.nodeName"));
    sched_count_pod(stage->sched, node, usage, delta);
    atom_unref(node);
    rc_unref(usage);
    rc_unref(spec);
}

/* Tells the scheduler that an object is there, or is gone. */
static void
tell(struct stage *stage, const cJSON *object, bool present)
{
    struct sched *sched = stage->sched;
    const char *kind = json_string(object, "kind");
    atom_t name = atom_new(json_string(object, "metadata.name"));
    atom_t namespace = atom_new(json_string(object, "metadata.namespace"));
    const void *model = NULL;
    if (!strcmp(kind, "ResourceFlavor")) {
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
        count_pod(stage, object, present ? 1 : -1);
    }
    rc_unref(model);
    atom_unref(name);
    atom_unref(namespace);
}

void
stage_restart(struct stage *stage, unsigned seed)
{
    sched_destroy(stage->sched);
    stage->sched = sched_create(&stage->policy, &listener, stage);

    size_t n = stage->objects.n + stage->actors.n;
    size_t *order = xcalloc(n, sizeof *order);
    for (size_t i = 0; i < n; i++) {
        size_t j = (size_t) rand_r(&seed) % (i + 1);
        order[i] = order[j];
        order[j] = i;
    }
    for (size_t i = 0; i < n; i++) {
        if (order[i] < stage->objects.n) {
            tell(stage, stage->objects.items[order[i]], true);
            continue;
        }
        struct actor *actor = stage->actors.items[order[i] - stage->objects.n];
        if (actor->facts.claim) {
            char *text = claim_encode(actor->facts.claim);
            RC_MOVE(actor->facts.claim, claim_decode(text));
            free(text);
        }
        actor->entry = sched_add(stage->sched, &actor->facts, actor);
    }
    free(order);
}

static cJSON **
find_object(const struct stage *stage, const char *kind, const char *namespace, const char *name)
{
    VEC_FOR_EACH (object, &stage->objects) {
        if (str_equal(json_string(*object, "kind"), kind) &&
            str_equal(json_string(*object, "metadata.name"), name) &&
            (!namespace || str_equal(json_string(*object, "metadata.namespace"), namespace))) {
            return object;
        }
    }
    return NULL;
}

const cJSON *
stage_object(const struct stage *stage, const char *kind, const char *name)
{
    cJSON **object = find_object(stage, kind, NULL, name);
    return object ? *object : NULL;
}

void
stage_apply(struct stage *stage, const cJSON *object)
{
    cJSON *copy = json_copy(object);
    cJSON **old =
        find_object(stage, json_string(copy, "kind"), json_string(copy, "metadata.namespace"),
                    json_string(copy, "metadata.name"));
    if (old) {
        json_free(*old);
        *old = copy;
    } else {
        VEC_PUSH(&stage->objects, copy);
    }
    tell(stage, copy, true);
}

void
stage_delete(struct stage *stage, const char *kind, const char *name)
{
    cJSON **object = find_object(stage, kind, NULL, name);
    tell(stage, *object, false);
    json_free(*object);
    *object = stage->objects.items[--stage->objects.n];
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
stage_patch(struct stage *stage, const char *kind, const char *name, const cJSON *merge_patch)
{
    cJSON *object = *find_object(stage, kind, NULL, name);
    merge(object, merge_patch);
    tell(stage, object, true);
}

static void
add_pod_set(cJSON *sets, const cJSON *job)
{
    cJSON *set = json_add_object(sets, NULL);
    json_add_string(set, "name", "main");
    json_add_int(set, "count", json_int(job, "pods", 1));
    json_add(set, "minCount", json_copy(json_get(job, "minPods")));

    /* The other keys of a job mean nothing in a pod's spec. */
    cJSON *spec = json_add(json_add_object(set, "template"), "spec", json_copy(job));
    if (!json_get(spec, "containers")) {
        cJSON *container = json_add_object(json_add_array(spec, "containers"), NULL);
        json_add(json_add_object(container, "resources"), "requests",
                 json_copy(json_get(job, "requests")));
    }

    void *owner = rc_new(1);
    struct topology_request request = {0};
    topology_request_parse(owner, json_get(job, "annotations"), &request);
    json_add(set, "topologyRequest", topology_request_encode(&request));
    rc_unref(owner);
}

static const struct demand *
compute_demand(const struct stage *stage, const cJSON *job)
{
    cJSON *json = json_copy(json_get(job, "podSets"));
    if (!json) {
        add_pod_set(json = json_new_array(), job);
    }
    const struct pod_sets *sets = pod_sets_decode(json);
    json_free(json);

    static const struct resource_rules no_rules;
    const struct limit_range *range = NULL;
    VEC_FOR_EACH (object, &stage->objects) {
        if (str_equal(json_string(*object, "kind"), "LimitRange")) {
            RC_MOVE(range, limit_range_decode(*object));
        }
    }
    struct demand_context context = {
        .rules = &no_rules,
        .limit_ranges = {&range, range != NULL},
        .runtime_classes = &(struct table){0},
    };
    const struct demand *demand = demand_compute(sets, &(reclaimable_span){0}, &context);
    rc_unref(range);
    rc_unref(sets);
    return demand;
}

struct actor *
stage_submit(struct stage *stage, const cJSON *job)
{
    struct actor *actor = xcalloc(1, sizeof *actor);
    char *uid = xasprintf("uid-%s", json_string(job, "name"));
    actor->facts = (struct sched_workload){
        .namespace = atom_new(str_or(json_string(job, "namespace"), stage->namespace)),
        .name = atom_new(json_string(job, "name")),
        .uid = atom_new(uid),
        .local_queue = atom_new(json_string(job, "queue")),
        .priority = json_int32(job, "priority", 0),
        .queued_at = ++stage->now,
        .demand = compute_demand(stage, job),
    };
    free(uid);
    actor->facts.job_name = actor->facts.name;
    actor->entry = sched_add(stage->sched, &actor->facts, actor);
    VEC_PUSH(&stage->actors, actor);
    return actor;
}

struct actor *
stage_actor(const struct stage *stage, const char *name)
{
    VEC_FOR_EACH (actor, &stage->actors) {
        if (str_equal((*actor)->facts.name, name)) {
            return *actor;
        }
    }
    return NULL;
}

void
stage_update(struct stage *stage, struct actor *actor)
{
    actor->touched = false;
    sched_update(stage->sched, actor->entry, &actor->facts);
}

void
stage_stop(struct stage *stage, struct actor *actor)
{
    RC_SET(actor->facts.admission, NULL);
    actor->facts.reserved_at = actor->facts.admitted_at = 0;
    actor->facts.evicted = actor->facts.pods_ready = false;
    stage_update(stage, actor);
}

void
stage_finish(struct stage *stage, struct actor *actor)
{
    size_t n = 0;
    VEC_FOR_EACH (other, &stage->actors) {
        if (*other != actor) {
            stage->actors.items[n++] = *other;
        }
    }
    stage->actors.n = n;
    sched_remove(stage->sched, actor->entry);
    actor_destroy(actor);
}

bool
stage_pass(struct stage *stage)
{
    stage->sched->exhaustive = stage->exhaustive;
    stage->sched->tireless = stage->tireless;
    for (int turn = 0; turn < MAX_TURNS; turn++) {
        int before = stage->n_decisions;
        bool more = sched_pass(stage->sched, ++stage->now, 1);
        VEC_FOR_EACH (actor, &stage->actors) {
            if ((*actor)->touched) {
                stage_update(stage, *actor);
            }
        }
        if (!more && stage->n_decisions == before) {
            return true;
        }
    }
    return false;
}

/* Returns whether any job stopped. */
static bool
stop_evicted(struct stage *stage, enum stop_order order)
{
    bool any = false;
    for (size_t i = 0; i < stage->actors.n && (!any || order == STOP_TOGETHER); i++) {
        struct actor *actor =
            stage->actors.items[order == STOP_NEWEST_FIRST ? stage->actors.n - 1 - i : i];
        if (actor->facts.evicted && !actor->lingers) {
            stage_stop(stage, actor);
            any = true;
        }
    }
    return any;
}

bool
stage_settle(struct stage *stage, enum stop_order order)
{
    for (int turn = 0; turn < MAX_TURNS; turn++) {
        if (order == STOP_WITH_RESTARTS && turn < MAX_RESTARTS) {
            stage_restart(stage, (unsigned) turn);
        }
        if (!stage_pass(stage)) {
            return false;
        }
        if (!stop_evicted(stage, order)) {
            return true;
        }
    }
    return false;
}
