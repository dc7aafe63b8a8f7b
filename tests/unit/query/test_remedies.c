/* The search for remedies, at moments that an end-to-end test cannot choose. */
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-function"
#include "unit/control/simulated_cluster.h"
#include "usher/base/log.h"
#include "usher/query/views.h"

/* The real one comes with offload_start(), which the simulated API replaces. */
bool
offload_call(usec_t time_limit, offload_work_fn *work, void *aux, struct buf *output)
{
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (!child) {
        work(aux, output);
        _exit(write(ends[1], buf_string(output), output->length) != (ssize_t) output->length);
    }
    close(ends[1]);
    char part[4096];
    for (ssize_t size; (size = read(ends[0], part, sizeof part)) > 0;) {
        buf_add(output, part, (size_t) size);
    }
    close(ends[0]);
    return waitpid(child, &status, 0) == child && !status;
}

static void
add_strict_queue(const char *name, int cpus)
{
    create("clusterqueues",
           sample("{metadata: {name: %s}, spec: {namespaceSelector: {}, cohortName: c,"
                  " queueingStrategy: StrictFIFO, resourceGroups: [{coveredResources: [cpu],"
                  " flavors: [{name: f, resources: [{name: cpu, nominalQuota: %d}]}]}]}}",
                  name, cpus));
    create("localqueues",
           sample("{metadata: {name: %s, namespace: ns}, spec: {clusterQueue: %s}}", name, name));
}

static void
submit(const char *name, const char *local_queue, int cpus)
{
    create("workloads",
           sample("{metadata: {name: %s, namespace: ns}, spec: {queueName: %s, podSets:"
                  " [{name: main, count: %d, template: {spec: {containers:"
                  " [{name: c, resources: {requests: {cpu: 1}}}]}}}]}}",
                  name, local_queue, cpus));
    settle();
}

static void
render_explanation(void *parameters, struct buf *text)
{
    views_render(control, views_find("explain"), parameters, NULL, text);
}

static const char *
explain(const char *name)
{
    struct buf text = {0};
    cJSON *parameters = sample("{namespace: ns, name: %s}", name);
    assert_true(offload_call(VIEW_SEARCH_TIME, render_explanation, parameters, &text));
    return sample_keep_text(buf_steal(&text));
}

/* A change to any queue has the scheduler rebuild its trees, and so forget which heads stand in the
 * way of others until its next pass. */
TEST(a_blocker_is_found_between_a_change_to_another_queue_and_the_next_pass)
{
    open_cluster(QUOTA);
    add_strict_queue("lender", 4);
    add_strict_queue("borrower", 0);
    submit("first", "lender", 2);
    submit("head", "lender", 3);
    submit("job", "borrower", 1);
    sample_expect_part(explain("job"), "Deactivate Workload ns/head");

    add_strict_queue("newcomer", 0);
    VEC_FOR_EACH (informer, &informers) {
        watch_until(*informer, journal.n);
    }
    sample_expect_part(explain("job"), "Deactivate Workload ns/head");
    close_cluster();
}

int
main(void)
{
    if (!log_set_level("error")) {
        return EXIT_FAILURE;
    }
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_blocker_is_found_between_a_change_to_another_queue_and_the_next_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
