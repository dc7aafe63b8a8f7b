/* Lists that are too long for an end-to-end test. */
#pragma GCC diagnostic ignored "-Wunused-function"
#include "unit/control/simulated_cluster.h"
#include "usher/base/log.h"
#include "usher/query/views.h"

#define N_WAITING 1100

TEST(one_request_gets_each_waiting_workload_once_and_in_order)
{
    open_cluster(0);
    settle();
    for (int i = 0; i < N_WAITING; i++) {
        create("workloads",
               sample("{metadata: {name: w%d, namespace: ns}, spec: {queueName: q, priority: %d,"
                      " podSets: [{name: main, count: 1, template: {spec: {containers:"
                      " [{name: c, resources: {requests: {cpu: 1}}}]}}}]}}",
                      i, -i));
    }
    VEC_FOR_EACH (informer, &informers) {
        watch_until(*informer, journal.n);
    }
    turn(); /* A turn takes in 1,000 records at most. */
    turn();
    for (const char *const *name = STRINGS("pending", "jobs"); *name; name++) {
        struct buf text = {0};
        cJSON *parameters = sample("{limit: '9223372036854775807'}");
        assert_int_equal(views_render(control, views_find(*name), parameters, NULL, &text), 200);
        cJSON *view = json_parse_string(text.data);
        int n = 0;
        JSON_FOR_EACH (row, json_get(view, "items")) {
            assert_int_equal(json_int(row, "position", -1), n);
            assert_string_equal(json_string(row, "name"), sample_keep_text(xasprintf("w%d", n++)));
        }
        assert_int_equal(n, N_WAITING);
        json_free(view);
        buf_destroy(&text);
    }
    close_cluster();
}

int
main(void)
{
    if (!log_set_level("error")) {
        return EXIT_FAILURE;
    }
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(one_request_gets_each_waiting_workload_once_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
