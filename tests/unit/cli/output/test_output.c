#include "cli/output/grid.h"
#include "cli/output/term.h"
#include "unit/test.h"

static void
assert_shown_as(const char *text, const char *expected)
{
    struct buf shown = {0};
    term_add(&shown, text);
    assert_string_equal(buf_string(&shown), expected);
    buf_destroy(&shown);
}

static void
assert_laid_out_as(struct grid *grid, const char *expected)
{
    struct buf text = {0};
    grid_flush(grid, &text);
    assert_string_equal(buf_string(&text), expected);
    buf_destroy(&text);
}

static void
text_is_shown_and_never_obeyed(void **state UNUSED)
{
    assert_shown_as("naïve 队列 🚀", "naïve 队列 🚀");
    assert_shown_as("\x1b[2J\r\n\x7f", "\\u001b[2J\\u000d\\u000a\\u007f");
    assert_shown_as("\xc2\x9b", "\\u009b");
    assert_shown_as((const char[]){'\xe2', '\x80', '\xae', 0}, "\\u202e");
}

static void
bytes_that_are_not_utf8_are_replaced(void **state UNUSED)
{
    assert_shown_as("\x9b", "\ufffd");
    assert_shown_as("\xc0\x9b", "\ufffd\ufffd"); /* An overlong escape character. */
    assert_shown_as("\xed\xa0\x80", "\ufffd\ufffd\ufffd");
    assert_shown_as("x\xe2\x80", "x\ufffd\ufffd");
}

static void
columns_line_up_by_characters_and_no_cell_breaks_its_row(void **state UNUSED)
{
    struct grid grid = {0};
    grid_add_headers(&grid, (const char *const[]){"NAME", "N", "NOTE", NULL});
    grid_add_headers(&grid, (const char *const[]){"└─ ab", "1", "", NULL});
    grid_add_headers(&grid, (const char *const[]){"", "", "a\tb", NULL});
    assert_laid_out_as(&grid, "NAME    N   NOTE\n"
                              "└─ ab   1\n"
                              "            a\\u0009b\n");
}

static void
the_last_column_is_cut_between_characters(void **state UNUSED)
{
    struct grid grid = {.max_width = 36};
    grid_add(&grid, "a");
    grid_add(&grid, "%030dééé", 0);
    grid_end_row(&grid);
    assert_laid_out_as(&grid, "a   000000000000000000000000000000é…\n");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_shown_and_never_obeyed),
        cmocka_unit_test(bytes_that_are_not_utf8_are_replaced),
        cmocka_unit_test(columns_line_up_by_characters_and_no_cell_breaks_its_row),
        cmocka_unit_test(the_last_column_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
