#include "testbed_devices.h"

#include <ctype.h>

#include "unit/test.h"
#include "usher/base/json.h"

#define DRIVER "example.com"
#define N_SLOTS 8

static long
read_number(const char **text, int base)
{
    char *end;
    long number = strtol(*text + 1, &end, base);
    *text = end;
    return number;
}

static cJSON *
make_counters(long memory, long slots)
{
    cJSON *counters = testbed_json("{'memory': {'value': '%ld'}}", memory);
    for (int i = 0; i < N_SLOTS; i++) {
        if ((slots >> i) & 1) {
            json_add(counters, (char[]){'s', (char) ('0' + i), '\0'},
                     testbed_json("{'value': '1'}"));
        }
    }
    return counters;
}

/* Returns the counter sets that the devices use, as bits. */
static long
add_devices(cJSON *array, const char *text)
{
    cJSON *device = testbed_json("{'attributes': {'kind': {'string': '%c'}}}", *text++);
    long sets = 0;
    if (isdigit(*text)) {
        json_add(json_edit(device, "attributes"), "numa", testbed_json("{'int': %c}", *text++));
    }
    if (*text == '!') {
        json_add(device, "taints", testbed_json("[{'key': 'hot', 'effect': 'NoSchedule'}]"));
        text++;
    }
    if (*text == '/') {
        long set = read_number(&text, 10), memory = read_number(&text, 10);
        cJSON *use = testbed_json("{'counterSet': 'g%ld'}", set);
        json_add(use, "counters", make_counters(memory, *text == '.' ? read_number(&text, 16) : 0));
        json_add(json_add_array(device, "consumesCounters"), NULL, use);
        sets = 1L << set;
    }
    for (long n = *text == '*' ? read_number(&text, 10) : 1; n > 0; n--) {
        cJSON *copy = json_copy(device);
        json_add(copy, "name", testbed_json("'%zu'", json_count(array)));
        json_add(array, NULL, copy);
    }
    assert_string_equal(text, "");
    json_free(device);
    return sets;
}

static cJSON *
make_spec(const char *reach)
{
    if (str_has_prefix(reach, "rack=")) {
        return testbed_json("{'nodeSelector': {'nodeSelectorTerms': [{'matchExpressions':"
                            " [{'key': 'rack', 'operator': 'In', 'values': ['%s']}]}]}}",
                            reach + strlen("rack="));
    }
    return str_equal(reach, "all") ? testbed_json("{'allNodes': true}")
                                   : testbed_json("{'nodeName': '%s'}", reach);
}

void
testbed_slice(struct testbed *testbed, const char *name, const char *reach, const char *devices)
{
    if (!devices) {
        topo_set_slice(testbed->topo, testbed_atom(testbed, name), NULL);
        return;
    }
    cJSON *json = testbed_json("{'metadata': {'name': '%s'}}", name), *spec = make_spec(reach);
    json_add(json, "spec", spec);
    json_add_string(spec, "driver", DRIVER);
    json_add(spec, "pool",
             testbed_json("{'name': '%.*s', 'resourceSliceCount': %d}", (int) strcspn(name, "#"),
                          name, strchr(name, '#') ? 2 : 1));
    cJSON *array = json_add_array(spec, "devices"),
          *shared = json_add_array(spec, "sharedCounters");
    atom_span words = testbed_split(testbed, devices, " ");
    long sets = 0;
    VEC_FOR_EACH (word, &words) {
        sets |= add_devices(array, *word);
    }
    for (int i = 0; sets >> i; i++) {
        cJSON *set = testbed_json("{'name': 'g%d'}", i);
        json_add(set, "counters", make_counters(GPU_MEMORY, (1 << N_SLOTS) - 1));
        json_add(shared, NULL, set);
    }

    const struct resource_slice *slice = resource_slice_decode(json);
    assert_null(slice->meta.error);
    topo_set_slice(testbed->topo, slice->meta.name, slice);
    rc_unref(slice);
    json_free(json);
}

static struct device_option
read_option(struct testbed *testbed, struct pod_devices *devices, const char *text)
{
    const char *colon = strchr(text, ':');
    struct buf cel = {0};
    for (const char *kind = text; kind < colon; kind++) {
        buf_separate(&cel, " || ");
        if (*kind == '?') {
            buf_add_string(&cel, "timestamp(device.driver).getHours() == 1");
        } else if (*kind == '#') {
            buf_add_string(&cel, "device.attributes['" DRIVER "'].absent");
        } else {
            buf_printf(&cel, "device.attributes['" DRIVER "'].kind == '%c'", *kind);
        }
    }
    atom_t expression = testbed_atom(testbed, buf_string(&cel));
    buf_destroy(&cel);

    struct device_option option = {
        rc_adopt(devices, device_filter_create(NULL, &(atom_span){&expression, 1}, NULL)),
        rc_printf(devices, "%.*s", (int) (colon - text), text), read_number(&colon, 10)};
    assert_null(option.filter->error);
    option.count = option.count ? option.count : ALL_DEVICES;
    if (*colon == '!') {
        cJSON *json = testbed_json("[{'key': 'hot', 'operator': 'Exists'}]");
        tolerations_decode(devices, json, &option.tolerations);
        json_free(json);
    }
    return option;
}

static const struct device_constraint *
match_numa(struct pod_devices *devices)
{
    atom_t numa = rc_atom(devices, DRIVER "/numa");
    struct device_constraint constraint = {{rc_copy(devices, &numa, 1, sizeof numa), 1}};
    return rc_copy(devices, &constraint, 1, sizeof constraint);
}

const struct pod_devices *
testbed_needs(struct testbed *testbed, const char *text)
{
    text = testbed_atom(testbed, text);
    struct pod_devices *devices = table_find(&testbed->needs, NULL, text);
    if (devices || !text) {
        return devices;
    }
    atom_span words = testbed_split(testbed, text, " ");
    devices = rc_new(sizeof *devices);
    const struct device_constraint *constraint = match_numa(devices);
    struct device_need *needs = rc_array(devices, words.n, sizeof *needs);
    devices->needs.items = needs;
    VEC_FOR_EACH (word, &words) {
        atom_span choices = testbed_split(testbed, *word + strspn(*word, "=@"), "|");
        struct device_option *options = rc_array(devices, choices.n, sizeof *options);
        for (size_t i = 0; i < choices.n; i++) {
            options[i] = read_option(testbed, devices, choices.items[i]);
        }
        needs[devices->needs.n++] = (struct device_need){
            {options, choices.n},
            .extended_resource = **word == '@' ? rc_atom(devices, "gpu") : NULL,
            .class_name = options->class_name,
            .constraint = **word == '=' ? constraint : NULL,
        };
    }
    table_put(&testbed->needs, NULL, text, rc_adopt(testbed->kept, devices));
    return devices;
}

const struct device_hold *
testbed_hold(struct testbed *testbed, const struct testbed_job *job, const char *node,
             const char *devices)
{
    atom_span words = testbed_split(testbed, devices, " /");
    struct device_hold *hold = rc_new(sizeof *hold);
    struct device_id *ids = rc_array(hold, words.n / 2, sizeof *ids);
    hold->devices.items = ids;
    for (size_t i = 0; i < words.n; i += 2) {
        ids[hold->devices.n++] =
            (struct device_id){rc_atom(hold, DRIVER), words.items[i], words.items[i + 1]};
    }
    if (job) {
        hold->workload = job->name;
        hold->pod_set = job->demand->items[0].name;
        hold->node = rc_atom(hold, node);
        hold->pod = rc_printf(hold, "%p", (void *) hold);
    }
    topo_count_hold(testbed->topo, hold, 1);
    return rc_adopt(testbed->kept, hold);
}
