/* A job record has one or more workload records, and lasts as long as any of them. */
#include "control/workload/records.h"
#include "unit/test.h"

static struct runtime runtime;
static struct cache cache = {&runtime};
static struct records records;

static size_t
count_workloads(const struct job_record *owner)
{
    size_t n = 0;
    JOB_RECORD_FOR_EACH (record, owner) {
        assert_ptr_equal(record->owner, owner);
        n++;
    }
    return n;
}

static void
test_workloads_share_their_job(void **state)
{
    runtime.loop = loop_create();
    records_init(&records, &cache, NULL);
    atom_t namespace = atom_new("ns"), uid = atom_new("uid");
    struct workload_record *older = record_alloc(&records, namespace, NULL);
    struct workload_record *newer = record_alloc(&records, namespace, NULL);
    assert_ptr_not_equal(older->owner, newer->owner);
    assert_null(records_find_job(&records, uid));

    record_join_job(older, uid);
    older->owner->managed = true;
    record_join_job(newer, uid);
    record_join_job(older, uid);
    struct job_record *owner = records_find_job(&records, uid);
    assert_int_equal(count_workloads(owner), 2);
    assert_ptr_equal(job_record_newest(owner), newer);
    assert_true(newer->owner->managed);

    record_join_job(newer, NULL);
    assert_false(newer->owner->managed);
    assert_int_equal(count_workloads(owner), 1);
    assert_ptr_equal(job_record_newest(owner), older);

    record_free(older);
    assert_null(records_find_job(&records, uid));
    record_free(newer);
    assert_true(list_is_empty(&records.all));
    atom_unref(namespace);
    atom_unref(uid);
    loop_destroy(runtime.loop);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_workloads_share_their_job)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
