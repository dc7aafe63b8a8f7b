/* Placement against brute force, on small random clusters that keep changing.
 *
 * The oracle knows only the rules, and works on its own plain arrays. */
#include <string.h>

#include "testbed.h"
#include "unit/test.h"

#define N_NODES 6
#define MAX_SETS 4
#define N_ROUNDS 12

static const char *const LEVELS[] = {"block", "rack", HOST};

struct plain_node {
    int domains[3]; /* By level.  No two racks have one number. */
    struct testbed_node is;
    int gpus, cpus, pods; /* Used. */
};

struct model {
    uint64_t random;
    struct testbed *testbed;
    bool wide_leaves;
    struct plain_node nodes[N_NODES];

    struct testbed_set sets[MAX_SETS];
    int n_sets;
    int counts[MAX_SETS][N_NODES];
};

static int
roll(struct model *model, int n)
{
    model->random = model->random * 6364136223846793005U + 1442695040888963407U;
    return (int) ((model->random >> 33) % (uint64_t) n);
}

static int
level_of(const char *name)
{
    return str_equal(name, "block") ? 0 : str_equal(name, "rack") ? 1 : 2;
}

static void
roll_node(struct model *model, int i)
{
    struct plain_node *node = &model->nodes[i];
    node->is = (struct testbed_node){
        rc_printf(model->testbed->kept, "b%d/r%d/n%d", node->domains[0], node->domains[1], i),
        .gpus = 1 + roll(model, 8),
        .cpus = 2 + roll(model, 7),
        .pods = roll(model, 6) ? 110 : 1 + roll(model, 3),
        .cordoned = !roll(model, 14),
        .not_ready = !roll(model, 14),
        .taint = roll(model, 8) ? NULL : "repair",
        .pool = roll(model, 4) ? "main" : "old"};
    testbed_set_node(model->testbed, &node->is);
}

static void
model_init(struct model *model, uint64_t seed, bool wide_leaves)
{
    *model = (struct model){hash_add(seed, 1), .wide_leaves = wide_leaves};
    model->testbed = testbed_create(wide_leaves ? "block rack" : "block rack " HOST);
    for (int i = 0; i < N_NODES; i++) {
        int rack = roll(model, 4);
        model->nodes[i] = (struct plain_node){{rack / 2, rack, i}};
        roll_node(model, i);
    }
}

static struct testbed_set
roll_set(struct model *model, int max_count)
{
    int n_levels = model->wide_leaves ? 2 : 3;
    struct testbed_set set = {1 + roll(model, max_count), roll(model, 4), roll(model, 3)};
    int level = roll(model, n_levels);
    int mode = roll(model, 4);
    if (mode) {
        *(mode > 1 ? &set.required : &set.preferred) = LEVELS[level];
    }

    if (!roll(model, 3)) {
        level += roll(model, n_levels - level);
        set.layers[0] = (struct slice_layer){LEVELS[level], 2 + roll(model, 3)};
        if (level + 1 < n_levels && set.layers[0].size == 4) {
            set.layers[1] = (struct slice_layer){LEVELS[level + 1], 2};
        }
    }
    set.tolerates = roll(model, 3) ? NULL : "repair";
    set.pool = roll(model, 8) ? NULL : "old";
    set.avoids = roll(model, 6) || set.pool ? NULL : "old";
    return set;
}

static struct testbed_job *
roll_job(struct model *model)
{
    model->n_sets = 1 + roll(model, MAX_SETS);
    for (int i = 0; i < model->n_sets; i++) {
        model->sets[i] = roll_set(model, model->n_sets == 1 ? 10 : model->n_sets == 2 ? 5 : 3);
    }
    if (model->n_sets > 1 && !roll(model, 3)) {
        struct testbed_set *sets = model->sets;
        sets[roll(model, 2)].count = 1;
        sets[0].preferred = sets[0].required ? NULL : str_or(sets[0].preferred, "rack");
        sets[1].preferred = sets[0].preferred;
        sets[1].required = sets[0].required;
        sets[0].group = sets[1].group = "g";
        sets[0].layers[0].level = sets[1].layers[0].level = NULL;
    }
    return testbed_job(model->testbed, model->sets, (size_t) model->n_sets);
}

static void
use(struct plain_node *node, const struct testbed_set *set, int count)
{
    node->gpus += count * set->gpus;
    node->cpus += count * set->cpus;
    node->pods += count;
}

static bool
can_bind(const struct plain_node *node, const struct testbed_set *set, int count)
{
    const struct testbed_node *is = &node->is;
    return !count || (!is->cordoned && !is->not_ready && (!is->taint || set->tolerates) &&
                      (!set->pool || str_equal(set->pool, is->pool)) &&
                      !str_equal(set->avoids, is->pool) && node->pods + count <= is->pods &&
                      (!set->gpus || node->gpus + count * set->gpus <= is->gpus) &&
                      (!set->cpus || node->cpus + count * set->cpus <= is->cpus));
}

/* Whether pod set 's', and its leader or workers before it, keep to their domains. */
static bool
is_well_shaped(const struct model *model, int s)
{
    const struct testbed_set *set = &model->sets[s];
    int domain = -1;
    for (int i = 0; set->required && i < N_NODES; i++) {
        if (model->counts[s][i] || (set->group && model->counts[0][i])) {
            int here = model->nodes[i].domains[level_of(set->required)];
            if (domain >= 0 && domain != here) {
                return false;
            }
            domain = here;
        }
    }

    for (const struct slice_layer *layer = set->layers; layer->level; layer++) {
        int sums[N_NODES] = {0};
        int n_short = 0;
        for (int i = 0; i < N_NODES; i++) {
            sums[model->nodes[i].domains[level_of(layer->level)]] += model->counts[s][i];
        }
        for (int i = 0; i < N_NODES; i++) {
            n_short += sums[i] % layer->size != 0;
        }
        if (n_short > 1) {
            return false;
        }
    }
    return true;
}

/* Whether an admission on racks has as many pods of pod set 's' in each rack as 'counts'. */
static bool
agrees_by_rack(const struct model *model, int s, const struct admission *admission)
{
    const struct placement *placement = admission->assignments.items[s].placement;
    int sums[N_NODES] = {0};
    for (int i = 0; i < N_NODES; i++) {
        sums[model->nodes[i].domains[1]] += model->counts[s][i];
    }
    for (size_t i = 0; i < placement->n_domains; i++) {
        sums[placement->values[2 * i + 1][1] - '0'] -= placement->counts[i];
    }
    return memcmp(sums, (int[N_NODES]){0}, sizeof sums) == 0;
}

/* Whether there is any way to go on from node 'i' of pod set 's', within 'racks' if given. */
static bool
brute_force(struct model *model, int s, int i, int left, const struct admission *racks)
{
    if (i == N_NODES) {
        return !left && is_well_shaped(model, s) && (!racks || agrees_by_rack(model, s, racks)) &&
               (s + 1 == model->n_sets ||
                brute_force(model, s + 1, 0, model->sets[s + 1].count, racks));
    }
    bool found = false;
    for (int n = 0; !found && n <= left && can_bind(&model->nodes[i], &model->sets[s], n); n++) {
        model->counts[s][i] = n;
        use(&model->nodes[i], &model->sets[s], n);
        found = brute_force(model, s, i + 1, left - n, racks);
        use(&model->nodes[i], &model->sets[s], -n);
    }
    return found;
}

static int
node_at_rank(const struct placement *placement, int rank)
{
    size_t i = 0;
    while (rank >= placement->counts[i]) {
        rank -= placement->counts[i++];
    }
    return placement->values[i][1] - '0';
}

static void
assert_slices_follow_ranks(const struct model *model, const struct testbed_set *set,
                           const struct placement *placement)
{
    for (const struct slice_layer *layer = set->layers; layer->level; layer++) {
        int level = level_of(layer->level);
        for (int rank = 0; rank < set->count; rank++) {
            int first = node_at_rank(placement, rank - rank % layer->size);
            assert_int_equal(model->nodes[node_at_rank(placement, rank)].domains[level],
                             model->nodes[first].domains[level]);
        }
    }
}

/* Checks an admission on hosts, and counts it as used. */
static void
take(struct model *model, const struct admission *admission)
{
    memset(model->counts, 0, sizeof model->counts);
    for (int s = 0; s < model->n_sets; s++) {
        const struct testbed_set *set = &model->sets[s];
        const struct placement *placement = admission->assignments.items[s].placement;
        int total = 0;
        for (size_t i = 0; i < placement->n_domains; i++) {
            int node = placement->values[i][1] - '0';
            int count = placement->counts[i];
            assert_true(count > 0 && !model->counts[s][node]);
            assert_true(can_bind(&model->nodes[node], set, count));
            use(&model->nodes[node], set, count);
            model->counts[s][node] = count;
            total += count;
        }
        assert_int_equal(total, set->count);
        assert_true(is_well_shaped(model, s));
        assert_slices_follow_ranks(model, set, placement);
    }
}

static void
give_back(struct model *model)
{
    for (int s = 0; s < model->n_sets; s++) {
        for (int i = 0; i < N_NODES; i++) {
            use(&model->nodes[i], &model->sets[s], -model->counts[s][i]);
        }
    }
}

static bool
admit_like_brute_force(struct model *model, struct testbed_job *job, uint64_t seed)
{
    bool possible = brute_force(model, 0, 0, model->sets[0].count, NULL);
    const char *outcome = testbed_admit(model->testbed, job);
    if (possible != (job->admission != NULL)) {
        fail_msg("seed %d: brute force says %s, but: %s", (int) seed, possible ? "yes" : "no",
                 outcome);
    }
    return possible;
}

static uint64_t
count_seeds(void)
{
    int64_t n;
    return str_to_int64(getenv("USHER_TEST_SEEDS"), &n) ? (uint64_t) n : 250;
}

TEST(placement_on_hosts_is_never_infeasible_and_never_a_miss)
{
    uint64_t n_placed = 0;
    for (uint64_t seed = 0; seed < count_seeds(); seed++) {
        struct model model;
        model_init(&model, seed, false);
        for (int round = 0; round < N_ROUNDS; round++) {
            struct testbed_job *job = roll_job(&model);
            if (admit_like_brute_force(&model, job, seed)) {
                n_placed++;
                take(&model, job->admission);
                if (roll(&model, 6)) {
                    give_back(&model);
                    testbed_finish(model.testbed, job);
                }
            }

            /* The same question after a small change is answered from what was cached. */
            roll_node(&model, roll(&model, N_NODES));
            assert_int_equal(topo_place(model.testbed->topo, &job->request, NULL),
                             brute_force(&model, 0, 0, model.sets[0].count, NULL));
        }
        testbed_destroy(model.testbed);
    }
    assert_in_range(n_placed, count_seeds() * N_ROUNDS / 5, count_seeds() * N_ROUNDS * 4 / 5);
}

TEST(placement_on_wide_domains_can_bind_and_is_never_a_miss)
{
    uint64_t n_placed = 0;
    for (uint64_t seed = 0; seed < count_seeds(); seed++) {
        struct model model;
        model_init(&model, seed, true);
        for (int round = 0; round < N_ROUNDS; round++) {
            struct testbed_job *job = roll_job(&model);
            bool placed = admit_like_brute_force(&model, job, seed);
            n_placed += placed;
            assert_true(!placed || brute_force(&model, 0, 0, model.sets[0].count, job->admission));
            roll_node(&model, roll(&model, N_NODES));
            testbed_place(model.testbed, job);
            testbed_finish(model.testbed, job);
        }
        testbed_destroy(model.testbed);
    }
    assert_in_range(n_placed, count_seeds() * N_ROUNDS / 5, count_seeds() * N_ROUNDS * 4 / 5);
}

/* Fails one or two nodes under a job.  Returns whether it lost pods and they were replaced. */
static bool
replace_and_check(struct model *model, struct testbed_job *job)
{
    int before[MAX_SETS][N_NODES];
    take(model, job->admission);
    give_back(model);
    memcpy(before, model->counts, sizeof before);

    int failed[] = {node_at_rank(job->admission->assignments.items[0].placement,
                                 roll(model, model->sets[0].count)),
                    roll(model, N_NODES)};
    bool deleted = roll(model, 2);
    if (deleted) {
        testbed_remove_node(model->testbed, rc_printf(model->testbed->kept, "n%d", failed[0]));
    }
    const char *names = rc_printf(model->testbed->kept, "n%d n%d", failed[0], failed[1]);
    bool replaced = !str_equal(testbed_replace(model->testbed, job, names), "no room");
    testbed_set_node(model->testbed, &model->nodes[failed[0]].is);

    take(model, job->admission);
    give_back(model);
    for (int s = 0; replaced && s < model->n_sets; s++) {
        for (int i = 0; i < N_NODES; i++) {
            bool lost = i == failed[0] || i == failed[1];
            assert_true(lost ? !model->counts[s][i] : model->counts[s][i] >= before[s][i]);
        }
    }
    return replaced;
}

TEST(replacement_keeps_the_survivors_and_every_constraint)
{
    uint64_t n_replaced = 0;
    for (uint64_t seed = 0; seed < count_seeds(); seed++) {
        struct model model;
        model_init(&model, seed, false);
        for (int round = 0; round < N_ROUNDS / 2; round++) {
            struct testbed_job *job = roll_job(&model);
            testbed_admit(model.testbed, job);
            for (int i = 0; job->admission && i < 3; i++) {
                n_replaced += replace_and_check(&model, job);
            }
            testbed_finish(model.testbed, job);
        }
        testbed_destroy(model.testbed);
    }
    assert_true(n_replaced > count_seeds());
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(placement_on_hosts_is_never_infeasible_and_never_a_miss),
        cmocka_unit_test(placement_on_wide_domains_can_bind_and_is_never_a_miss),
        cmocka_unit_test(replacement_keeps_the_survivors_and_every_constraint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
