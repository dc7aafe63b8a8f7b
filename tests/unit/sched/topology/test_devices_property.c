/* Placement by devices against brute force, on small random clusters.
 *
 * The oracle plays every order of the pending pods, and every choice of devices for each. */
#include "testbed_devices.h"
#include "unit/test.h"

#define N_NODES 2
#define SHARED N_NODES /* In place of a node. */
#define MAX_DEVICES 11
#define MAX_PODS 7
#define MAX_NEEDS 2
#define N_SETS (2 * N_NODES + 2)

struct plain_device {
    int node, number; /* The number is its name. */
    int kind, numa;   /* 'numa' is 0 for none. */
    bool tainted;
    int set, memory, slots; /* 'memory' is 0 for no counters. */
};

struct plain_option {
    int kinds; /* As bits. */
    int count; /* 0 for All. */
    bool tolerates;
};

struct plain_need {
    struct plain_option options[2];
    int n_options;
    bool tied;
};

struct plain_pod {
    struct plain_need needs[MAX_NEEDS];
    int n_needs;
    int node;
    struct testbed_job *job;
    int held; /* Its devices as bits, or 0 while it is pending. */
    const struct device_hold *hold;
};

struct model {
    uint64_t random;
    bool simple; /* Sets of matching devices are nested or disjoint, and nothing else applies. */
    struct testbed *testbed;
    struct plain_device devices[MAX_DEVICES];
    int n_devices;
    int held_outside;
    struct plain_pod pods[MAX_PODS];
    int n_pods;
    bool *safe; /* By (pending pods, taken devices): known to end well. */
};

static int
roll(struct model *model, int n)
{
    model->random = model->random * 6364136223846793005U + 1442695040888963407U;
    return (int) ((model->random >> 33) % (uint64_t) n);
}

/* The oracle. */

static bool
counters_allow(const struct model *model, int taken)
{
    int memory[N_SETS] = {0}, slots[N_SETS] = {0};
    for (int i = 0; i < model->n_devices; i++) {
        const struct plain_device *device = &model->devices[i];
        if ((taken >> i) & 1) {
            if ((memory[device->set] += device->memory) > GPU_MEMORY ||
                (slots[device->set] & device->slots)) {
                return false;
            }
            slots[device->set] |= device->slots;
        }
    }
    return true;
}

static bool
agree_in_numa(const struct model *model, int devices)
{
    int values = 0;
    for (int i = 0; i < model->n_devices; i++) {
        values |= ((devices >> i) & 1) << model->devices[i].numa;
    }
    return !(values & 1) && !(values & (values - 1));
}

typedef VEC(int) choice_vec;

/* Appends each set of devices that serves the needs of 'pod' from 'next' on, together with 'own'.
 */
static void
list_choices(const struct model *model, const struct plain_pod *pod, int next, int taken, int own,
             int tied, choice_vec *choices)
{
    if (next == pod->n_needs) {
        if (counters_allow(model, taken | own) && agree_in_numa(model, tied)) {
            VEC_PUSH(choices, own);
        }
        return;
    }
    const struct plain_need *need = &pod->needs[next];
    for (const struct plain_option *option = need->options;
         option < need->options + need->n_options; option++) {
        int matching = 0, usable = 0;
        for (int i = 0; i < model->n_devices; i++) {
            const struct plain_device *device = &model->devices[i];
            if ((device->node == pod->node || device->node == SHARED) &&
                ((option->kinds >> device->kind) & 1)) {
                matching |= 1 << i;
                usable |= (!device->tainted || option->tolerates) << i;
            }
        }
        usable &= ~(taken | own);
        for (int some = usable; some; some = (some - 1) & usable) {
            if (option->count ? __builtin_popcount((unsigned) some) == option->count
                              : some == matching) {
                list_choices(model, pod, next + 1, taken, own | some,
                             need->tied ? tied | some : tied, choices);
            }
        }
    }
}

static bool
always_ends_well(struct model *model, int pending, int taken)
{
    bool *known = &model->safe[pending << MAX_DEVICES | taken], well = true;
    for (int i = 0; !*known && well && i < model->n_pods; i++) {
        if ((pending >> i) & 1) {
            choice_vec choices = {0};
            list_choices(model, &model->pods[i], 0, taken, 0, 0, &choices);
            well = choices.n;
            for (size_t j = 0; well && j < choices.n; j++) {
                well = always_ends_well(model, pending & ~(1 << i), taken | choices.items[j]);
            }
            VEC_DESTROY(&choices);
        }
    }
    return *known = well;
}

static int
taken_devices(const struct model *model)
{
    int taken = model->held_outside;
    for (int i = 0; i < model->n_pods; i++) {
        taken |= model->pods[i].held;
    }
    return taken;
}

static bool
is_safe(struct model *model)
{
    int pending = 0;
    for (int i = 0; i < model->n_pods; i++) {
        pending |= !model->pods[i].held << i;
    }
    model->safe = xcalloc((size_t) 1 << (model->n_pods + MAX_DEVICES), sizeof *model->safe);
    bool safe = always_ends_well(model, pending, taken_devices(model));
    free(model->safe);
    return safe;
}

/* The cluster. */

static const char *const POOLS[] = {"n0", "n1", "net"};

static const char *
spell_devices(struct model *model, int devices)
{
    const char *text = "";
    for (int i = 0; i < model->n_devices; i++) {
        if ((devices >> i) & 1) {
            text = rc_printf(model->testbed->kept, "%s %s/%d", text, POOLS[model->devices[i].node],
                             model->devices[i].number);
        }
    }
    return text;
}

static void
roll_slice(struct model *model, int node, int n)
{
    static const int memories[] = {5, 10, 13, 20, 20, 40};
    bool counters = !model->simple && roll(model, 2), slots = roll(model, 2);
    struct buf text = {0};
    for (int i = 0; i < n; i++) {
        struct plain_device *device = &model->devices[model->n_devices++];
        *device = (struct plain_device){node, i, roll(model, 3), roll(model, 12) ? 1 + i % 2 : 0,
                                        .tainted = !model->simple && !roll(model, 10)};
        buf_printf(&text, " %c%.0d%s", 'a' + device->kind, device->numa,
                   device->tainted ? "!" : "");
        if (counters && roll(model, 8)) {
            int set = roll(model, 2);
            device->set = 2 * node + set;
            device->memory = memories[roll(model, 2) ? 2 * device->kind : roll(model, 6)];
            device->slots = slots ? ((1 + 2 * roll(model, 2)) << roll(model, 4)) : 0;
            buf_printf(&text, "/%d.%d.%x", set, device->memory, (unsigned) device->slots);
        }
    }
    testbed_slice(model->testbed, POOLS[node], node == SHARED ? "all" : POOLS[node],
                  buf_string(&text));
    buf_destroy(&text);
}

static void
roll_cluster(struct model *model)
{
    model->testbed = testbed_create(HOST);
    testbed_nodes(model->testbed, "b/r/n0=0 b/r/n1=0");
    int n_shared = model->simple || roll(model, 2) ? 0 : 1 + roll(model, 4);
    int n_second = roll(model, 4);
    roll_slice(model, 0, MAX_DEVICES - n_shared - n_second);
    roll_slice(model, 1, n_second);
    roll_slice(model, SHARED, n_shared);

    model->held_outside = roll(model, 2) << roll(model, MAX_DEVICES);
    testbed_hold(model->testbed, NULL, NULL, spell_devices(model, model->held_outside));
}

static const char *
roll_pod(struct model *model, struct plain_pod *pod)
{
    static const int nested[] = {1, 2, 3, 3, 4, 7, 7};
    struct buf text = {0};
    *pod = (struct plain_pod){.n_needs = 1 + !roll(model, 3)};
    bool constrained = !model->simple && !roll(model, 3);
    for (struct plain_need *need = pod->needs; need < pod->needs + pod->n_needs; need++) {
        need->n_options = 1 + (!model->simple && !roll(model, 4));
        need->tied = constrained && roll(model, 4);
        buf_add_string(&text, need->tied ? " =" : " ");
        for (struct plain_option *option = need->options; option < need->options + need->n_options;
             option++) {
            option->kinds = model->simple ? nested[roll(model, 7)] : 1 + roll(model, 7);
            option->count = !model->simple && !roll(model, 12) ? 0 : 1 + !roll(model, 3);
            option->tolerates = !roll(model, 4);
            buf_printf(&text, "%s%s%s%s:%d%s", option > need->options ? "|" : "",
                       option->kinds & 1 ? "a" : "", option->kinds & 2 ? "b" : "",
                       option->kinds & 4 ? "c" : "", option->count, option->tolerates ? "!" : "");
        }
    }
    const char *kept = testbed_atom(model->testbed, buf_string(&text));
    buf_destroy(&text);
    return kept;
}

static void
add_pods(struct model *model, struct plain_pod pod, int node, int count)
{
    pod.node = node;
    while (count-- > 0) {
        model->pods[model->n_pods++] = pod;
    }
}

static bool
is_safe_somehow(struct model *model, const struct plain_pod *pod, int count)
{
    bool safe = false;
    for (int first = 0; !safe && first <= count; first++) {
        add_pods(model, *pod, 0, first);
        add_pods(model, *pod, 1, count - first);
        safe = is_safe(model);
        model->n_pods -= count;
    }
    return safe;
}

/* Returns how many pods it placed. */
static int
submit(struct model *model, uint64_t seed)
{
    struct plain_pod pod;
    const char *needs = roll_pod(model, &pod);
    int count = 1 + roll(model, 4);
    count = MIN(count, MAX_PODS - model->n_pods);
    pod.job = TESTBED_JOB(model->testbed, {count, .devices = needs});
    const char *outcome = testbed_admit(model->testbed, pod.job);
    if (!pod.job->admission) {
        if (model->simple && is_safe_somehow(model, &pod, count)) {
            fail_msg("seed %zu: there is room for %d of%s: %s", (size_t) seed, count, needs,
                     outcome);
        }
        return 0;
    }
    const struct placement *placement = pod.job->admission->assignments.items->placement;
    for (size_t i = 0; i < placement->n_domains; i++) {
        add_pods(model, pod, placement->values[i][1] - '0', placement->counts[i]);
    }
    if (!is_safe(model)) {
        fail_msg("seed %zu: a pod may get no devices after%s at %s", (size_t) seed, needs, outcome);
    }
    return count;
}

static void
allocate(struct model *model, struct plain_pod *pod)
{
    choice_vec choices = {0};
    list_choices(model, pod, 0, taken_devices(model), 0, 0, &choices);
    if (!choices.n) {
        fail_msg("a placed pod gets no devices");
        return;
    }
    pod->held = choices.items[roll(model, (int) choices.n)];
    pod->hold =
        testbed_hold(model->testbed, pod->job, POOLS[pod->node], spell_devices(model, pod->held));
    VEC_DESTROY(&choices);
}

/* The job's holds stay, as if their removal had not been seen yet. */
static void
finish(struct model *model, struct testbed_job *job)
{
    testbed_finish(model->testbed, job);
    int n = 0;
    for (int i = 0; i < model->n_pods; i++) {
        if (model->pods[i].job != job) {
            model->pods[n++] = model->pods[i];
        }
    }
    model->n_pods = n;
}

static int
play(uint64_t seed, bool simple)
{
    struct model model = {seed * 0x9e3779b97f4a7c15U, simple};
    int n_placed = 0;
    roll_cluster(&model);
    for (int step = 0; step < 14; step++) {
        struct plain_pod *pod = model.n_pods ? &model.pods[roll(&model, model.n_pods)] : NULL;
        int action = roll(&model, 8);
        if (pod && !pod->held && action < 3) {
            allocate(&model, pod);
        } else if (pod && (action == 3 || model.n_pods == MAX_PODS)) {
            finish(&model, pod->job);
        } else {
            n_placed += submit(&model, seed);
        }
        assert_false(topo_is_overcommitted(model.testbed->topo, testbed_atom(model.testbed, "n0")));
    }
    testbed_destroy(model.testbed);
    return n_placed;
}

static void
play_seeds(bool simple)
{
    int64_t n_seeds, n_placed = 0;
    n_seeds = str_to_int64(getenv("USHER_TEST_SEEDS"), &n_seeds) ? n_seeds : 400;
    for (int64_t seed = 1; seed <= n_seeds; seed++) {
        n_placed += play((uint64_t) seed, simple);
    }
    assert_true(n_placed > 2 * n_seeds);
}

TEST(nested_and_disjoint_selectors_are_counted_exactly)
{
    play_seeds(true);
}

TEST(no_order_and_no_choice_of_devices_leaves_a_placed_pod_without)
{
    play_seeds(false);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_and_disjoint_selectors_are_counted_exactly),
        cmocka_unit_test(no_order_and_no_choice_of_devices_leaves_a_placed_pod_without),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
