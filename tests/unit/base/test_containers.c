/* Atoms, counted objects, tables, lists and vectors. */
#include "unit/test.h"

#include "usher/base/list.h"
#include "usher/base/log.h"
#include "usher/base/rc.h"
#include "usher/base/table.h"
#include "usher/base/vec.h"

TEST(equal_atoms_are_one_pointer_until_the_last_reference_goes)
{
    enum {
        N = 5000
    };
    static atom_t atoms[N];
    for (int i = 0; i < N; i++) {
        atoms[i] = atom_new(log_int(i).text);
    }
    assert_int_equal(atom_count(), N);
    for (int i = 0; i < N; i++) {
        assert_ptr_equal(atom_new(log_int(i).text), atoms[i]);
        atom_unref(atoms[i]);
        assert_ptr_equal(atom_find(log_int(i).text), atoms[i]);
        atom_unref(atoms[i]);
        assert_null(atom_find(log_int(i).text));
    }
    assert_int_equal(atom_count(), 0);
}

TEST(a_slot_can_be_set_to_its_own_atom)
{
    atom_t slot = atom_new("x");
    atom_set(&slot, slot);
    assert_string_equal(slot, "x");
    atom_set(&slot, NULL);
    assert_null(slot);
    assert_int_equal(atom_count(), 0);
}

TEST(the_last_reference_releases_every_part)
{
    void *parent = rc_new(0), *child = rc_new(1);
    rc_atom(child, "");
    rc_adopt(parent, child);
    for (int i = 0; i < 100; i++) {
        rc_printf(parent, "%d", i);
        assert_memory_equal(rc_copy(parent, "ab", 2, 1), "ab", 2);
    }
    assert_null(rc_array(parent, 0, 8));

    const void *slot = NULL;
    RC_SET(slot, parent);
    rc_unref(parent);
    RC_SET(slot, slot);
    assert_int_equal(atom_count(), 101);
    RC_MOVE(slot, NULL);
    assert_int_equal(atom_count(), 0);
}

TEST(the_latest_object_published_is_found_until_it_dies)
{
    void *old = rc_new(1), *new = rc_new(1);
    rc_publish(old, "key");
    rc_publish(new, "key");
    rc_unref(old);
    assert_ptr_equal(rc_lookup("key"), new);
    rc_unref(new);
    rc_unref(new);
    assert_null(rc_lookup("key"));
    assert_int_equal(atom_count(), 0);
}

TEST(both_halves_of_a_key_count)
{
    struct table table = {0};
    int a = 0, b = 0;
    assert_null(table_put(&table, &a, NULL, &a));
    assert_null(table_put(&table, NULL, &a, &b));
    assert_null(table_find(&table, &a, &a));
    assert_ptr_equal(table_put(&table, &a, NULL, &b), &a);
    assert_ptr_equal(table_remove(&table, NULL, &a), &b);
    assert_null(table_remove(&table, NULL, &a));
    assert_int_equal(table_count(&table), 1);
    table_destroy(&table);
    assert_int_equal(table_count(&table), 0);
}

TEST(a_table_is_walked_in_order_while_entries_go)
{
    static char values[1000];
    struct table table = {0};
    for (size_t i = 0; i < sizeof values; i++) {
        table_put(&table, NULL, &values[i], &values[i]);
    }
    size_t n = 0;
    TABLE_FOR_EACH (char, value, &table) {
        assert_ptr_equal(value, &values[n++]);
        table_remove(&table, NULL, value);
        if (n == 900) {
            break;
        }
    }
    assert_int_equal(table_count(&table), 100);
    table_destroy(&table);
}

TEST(a_table_agrees_with_an_array_through_growth_and_reuse)
{
    /* When each key was put in, or 0. */
    static uint64_t stamps[300];
    struct table table = {0};
    for (uint64_t step = 1; step < 20000; step++) {
        uint64_t draw = hash_add(7, step), *stamp = &stamps[draw % ARRAY_SIZE(stamps)];
        bool filling = step / 2500 % 2 == 0;
        void *expected = *stamp ? stamp : NULL;
        assert_ptr_equal(table_find(&table, stamp, NULL), expected);
        if (filling && (draw >> 32) % 4) {
            assert_ptr_equal(table_put(&table, stamp, NULL, stamp), expected);
            *stamp = *stamp ? *stamp : step;
        } else {
            assert_ptr_equal(table_remove(&table, stamp, NULL), expected);
            *stamp = 0;
        }
        uint64_t previous = 0;
        size_t n = 0;
        TABLE_FOR_EACH (uint64_t, value, &table) {
            assert_true(*value > previous);
            previous = *value;
            n++;
        }
        assert_int_equal(table_count(&table), n);
    }
    table_destroy(&table);
}

TEST(a_list_is_walked_in_order_while_links_go)
{
    struct list head, links[3] = {0};
    list_init(&head);
    list_remove(&links[0]);
    list_append(&head, &links[0]);
    list_append(&head, &links[2]);
    list_append(&links[2], &links[1]);
    assert_ptr_equal(list_pop(&head), &links[0]);
    size_t n = 1;
    LIST_FOR_EACH (link, &head) {
        assert_ptr_equal(link, &links[n++]);
        list_remove(link);
        assert_false(list_is_linked(link));
    }
    assert_int_equal(n, 3);
    assert_true(list_is_empty(&head));
    assert_null(list_pop(&head));
}

static int
compare_ints(const void *a, const void *b)
{
    return COMPARE(*(const int *) a, *(const int *) b);
}

TEST(a_vector_grows_sorts_and_is_walked_as_a_const_span)
{
    VEC(int) vec = {0};
    VEC_SORT(&vec, compare_ints);
    for (int i = 0; i < 100; i++) {
        VEC_PUSH(&vec, i * 37 % 100);
    }
    VEC_SORT(&vec, compare_ints);
    const SPAN(int) span = {vec.items, vec.n};
    int n = 0;
    VEC_FOR_EACH (item, &span) {
        assert_int_equal(*item, n++);
    }
    assert_int_equal(n, 100);
    VEC_DESTROY(&vec);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_atoms_are_one_pointer_until_the_last_reference_goes),
        cmocka_unit_test(a_slot_can_be_set_to_its_own_atom),
        cmocka_unit_test(the_last_reference_releases_every_part),
        cmocka_unit_test(the_latest_object_published_is_found_until_it_dies),
        cmocka_unit_test(both_halves_of_a_key_count),
        cmocka_unit_test(a_table_is_walked_in_order_while_entries_go),
        cmocka_unit_test(a_table_agrees_with_an_array_through_growth_and_reuse),
        cmocka_unit_test(a_list_is_walked_in_order_while_links_go),
        cmocka_unit_test(a_vector_grows_sorts_and_is_walked_as_a_const_span),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
