#include "unit/test.h"

#include <stdlib.h>
#include <string.h>

#include "usher/base/atom.h"
#include "usher/base/yaml.h"

static cJSON *
load(const char *text, size_t size)
{
    char *error = NULL;
    cJSON *documents = yaml_load_text("f", text, size, &error);
    if (!documents) {
        fail_msg("%s", error);
    }
    return documents;
}

static void
assert_bytes_load_as(const char *text, size_t size, const char *expected)
{
    cJSON *documents = load(text, size);
    char *actual = json_to_string(documents);
    assert_string_equal(actual, expected);
    free(actual);
    json_free(documents);
}

static void
assert_loads_as(const char *text, const char *expected)
{
    assert_bytes_load_as(text, strlen(text), expected);
}

static void
assert_refused(const char *text, const char *expected)
{
    char *error = NULL;
    assert_null(yaml_load_text("f", text, strlen(text), &error));
    if (!strstr(error, expected)) {
        fail_msg("\"%s\" lacks \"%s\"", error, expected);
    }
    free(error);
    assert_int_equal(atom_count(), 0);
}

TEST(plain_scalars_have_the_types_that_kubectl_gives)
{
    assert_loads_as("[yes, No, on, OFF, y, n, True, tRue]",
                    "[[true,false,true,false,true,false,true,\"tRue\"]]");
    assert_loads_as("{a: ~, b: null, c: , d: nil}",
                    "[{\"a\":null,\"b\":null,\"c\":null,\"d\":\"nil\"}]");
    assert_loads_as("[0, -7, +7, 010, 0o10, 0x1F, 0b11, 1_000, 08]", "[[0,-7,7,8,8,31,3,1000,8]]");
    assert_loads_as("[1.5, .5, 1., 1e3, -2.5E-1]", "[[1.5,0.5,1,1000,-0.25]]");
    assert_loads_as("[9223372036854775807, -9223372036854775808]",
                    "[[9223372036854775807,-9223372036854775808]]");
    assert_loads_as("[1Gi, 1.2.3, 12:30, 2024-01-02, 0x, 1e, 1e999, +, ., _1, 0b2]",
                    "[[\"1Gi\",\"1.2.3\",\"12:30\",\"2024-01-02\",\"0x\",\"1e\",\"1e999\",\"+\","
                    "\".\",\"_1\",\"0b2\"]]");
    assert_refused("a: -.inf", "f:1: -.inf is not a finite number");
}

TEST(quotes_tags_and_keys_keep_text_as_text)
{
    assert_loads_as("['1', \"yes\", !!str 010, !!int '5']", "[[\"1\",\"yes\",\"010\",5]]");
    assert_loads_as("a: |\n  1\nb: >-\n  2\n", "[{\"a\":\"1\\n\",\"b\":\"2\"}]");
    assert_loads_as("{on: 1, 010: 2, '<<': 3}", "[{\"on\":1,\"010\":2,\"<<\":3}]");
    assert_refused("a: !vault x", "f:1: a value has a tag");
    assert_refused("a: \"x\\0y\"", "f:1: a string contains a NUL");
    assert_refused("a: 1\nb: {{ .Values.b }}", "f:2: a key must be a string");
}

TEST(empty_documents_are_left_out)
{
    assert_loads_as("", "[]");
    assert_loads_as("---\n# nothing\n---\na: 1\n...\n---\nb: 2\n---\n", "[{\"a\":1},{\"b\":2}]");
}

TEST(the_way_a_file_was_saved_does_not_matter)
{
    const char *expected = "[{\"a\":1,\"b\":\"é\"}]";
    assert_loads_as("\xef\xbb\xbf"
                    "a: 1\r\nb: é\r\n",
                    expected);
    assert_loads_as("{\n\t\"a\": 1,\n\t\"b\": \"\\u00e9\"\n}", expected);
    static const char utf16[] = "\xff\xfe"
                                "a\0:\0 \0"
                                "1\0\n\0b\0:\0 \0\xe9\0";
    assert_bytes_load_as(utf16, sizeof utf16 - 1, expected);
}

TEST(own_keys_beat_merged_ones_and_earlier_merges_beat_later)
{
    assert_loads_as(
        "- &p {a: 1, b: 1}\n- &q {b: 2, c: 2}\n- {a: 3, <<: [*p, *q]}\n- {<<: *q, c: 4}",
        "[[{\"a\":1,\"b\":1},{\"b\":2,\"c\":2},{\"a\":3,\"b\":1,\"c\":2},"
        "{\"c\":4,\"b\":2}]]");
    assert_refused("a:\n  <<: 1", "f:2: \"<<\" takes a map");
}

TEST(an_alias_means_the_latest_anchor_in_its_document)
{
    assert_loads_as("[&a 1, *a, &a 2, *a]", "[[1,1,2,2]]");
    assert_refused("&a x\n---\n*a", "f:3: the alias *a");
    assert_refused("&a [*a]", "f:1: the alias *a");
}

TEST(every_value_knows_its_line)
{
    const char *text = "# top\na: &x\n  b: 1\n  c:\n  - p\n\n  - q\nd:\n  <<: *x\n";
    cJSON *documents = load(text, strlen(text));
    const cJSON *root = json_first(documents);
    assert_int_equal(yaml_line(json_get(root, "a")), 2);
    assert_int_equal(yaml_line(json_get(root, "a.c")), 4);
    assert_int_equal(yaml_line(json_first(json_get(root, "a.c"))->next), 7);
    assert_int_equal(yaml_line(json_get(root, "d.b")), 3);
    assert_int_equal(json_int(root, "a.b", 0), 1);
    json_free(documents);
}

TEST(errors_name_the_line_and_the_cause)
{
    assert_refused("a: 1\nb: 2\na: 3", "f:3: the key \"a\" is already set on line 1");
    assert_refused("```yaml\na: 1", "f:1: YAML does not allow ` here");
    assert_refused("a:\u00a0x\nb: 1", "the one before has a no-break space");
    assert_refused("a: 1\n\ufeff---\nb: 1", "has a byte order mark");
    assert_refused("a:\n\tb: 1", "f:2: YAML does not allow a tab here");
    assert_refused("a: 1\nb: 'x\nc: 2\n", "that starts on line 2");
    assert_refused("a: 1\nb: caf\xe9 x\n", "f:2: invalid trailing UTF-8 octet; save the file");
}

static void
add_nested(struct buf *text, int depth, const char *core)
{
    for (int i = 0; i < 2 * depth; i++) {
        buf_printf(text, "%s%s", i == depth ? core : "", i < depth ? "[" : "]");
    }
}

TEST(depth_is_limited_also_through_aliases)
{
    struct buf text = {0};
    add_nested(&text, YAML_MAX_DEPTH, "1");
    json_free(load(text.data, text.length));

    buf_truncate(&text, 0);
    add_nested(&text, 100000, "1");
    assert_refused(text.data, "f:1: maps and lists nest more than 100 deep");

    buf_truncate(&text, 0);
    buf_add_string(&text, "a: &a ");
    add_nested(&text, 60, "1");
    buf_add_string(&text, "\nb: ");
    add_nested(&text, 60, "*a");
    assert_refused(text.data, "f:2: maps and lists nest");
    buf_destroy(&text);
}

TEST(aliases_and_merges_cannot_expand_without_bound)
{
    struct buf text = {0};
    buf_printf(&text, "- &a0 x%01000d\n", 0);
    for (int i = 0; i < 40; i++) {
        buf_printf(&text, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    }
    assert_refused(text.data, "expand to more than 128 MiB");

    buf_truncate(&text, 0);
    for (int i = 0; i < 90; i++) {
        buf_add_string(&text, "{<<: ");
    }
    buf_printf(&text, "{a: x%02000000d}", 0);
    for (int i = 0; i < 90; i++) {
        buf_add_char(&text, '}');
    }
    assert_refused(text.data, "expand to more than 128 MiB");
    buf_destroy(&text);
}

TEST(a_file_that_cannot_be_read_is_named)
{
    static const char *const cases[][2] = {
        {"tests/absent.yaml", "tests/absent.yaml: No such file or directory"},
        {"tests", "tests: Is a directory"},
        {"/dev/zero", "/dev/zero: larger than 32 MiB"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char *error = NULL;
        assert_null(yaml_load_file(cases[i][0], &error));
        assert_string_equal(error, cases[i][1]);
        free(error);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_scalars_have_the_types_that_kubectl_gives),
        cmocka_unit_test(quotes_tags_and_keys_keep_text_as_text),
        cmocka_unit_test(empty_documents_are_left_out),
        cmocka_unit_test(the_way_a_file_was_saved_does_not_matter),
        cmocka_unit_test(own_keys_beat_merged_ones_and_earlier_merges_beat_later),
        cmocka_unit_test(an_alias_means_the_latest_anchor_in_its_document),
        cmocka_unit_test(every_value_knows_its_line),
        cmocka_unit_test(errors_name_the_line_and_the_cause),
        cmocka_unit_test(depth_is_limited_also_through_aliases),
        cmocka_unit_test(aliases_and_merges_cannot_expand_without_bound),
        cmocka_unit_test(a_file_that_cannot_be_read_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
