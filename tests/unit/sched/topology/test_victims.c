/* Which victims to take so that one domain clears. */
#include "testbed.h"
#include "unit/test.h"

/* Four small jobs fill rack r1, and one large one r2.  The large one comes last. */
struct crowd {
    struct testbed *testbed;
    struct topo_candidate candidates[5];
};

static struct crowd
crowd_create(void)
{
    struct crowd crowd = {testbed_create("block rack " HOST)};
    testbed_nodes(crowd.testbed, "b1/r1/n1=4 b1/r1/n2=4 b1/r2/n3=4 b1/r2/n4=4");
    for (size_t i = 0; i < 5; i++) {
        struct testbed_job *job =
            TESTBED_JOB(crowd.testbed, {i < 4 ? 1 : 4, 2, .required = "rack"});
        testbed_admit(crowd.testbed, job);
        crowd.candidates[i] = (struct topo_candidate){job->charge, .ties = i > 0};
    }
    return crowd;
}

/* Returns a mark for each candidate, or "usual". */
static const char *
prefer(struct crowd *crowd, struct testbed_set set)
{
    struct testbed *testbed = crowd->testbed;
    struct testbed_job *job = testbed_job(testbed, &set, 1);
    bool better = topo_prefer_victims(testbed->topo, &job->request, crowd->candidates, 5);
    assert_false(topo_place(testbed->topo, &TESTBED_JOB(testbed, {1, 1})->request, NULL));

    char marks[6] = "";
    for (size_t i = 0; i < 5; i++) {
        marks[i] = crowd->candidates[i].preferred ? 'x' : '-';
    }
    return better ? testbed_atom(testbed, marks) : "usual";
}

TEST(one_older_victim_is_preferred_to_four_newer_ones)
{
    struct crowd crowd = crowd_create();
    assert_string_equal(prefer(&crowd, (struct testbed_set){2, 4, .required = "rack"}), "----x");
    assert_string_equal(prefer(&crowd, (struct testbed_set){2, 4, .preferred = "rack"}), "----x");
    assert_string_equal(prefer(&crowd, (struct testbed_set){1, 4}), "----x");
    testbed_destroy(crowd.testbed);
}

TEST(a_more_important_victim_is_never_preferred)
{
    struct crowd crowd = crowd_create();
    crowd.candidates[4].ties = false;
    assert_string_equal(prefer(&crowd, (struct testbed_set){2, 4, .required = "rack"}), "usual");
    testbed_destroy(crowd.testbed);
}

TEST(the_order_stands_unless_it_can_be_beaten)
{
    struct crowd crowd = crowd_create();
    assert_string_equal(prefer(&crowd, (struct testbed_set){1, 2, .required = "rack"}), "usual");
    assert_string_equal(prefer(&crowd, (struct testbed_set){4, 4, .required = "block"}), "usual");
    assert_string_equal(prefer(&crowd, (struct testbed_set){3, 4, .required = "rack"}), "usual");
    testbed_destroy(crowd.testbed);
}

TEST(those_who_are_leaving_anyway_cost_nothing)
{
    struct crowd crowd = crowd_create();
    for (size_t i = 0; i < 3; i++) {
        crowd.candidates[i].evicted = true;
    }
    crowd.candidates[3].ties = false;
    assert_string_equal(prefer(&crowd, (struct testbed_set){2, 4, .required = "rack"}), "usual");
    testbed_destroy(crowd.testbed);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_older_victim_is_preferred_to_four_newer_ones),
        cmocka_unit_test(a_more_important_victim_is_never_preferred),
        cmocka_unit_test(the_order_stands_unless_it_can_be_beaten),
        cmocka_unit_test(those_who_are_leaving_anyway_cost_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
