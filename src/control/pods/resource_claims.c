#include "resource_claims.h"

#include "control/workload/pod_defaults.h"
#include "device_room.h"
#include "usher/model/device_objects.h"

#define ANNOTATION_ENTRY "resource.kubernetes.io/pod-claim-name"

const struct claim_holder *
resource_claims_find(const struct resource_claims *all, atom_t namespace, const char *pod_uid)
{
    return table_count(&all->holders)
               ? table_find(&all->holders, namespace, tracked_pod_key(pod_uid))
               : NULL;
}

/* Anybody can write a claim that names a pod, so the pod must be in the claim's namespace. */
static struct tracked_pod *
find_pod(const struct resource_claims *all, const struct claim_holder *holder)
{
    struct tracked_pod *tracked = holder ? table_find(&all->index->pods, NULL, holder->key) : NULL;
    return tracked && tracked->pods->namespace == holder->namespace ? tracked : NULL;
}

/* Works out the holder's cost again, and frees the holder if it has no claims left. */
static void
recount(struct resource_claims *all, struct claim_holder *holder)
{
    VEC(const struct claim_cost *) costs = {0};
    for (const struct resource_claim *claim = holder->claims; claim; claim = claim->next) {
        VEC_PUSH(&costs, claim->cost);
    }
    const struct claim_cost *cost = claim_cost_sum(costs.items, costs.n);
    VEC_DESTROY(&costs);

    struct tracked_pod *tracked = cost != holder->cost ? find_pod(all, holder) : NULL;
    if (tracked) {
        tracked_pod_count(tracked, -1);
    }
    RC_MOVE(holder->cost, cost);
    if (tracked) {
        tracked_pod_count(tracked, 1);
        workload_pods_enqueue_after(tracked->pods, 0);
    }
    if (!holder->claims) {
        table_remove(&all->holders, holder->namespace, holder->key);
        atom_unref(holder->namespace);
        free(holder);
    }
}

static struct claim_holder *
holder_ensure(struct resource_claims *all, const char *namespace, const char *pod_uid)
{
    const void *key = tracked_pod_key(pod_uid);
    struct claim_holder *holder = table_find(&all->holders, atom_find(namespace), key);
    if (!holder) {
        holder = xmalloc(sizeof *holder);
        *holder = (struct claim_holder){atom_new(namespace), .key = key};
        table_put(&all->holders, holder->namespace, key, holder);
    }
    return holder;
}

/* Moves the claim to 'holder', which may be NULL or the one that it has. */
static void
file_under(struct resource_claims *all, struct resource_claim *claim, struct claim_holder *holder)
{
    struct claim_holder *old = claim->holder;
    if (old && old != holder) {
        struct resource_claim **link = &old->claims;
        while (*link != claim) {
            link = &(*link)->next;
        }
        *link = claim->next;
        recount(all, old);
    }
    claim->holder = holder;
    if (holder && old != holder) {
        claim->next = holder->claims;
        holder->claims = claim;
    }
    if (holder) {
        recount(all, holder);
    }
}

static void
claim_destroy(struct resource_claims *all, struct resource_claim *claim)
{
    device_room_follow_claim(all, claim, NULL, NULL);
    file_under(all, claim, NULL);
    table_remove(&all->claims, NULL, claim->key);
    atom_unref(claim->entry);
    rc_unref(claim->spec);
    rc_unref(claim->cost);
    free(claim);
}

/* The reference to the pod that owns a claim, or NULL. */
static const cJSON *
read_owner(const cJSON *object)
{
    const cJSON *owner = object_controller(object);
    return str_equal(json_string(owner, "kind"), "Pod") ? owner : NULL;
}

static const char *
read_holder(const cJSON *object)
{
    JSON_FOR_EACH (user, json_get(object, "status.reservedFor")) {
        if (str_equal(json_string(user, "resource"), "pods")) {
            return json_string(user, "uid");
        }
    }
    return json_string(read_owner(object), "uid");
}

static void
announce(const struct resource_claims *all, const cJSON *object)
{
    all->claim_changed(all->aux, atom_find(json_string(object, "metadata.namespace")),
                       atom_find(json_string(read_owner(object), "name")));
}

static const void *
key_of(const cJSON *object)
{
    return table_number(hash_string(json_string(object, "metadata.uid"), 0));
}

static void
on_deleted(void *aux, const cJSON *object)
{
    struct resource_claims *all = aux;
    struct resource_claim *claim = table_find(&all->claims, NULL, key_of(object));
    if (claim && claim->entry) {
        announce(all, object);
    }
    if (claim) {
        claim_destroy(all, claim);
    }
}

static struct resource_claim *
claim_ensure(struct resource_claims *all, const cJSON *object)
{
    struct resource_claim *claim = table_find(&all->claims, NULL, key_of(object));
    if (!claim) {
        claim = xmalloc(sizeof *claim);
        *claim = (struct resource_claim){key_of(object),
                                         .spec = claim_spec_decode(json_get(object, "spec"))};
        table_put(&all->claims, NULL, claim->key, claim);
    }
    return claim;
}

static void
on_changed(void *aux, const cJSON *object)
{
    struct resource_claims *all = aux;
    const char *holder = read_holder(object);
    if (!holder && !resource_claim_results(object)) {
        on_deleted(all, object);
        return;
    }
    struct resource_claim *claim = claim_ensure(all, object);
    bool is_own = holder && str_equal(holder, json_string(read_owner(object), "uid"));
    const char *entry = is_own ? meta_annotation(object, ANNOTATION_ENTRY) : NULL;
    if (!str_equal(entry, claim->entry)) {
        atom_set(&claim->entry, entry);
        announce(all, object);
    }
    claim->owned = is_own && json_count(json_get(object, "status.reservedFor")) <= 1;
    claim->extended = resource_claim_is_extended(object);
    claim->unlisted = false;

    struct demand_context context = existing_pods_context(all->index->records, NULL);
    RC_MOVE(claim->cost, claim_cost_compute(object, claim->spec, &context));
    const char *namespace = json_string(object, "metadata.namespace");
    file_under(all, claim, holder ? holder_ensure(all, namespace, holder) : NULL);
    device_room_follow_claim(all, claim, resource_claim_results(object),
                             find_pod(all, claim->holder));
}

static void
on_listing(void *aux)
{
    struct resource_claims *all = aux;
    TABLE_FOR_EACH (struct resource_claim, claim, &all->claims) {
        claim->unlisted = true;
    }
}

static void
on_listed(void *aux)
{
    struct resource_claims *all = aux;
    TABLE_FOR_EACH (struct resource_claim, claim, &all->claims) {
        if (claim->unlisted) {
            claim_destroy(all, claim);
        }
    }
}

static const void *
keep_nothing(const struct store_type *type UNUSED, const cJSON *object UNUSED)
{
    return NULL;
}

void
resource_claims_create(struct pod_index *index)
{
    static const struct store_type type = {
        {"resource.k8s.io", "v1", "resourceclaims", "ResourceClaim"},
        .may_be_absent = true,
        .decode = keep_nothing,
    };
    static const struct informer_ops ops = {on_listing, on_listed, on_changed, on_deleted};
    struct resource_claims *all = index->records->resource_claims = xmalloc(sizeof *all);
    *all = (struct resource_claims){.index = index};
    device_room_init(all);
    if (index->runtime->config->resources.claims == CLAIMS_CHARGED) {
        /* After the slices, which say what an allocated device costs. */
        all->store = cache_add_watch(index->records->cache, &type, WATCH_OPTIONAL, STAGE_PODS);
        store_observe(all->store, &ops, all);
    }
}

void
resource_claims_destroy(struct resource_claims *all)
{
    TABLE_FOR_EACH (struct resource_claim, claim, &all->claims) {
        claim_destroy(all, claim);
    }
    timer_cancel(all->index->runtime->loop, &all->timer);
    free(all);
}

void
resource_claims_relist(struct resource_claims *all)
{
    if (table_count(&all->claims)) {
        informer_relist(all->store->informer);
    }
}

/* If several claims name one entry, all count: only the pod's status says which one it uses. */
const struct made_claims *
resource_claims_made_for(const struct resource_claims *all, const struct queued_pod *pod)
{
    const struct pod_spec *spec = queued_pod_set(pod)->spec;
    if (!spec->claims.n) {
        return NULL;
    }
    const struct claim_holder *holder =
        resource_claims_find(all, pod->job.meta.namespace, pod->job.meta.uid);
    VEC(struct made_claim) made = {0};
    VEC_FOR_EACH (entry, &spec->claims) {
        size_t n_before = made.n;
        for (const struct resource_claim *claim = holder ? holder->claims : NULL; claim;
             claim = claim->next) {
            if (entry->template_name && claim->entry == entry->name) {
                VEC_PUSH(&made, (struct made_claim){*entry, claim->spec});
            }
        }
        if (made.n == n_before) {
            VEC_PUSH(&made, (struct made_claim){.entry = *entry});
        }
    }
    const struct made_claims *claims = made_claims_create(made.items, made.n);
    VEC_DESTROY(&made);
    return claims;
}

static bool
has_claim(const struct claim_holder *holder, atom_t entry, const struct claim_template *template)
{
    for (const struct resource_claim *claim = holder ? holder->claims : NULL; claim;
         claim = claim->next) {
        if (claim->entry == entry && (!template || claim->spec == template->spec)) {
            return true;
        }
    }
    return false;
}

static bool
pod_matches_templates(const struct records *records, const struct tracked_pod *tracked,
                      const struct pod_spec *spec)
{
    atom_t namespace = tracked->pods->namespace;
    const struct table *templates = &records->pod_defaults->devices->templates;
    const struct claim_holder *holder =
        resource_claims_find(records->resource_claims, namespace, tracked->uid);
    VEC_FOR_EACH (entry, &spec->claims) {
        if (!has_claim(holder, entry->name,
                       table_find(templates, namespace, entry->template_name))) {
            return false;
        }
    }
    return true;
}

bool
resource_claims_match_templates(const struct workload_record *record, const struct demand *demand)
{
    if (!record->pods) {
        return false;
    }
    WORKLOAD_PODS_FOR_EACH (tracked, record->pods) {
        const struct pod_demand *pods = VEC_FIND(demand, name, tracked->pod.pod_set);
        if (tracked_pod_holds_node(tracked) &&
            !(pods && pod_matches_templates(record->records, tracked, pods->spec))) {
            return false;
        }
    }
    return true;
}
