#include "sample.h"
#include "usher/base/buf.h"
#include "usher/base/yaml.h"
#include "usher/model/cel.h"

static const struct device_property properties[] = {
    {"type", DEVICE_STRING, "gpu", 0},
    {"productName", DEVICE_STRING, "NVIDIA A100-SXM4-40GB", 0},
    {"index", DEVICE_INT, NULL, 3},
    {"shared", DEVICE_BOOL, NULL, 0},
    {"driverVersion", DEVICE_VERSION, "550.54.15", 0},
    {"firmware", DEVICE_VERSION, "1.0.0-rc.2+build.7", 0},
    {"resource.kubernetes.io/pcieRoot", DEVICE_STRING, "pci0000:00", 0},
    {"memory", DEVICE_QUANTITY, NULL, QUANTITY_ONE * 40 << 30},
    {"ext.example.com/lanes", DEVICE_QUANTITY, NULL, QUANTITY_ONE * 16},
};

/* The device of selectors.yaml. */
static const struct cel_device gpu = {
    "gpu.example.com", false, {properties, ARRAY_SIZE(properties)}};

static const cJSON *
cases(const char *verdict)
{
    char *error = NULL;
    const cJSON *documents =
        sample_keep_json(yaml_load_file("tests/samples/selectors.yaml", &error));
    assert_string_equal(str_or(error, ""), "");
    const cJSON *list = json_get(json_first(documents), verdict);
    assert_true(json_count(list));
    return list;
}

static const struct cel_program *
compile(const char *short_text)
{
    struct buf text = {0};
    for (const char *at = short_text; *at; at++) {
        if (*at == '$' && (at[1] == 'A' || at[1] == 'C')) {
            buf_printf(&text, "device.%s['%s']", *++at == 'A' ? "attributes" : "capacity",
                       gpu.driver);
        } else {
            buf_add_char(&text, *at);
        }
    }
    const struct cel_program *program = sample_keep(cel_compile(buf_string(&text)));
    buf_destroy(&text);
    return program;
}

static const char *
repeated(const char *before, const char *middle, const char *after, int times)
{
    struct buf text = {0};
    for (int i = 0; i <= 2 * times; i++) {
        buf_add_string(&text, i < times ? before : i == times ? middle : after);
    }
    return sample_keep_text(buf_steal(&text));
}

TEST(selectors_give_the_verdicts_that_kubernetes_gives)
{
    static const char *const verdicts[] = {[CEL_TRUE] = "matches",
                                           [CEL_FALSE] = "misses",
                                           [CEL_FAILED] = "fails",
                                           [CEL_UNKNOWN] = "unknown"};
    for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++) {
        JSON_FOR_EACH (item, cases(verdicts[i])) {
            const struct cel_program *program = compile(json_string(item, ""));
            enum cel_result result = cel_evaluate(program, &gpu, NULL);
            if (program->error || result != i) {
                fail_msg("%s: %s", program->text, str_or(program->error, verdicts[result]));
            }
        }
    }
}

TEST(an_invalid_selector_gets_its_cause)
{
    JSON_FOR_EACH (item, cases("invalid")) {
        const struct cel_program *program = compile(json_string(item, "text"));
        sample_expect_part(str_or(program->error, program->text), json_string(item, "cause"));
        assert_int_equal(cel_evaluate(program, &gpu, NULL), CEL_FAILED);
    }
}

TEST(a_failure_and_an_unsupported_part_are_named)
{
    struct buf error = {0};
    assert_int_equal(cel_evaluate(compile("$A.model == 'a'"), &gpu, &error), CEL_FAILED);
    assert_string_equal(buf_string(&error), "no such key: model");
    buf_destroy(&error);
    assert_null(compile("$A.type.matches('^g')")->unsupported);
    assert_string_equal(compile("true || [1].all(x, x > 0)")->unsupported, "the function all()");
    assert_string_equal(compile("'a'.matches($A.type)")->unsupported,
                        "the regular expression of matches()");
}

TEST(size_and_depth_are_limited)
{
    assert_int_equal(cel_evaluate(compile(repeated("false||", "true", "", 1400)), &gpu, NULL),
                     CEL_TRUE);
    assert_int_equal(cel_evaluate(compile(repeated("(", "true", ")", 60)), &gpu, NULL), CEL_TRUE);
    sample_expect_part(compile(repeated("false||", "true", "", 1500))->error, "longer than 10240");
    assert_int_equal(cel_evaluate(compile(repeated("1<0||", "true", "", 399)), &gpu, NULL),
                     CEL_TRUE);
    const struct cel_program *busy = compile(repeated("1<0||", "true", "", 400));
    assert_string_equal(busy->unsupported, "more than 400 operations");
    assert_int_equal(cel_evaluate(busy, &gpu, NULL), CEL_UNKNOWN);

    const char *deep[] = {repeated("(", "true", ")", 5000), repeated("[", "1", "]", 5000),
                          repeated("", "0==1", "+1", 5000), repeated("", "device", "[1]", 3000),
                          repeated("true?true:", "true", "", 1000)};
    for (size_t i = 0; i < ARRAY_SIZE(deep); i++) {
        assert_string_equal(compile(deep[i])->unsupported, "nesting deeper than 64");
        assert_int_equal(cel_evaluate(compile(deep[i]), &gpu, NULL), CEL_UNKNOWN);
    }
}

TEST(patterns_beyond_the_eighth_are_not_evaluated)
{
    const char *miss = "$A.type.matches('^x') || ", *hit = "$A.type.matches('^g')";
    assert_int_equal(cel_evaluate(compile(repeated(miss, hit, "", 7)), &gpu, NULL), CEL_TRUE);
    const struct cel_program *nine = compile(repeated(miss, hit, "", 8));
    assert_string_equal(str_or(nine->unsupported, ""), "more than 8 uses of matches()");
    assert_int_equal(cel_evaluate(nine, &gpu, NULL), CEL_UNKNOWN);
}

TEST(one_text_is_one_program)
{
    assert_ptr_equal(compile("$A.index == 3"), compile("$A.index == 3"));
    assert_ptr_not_equal(compile("$A.index == 3"), compile("$A.index == 4"));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(selectors_give_the_verdicts_that_kubernetes_gives),
        SAMPLE_TEST(an_invalid_selector_gets_its_cause),
        SAMPLE_TEST(a_failure_and_an_unsupported_part_are_named),
        SAMPLE_TEST(size_and_depth_are_limited),
        SAMPLE_TEST(patterns_beyond_the_eighth_are_not_evaluated),
        SAMPLE_TEST(one_text_is_one_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
