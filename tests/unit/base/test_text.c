/* Strings, times, spelling and the log. */
#include "unit/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "usher/base/clock.h"
#include "usher/base/json.h"
#include "usher/base/log.h"
#include "usher/base/spell.h"

TEST(a_buf_stays_terminated_as_it_grows)
{
    struct buf buf = {0};
    assert_string_equal(buf_string(&buf), "");
    for (int length = 0; length < 300; length++) {
        buf_separate(&buf, ",");
        size_t before = buf.length;
        buf_printf(&buf, "%*s", length, "");
        assert_int_equal(buf.length, before + (size_t) length);
        assert_int_equal(strlen(buf.data), buf.length);
    }
    buf_truncate(&buf, 3);
    char *stolen = buf_steal(&buf);
    assert_string_equal(stolen, " , ");
    assert_int_equal(buf.length, 0);
    free(stolen);
}

TEST(an_integer_must_be_the_whole_text)
{
    int64_t value = 7;
    static const char *const bad[] = {NULL, "",    "-",   " 1",
                                      "1 ", "1.0", "0x1", "9223372036854775808"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        assert_false(str_to_int64(bad[i], &value));
        assert_int_equal(value, 7);
    }
    assert_true(str_to_int64("-9223372036854775808", &value) && value == INT64_MIN);
    assert_true(str_to_int64("+010", &value) && value == 10);
}

TEST(a_prefix_splits_no_character)
{
    static const size_t expected[] = {0, 1, 1, 1, 4, 5, 5};
    for (size_t limit = 0; limit < ARRAY_SIZE(expected); limit++) {
        assert_int_equal(utf8_prefix_length("a€b", limit), expected[limit]);
    }
}

TEST(a_hash_depends_on_every_byte_and_the_length)
{
    char bytes[21] = {0};
    uint64_t zeros = hash_bytes(bytes, sizeof bytes, 0);
    for (size_t i = 0; i < sizeof bytes; i++) {
        assert_int_not_equal(hash_bytes(bytes, i, 0), zeros);
        bytes[i] = 1;
        assert_int_not_equal(hash_bytes(bytes, sizeof bytes, 0), zeros);
        bytes[i] = 0;
    }
    assert_int_not_equal(hash_string(NULL, 0), hash_string("", 0));
}

TEST(times_are_rfc_3339)
{
    usec_t time = usec_parse("2024-02-29T23:59:59.000001Z");
    assert_int_equal(time, 1709251199 * USEC_SECOND + 1);
    assert_int_equal(usec_parse("2024-03-01T05:29:59.000001+05:30"), time);
    assert_string_equal(usec_format(time).text, "2024-02-29T23:59:59Z");
    assert_string_equal(usec_format_micro(time).text, "2024-02-29T23:59:59.000001Z");
    assert_string_equal(usec_format_micro(-1).text, "1969-12-31T23:59:59.999999Z");
    assert_int_equal(usec_parse("2024-02-29T23:59:59"), 0);
    assert_int_equal(usec_parse("2024-02-29T23:59:59Zx"), 0);
    assert_int_equal(usec_parse(NULL), 0);
}

TEST(a_printed_duration_reads_back)
{
    static const struct {
        usec_t duration;
        const char *text;
    } cases[] = {
        {0, "0s"},
        {1, "0.000001s"},
        {10 * USEC_SECOND, "10s"},
        {USEC_MINUTE - 1, "59.999999s"},
        {USEC_HOUR, "1h0m0s"},
        {-90 * USEC_MINUTE - 500 * USEC_MS, "-1h30m0.5s"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        usec_t duration;
        assert_string_equal(usec_format_duration(cases[i].duration).text, cases[i].text);
        assert_true(usec_parse_duration(cases[i].text, &duration));
        assert_int_equal(duration, cases[i].duration);
    }
    assert_string_equal(usec_format_duration(INT64_MIN).text, "-2562047788h0m54.775808s");
}

TEST(a_duration_needs_units_and_a_sane_size)
{
    usec_t duration;
    assert_true(usec_parse_duration("1d.5h250ms", &duration));
    assert_int_equal(duration, 24 * USEC_HOUR + 30 * USEC_MINUTE + 250 * USEC_MS);
    static const char *const bad[] = {NULL, "", "5", "s", ".s", "-", "1h 5m", "1H", "9999999h"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        assert_false(usec_parse_duration(bad[i], &duration));
    }
}

TEST(stamps_never_repeat)
{
    usec_t last = clock_wall() - 1;
    for (int i = 0; i < 10000; i++) {
        usec_t stamp = clock_stamp();
        assert_true(stamp > last);
        last = stamp;
    }
}

static const char *
nearest(const char *typed)
{
    static const char *const words[] = {"run", "timeouts", "timeout", "qps"};
    struct spelling spelling = {.typed = typed};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        spell_consider(&spelling, words[i]);
    }
    return str_or(spelling.best, "");
}

TEST(only_a_near_word_is_suggested)
{
    assert_string_equal(nearest("rnu"), "run");
    assert_string_equal(nearest("QPS"), "qps");
    assert_string_equal(nearest("timout"), "timeout");
    assert_string_equal(nearest("burst"), "");
    assert_string_equal(nearest(""), "");
    char *long_word = xasprintf("%0200d", 0);
    assert_string_equal(nearest(long_word), "");
    free(long_word);
}

/* The lines that 'action' logs, as an array. */
static cJSON *
logged_by(void (*action)(void))
{
    FILE *file = tmpfile();
    assert_non_null(file);
    int saved = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    action();
    dup2(saved, STDERR_FILENO);
    close(saved);

    cJSON *lines = json_new_array();
    rewind(file);
    for (char line[500]; fgets(line, sizeof line, file);) {
        assert_non_null(json_add(lines, NULL, json_parse_string(line)));
    }
    fclose(file);
    return lines;
}

static void
log_awkward_text(void)
{
    LOG_DEBUG("hidden");
    LOG_WARN("shown", "absent", NULL, "name", "a\"}\n{", "n", log_int(-3).text);
}

TEST(a_log_record_is_one_line_of_json)
{
    assert_false(log_set_level("verbose"));
    cJSON *lines = logged_by(log_awkward_text);
    const cJSON *line = json_first(lines);
    assert_int_equal(json_count(lines), 1);
    assert_int_equal(json_count(line), 5);
    assert_int_not_equal(json_time(line, "ts"), 0);
    assert_string_equal(json_string(line, "level"), "warn");
    assert_string_equal(json_string(line, "name"), "a\"}\n{");
    assert_string_equal(json_string(line, "n"), "-3");
    json_free(lines);
}

static void
log_a_flood(void)
{
    struct log_site site = {0};
    for (int i = 0; i < 80; i++) {
        log_write(&site, LOG_LEVEL_INFO, "flood", NULL);
    }
    site.window_start -= 10 * USEC_SECOND;
    log_write(&site, LOG_LEVEL_INFO, "flood", NULL);
}

TEST(a_flood_of_records_is_cut_and_counted)
{
    cJSON *lines = logged_by(log_a_flood);
    int64_t dropped = 0;
    JSON_FOR_EACH (line, lines) {
        dropped += json_int(line, "dropped", 0);
    }
    assert_int_equal(json_count(lines), 51);
    assert_int_equal(dropped, 30);
    json_free(lines);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buf_stays_terminated_as_it_grows),
        cmocka_unit_test(an_integer_must_be_the_whole_text),
        cmocka_unit_test(a_prefix_splits_no_character),
        cmocka_unit_test(a_hash_depends_on_every_byte_and_the_length),
        cmocka_unit_test(times_are_rfc_3339),
        cmocka_unit_test(a_printed_duration_reads_back),
        cmocka_unit_test(a_duration_needs_units_and_a_sane_size),
        cmocka_unit_test(stamps_never_repeat),
        cmocka_unit_test(only_a_near_word_is_suggested),
        cmocka_unit_test(a_log_record_is_one_line_of_json),
        cmocka_unit_test(a_flood_of_records_is_cut_and_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
