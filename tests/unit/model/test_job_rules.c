#include "sample.h"
#include "usher/model/names.h"
#include "usher/model/workload.h"

static const struct job_rules *
read_rules(const char *annotations, struct job_rules_error *error)
{
    return sample_keep(
        job_rules_read(sample("{metadata: {name: me, annotations: {%s}}}", annotations), error));
}

TEST(annotations_are_read_as_people_type_them)
{
    static const char *const cases[][2] = {
        {"usher/after: prep", "usher/after: prep"},
        {"usher/after: ' a , b : Ended,c:FAILED, d:succeeded ,'",
         "usher/after: 'a,b:ended,c:failed,d'"},
        {"usher/after: \"a,\\n b\\n\"", "usher/after: 'a,b'"},
        {"usher/after: 'a,a:succeeded,a:ended'", "usher/after: 'a,a:ended'"},
        {"usher/after: ' ', usher/sweep: ''", ""},
        {"usher/sweep: ' LR_scan.2 ', usher/sweep-limit: ' 20 '",
         "usher/sweep: LR_scan.2, usher/sweep-limit: '20'"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct job_rules_error error;
        cJSON *annotations = sample("{}");
        job_rules_encode(read_rules(cases[i][0], &error), false, annotations);
        assert_null(error.key);
        sample_expect_json(annotations, sample("{%s}", cases[i][1]));
    }
}

TEST(a_mistake_has_its_field_and_cause)
{
    static const char *const cases[][3] = {
        {"usher/after: 'a,me:ended'", ANNOTATION_AFTER, "itself"},
        {"usher/after: 'a,,b'", ANNOTATION_AFTER, "item 2"},
        {"usher/after: ','", ANNOTATION_AFTER, "item 1"},
        {"usher/after: 'a b'", ANNOTATION_AFTER, "commas"},
        {"usher/after: job/a", ANNOTATION_AFTER, "without its kind"},
        {"usher/after: 'a:ok'", ANNOTATION_AFTER, "after a: must be succeeded, failed or ended"},
        {"usher/after: 'a:'", ANNOTATION_AFTER, "must be succeeded"},
        {"usher/after: 'a,a:failed'", ANNOTATION_AFTER, "both"},
        {"usher/sweep: 'a b'", ANNOTATION_SWEEP, "63"},
        {"usher/sweep: a/b", ANNOTATION_SWEEP, "63"},
        {"usher/sweep-limit: '2'", ANNOTATION_SWEEP_LIMIT, "needs usher/sweep"},
        {"usher/sweep: s, usher/sweep-limit: '0'", ANNOTATION_SWEEP_LIMIT, "from 1"},
        {"usher/sweep: s, usher/sweep-limit: '2147483648'", ANNOTATION_SWEEP_LIMIT, "from 1"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct job_rules_error error;
        assert_null(read_rules(cases[i][0], &error));
        assert_string_equal(error.key, cases[i][1]);
        sample_expect_part(error.cause, cases[i][2]);
    }
}

TEST(the_number_of_dependencies_is_limited)
{
    struct buf list = {0};
    struct job_rules_error error;
    for (int i = 0; i < MAX_DEPENDENCIES; i++) {
        buf_printf(&list, "j%d,", i);
    }
    const struct job_rules *rules =
        sample_keep(job_rules_parse((struct job_rules_text){.after = list.data}, NULL, &error));
    assert_int_equal(rules->after.n, MAX_DEPENDENCIES);
    buf_add_string(&list, "more");
    assert_null(job_rules_parse((struct job_rules_text){.after = list.data}, NULL, &error));
    sample_expect_part(error.cause, "at most 1000");
    buf_destroy(&list);
}

static const struct workload_extras *
extras_of(const char *uid, int version)
{
    const struct workload *workload = sample_keep(workload_decode(sample(
        "{metadata: {name: w, uid: %s, annotations: {usher/top: '2027-01-01T00:00:00.000002Z u',"
        " usher/met: '{\"v\":%d,\"after\":\"a,b:ended\"}',"
        " usher/place: '{\"v\":%d,\"uid\":\"u\",\"time\":\"1970-01-01T00:00:01.000001Z\","
        "\"pinned\":{\"queue\":\"q\",\"priority\":3}}'}}}",
        uid, version, version)));
    return workload->extras;
}

TEST(version_1_of_the_stored_formats_is_read_and_no_other)
{
    const struct workload_extras *extras = extras_of("u", 1);
    assert_int_equal(extras->met->after.items[1].outcome, AWAIT_ENDED);
    assert_int_equal(extras->place->time, USEC_SECOND + 1);
    assert_string_equal(extras->place->pinned_queue, "q");
    assert_int_equal(extras->top % USEC_SECOND, 2);
    assert_null(extras_of("u", 2)->met);
    assert_null(extras_of("u", 2)->place);
}

TEST(a_copy_of_an_object_has_neither_its_request_nor_its_place)
{
    assert_null(extras_of("another", 1)->place);
    assert_int_equal(extras_of("another", 1)->top, 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(annotations_are_read_as_people_type_them),
        SAMPLE_TEST(a_mistake_has_its_field_and_cause),
        SAMPLE_TEST(the_number_of_dependencies_is_limited),
        SAMPLE_TEST(version_1_of_the_stored_formats_is_read_and_no_other),
        SAMPLE_TEST(a_copy_of_an_object_has_neither_its_request_nor_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
