#include "sample.h"
#include "usher/model/demand_json.h"

#define ASKS(resources) "{resources: {requests: {" resources "}}}"
#define SIZED(request, limit)                                                                      \
    "{resources: {requests: {cpu: " request "}, limits: {cpu: " limit "}}}"
#define RATIO(type, ratio) "{type: " type ", maxLimitRequestRatio: {cpu: " ratio "}}"
#define SIDECAR(resources) "{restartPolicy: Always, resources: {requests: {" resources "}}}"

static const struct pod_sets *
sets_of(const char *spec)
{
    return sample_keep(pod_sets_decode(sample("[{count: 4, template: {spec: {%s}}}]", spec)));
}

static const struct demand *
demand_in(const char *spec, const struct demand_context *context)
{
    return sample_keep(demand_compute(sets_of(spec), &(reclaimable_span){0}, context));
}

/* 'limits' is the list in the namespace's LimitRange. */
static const struct demand *
demand_of(const char *spec, const char *limits)
{
    const struct limit_range *range = sample_keep(
        limit_range_decode(sample("{metadata: {name: lr}, spec: {limits: [%s]}}", limits)));
    return demand_in(spec, &(struct demand_context){.limit_ranges = {&range, 1}});
}

TEST(a_pod_is_charged_what_it_will_ask)
{
    static const char *const cases[][3] = {
        {"containers: [" ASKS("memory: 1Gi, cpu: 1") "," ASKS("cpu: 500m") "]", "",
         "cpu=1500m memory=1Gi"},
        {"containers: [" ASKS("cpu: 400u") "," ASKS("cpu: 400u") "]", "", "cpu=1m"},
        {"containers: [" ASKS("memory: 7Ei") "," ASKS("memory: 7Ei") "]", "",
         "memory=9223372036854775807"},
        {"initContainers: [" SIDECAR("cpu: 1") "," ASKS("cpu: 5, gpu: 1") "," SIDECAR(
             "cpu: 2") "], containers: [" ASKS("cpu: 1") "]",
         "", "cpu=6 gpu=1"},
        {"initContainers: [" ASKS("cpu: 3") "," SIDECAR("cpu: 2") "], containers: [" ASKS(
             "cpu: 2") "]",
         "", "cpu=4"},
        {"containers: [{resources: {limits: {cpu: 3}}}]",
         "{type: Container, defaultRequest: {cpu: 1}}", "cpu=3"},
        {"containers: [{}, {}]", "{type: Container, default: {cpu: 2}, defaultRequest: {cpu: 1}}",
         "cpu=2"},
        {"containers: [{}]", "{type: Container, max: {cpu: 2}}", "cpu=2"},
        {"resources: {requests: {cpu: 8}}, containers: [" ASKS("cpu: 1, gpu: 1") "]", "",
         "cpu=8 gpu=1"},
        {"containers: [" SIZED("1", "2") "]", RATIO("Container", "2"), "cpu=1"},
        {"containers: [" SIZED("1", "3") "," SIZED("1", "1") "]", RATIO("Pod", "2"), "cpu=2"},
        {"containers: [" ASKS("cpu: 1") "]",
         "{type: Container, default: {cpu: 2}, maxLimitRequestRatio: {cpu: 2}}", "cpu=1"},
        {"containers: [" SIZED("1", "2") ", {}]", "{type: Pod, min: {cpu: 1}, max: {cpu: 2}}",
         "cpu=1"},
        {"resources: {limits: {cpu: 2}}, containers: [" ASKS("cpu: 1") "]",
         "{type: Pod, max: {cpu: 2}}", "cpu=1"},
        {"resources: {limits: {cpu: 8, memory: 1Gi}}, containers: [" ASKS("cpu: 1") "]",
         "{type: Container, defaultRequest: {memory: 1Mi}}", "cpu=1 memory=1Gi"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct demand *demand = demand_of(cases[i][0], cases[i][1]);
        assert_null(demand->error);
        assert_string_equal(sample_show_amounts(&demand->items[0].quota), cases[i][2]);
    }
}

TEST(a_pod_that_cannot_be_made_or_charged_says_why)
{
    static const char *const cases[][3] = {
        {"containers: [{}, {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}]", "",
         "resources validation failed: spec.podSets[0].template.spec.containers[1]: requests must "
         "not exceed its limits: cpu is 2, limited to 1"},
        {"containers: [" ASKS("cpu: 2") "]", "{type: Container, default: {cpu: 1}}",
         "limited to 1"},
        {"containers: [" ASKS("cpu: 2") "]", "{type: Container, max: {cpu: 1}}",
         "resources didn't satisfy LimitRange constraints: "},
        {"containers: [" ASKS("cpu: 1") "]", "{type: Container, min: {cpu: 2}}", "below"},
        {"containers: [" ASKS("cpu: 1") "," ASKS("cpu: 1") "]", "{type: Pod, max: {cpu: 1}}",
         "spec: requests must not be above the limitRange max: cpu is 2, and \"lr\" allows 1"},
        {"containers: [" SIZED("1", "2") "," SIZED("1", "2") "]", "{type: Pod, max: {cpu: 3}}",
         "spec: limits must not be above the limitRange max: cpu is 4"},
        {"initContainers: [" SIZED("1", "5") "], containers: [" SIZED("1", "2") "]",
         "{type: Pod, max: {cpu: 3}}", "limits must not be above the limitRange max: cpu is 5"},
        {"resources: {limits: {cpu: 4}}, containers: [" SIZED("1", "2") "]",
         "{type: Pod, max: {cpu: 3}}", "limits must not be above the limitRange max: cpu is 4"},
        {"containers: [" ASKS("cpu: 3") "," SIZED("1", "1") "]", "{type: Pod, min: {cpu: 2}}",
         "limits must not be below the limitRange min: cpu is 1"},
        {"containers: [" ASKS("cpu: 1") "]", "{type: Pod, max: {cpu: 3}}",
         "limits must be set for the limitRange max: cpu has none, and \"lr\" allows 3"},
        {"containers: [{}]", "{type: Pod, min: {cpu: 1}}",
         "requests must be set for the limitRange min: cpu has none"},
        {"containers: [" SIZED("1", "4") "]", RATIO("Container", "2.5"),
         "containers[0]: limits must not be above the limitRange maxLimitRequestRatio: cpu has a request of 1 and a limit of 4, and \"lr\" allows a limit of 2.5 times the request"},
        {"initContainers: [" SIZED("1", "4") "]", RATIO("Container", "2"), "initContainers[0]"},
        {"containers: [" SIZED("1", "4") "," SIZED("1", "1") "]", RATIO("Pod", "2"),
         "spec: limits must not be above the limitRange maxLimitRequestRatio"},
        {"containers: [" ASKS("cpu: 1") "]", RATIO("Container", "2"), "limits must be above 0"},
        {"containers: [" SIZED("0", "1") "]", RATIO("Container", "2"), "requests must be above 0"},
        {"containers: [{}]", RATIO("Pod", "2"), "requests must be above 0"},
        {"overhead: {cpu: 1}", "", "overhead must not be set without a RuntimeClass"},
        {"runtimeClassName: kata, overhead: {cpu: 1}", "", "doesn't exist"},
        {"containers: [" ASKS("cpu: -1") "]", "", "requests: cpu: must not be negative"},
        {"containers: [" ASKS("cpu: lots") "]", "", "cpu: must be a quantity"},
        {"containers: [" ASKS("pods: 1") "]", "", "\"pods\" is reserved"},
        {"containers: {}", "", "containers: must be a list"},
        {"runtimeClassName: kata", "", "RuntimeClass \"kata\" doesn't exist"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        sample_expect_part(demand_of(cases[i][0], cases[i][1])->error, cases[i][2]);
    }
}

TEST(too_many_resources_are_refused_rather_than_dropped)
{
    struct buf spec = {0};
    buf_add_string(&spec, "containers: [");
    for (int i = 0; i < 257; i++) {
        buf_printf(&spec, ASKS("r%d: 1") ",", i);
    }
    buf_add_char(&spec, ']');
    sample_expect_part(demand_of(sample_keep_text(buf_steal(&spec)), "")->error, "more than 256");
}

/* The demand of a pod that names a RuntimeClass with the fields 'class'. */
static const struct demand *
demand_with_class(const char *spec, const char *class)
{
    const struct runtime_class *kata =
        sample_keep(runtime_class_decode(sample("{metadata: {name: kata}, %s}", class)));
    struct table classes = {0};
    table_put(&classes, NULL, kata->meta.name, kata);
    const struct demand *demand =
        demand_in(sample_keep_text(xasprintf("runtimeClassName: kata, %s", spec)),
                  &(struct demand_context){.runtime_classes = &classes});
    table_destroy(&classes);
    return demand;
}

TEST(a_runtime_class_adds_its_overhead)
{
    const char *class = "overhead: {podFixed: {cpu: 1}}";
    const struct demand *demand = demand_with_class("containers: [" ASKS("cpu: 1") "]", class);
    assert_string_equal(sample_show_amounts(&demand->items[0].node), "cpu=2");

    demand = demand_with_class("overhead: {cpu: 1000m}", class);
    assert_null(demand->error);
    assert_string_equal(sample_show_amounts(&demand->items[0].node), "cpu=1");
    sample_expect_part(demand_with_class("overhead: {cpu: 2}", class)->error,
                       "overhead differs from that of RuntimeClass \"kata\"");
    sample_expect_part(demand_with_class("overhead: {cpu: 2}", "")->error, "overhead differs");
}

TEST(a_runtime_class_adds_its_selector_and_tolerations)
{
    const char *class = "scheduling: {nodeSelector: {a: x, c: z}, tolerations: [{key: vm}]}";
    const char *own = "nodeSelector: {b: v, c: z}, tolerations: [{key: gpu}]";
    const struct demand *demand = demand_with_class(own, class);
    const struct pod_spec *spec = demand->items[0].spec;
    assert_null(demand->error);
    assert_true(
        labels_equal(&spec->node_selector,
                     &sets_of("nodeSelector: {a: x, b: v, c: z}")->items[0].spec->node_selector));
    assert_int_equal(spec->tolerations.n, 2);
    assert_string_equal(spec->tolerations.items[1].key, "vm");
    assert_ptr_equal(demand, demand_with_class(own, class));
    assert_ptr_not_equal(demand, demand_with_class(own, "scheduling: {nodeSelector: {a: x}}"));

    sample_expect_part(
        demand_with_class("nodeSelector: {a: w}", class)->error,
        "conflict in the nodeSelector: a is \"w\", but RuntimeClass \"kata\" needs \"x\"");
}

TEST(pods_that_exist_are_taken_as_they_are)
{
    const struct limit_range *range = sample_keep(limit_range_decode(sample(
        "{metadata: {name: lr}, spec: {limits: [{type: Container, max: {cpu: 1, memory: 1Gi}}]}}")));
    const struct demand *demand =
        demand_in("runtimeClassName: gone, overhead: {cpu: 1}, containers: [" ASKS("cpu: 2") "]",
                  &(struct demand_context){.limit_ranges = {&range, 1}, .pods_exist = true});
    assert_null(demand->error);
    assert_string_equal(sample_show_amounts(&demand->items[0].quota), "cpu=3");
}

TEST(rules_change_the_quota_but_not_what_a_node_gives)
{
    void *owner = (void *) sample_keep(rc_new(0));
    struct transformation transformations[] = {
        {.input = rc_atom(owner, "gpumem"), .multiply_by = rc_atom(owner, "gpu"), .replace = true},
        {.input = rc_atom(owner, "cpu")},
    };
    quantities_decode(owner, sample("{credits: 500m}"), &transformations[0].outputs);
    quantities_decode(owner, sample("{credits: 1, debt: -1}"), &transformations[1].outputs);
    atom_t prefix = rc_atom(owner, "net/");
    struct resource_rules rules = {{&prefix, 1}, {transformations, 2}};

    const struct demand *demand =
        demand_in("containers: [" ASKS("cpu: 3, gpu: 2, gpumem: 10, net/card: 1") "]",
                  &(struct demand_context){.rules = &rules});
    assert_string_equal(sample_show_amounts(&demand->items[0].quota),
                        "cpu=3 credits=13 debt=0 gpu=2");
    assert_string_equal(sample_show_amounts(&demand->items[0].node),
                        "cpu=3 gpu=2 gpumem=10 net/card=1");
}

TEST(an_excluded_resource_still_multiplies)
{
    void *owner = (void *) sample_keep(rc_new(0));
    struct transformation by_slice = {.input = rc_atom(owner, "cores"),
                                      .multiply_by = rc_atom(owner, "v/slice"),
                                      .replace = true};
    quantities_decode(owner, sample("{total: 1}"), &by_slice.outputs);
    atom_t prefix = rc_atom(owner, "v/");
    struct resource_rules rules = {{&prefix, 1}, {&by_slice, 1}};

    const char *spec = "containers: [" ASKS("cores: 20, v/slice: 2") "]";
    const struct demand *demand = demand_in(spec, &(struct demand_context){.rules = &rules});
    assert_string_equal(sample_show_amounts(&demand->items[0].quota), "total=40");
    const struct pod_usage *usage =
        sample_keep(pod_usage_decode(sample("{spec: {%s}}", spec), &rules));
    assert_string_equal(sample_show_amounts(&usage->quota), "total=40");
    assert_string_equal(sample_show_amounts(&usage->amounts), "cores=20 v/slice=2");
}

#define NAMED(name, cpu) "{name: " name ", resources: {requests: {cpu: " cpu "}}}"
#define GIVEN(name, allocated, applied)                                                            \
    "{name: " name ", allocatedResources: {cpu: " allocated                                        \
    "}, resources: {requests: {cpu: " applied "}}}"
#define RESIZE(reason) ", conditions: [{type: PodResizePending, reason: " reason "}]"

TEST(a_pod_being_resized_takes_the_larger_size)
{
    static const char *const cases[][3] = {
        {"containers: [" NAMED("a", "1") "]", "", "cpu=1"},
        {"containers: [" NAMED("a", "1") "]", "containerStatuses: [{name: a}]", "cpu=1"},
        {"containers: [" NAMED("a", "1") "]", "containerStatuses: [" GIVEN("a", "4", "4") "]",
         "cpu=4"},
        {"containers: [" NAMED("a", "1") "]", "containerStatuses: [" GIVEN("a", "1", "4") "]",
         "cpu=4"},
        {"containers: [" NAMED("a", "1") "]", "containerStatuses: [" GIVEN("a", "4", "2") "]",
         "cpu=4"},
        {"containers: [" NAMED("a", "1") "]", "containerStatuses: [" GIVEN("a", "1", "1") "]",
         "cpu=1"},
        {"containers: [" NAMED("a", "8") "]",
         "containerStatuses: [" GIVEN("a", "2", "2") "]" RESIZE("Deferred"), "cpu=8"},
        {"containers: [" NAMED("a", "8") "]",
         "containerStatuses: [" GIVEN("a", "2", "2") "]" RESIZE("Infeasible"), "cpu=2"},
        {"containers: [" NAMED("a", "8") "]",
         "containerStatuses: [" GIVEN("a", "2", "2") "], resize: Infeasible", "cpu=2"},
        {"containers: [" NAMED("a", "8") "]", "containerStatuses: [{name: a}]" RESIZE("Infeasible"),
         "cpu=8"},
        {"containers: [" NAMED("b", "1") "," NAMED("a", "3") "]",
         "containerStatuses: [" GIVEN("a", "1", "1") "," GIVEN("b", "3", "3") "]", "cpu=6"},
        {"initContainers: [{name: s, restartPolicy: Always}], containers: [" NAMED("a", "1") "]",
         "initContainerStatuses: [" GIVEN("s", "2", "2") "]", "cpu=3"},
        {"resources: {requests: {cpu: 2}}, overhead: {cpu: 1}, containers: [{name: a}]",
         "allocatedResources: {cpu: 3}, resources: {requests: {cpu: 5}}", "cpu=5"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const cJSON *pod = sample("{spec: {%s}, status: {%s}}", cases[i][0], cases[i][1]);
        const struct pod_usage *usage = sample_keep(pod_usage_decode(pod, NULL));
        assert_string_equal(sample_show_amounts(&usage->amounts), cases[i][2]);
        assert_string_equal(sample_show_amounts(&usage->quota), cases[i][2]);
    }
}

TEST(reclaimable_pods_are_not_counted)
{
    const struct pod_sets *sets = sets_of("");
    for (int32_t n = 1; n < 7; n++) {
        struct reclaimable entry = {sets->items[0].name, n};
        const struct demand *demand = sample_keep(
            demand_compute(sets, &(reclaimable_span){&entry, 1}, &(struct demand_context){0}));
        assert_int_equal(demand->items[0].count, MAX(4 - n, 0));
    }
}

TEST(one_shape_is_one_object)
{
    const char *a = "containers: [{image: a, resources: {requests: {cpu: 2, memory: 1Gi}}}]";
    const char *b = "containers: [{image: b, resources: {requests: {memory: 1024Mi, cpu: 2000m}}}]";
    assert_ptr_equal(demand_of(a, ""), demand_of(b, "{type: Pod, min: {cpu: 1}}"));
    assert_ptr_not_equal(demand_of(a, ""), demand_of(a, "{type: Container, max: {gpu: 9}}"));
    assert_ptr_not_equal(demand_of("", ""), demand_of("nodeSelector: {a: b}", ""));
    assert_ptr_not_equal(sets_of(a), sets_of(b));
    assert_ptr_equal(sample_keep(pod_usage_compute(sets_of(a)->items[0].spec)),
                     sample_keep(pod_usage_compute(sets_of(b)->items[0].spec)));
}

TEST(an_encoded_demand_keeps_what_places_its_pods_and_nothing_that_they_run)
{
    const char *placing =
        "nodeSelector: {pool: a}, tolerations: [{key: spot, operator: Exists, effect: NoSchedule}],"
        "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {"
        "  nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [x, z]}]},"
        "    {matchFields: [{key: metadata.name, operator: NotIn, values: [n1]}]}]}}}";
    static const char sets[] =
        "[{name: boss, count: 1, template: {spec: {containers: [%s]}}},"
        " {name: workers, count: 4, minCount: 2, topologyRequest: {required: rack},"
        "  template: {spec: {%s, containers: [%s]}}}]";
    const char *running = "{image: i, command: [c], env: [{name: A, value: b}],"
                          " resources: {limits: {cpu: 1500m}}}, " ASKS("memory: 1Gi");
    const char *asking = ASKS("cpu: 1500m, memory: 1Gi");
    const struct demand *demand = sample_keep(
        demand_compute(sample_keep(pod_sets_decode(sample(sets, running, placing, running))),
                       &(reclaimable_span){0}, &(struct demand_context){0}));
    sample_expect_json(sample_keep_json(json_parse_string(sample_keep_text(demand_encode(demand)))),
                       sample(sets, asking, placing, asking));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_pod_is_charged_what_it_will_ask),
        SAMPLE_TEST(a_pod_that_cannot_be_made_or_charged_says_why),
        SAMPLE_TEST(too_many_resources_are_refused_rather_than_dropped),
        SAMPLE_TEST(a_runtime_class_adds_its_overhead),
        SAMPLE_TEST(a_runtime_class_adds_its_selector_and_tolerations),
        SAMPLE_TEST(pods_that_exist_are_taken_as_they_are),
        SAMPLE_TEST(rules_change_the_quota_but_not_what_a_node_gives),
        SAMPLE_TEST(an_excluded_resource_still_multiplies),
        SAMPLE_TEST(a_pod_being_resized_takes_the_larger_size),
        SAMPLE_TEST(reclaimable_pods_are_not_counted),
        SAMPLE_TEST(one_shape_is_one_object),
        SAMPLE_TEST(an_encoded_demand_keeps_what_places_its_pods_and_nothing_that_they_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
