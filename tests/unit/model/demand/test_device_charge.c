/* What a pod is charged for devices, or why it must wait: see docs/devices.md. */
#include "unit/model/sample.h"
#include "usher/model/demand.h"
#include "usher/model/device_objects.h"

#define CEL(text) "{cel: {expression: '" text "'}}"
#define ATTRIBUTE "device.attributes[\"d.io\"]."
#define WHERE(test) ", selectors: [" CEL(ATTRIBUTE test) "]"
#define OUTSIDE_SUBSET ", selectors: [" CEL("device.driver.findAll(\"x\").size() > 0") "]"

#define SOURCE(sort, name)                                                                         \
    "sources: [{" sort ": {name: " name                                                            \
    ", driver: d.io, deviceSelector: " CEL(ATTRIBUTE "part") "}}]"
#define RESOURCES                                                                                                \
    "excludeResourcePrefixes: [excluded.io/, gpus],"                                                             \
    " transformations: [{input: replaced.io/gpu, strategy: Replace, outputs: {credits: 10}}],"                   \
    " deviceClassMappings: [{name: gpus, deviceClassNames: [gpu, absent, broken, replaced]},"                    \
    " {name: nics, deviceClassNames: [nic]},"                                                                    \
    " {name: vram, deviceClassNames: [part], " SOURCE(                                                           \
        "counter",                                                                                               \
        "memory") "},"                                                                                           \
                  " {name: cores, deviceClassNames: [both], " SOURCE(                                            \
                      "counter",                                                                                 \
                      "cores") "},"                                                                              \
                               " {name: vram2, deviceClassNames: [both], " SOURCE(                               \
                                   "counter",                                                                    \
                                   "memory") "},"                                                                \
                                             " {name: watts, deviceClassNames: [hot], " SOURCE(                  \
                                                 "counter",                                                      \
                                                 "watts") "},"                                                   \
                                                          " {name: shares, deviceClassNames: [shared], " SOURCE( \
                                                              "capacity", "memory") "}]"

#define GPU(index)                                                                                 \
    "{name: g" #index ", attributes: {index: {int: " #index "}, part: {bool: false}}}"
#define PART(index, size)                                                                          \
    "{name: p" #index ", attributes: {index: {int: " #index "}, part: {bool: true}},"              \
    " allowMultipleAllocations: true, capacity: {memory: {value: " size ", requestPolicy:"         \
    " {default: 1Gi, validRange: {min: 1Gi, step: 1Gi}}}},"                                        \
    " consumesCounters: [{counterSet: s, counters: {memory: {value: " size                         \
    "}, cores: {value: 7}}}]}"

#define WHOLE "selectors: [" CEL("!" ATTRIBUTE "part") "]"

static struct device_objects objects;

static void
add_class(const char *name, int second, const char *spec)
{
    const struct device_class *class = sample_keep(device_class_decode(
        sample("{metadata: {name: '%s', creationTimestamp: '2026-01-01T00:00:0%dZ'}, spec: {%s}}",
               name, second, spec)));
    device_objects_set_class(&objects, class->meta.name, class);
}

static void
add_node(const char *name, const char *devices)
{
    const struct resource_slice *slice = sample_keep(resource_slice_decode(
        sample("{metadata: {name: %s}, spec: {driver: d.io, nodeName: %s, devices: [%s],"
               " pool: {name: %s, generation: 1, resourceSliceCount: 1}}}",
               name, name, devices, name)));
    device_catalog_set_slice(objects.catalog, slice->meta.name, slice);
}

static void
ignore_slice(void *aux, atom_t name, const struct resource_slice *slice)
{
}

struct charge_case {
    const char *name;
    const char *requests;     /* Of the template "t". */
    const char *spec;         /* Of the pod.  NULL for one claim of that template. */
    const char *charge;       /* NULL if the pod must wait. */
    const char *message;      /* A part of why it must, or else of its note.  NULL for neither. */
    enum claim_policy claims; /* Any but the default also turns extended resources off. */
    bool has_limit_range;     /* Its default is one a.io/gpu. */
};

static int
open_objects(void **state)
{
    objects = (struct device_objects){.catalog = device_catalog_create(ignore_slice, NULL)};
    add_class("gpu", 0, WHOLE ", extendedResourceName: a.io/gpu");
    add_class("nic", 0, WHOLE ", extendedResourceName: excluded.io/nic");
    add_class("replaced", 0, "extendedResourceName: replaced.io/gpu");
    add_class("unmapped", 0, "extendedResourceName: excluded.io/fpga");
    add_class("part", 0, "extendedResourceName: a.io/part");
    add_class("broken", 0, "selectors: [" CEL("1 +") "]");
    add_class("both", 0, "");
    add_class("hot", 0, "");
    add_class("shared", 0, "");
    add_node("large", GPU(0) "," GPU(1) "," GPU(2));
    add_node("small", GPU(3) "," PART(4, "5Gi") "," PART(5, "5Gi") "," PART(6, "40Gi"));
    return 0;
}

static int
close_objects(void **state)
{
    device_catalog_destroy(objects.catalog);
    device_objects_destroy(&objects);
    return sample_teardown(state);
}

#define CLAIM(name) "{name: " name ", resourceClaimTemplateName: t}"

static const struct demand *
demand_of(const struct charge_case *row)
{
    char *error = NULL;
    const struct config *config = sample_keep(sample_load_config(
        "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"
        "resources: {" RESOURCES "}\nfeatureGates: {KueueDRAIntegrationConsumableCapacity: true}",
        NULL, &error));
    assert_string_equal(str_or(error, ""), "");
    struct resource_rules rules = config->resources;
    rules.claims = row->claims;
    rules.extended_devices = row->claims == CLAIMS_CHARGED;
    const struct claim_template *template = sample_keep(claim_template_decode(
        sample("{metadata: {namespace: ns, name: t}, spec: {spec: {devices: {requests: [%s]}}}}",
               str_or(row->requests, ""))));
    device_objects_set_template(&objects, template->meta.namespace, template->meta.name, template);
    const struct limit_range *range = sample_keep(limit_range_decode(
        sample("{spec: {limits: [{type: Container, default: {a.io/gpu: 1}}]}}")));
    struct demand_context context = {
        &rules,
        {&range, row->has_limit_range},
        .devices = &objects,
        .namespace = template->meta.namespace,
    };
    const struct pod_sets *sets =
        sample_keep(pod_sets_decode(sample("[{name: main, count: 4, template: {spec: {%s}}}]",
                                           str_or(row->spec, "resourceClaims: [" CLAIM("a") "]"))));
    return sample_keep(demand_compute(sets, &(reclaimable_span){0}, &context));
}

static void
run_case(void **state)
{
    const struct charge_case *row = *state;
    const struct demand *demand = demand_of(row);
    const struct pod_devices *devices = demand->items[0].devices;
    if (!row->charge) {
        sample_expect_part(demand->error, row->message);
        return;
    }
    assert_string_equal(str_or(demand->error, ""), "");
    assert_string_equal(sample_show_amounts(&demand->items[0].quota), row->charge);
    if (row->message) {
        sample_expect_part(devices->note, row->message);
    } else {
        assert_null(devices ? devices->note : NULL);
    }
}

#define OF(class, rest) "{deviceClassName: " class rest "}"
#define EXACTLY(class, rest) "{name: r, exactly: " OF(class, rest) "},"
#define FIRST_OF(a, b) "{name: r, firstAvailable: [" a "," b "]},"
#define COUNT(n) ", count: " #n
#define ALL ", allocationMode: All"
#define ASKS(resources) "{resources: {limits: {" resources "}}}"
#define SIDECAR(resources) "{restartPolicy: Always, resources: {limits: {" resources "}}}"
#define POD(resources) "containers: [" ASKS(resources) "]"
#define CHARGED(amounts) .charge = amounts
#define WAITS(part) .message = part
#define AT_CLAIM "spec.podSets[0].template.spec.resourceClaims[0]"

static const struct charge_case cases[] = {
    /* Templates. */
    {"one device by default", EXACTLY("gpu", ""), CHARGED("gpus=1")},
    {"requests add up", EXACTLY("gpu", COUNT(2)) EXACTLY("nic", "") EXACTLY("gpu", COUNT(3)),
     CHARGED("gpus=5 nics=1")},
    {"a template counts for each claim", EXACTLY("gpu", COUNT(2)),
     POD("cpu: 1") ", resourceClaims: [" CLAIM("a") "," CLAIM("b") "]", "cpu=1 gpus=4"},
    {"counts saturate", EXACTLY("gpu", COUNT(9223372036854775807)) EXACTLY("gpu", ""),
     CHARGED("gpus=9223372036854775807")},
    {"a count needs no class", EXACTLY("absent", COUNT(99)), CHARGED("gpus=99")},
    {"no requests", "", CHARGED("")},
    {"shared claim", NULL, "resourceClaims: [{name: a, resourceClaimName: c}]",
     WAITS(AT_CLAIM ": KueueDRAIntegration feature does not support use of resource claims")},
    {"claim of nothing", NULL, "resourceClaims: [{name: a}]", WAITS("resourceClaimTemplateName")},
    {"missing template", NULL, "resourceClaims: [{name: a, resourceClaimTemplateName: u}]",
     WAITS(AT_CLAIM ": failed to get claim spec for ResourceClaimTemplate u")},
    {"unmapped class", EXACTLY("gpu", "") EXACTLY("unmapped", ""),
     WAITS(AT_CLAIM ".devices.requests[1].exactly: ResourceClaimTemplate t: DeviceClass unmapped"
                    " is not mapped in DRA configuration for podset main")},
    {"admin access", EXACTLY("gpu", ", adminAccess: true"), WAITS("AdminAccess is not supported")},
    {"unknown mode", EXACTLY("gpu", ", allocationMode: Some"),
     WAITS("devices.requests[0].exactly.allocationMode: must be one of")},
    {"negative count", EXACTLY("gpu", COUNT(-1)), WAITS("count: must be at least 1")},
    {"unknown sort of request", "{name: r}", WAITS("either exactly or firstAvailable")},
    {"unknown sort of selector", EXACTLY("gpu", ", selectors: [{other: {}}]"), WAITS("selectors")},
    {"gate off", EXACTLY("gpu", ""), .claims = CLAIMS_REFUSED,
     WAITS("Workload uses DRA resources but the KueueDRAIntegration feature gate is not enabled")},
    {"both gates off", EXACTLY("gpu", ""), CHARGED(""), .claims = CLAIMS_FREE},

    /* Selectors. */
    {"enough match", EXACTLY("gpu", COUNT(2) WHERE("index >= 2")), CHARGED("gpus=2")},
    {"too few match", EXACTLY("gpu", COUNT(3) WHERE("index >= 2")),
     WAITS("insufficient matching devices for CEL selector in DeviceClass gpu: 2 device(s) match")},
    {"a selector needs its class", EXACTLY("absent", WHERE("index >= 0")),
     WAITS("failed to get DeviceClass absent")},
    {"bad expression", EXACTLY("gpu", WHERE("index >")), WAITS("CEL compilation failed")},
    {"bad expression in the class", EXACTLY("broken", WHERE("index >= 0")),
     WAITS("CEL compilation failed in DeviceClass broken")},
    {"missing attribute", EXACTLY("gpu", WHERE("colour == 1")), WAITS("CEL evaluation failed")},
    {"outside the subset", EXACTLY("gpu", COUNT(4) OUTSIDE_SUBSET), NULL, "gpus=4",
     "Usher does not evaluate"},
    {"equal requests share no device",
     EXACTLY("gpu", COUNT(2) WHERE("index < 3")) EXACTLY("gpu", COUNT(2) WHERE("index < 3")),
     WAITS("1 device(s) match")},
    {"a narrow request after a wide one",
     EXACTLY("gpu", COUNT(3) WHERE("index < 3")) EXACTLY("gpu", WHERE("index == 0")),
     WAITS("0 device(s) match")},
    {"a wide request leaves the device that a narrow one needs",
     EXACTLY("gpu", COUNT(2) WHERE("index < 3")) EXACTLY("gpu", WHERE("index == 0")),
     CHARGED("gpus=3")},
    {"overlapping requests",
     EXACTLY("gpu", COUNT(2) WHERE("index < 2")) EXACTLY("gpu", COUNT(2) WHERE("index in [1, 2]")),
     WAITS("1 device(s) match")},
    {"disjoint requests",
     EXACTLY("gpu", COUNT(2) WHERE("index < 2")) EXACTLY("gpu", COUNT(2) WHERE("index >= 2")),
     CHARGED("gpus=4")},

    /* The most that a request could get. */
    {"all of the largest node", EXACTLY("gpu", ALL), NULL, "gpus=3", "allocationMode All"},
    {"all that match", EXACTLY("gpu", ALL WHERE("index >= 2")), NULL, "gpus=1", "All"},
    {"all that may match", EXACTLY("gpu", ALL OUTSIDE_SUBSET), NULL, "gpus=3", "not evaluate"},
    {"all of none", EXACTLY("gpu", ALL WHERE("index > 9")), WAITS("0 device(s) match")},
    {"the largest choice", FIRST_OF(OF("gpu", ""), OF("gpu", COUNT(2))), NULL, "gpus=2", "choice"},
    {"each resource of any choice", FIRST_OF(OF("gpu", COUNT(2)), OF("part", "")), NULL,
     "gpus=2 vram=40Gi", "choice"},
    {"a choice whose devices may come",
     FIRST_OF(OF("gpu", COUNT(8) WHERE("index > 9")), OF("gpu", "")), NULL, "gpus=8", "choice"},
    {"no choice can be served",
     FIRST_OF(OF("gpu", WHERE("index > 9")), OF("part", WHERE("index > 9"))),
     WAITS("requests[0].firstAvailable[0]: ResourceClaimTemplate t: insufficient matching")},
    {"an unmapped choice", FIRST_OF(OF("gpu", ""), OF("unmapped", "")), WAITS("is not mapped")},

    /* Sources. */
    {"the largest counter", EXACTLY("part", COUNT(2)), CHARGED("vram=80Gi")},
    {"the counter of those selected", EXACTLY("part", COUNT(2) WHERE("index < 6")),
     CHARGED("vram=10Gi")},
    {"the counter of any that may match", EXACTLY("part", OUTSIDE_SUBSET), NULL, "vram=40Gi",
     "not evaluate"},
    {"all partitions", EXACTLY("part", ALL WHERE("index < 6")), NULL, "vram=10Gi", "All"},
    {"two counters", EXACTLY("both", ""), CHARGED("cores=7 vram2=40Gi")},
    {"too few partitions", EXACTLY("part", COUNT(4)), WAITS("3 device(s) match")},
    {"counter not published", EXACTLY("hot", ""),
     WAITS("matched devices have no consumesCounters entry for counter \"watts\"")},
    {"default capacity", EXACTLY("shared", COUNT(2)), CHARGED("shares=2Gi")},
    {"capacity is rounded up", EXACTLY("shared", ", capacity: {requests: {memory: 2500Mi}}"),
     CHARGED("shares=3Gi")},
    {"more capacity than any has", EXACTLY("shared", ", capacity: {requests: {memory: 50Gi}}"),
     WAITS("no matched device has the capacity")},

    /* Extended resources. */
    {"moved to the mapping", NULL, POD("a.io/gpu: 2, b.io/gpu: 1"), "b.io/gpu=1 gpus=2"},
    {"shares quota with templates", EXACTLY("gpu", ""),
     POD("a.io/gpu: 2") ", resourceClaims: [" CLAIM("a") "]", "gpus=3"},
    {"a sidecar adds", NULL, "initContainers: [" SIDECAR("a.io/gpu: 1") "]," POD("a.io/gpu: 2"),
     "gpus=3"},
    {"an init container does not", NULL,
     "initContainers: [" ASKS("a.io/gpu: 3") "]," POD("a.io/gpu: 2"), "gpus=3"},
    {"the default of a LimitRange", NULL, "containers: [{}, {}]", "gpus=2",
     .has_limit_range = true},
    {"not excluded", NULL, POD("excluded.io/nic: 1, excluded.io/fpga: 2, excluded.io/other: 3"),
     "excluded.io/fpga=2 nics=1"},
    {"not replaced", NULL, POD("replaced.io/gpu: 2"), "credits=20 gpus=2"},
    {"implicit name", NULL, POD(IMPLICIT_RESOURCE_PREFIX "nic: 2"), "nics=2"},
    {"implicit name of a missing class", NULL, POD(IMPLICIT_RESOURCE_PREFIX "absent: 2"), "gpus=2"},
    {"a fraction", NULL, "containers: [" ASKS("a.io/gpu: 500m") "," ASKS("a.io/gpu: 500m") "]",
     WAITS("containers[0].resources: a.io/gpu: extended resource quantity must be an integer")},
    {"a class with sources", NULL, POD("a.io/part: 1"), WAITS("is charged by its sources")},
    {"extended with the gate off", NULL, POD("a.io/gpu: 2"), "a.io/gpu=2", .claims = CLAIMS_FREE},
};

static const char *
backer_of(const char *resource)
{
    return str_or(device_objects_find_backer(&objects, atom_find(resource)), "none");
}

TEST(the_newest_class_backs_a_resource_and_then_the_first_by_name)
{
    add_class("z", 1, "extendedResourceName: a.io/gpu");
    assert_string_equal(backer_of("a.io/gpu"), "z");
    add_class("y", 1, "extendedResourceName: a.io/gpu");
    assert_string_equal(backer_of("a.io/gpu"), "y");
    add_class("y", 1, "extendedResourceName: b.io/gpu");
    assert_string_equal(backer_of("a.io/gpu"), "z");
    device_objects_set_class(&objects, atom_find("z"), NULL);
    device_objects_set_class(&objects, atom_find("y"), NULL);
    assert_string_equal(backer_of("a.io/gpu"), "gpu");
    assert_string_equal(backer_of("b.io/gpu"), "none");
}

TEST(a_node_sees_an_extended_resource_under_its_own_name_and_no_claims)
{
    struct charge_case row = {"", FIRST_OF(OF("absent", ""), OF("nic", COUNT(2))),
                              POD("a.io/gpu: 3") ", resourceClaims: [" CLAIM("a") "]"};
    const struct demand *demand = demand_of(&row);
    const struct device_need *needs = demand->items[0].devices->needs.items;
    assert_ptr_equal(demand, demand_of(&row));
    assert_string_equal(sample_show_amounts(&demand->items[0].node), "a.io/gpu=3");
    assert_int_equal(demand->items[0].devices->needs.n, 2);
    assert_int_equal(needs[0].options.n, 1);
    assert_string_equal(needs[0].options.items[0].class_name, "nic");
    assert_string_equal(needs[1].extended_resource, "a.io/gpu");
    assert_int_equal(needs[1].options.items[0].count, 3);
    assert_null(demand_of(&(struct charge_case){"", NULL, POD("b.io/gpu: 1")})->items[0].devices);
}

#define OBJECTS_TEST(name) cmocka_unit_test_setup_teardown(name, open_objects, close_objects)

int
main(void)
{
    struct CMUnitTest tests[2 + ARRAY_SIZE(cases)] = {
        OBJECTS_TEST(the_newest_class_backs_a_resource_and_then_the_first_by_name),
        OBJECTS_TEST(a_node_sees_an_extended_resource_under_its_own_name_and_no_claims),
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        tests[2 + i] = (struct CMUnitTest){cases[i].name, run_case, open_objects, close_objects,
                                           (void *) &cases[i]};
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
