/* Placement against brute force, on small random clusters that keep changing.
 *
 * The oracle knows only the rules, and works on its own plain arrays. */
#include <string.h>

#include "farm.h"
#include "unit/test.h"

#define N_NODES 6
#define MAX_SETS 4
#define N_ROUNDS 12

static const char *const LEVELS[] = {"block", "rack", HOST};

struct plain_node {
    int domains[3]; /* By level.  No two racks have one number. */
    struct farm_node is;
    int gpus, cpus, pods; /* Used. */
};

struct world {
    uint64_t random;
    struct farm *farm;
    bool pooled;
    struct plain_node nodes[N_NODES];

    struct farm_set sets[MAX_SETS];
    int n_sets;
    int counts[MAX_SETS][N_NODES];
};

static int
roll(struct world *world, int n)
{
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    return (int) ((world->random >> 33) % (uint64_t) n);
}

static int
level_of(const char *name)
{
    return str_equal(name, "block") ? 0 : str_equal(name, "rack") ? 1 : 2;
}

static void
roll_node(struct world *world, int i)
{
    struct plain_node *node = &world->nodes[i];
    node->is = (struct farm_node){
        rc_printf(world->farm->kept, "b%d/r%d/n%d", node->domains[0], node->domains[1], i),
        .gpus = 1 + roll(world, 8),
        .cpus = 2 + roll(world, 7),
        .pods = roll(world, 6) ? 110 : 1 + roll(world, 3),
        .cordoned = !roll(world, 14),
        .not_ready = !roll(world, 14),
        .taint = roll(world, 8) ? NULL : "repair",
        .pool = roll(world, 4) ? "main" : "old"};
    farm_set_node(world->farm, &node->is);
}

static void
world_init(struct world *world, uint64_t seed, bool pooled)
{
    *world = (struct world){hash_add(seed, 1), .pooled = pooled};
    world->farm = farm_create(pooled ? "block rack" : "block rack " HOST);
    for (int i = 0; i < N_NODES; i++) {
        int rack = roll(world, 4);
        world->nodes[i] = (struct plain_node){{rack / 2, rack, i}};
        roll_node(world, i);
    }
}

static struct farm_set
roll_set(struct world *world, int max_count)
{
    int n_levels = world->pooled ? 2 : 3;
    struct farm_set set = {1 + roll(world, max_count), roll(world, 4), roll(world, 3)};
    int level = roll(world, n_levels);
    int mode = roll(world, 4);
    if (mode) {
        *(mode > 1 ? &set.required : &set.preferred) = LEVELS[level];
    }

    if (!roll(world, 3)) {
        level += roll(world, n_levels - level);
        set.layers[0] = (struct slice_layer){LEVELS[level], 2 + roll(world, 3)};
        if (level + 1 < n_levels && set.layers[0].size == 4) {
            set.layers[1] = (struct slice_layer){LEVELS[level + 1], 2};
        }
    }
    set.tolerates = roll(world, 3) ? NULL : "repair";
    set.pool = roll(world, 8) ? NULL : "old";
    set.avoids = roll(world, 6) || set.pool ? NULL : "old";
    return set;
}

static struct farm_job *
roll_job(struct world *world)
{
    world->n_sets = 1 + roll(world, MAX_SETS);
    for (int i = 0; i < world->n_sets; i++) {
        world->sets[i] = roll_set(world, world->n_sets == 1 ? 10 : world->n_sets == 2 ? 5 : 3);
    }
    if (world->n_sets > 1 && !roll(world, 3)) {
        struct farm_set *sets = world->sets;
        sets[roll(world, 2)].count = 1;
        sets[0].preferred = sets[0].required ? NULL : str_or(sets[0].preferred, "rack");
        sets[1].preferred = sets[0].preferred;
        sets[1].required = sets[0].required;
        sets[0].group = sets[1].group = "g";
        sets[0].layers[0].level = sets[1].layers[0].level = NULL;
    }
    return farm_job(world->farm, world->sets, (size_t) world->n_sets);
}

static void
use(struct plain_node *node, const struct farm_set *set, int count)
{
    node->gpus += count * set->gpus;
    node->cpus += count * set->cpus;
    node->pods += count;
}

static bool
can_bind(const struct plain_node *node, const struct farm_set *set, int count)
{
    const struct farm_node *is = &node->is;
    return !count || (!is->cordoned && !is->not_ready && (!is->taint || set->tolerates) &&
                      (!set->pool || str_equal(set->pool, is->pool)) &&
                      !str_equal(set->avoids, is->pool) && node->pods + count <= is->pods &&
                      (!set->gpus || node->gpus + count * set->gpus <= is->gpus) &&
                      (!set->cpus || node->cpus + count * set->cpus <= is->cpus));
}

/* Whether pod set 's', and its leader or workers before it, keep to their domains. */
static bool
is_well_shaped(const struct world *world, int s)
{
    const struct farm_set *set = &world->sets[s];
    int domain = -1;
    for (int i = 0; set->required && i < N_NODES; i++) {
        if (world->counts[s][i] || (set->group && world->counts[0][i])) {
            int here = world->nodes[i].domains[level_of(set->required)];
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
            sums[world->nodes[i].domains[level_of(layer->level)]] += world->counts[s][i];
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

/* Whether a pooled admission has as many pods of pod set 's' in each rack as 'counts'. */
static bool
agrees_by_rack(const struct world *world, int s, const struct admission *admission)
{
    const struct placement *placement = admission->assignments.items[s].placement;
    int sums[N_NODES] = {0};
    for (int i = 0; i < N_NODES; i++) {
        sums[world->nodes[i].domains[1]] += world->counts[s][i];
    }
    for (size_t i = 0; i < placement->n_domains; i++) {
        sums[placement->values[2 * i + 1][1] - '0'] -= placement->counts[i];
    }
    return memcmp(sums, (int[N_NODES]){0}, sizeof sums) == 0;
}

/* Whether there is any way to go on from node 'i' of pod set 's', within 'racks' if given. */
static bool
brute_force(struct world *world, int s, int i, int left, const struct admission *racks)
{
    if (i == N_NODES) {
        return !left && is_well_shaped(world, s) && (!racks || agrees_by_rack(world, s, racks)) &&
               (s + 1 == world->n_sets ||
                brute_force(world, s + 1, 0, world->sets[s + 1].count, racks));
    }
    bool found = false;
    for (int n = 0; !found && n <= left && can_bind(&world->nodes[i], &world->sets[s], n); n++) {
        world->counts[s][i] = n;
        use(&world->nodes[i], &world->sets[s], n);
        found = brute_force(world, s, i + 1, left - n, racks);
        use(&world->nodes[i], &world->sets[s], -n);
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
assert_slices_follow_ranks(const struct world *world, const struct farm_set *set,
                           const struct placement *placement)
{
    for (const struct slice_layer *layer = set->layers; layer->level; layer++) {
        int level = level_of(layer->level);
        for (int rank = 0; rank < set->count; rank++) {
            int first = node_at_rank(placement, rank - rank % layer->size);
            assert_int_equal(world->nodes[node_at_rank(placement, rank)].domains[level],
                             world->nodes[first].domains[level]);
        }
    }
}

/* Checks an admission on hosts, and counts it as used. */
static void
take(struct world *world, const struct admission *admission)
{
    memset(world->counts, 0, sizeof world->counts);
    for (int s = 0; s < world->n_sets; s++) {
        const struct farm_set *set = &world->sets[s];
        const struct placement *placement = admission->assignments.items[s].placement;
        int total = 0;
        for (size_t i = 0; i < placement->n_domains; i++) {
            int node = placement->values[i][1] - '0';
            int count = placement->counts[i];
            assert_true(count > 0 && !world->counts[s][node]);
            assert_true(can_bind(&world->nodes[node], set, count));
            use(&world->nodes[node], set, count);
            world->counts[s][node] = count;
            total += count;
        }
        assert_int_equal(total, set->count);
        assert_true(is_well_shaped(world, s));
        assert_slices_follow_ranks(world, set, placement);
    }
}

static void
give_back(struct world *world)
{
    for (int s = 0; s < world->n_sets; s++) {
        for (int i = 0; i < N_NODES; i++) {
            use(&world->nodes[i], &world->sets[s], -world->counts[s][i]);
        }
    }
}

static bool
admit_like_brute_force(struct world *world, struct farm_job *job, uint64_t seed)
{
    bool possible = brute_force(world, 0, 0, world->sets[0].count, NULL);
    const char *outcome = farm_admit(world->farm, job);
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
        struct world world;
        world_init(&world, seed, false);
        for (int round = 0; round < N_ROUNDS; round++) {
            struct farm_job *job = roll_job(&world);
            if (admit_like_brute_force(&world, job, seed)) {
                n_placed++;
                take(&world, job->admission);
                if (roll(&world, 6)) {
                    give_back(&world);
                    farm_finish(world.farm, job);
                }
            }

            /* The same question after a small change is answered from what was cached. */
            roll_node(&world, roll(&world, N_NODES));
            assert_int_equal(topo_place(world.farm->topo, &job->request, NULL),
                             brute_force(&world, 0, 0, world.sets[0].count, NULL));
        }
        farm_destroy(world.farm);
    }
    assert_in_range(n_placed, count_seeds() * N_ROUNDS / 5, count_seeds() * N_ROUNDS * 4 / 5);
}

TEST(placement_on_pools_can_bind_and_is_never_a_miss)
{
    uint64_t n_placed = 0;
    for (uint64_t seed = 0; seed < count_seeds(); seed++) {
        struct world world;
        world_init(&world, seed, true);
        for (int round = 0; round < N_ROUNDS; round++) {
            struct farm_job *job = roll_job(&world);
            bool placed = admit_like_brute_force(&world, job, seed);
            n_placed += placed;
            assert_true(!placed || brute_force(&world, 0, 0, world.sets[0].count, job->admission));
            roll_node(&world, roll(&world, N_NODES));
            farm_place(world.farm, job);
            farm_finish(world.farm, job);
        }
        farm_destroy(world.farm);
    }
    assert_in_range(n_placed, count_seeds() * N_ROUNDS / 5, count_seeds() * N_ROUNDS * 4 / 5);
}

/* Fails one or two nodes under a job.  Returns whether it lost pods and they were replaced. */
static bool
replace_and_check(struct world *world, struct farm_job *job)
{
    int before[MAX_SETS][N_NODES];
    take(world, job->admission);
    give_back(world);
    memcpy(before, world->counts, sizeof before);

    int failed[] = {node_at_rank(job->admission->assignments.items[0].placement,
                                 roll(world, world->sets[0].count)),
                    roll(world, N_NODES)};
    bool deleted = roll(world, 2);
    if (deleted) {
        farm_remove_node(world->farm, rc_printf(world->farm->kept, "n%d", failed[0]));
    }
    const char *names = rc_printf(world->farm->kept, "n%d n%d", failed[0], failed[1]);
    bool replaced = !str_equal(farm_replace(world->farm, job, names), "no room");
    farm_set_node(world->farm, &world->nodes[failed[0]].is);

    take(world, job->admission);
    give_back(world);
    for (int s = 0; replaced && s < world->n_sets; s++) {
        for (int i = 0; i < N_NODES; i++) {
            bool lost = i == failed[0] || i == failed[1];
            assert_true(lost ? !world->counts[s][i] : world->counts[s][i] >= before[s][i]);
        }
    }
    return replaced;
}

TEST(replacement_keeps_the_survivors_and_every_constraint)
{
    uint64_t n_replaced = 0;
    for (uint64_t seed = 0; seed < count_seeds(); seed++) {
        struct world world;
        world_init(&world, seed, false);
        for (int round = 0; round < N_ROUNDS / 2; round++) {
            struct farm_job *job = roll_job(&world);
            farm_admit(world.farm, job);
            for (int i = 0; job->admission && i < 3; i++) {
                n_replaced += replace_and_check(&world, job);
            }
            farm_finish(world.farm, job);
        }
        farm_destroy(world.farm);
    }
    assert_true(n_replaced > count_seeds());
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(placement_on_hosts_is_never_infeasible_and_never_a_miss),
        cmocka_unit_test(placement_on_pools_can_bind_and_is_never_a_miss),
        cmocka_unit_test(replacement_keeps_the_survivors_and_every_constraint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
