#include "unit/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "usher/base/json.h"

/* Frees 'json'. */
static void
assert_prints_as(cJSON *json, const char *expected)
{
    assert_non_null(json);
    char *text = json_to_string(json);
    assert_string_equal(text, expected);
    free(text);
    json_free(json);
}

static void
assert_round_trip(const char *text)
{
    assert_prints_as(json_parse_string(text), text);
}

static bool
texts_equal(const char *a_text, const char *b_text)
{
    cJSON *a = json_parse_string(a_text), *b = json_parse_string(b_text);
    assert_true(a && b);
    bool equal = json_equal(a, b);
    assert_int_equal(json_equal(b, a), equal);
    json_free(a);
    json_free(b);
    return equal;
}

TEST(keys_match_in_case_and_in_full)
{
    cJSON *json = json_parse_string("{\"Name\":1,\"names\":2,\"name\":3,\"a.b\":4,\"\":5}");
    assert_int_equal(json_int(json, "name", 0), 3);
    assert_null(json_get(json, "NAME"));
    assert_null(json_get(json, "nam"));
    assert_null(json_get(json, "a.b"));
    assert_int_equal(json_int(json_member(json, "a.b"), "", 0), 4);
    assert_int_equal(json_int(json_member(json, ""), "", 0), 5);
    json_remove(json, "name");
    assert_prints_as(json, "{\"Name\":1,\"names\":2,\"a.b\":4,\"\":5}");
}

TEST(null_and_wrong_types_read_as_absent)
{
    cJSON *json = json_parse_string("{\"z\":null,\"s\":\"1\",\"n\":1.5,\"a\":[{\"b\":1}]}");
    assert_null(json_get(json, "z"));
    assert_null(json_get(json, "a.b"));
    assert_null(json_string(json, "n"));
    assert_null(json_string(NULL, "s"));
    assert_int_equal(json_int(json, "s", 7), 7);
    assert_true(json_double(json, "s", 7) == 7 && json_double(json, "n", 7) == 1.5);
    assert_true(json_bool(json, "s", true));
    assert_int_equal(json_time(json, "s"), 0);
    assert_int_equal(json_count(json_get(json, "s")), 0);
    json_free(json);
}

TEST(long_integers_survive_at_every_offset)
{
    for (int pad = 0; pad < 40; pad++) {
        char *text = xasprintf("[\"%*s\",9007199254740993]", pad, "");
        assert_round_trip(text);
        free(text);
    }
    assert_round_trip("[-9223372036854775808,123456789012345678901234567890]");
    assert_round_trip("{\"12345678901234567\":\"x\\\"12345678901234567\"}");
    assert_prints_as(json_parse_string("00000000000000001"), "1");

    cJSON *parsed = json_parse_string("9223372036854775807");
    cJSON *built = json_add_int(NULL, NULL, INT64_MAX);
    assert_true(json_int(parsed, "", 0) == INT64_MAX && json_equal(parsed, built));
    assert_prints_as(json_copy(built), "9223372036854775807");
    json_free(parsed);
    json_free(built);
}

TEST(integers_saturate)
{
    cJSON *json = json_parse_string("{\"a\":1e300,\"b\":-99999999999999999999,\"c\":4294967297}");
    assert_true(json_int(json, "a", 0) == INT64_MAX && json_int(json, "b", 0) == INT64_MIN);
    assert_true(json_int32(json, "c", 0) == INT32_MAX && json_int32(json, "b", 0) == INT32_MIN);
    json_free(json);
}

TEST(fractions_print_exactly_and_integers_without_exponent)
{
    assert_round_trip("[0.1,0.30000000000000004,1e+300,100000000000000]");
    assert_prints_as(json_add_double(NULL, NULL, INFINITY), "null");
}

TEST(a_nul_does_not_cut_a_string)
{
    assert_round_trip("{\"k\\u0000x\":\"a\\u0000b\",\"not\":\"\\\\u0000\"}");
    assert_false(texts_equal("\"a\\u0000b\"", "\"a\\u0000c\""));
}

TEST(printed_strings_are_valid_utf8_without_controls)
{
    assert_prints_as(json_add_string(NULL, NULL, "\"\\\n\x1b\x7f\xc2\x9b é€😀"),
                     "\"\\\"\\\\\\n\\u001b\\u007f\\u009b é€😀\"");
    assert_prints_as(json_add_string(NULL, NULL, "\xff \xed\xa0\x80 \xe2\x82"),
                     "\"\\ufffd \\ufffd\\ufffd\\ufffd \\ufffd\\ufffd\"");
}

TEST(junk_and_every_truncation_are_refused)
{
    const char *text = "{\"a\":[12345678901234567890,\"\\u0000\\\\\",true]}";
    for (size_t size = 0; size < strlen(text); size++) {
        char *exact = memcpy(xmalloc(size), text, size), *error = NULL;
        assert_null(json_parse(exact, size, &error));
        assert_non_null(error);
        free(error);
        free(exact);
    }
    assert_null(json_parse_string("{} x"));
    assert_null(json_parse("{}\0{}", 5, NULL));
    assert_prints_as(json_parse_string(" {} \r\n"), "{}");
}

static char *
nested_objects(int depth)
{
    struct buf text = {0};
    for (int i = 0; i < 2 * depth; i++) {
        buf_add_string(&text, i < depth ? "{\"a\":" : i == depth ? "1}" : "}");
    }
    return buf_steal(&text);
}

TEST(the_deepest_tree_compares_and_a_deeper_one_is_refused)
{
    char *deepest = nested_objects(1000), *deeper = nested_objects(1001);
    assert_true(texts_equal(deepest, deepest));
    assert_null(json_parse_string(deeper));
    free(deepest);
    free(deeper);
}

TEST(equality_ignores_the_order_of_keys_and_nothing_else)
{
    assert_true(texts_equal("{\"a\":1,\"b\":[2],\"c\":3}", "{\"a\":1.0,\"c\":3,\"b\":[2]}"));
    assert_false(texts_equal("{\"a\":1,\"b\":2}", "{\"b\":1,\"a\":2}"));
    assert_false(texts_equal("{\"a\":1,\"b\":2}", "{\"b\":2,\"c\":1}"));
    assert_false(texts_equal("{\"a\":1}", "{\"b\":2,\"a\":1}"));
    assert_false(texts_equal("{\"a\":1}", "{\"a\":1,\"b\":null}"));
    assert_false(texts_equal("{\"a\":1}", "{\"A\":1}"));
    assert_false(texts_equal("[1,2]", "[2,1]"));
    assert_false(texts_equal("true", "false"));
    assert_false(texts_equal("9007199254740993", "9007199254740992"));
}

TEST(edits_replace_and_make_what_is_missing)
{
    cJSON *json = json_parse_string("{\"a\":null,\"b\":1}");
    json_set(json, json_member(json, "b")->string, json_new_array());
    json_add_bool(json_ensure(json, "a.x"), "y", true);
    json_set(json_edit(json, "a.x"), "z", json_add_int(NULL, NULL, 2));
    json_add_string(json, "skipped", NULL);
    assert_prints_as(json, "{\"b\":[],\"a\":{\"x\":{\"y\":true,\"z\":2}}}");
}

TEST(a_patch_escapes_its_key)
{
    cJSON *patch = json_new_array();
    json_patch_add(patch, "remove", "/labels", "a/b~c", NULL);
    assert_prints_as(patch, "[{\"op\":\"remove\",\"path\":\"/labels/a~1b~0c\"}]");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_match_in_case_and_in_full),
        cmocka_unit_test(null_and_wrong_types_read_as_absent),
        cmocka_unit_test(long_integers_survive_at_every_offset),
        cmocka_unit_test(integers_saturate),
        cmocka_unit_test(fractions_print_exactly_and_integers_without_exponent),
        cmocka_unit_test(a_nul_does_not_cut_a_string),
        cmocka_unit_test(printed_strings_are_valid_utf8_without_controls),
        cmocka_unit_test(junk_and_every_truncation_are_refused),
        cmocka_unit_test(the_deepest_tree_compares_and_a_deeper_one_is_refused),
        cmocka_unit_test(equality_ignores_the_order_of_keys_and_nothing_else),
        cmocka_unit_test(edits_replace_and_make_what_is_missing),
        cmocka_unit_test(a_patch_escapes_its_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
