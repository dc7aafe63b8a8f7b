#include "other_pods.h"

#include "usher/base/json.h"
#include "usher/model/pod.h"

#define MIN_SLOTS 64
#define UNCONFIRMED 1U

/* A pod is known by 63 bits of a hash of its UID.  Among a million pods, the odds that any two
 * agree are one in ten million, and then one goes uncounted until it next changes. */
struct pod_slot {
    uint64_t key; /* The lowest bit is UNCONFIRMED. */
    atom_t node;  /* NULL if the slot is free. */
    const struct pod_usage *usage;
};

/* Linear probing, between 4/7 and 6/7 full while it grows. */
struct other_pods {
    struct sched *sched;
    const struct config *config;
    struct pod_slot *slots;
    size_t n_slots, n;
};

static uint64_t
key_of(const cJSON *pod)
{
    return hash_add(hash_string(json_string(pod, "metadata.uid"), 0), 0) << 1;
}

static size_t
home_of(const struct other_pods *all, uint64_t key)
{
    return (key >> 1) % all->n_slots;
}

/* The slot that has the key, or else the free slot where it belongs. */
static struct pod_slot *
probe(const struct other_pods *all, uint64_t key)
{
    size_t i = home_of(all, key);
    while (all->slots[i].node && all->slots[i].key >> 1 != key >> 1) {
        i = (i + 1) % all->n_slots;
    }
    return &all->slots[i];
}

static void
resize(struct other_pods *all, size_t n_slots)
{
    struct pod_slot *old = all->slots;
    size_t n_old = all->n_slots;
    all->n_slots = MAX(n_slots, MIN_SLOTS);
    all->slots = xcalloc(all->n_slots, sizeof *all->slots);
    for (size_t i = 0; i < n_old; i++) {
        if (old[i].node) {
            *probe(all, old[i].key) = old[i];
        }
    }
    free(old);
}

static void
refit(struct other_pods *all)
{
    if (all->n * 7 > all->n_slots * 6 || (all->n * 4 < all->n_slots && all->n_slots > MIN_SLOTS)) {
        resize(all, all->n * 7 / 4);
    }
}

static void
uncount(const struct other_pods *all, const struct pod_slot *slot)
{
    sched_count_pod(all->sched, slot->node, slot->usage, -1);
    atom_unref(slot->node);
    rc_unref(slot->usage);
}

/* Frees a slot, and moves back the later slots that a probe would no longer reach. */
static void
vacate(struct other_pods *all, struct pod_slot *slot)
{
    uncount(all, slot);
    size_t n = all->n_slots, gap = (size_t) (slot - all->slots);
    for (size_t i = (gap + 1) % n; all->slots[i].node; i = (i + 1) % n) {
        if ((i + n - home_of(all, all->slots[i].key)) % n >= (i + n - gap) % n) {
            all->slots[gap] = all->slots[i];
            gap = i;
        }
    }
    all->slots[gap] = (struct pod_slot){0};
    all->n--;
}

bool
other_pods_forget(struct other_pods *all, const cJSON *pod)
{
    struct pod_slot *slot = probe(all, key_of(pod));
    if (!slot->node) {
        return false;
    }
    vacate(all, slot);
    refit(all);
    return true;
}

bool
other_pods_take(struct other_pods *all, const cJSON *object)
{
    struct pod pod;
    pod_init(&pod, object, all->config);
    if (!pod_node_usage(&pod)) {
        pod_destroy(&pod);
        return other_pods_forget(all, object);
    }
    struct pod_slot new = {key_of(object), atom_ref(pod.node), rc_ref(pod_node_usage(&pod))};
    pod_destroy(&pod);
    struct pod_slot *slot = probe(all, new.key), old = *slot;
    *slot = new;
    /* Most changes of a pod are to its status, and must not wake the scheduler. */
    if (old.node == new.node && old.usage == new.usage) {
        atom_unref(old.node);
        rc_unref(old.usage);
        return false;
    }
    sched_count_pod(all->sched, new.node, new.usage, 1);
    if (old.node) {
        uncount(all, &old);
    } else {
        all->n++;
        refit(all);
    }
    return true;
}

void
other_pods_begin_list(struct other_pods *all)
{
    for (size_t i = 0; i < all->n_slots; i++) {
        all->slots[i].key |= UNCONFIRMED;
    }
}

void
other_pods_end_list(struct other_pods *all)
{
    for (size_t i = 0; i < all->n_slots; i++) {
        while (all->slots[i].node && (all->slots[i].key & UNCONFIRMED)) {
            vacate(all, &all->slots[i]);
        }
    }
    refit(all);
}

struct other_pods *
other_pods_create(struct sched *sched, const struct config *config)
{
    struct other_pods *all = xmalloc(sizeof *all);
    *all = (struct other_pods){.sched = sched, .config = config};
    resize(all, MIN_SLOTS);
    return all;
}

void
other_pods_destroy(struct other_pods *all)
{
    if (!all) {
        return;
    }
    for (size_t i = 0; i < all->n_slots; i++) {
        atom_unref(all->slots[i].node);
        rc_unref(all->slots[i].usage);
    }
    free(all->slots);
    free(all);
}
