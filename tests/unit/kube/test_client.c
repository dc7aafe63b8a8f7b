/* Writers, credentials, events and the Lease's fence, over real sockets. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "kube/client_private.h"
#include "kube/rate_limiter.h"
#include "scripted_server.h"
#include "unit/test.h"
#include "usher/base/clock.h"
#include "usher/kube/event_sink.h"
#include "usher/kube/lease.h"

static const struct kube_resource jobs = {"batch", "v1", "jobs", "Job"};

struct probe {
    struct kube_writer writer;
    struct kube_client *client;
    const char *name;
    usec_t timeout;
    int composed, finished;
    struct kube_reply reply; /* Without its pointers. */
    char message[256];
};

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct probe *probe = CONTAINER_OF(writer, struct probe, writer);
    probe->composed++;
    request->verb = KUBE_MERGE_PATCH;
    request->timeout = probe->timeout;
    kube_path(&jobs, "team", probe->name, NULL, &request->path);
    request->body = json_new_object();
    return true;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct probe *probe = CONTAINER_OF(writer, struct probe, writer);
    probe->finished++;
    probe->reply = *reply;
    snprintf(probe->message, sizeof probe->message, "%s", str_or(reply->message, ""));
    assert_true(reply->outcome == KUBE_OK ? !!reply->body : !!reply->message);
}

static void
start(struct server *server, struct probe *probe, const char *name, enum kube_class class)
{
    static const struct kube_writer_ops ops = {compose, finish};
    *probe = (struct probe){.writer.ops = &ops, .client = server->client, .name = name};
    kube_writer_queue(server->client, &probe->writer, class);
}

static enum kube_outcome
outcome(struct server *server, struct probe *probe)
{
    TURN_UNTIL(server, probe->finished);
    return probe->reply.outcome;
}

TEST(a_name_cannot_leave_its_place_in_the_url)
{
    struct probe probe;
    start(*state, &probe, "../a?b c", KUBE_URGENT);
    struct exchange *exchange = server_expect(
        *state, "PATCH /apis/batch/v1/namespaces/team/jobs/..%2Fa%3Fb%20c?fieldManager=usher&");
    assert_non_null(strstr(exchange->head, "Authorization: Bearer secret\r\n"));
    assert_non_null(strstr(exchange->head, "Content-Type: application/merge-patch+json\r\n"));
    kube_writer_cancel(probe.client, &probe.writer);
}

TEST(each_answer_has_its_outcome_and_one_connection_serves_all)
{
    static const struct {
        int status;
        enum kube_outcome outcome;
        const char *body, *message;
    } cases[] = {
        {200, KUBE_OK, "{}", ""},
        {200, KUBE_UNKNOWN, "{'cut", "the reply is not a JSON object"},
        {401, KUBE_RETRY, "", "HTTP status 401"},
        {403, KUBE_REFUSED, "{'message':'no'}", "no"},
        {404, KUBE_NOT_FOUND, "{'message':'gone'}", "gone"},
        {409, KUBE_CONFLICT, "{'message':'stale'}", "stale"},
        {422, KUBE_INVALID, "{'message':'bad'}", "bad"},
        {429, KUBE_RETRY, "Slow down\nnow", "HTTP status 429: Slow down"},
        {500, KUBE_UNKNOWN, "{'message':'etcd'}", "etcd"},
    };
    struct server *server = *state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct probe probe;
        start(server, &probe, "a", KUBE_URGENT);
        const char *header = cases[i].status == 429 ? "Retry-After: 7\r\n" : "";
        exchange_reply_with(server_expect(server, "PATCH"), cases[i].status, header, cases[i].body);
        assert_int_equal(outcome(server, &probe), cases[i].outcome);
        assert_string_equal(probe.message, cases[i].message);
        assert_int_equal(probe.reply.retry_after, *header ? 7 * USEC_SECOND : 0);
    }
    assert_int_equal(server->connections.n, 1);
}

TEST(a_write_whose_reply_is_lost_is_unknown_and_not_sent_again)
{
    struct probe probe;
    start(*state, &probe, "a", KUBE_URGENT);
    exchange_reply(server_expect(*state, "PATCH"), 200, "{}");
    assert_int_equal(outcome(*state, &probe), KUBE_OK);

    start(*state, &probe, "b", KUBE_URGENT);
    exchange_close(server_expect(*state, "jobs/b"));
    assert_int_equal(outcome(*state, &probe), KUBE_UNKNOWN);
    server_expect_nothing(*state);
}

TEST(a_write_that_times_out_is_unknown)
{
    struct probe probe;
    start(*state, &probe, "a", KUBE_URGENT);
    probe.timeout = 300 * USEC_MS;
    server_expect(*state, "timeout=300ms");
    assert_int_equal(outcome(*state, &probe), KUBE_UNKNOWN);
}

TEST(changes_before_a_turn_cost_one_write_and_a_cancelled_writer_hears_nothing)
{
    struct server *server = *state;
    struct probe probe;
    start(server, &probe, "a", KUBE_STATUS);
    kube_writer_queue(server->client, &probe.writer, KUBE_STATUS);
    kube_writer_queue(server->client, &probe.writer, KUBE_URGENT);
    assert_int_equal(kube_client_waiting(server->client, KUBE_STATUS), 0);
    assert_int_equal(kube_client_waiting(server->client, KUBE_URGENT), 1);

    struct exchange *exchange = server_expect(server, "PATCH");
    kube_writer_cancel(server->client, &probe.writer);
    assert_int_equal(kube_client_in_flight(server->client), 1);
    exchange_reply(exchange, 200, "{}");
    TURN_UNTIL(server, !kube_client_in_flight(server->client));
    assert_int_equal(probe.composed, 1);
    assert_int_equal(probe.finished, 0);
}

TEST(an_urgent_write_passes_a_backlog_that_hangs)
{
    struct server *server = *state;
    struct probe backlog[2 * RATE_LIMITER_MAX_WINDOW], urgent;
    for (size_t i = 0; i < ARRAY_SIZE(backlog); i++) {
        start(server, &backlog[i], "later", i % 2 ? KUBE_CREATE : KUBE_STATUS);
    }
    server_expect(server, "later");
    for (size_t i = 1; i < kube_client_in_flight(server->client); i++) {
        server_expect(server, "later");
    }
    server_expect_nothing(server);
    start(server, &urgent, "urgent", KUBE_URGENT);
    server_expect(server, "urgent");
    for (size_t i = 0; i < ARRAY_SIZE(backlog); i++) {
        kube_writer_cancel(server->client, &backlog[i].writer);
    }
    kube_writer_cancel(server->client, &urgent.writer);
}

static bool
compose_then_pass_the_deadline(struct kube_writer *writer, struct kube_request *request)
{
    struct probe *probe = CONTAINER_OF(writer, struct probe, writer);
    kube_client_fence(probe->client, clock_monotonic());
    return compose(writer, request);
}

TEST(the_deadline_is_checked_again_just_before_sending)
{
    struct probe probe;
    start(*state, &probe, "a", KUBE_URGENT);
    probe.writer.ops = &(struct kube_writer_ops){compose_then_pass_the_deadline, finish};
    assert_int_equal(outcome(*state, &probe), KUBE_RETRY);
    server_expect_nothing(*state);
}

#define PLUGIN(script)                                                                             \
    "{exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, "   \
    "env: [{name: WHO, value: me}], args: [-c, '" script "']}}"

TEST(a_plugin_supplies_the_token_and_runs_again_after_a_401)
{
    struct server *server = server_create(PLUGIN(
        "echo $KUBERNETES_EXEC_INFO | sed \"s/}$/,\\\"status\\\":{\\\"token\\\":\\\"$WHO$$\\\"}}/\""));
    struct probe probe;
    char first[512] = "";
    for (bool renewed = false; !renewed;) {
        start(server, &probe, "a", KUBE_URGENT);
        struct exchange *exchange = server_expect(server, "Authorization: Bearer me");
        renewed = *first && !str_equal(first, exchange->head);
        snprintf(first, sizeof first, "%s", exchange->head);
        exchange_reply(exchange, 401, "");
        assert_int_equal(outcome(server, &probe), KUBE_RETRY);
    }
    server_destroy(server);
}

TEST(a_plugin_that_fails_says_why_to_whoever_waits)
{
    static const char *const cases[][2] = {
        {PLUGIN("exit 3"), "credential plugin sh: it exited with status 3"},
        {PLUGIN("echo hello"), "credential plugin sh: it did not print an ExecCredential in JSON"},
        {PLUGIN("exec yes"), "credential plugin sh: it printed more than 1 MiB"},
        {"{exec: {apiVersion: client.authentication.k8s.io/v1, command: /no/such, installHint: Get it}}",
         "credential plugin /no/such: No such file or directory. Get it"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct server *server = server_create(cases[i][0]);
        struct probe probe;
        start(server, &probe, "a", KUBE_URGENT);
        assert_int_equal(outcome(server, &probe), KUBE_RETRY);
        assert_string_equal(probe.message, cases[i][1]);
        server_destroy(server);
    }
}

TEST(the_token_of_a_killed_plugin_is_not_used_when_sigchld_is_ignored)
{
    signal(SIGCHLD, SIG_IGN);
    struct server *server = server_create(PLUGIN(
        "echo $KUBERNETES_EXEC_INFO | sed \"s/}$/,\\\"status\\\":{\\\"token\\\":\\\"t\\\"}}/\"; kill -9 $$"));
    struct probe probe;
    start(server, &probe, "a", KUBE_URGENT);
    assert_int_equal(outcome(server, &probe), KUBE_RETRY);
    assert_string_equal(probe.message, "credential plugin sh: it was ended by signal 9");
    server_destroy(server);
}

static void
count_gain(void *aux)
{
    ++*(int *) aux;
}

static void
count_loss(void *aux)
{
    --*(int *) aux;
}

/* Answers a write of the Lease with what was written. */
static void
store_lease(struct exchange *exchange)
{
    json_set(json_edit(exchange->body, "metadata"), "resourceVersion",
             json_add_string(NULL, NULL, "7"));
    char *text = json_to_string(exchange->body);
    exchange_reply(exchange, 200, text);
    free(text);
}

TEST(only_a_leader_writes_and_it_releases_after_its_last_write)
{
    struct server *server = *state;
    int leading = 0;
    struct lease_options options = {"system", "lock", 3 * USEC_HOUR, 2 * USEC_HOUR, USEC_HOUR};
    struct lease_ops ops = {count_gain, count_loss};
    struct lease *lease = lease_create(server->client, &options, &ops, &leading);
    struct probe fenced, exempt = {.writer = {.any_replica = true}, .name = "exempt"}, late;
    start(server, &fenced, "fenced", KUBE_URGENT);
    struct exchange *read =
        server_expect(server, "GET /apis/coordination.k8s.io/v1/namespaces/system/leases/lock");

    exempt.writer.ops = fenced.writer.ops;
    kube_writer_queue(server->client, &exempt.writer, KUBE_URGENT);
    exchange_reply(server_expect(server, "exempt"), 200, "{}");
    exchange_reply(read, 404, "{}");
    struct exchange *create = server_expect(server, "POST");
    assert_int_equal(json_int(create->body, "spec.leaseDurationSeconds", 0), 3 * 3600);
    assert_int_equal(fenced.composed, 0);
    store_lease(create);
    struct exchange *write = server_expect(server, "fenced");
    assert_int_equal(leading, 1);

    lease_release(lease);
    start(server, &late, "late", KUBE_URGENT);
    server_expect_nothing(server);
    exchange_reply(write, 200, "{}");
    struct exchange *release = server_expect(server, "leases/lock");
    assert_string_equal(json_string(release->body, "spec.holderIdentity"), "");
    assert_string_equal(json_string(release->body, "metadata.resourceVersion"), "7");
    store_lease(release);
    TURN_UNTIL(server, lease_is_released(lease));
    assert_int_equal(late.composed, 0);
    kube_writer_cancel(server->client, &late.writer);
    lease_destroy(lease);
}

static void
emit(struct event_sink *sink, const char *namespace, enum event_level level, const char *reason,
     int number)
{
    struct event_subject subject = {&jobs, namespace, "job", "uid"};
    event_emit(sink, &subject, level, reason, "note %d", number);
}

/* Accepts all that the sink has queued, and returns how many had 'reason'. */
static int
accept_events(struct server *server, const char *reason)
{
    int count = 0;
    while (kube_client_waiting(server->client, KUBE_EVENT) ||
           kube_client_in_flight(server->client)) {
        struct exchange *exchange = server_poll(server);
        if (exchange) {
            count += str_equal(json_string(exchange->body, "reason"), reason);
            exchange_reply(exchange, 201, "{}");
        }
    }
    return count;
}

TEST(a_repeated_event_is_written_only_if_something_came_between)
{
    struct server *server = *state;
    struct event_sink *sink = event_sink_create(server->client);
    const char *const story[] = {"Started", "Started", "Stopped", "Started"};
    for (size_t i = 0; i < ARRAY_SIZE(story); i++) {
        emit(sink, "team", EVENT_NOTABLE, story[i], 0);
    }
    assert_int_equal(accept_events(server, "Started"), 2);
    event_sink_destroy(sink);
}

TEST(routine_events_are_shed_and_notable_ones_are_not)
{
    struct server *server = *state;
    struct event_sink *sink = event_sink_create(server->client);
    for (int i = 0; i < 500; i++) {
        emit(sink, "team", EVENT_ROUTINE, "Routine", i);
    }
    assert_in_range(accept_events(server, "Routine"), 200, 300);
    for (int i = 0; i < 500; i++) {
        emit(sink, "team", EVENT_ROUTINE, "Routine", i);
        emit(sink, "team", EVENT_WARNING, "Notable", i);
    }
    assert_int_equal(accept_events(server, "Notable"), 500);
    event_sink_destroy(sink);
}

TEST(events_for_a_terminating_namespace_are_given_up)
{
    struct server *server = *state;
    struct event_sink *sink = event_sink_create(server->client);
    for (int i = 0; i < 50; i++) {
        emit(sink, "going", EVENT_NOTABLE, "Doomed", i);
    }
    emit(sink, "team", EVENT_NOTABLE, "Kept", 0);
    int tried = 0;
    for (struct exchange *exchange;
         !strstr((exchange = server_expect(server, "POST"))->head, "team"); tried++) {
        exchange_reply(exchange, 403, "{'details':{'causes':[{'reason':'NamespaceTerminating'}]}}");
    }
    assert_in_range(tried, 1, 4);
    event_sink_destroy(sink);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SERVER_TEST(a_name_cannot_leave_its_place_in_the_url),
        SERVER_TEST(each_answer_has_its_outcome_and_one_connection_serves_all),
        SERVER_TEST(a_write_whose_reply_is_lost_is_unknown_and_not_sent_again),
        SERVER_TEST(a_write_that_times_out_is_unknown),
        SERVER_TEST(changes_before_a_turn_cost_one_write_and_a_cancelled_writer_hears_nothing),
        SERVER_TEST(an_urgent_write_passes_a_backlog_that_hangs),
        SERVER_TEST(the_deadline_is_checked_again_just_before_sending),
        cmocka_unit_test(a_plugin_supplies_the_token_and_runs_again_after_a_401),
        cmocka_unit_test(a_plugin_that_fails_says_why_to_whoever_waits),
        cmocka_unit_test(the_token_of_a_killed_plugin_is_not_used_when_sigchld_is_ignored),
        SERVER_TEST(only_a_leader_writes_and_it_releases_after_its_last_write),
        SERVER_TEST(a_repeated_event_is_written_only_if_something_came_between),
        SERVER_TEST(routine_events_are_shed_and_notable_ones_are_not),
        SERVER_TEST(events_for_a_terminating_namespace_are_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
