/* The pods of no Workload, against a plain array.  This file stands in for the scheduler. */
#include "control/pods/other_pods.h"
#include "unit/model/sample.h"

#define N_PODS 400
#define N_NODES 5

static int64_t counted[N_NODES];

void
sched_count_pod(struct sched *sched, atom_t node, const struct pod_usage *usage, int delta)
{
    counted[node[1] - '0'] += delta * usage->amounts.items[0].value;
}

struct truth {
    int node;
    int64_t millicores; /* 0 if it takes no room. */
};

static cJSON *
make_pod(size_t index, const struct truth *truth, bool bound)
{
    char *text =
        xasprintf("{\"metadata\":{\"uid\":\"u%zu\"},\"spec\":{\"%s\":\"n%d\",\"containers\":"
                  "[{\"resources\":{\"requests\":{\"cpu\":\"%dm\"}}}]}}",
                  index, bound ? "nodeName" : "hostname", truth->node, (int) truth->millicores);
    cJSON *pod = json_parse_string(text);
    free(text);
    return pod;
}

static void
change_one(struct other_pods *all, struct truth *pods, uint64_t odds_of_deletion)
{
    size_t index = sample_random(N_PODS);
    struct truth *truth = &pods[index];
    struct truth old = *truth;
    *truth = (struct truth){(int) sample_random(N_NODES), 1 + (int64_t) sample_random(3)};
    bool bound = sample_random(10), deleted = sample_random(10) < odds_of_deletion;
    cJSON *pod = make_pod(index, truth, bound);
    bool changed = deleted ? other_pods_forget(all, pod) : other_pods_take(all, pod);
    truth->millicores *= bound && !deleted;
    assert_int_equal(changed, old.millicores != truth->millicores ||
                                  (old.millicores && old.node != truth->node));
    json_free(pod);
}

static void
list_some(struct other_pods *all, struct truth *pods)
{
    other_pods_begin_list(all);
    for (size_t i = 0; i < N_PODS; i++) {
        pods[i].millicores *= sample_random(3) > 0;
        if (pods[i].millicores) {
            cJSON *pod = make_pod(i, &pods[i], true);
            other_pods_take(all, pod);
            json_free(pod);
        }
    }
    other_pods_end_list(all);
}

TEST(each_node_is_charged_for_just_the_pods_that_are_on_it)
{
    static const struct config config;
    static struct truth pods[N_PODS];
    struct other_pods *all = other_pods_create(NULL, &config);
    for (int step = 1; step <= 20000; step++) {
        change_one(all, pods, step / 2000 % 2 ? 10 : 1);
        if (step % 700 == 0) {
            list_some(all, pods);
        }
        int64_t expected[N_NODES] = {0};
        for (size_t i = 0; i < N_PODS; i++) {
            expected[pods[i].node] += pods[i].millicores;
        }
        assert_memory_equal(counted, expected, sizeof expected);
    }
    other_pods_destroy(all);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(each_node_is_charged_for_just_the_pods_that_are_on_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
