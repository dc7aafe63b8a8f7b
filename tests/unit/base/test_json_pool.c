/* The allocator of JSON trees, and that the sanitizers still see misuse of its blocks. */
#include "unit/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json_pool.h"
#include "usher/base/yaml.h"

TEST(the_pool_hands_out_no_block_twice_and_goes_on_when_it_is_full)
{
    static struct {
        unsigned char *bytes;
        size_t size;
    } blocks[20000];
    for (uint64_t step = 0; step < 6 * ARRAY_SIZE(blocks); step++) {
        bool emptying = step >= 5 * ARRAY_SIZE(blocks);
        size_t i = (emptying ? step : hash_add(1, step)) % ARRAY_SIZE(blocks);
        if (blocks[i].bytes) {
            assert_int_equal(blocks[i].bytes[0], i % 251);
            assert_int_equal(blocks[i].bytes[blocks[i].size - 1], i % 251);
            json_pool_free(blocks[i].bytes);
            blocks[i].bytes = NULL;
        } else if (!emptying) {
            blocks[i].size = 1 + step % 80;
            blocks[i].bytes =
                memset(json_pool_alloc(blocks[i].size), (int) (i % 251), blocks[i].size);
        }
    }
}

/* Runs 'action' in a child that then exits.  'expected' is a part of the sanitizer's report, or
 * NULL if there must be none. */
static void
assert_report(void (*action)(void), const char *expected)
{
    FILE *log = tmpfile();
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        dup2(fileno(log), STDERR_FILENO);
        action();
        exit(EXIT_SUCCESS);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    char report[4096] = "";
    assert_true(pread(fileno(log), report, sizeof report - 1, 0) >= 0);
    fclose(log);
    assert_int_equal(status != 0, expected != NULL);
    if (!expected || !strstr(report, expected)) {
        assert_string_equal(report, str_or(expected, ""));
    }
}

static void
use_correctly(void)
{
    json_free(json_parse_string("{\"a\": [1, \"b\"]}"));
}

static cJSON *volatile kept;

static void
keep_yaml(void)
{
    char *error = NULL;
    kept = yaml_load_text("kept", "a: [1]", 6, &error);
}

/* Without a quarantine, 'next' would take the freed cell and make it readable again. */
static void
read_after_free(void)
{
    cJSON *freed = json_new_object();
    json_free(freed);
    cJSON *next = json_new_object();
    json_add_bool(next, "is_object", json_is_object(freed));
    json_free(next);
}

static void
write_past_a_string(void)
{
    cJSON *string = json_parse_string("\"abc\"");
    string->valuestring[8] = 'x';
    json_free(string);
}

static void
write_past_a_node(void)
{
    cJSON *array = json_parse_string("[1, 2, 3]");
    *(volatile char *) (array->child + 1) = 0;
    json_free(array);
}

static void
free_twice(void)
{
    cJSON *number = json_add_int(NULL, NULL, 1);
    json_free(number);
    json_free(number);
}

static void
leak(void)
{
    json_parse_string("[1, 2, 3]");
}

/* "use-after-poison" also shows that the block came from the pool: for a block from malloc(), the
 * report would be "heap-use-after-free" or "heap-buffer-overflow". */
TEST(misuse_of_a_tree_in_the_pool_is_reported)
{
    assert_report(use_correctly, NULL);
    assert_report(keep_yaml, NULL);
    assert_report(read_after_free, "use-after-poison");
    assert_report(write_past_a_string, "use-after-poison");
    assert_report(write_past_a_node, "use-after-poison");
    assert_report(free_twice, "double-free");
    assert_report(leak, "detected memory leaks");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(misuse_of_a_tree_in_the_pool_is_reported),
        cmocka_unit_test(the_pool_hands_out_no_block_twice_and_goes_on_when_it_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
