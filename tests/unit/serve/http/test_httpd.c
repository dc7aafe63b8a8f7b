/* The server, on loopback, with libcurl as its client in the same thread. */
#include "unit/test.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "serve/certs/pki.h"
#include "serve/http/httpd.h"
#include "usher/base/clock.h"

#define MAX_BODY_SIZE 100000
#define MAX_CONNECTIONS 4

static struct loop *loop;
static struct httpd *server;

struct client {
    CURLM *multi;
    CURL *easy;
    const char *scheme;
    struct buf reply;
};

static void
tell_size(void *aux, const struct httpd_request *request, struct httpd_response *response)
{
    buf_printf(&response->body, "%s %s %zu", (const char *) aux, request->path, request->body_size);
}

static void
start(struct httpd_options options)
{
    char *error;
    options.host = "127.0.0.1";
    options.max_body_size = MAX_BODY_SIZE;
    options.max_connections = MAX(options.max_connections, MAX_CONNECTIONS);
    loop = loop_create();
    server = httpd_create(loop, &options, &error);
    assert_non_null(server);
    httpd_route(server, "GET", "/exact", tell_size, "exact");
    httpd_route(server, "POST", "/any/*", tell_size, "any");
}

static int
stop(void **state UNUSED)
{
    httpd_destroy(server);
    loop_destroy(loop);
    return 0;
}

static void
ignore_timer(struct timer *timer UNUSED)
{
}

static void
turn(void)
{
    struct timer tick = {.fire = ignore_timer};
    timer_start(loop, &tick, USEC_MS);
    loop_turn(loop);
    timer_cancel(loop, &tick);
}

static size_t
collect(char *bytes, size_t size, size_t n, void *reply)
{
    buf_add(reply, bytes, size * n);
    return size * n;
}

/* 'trusted' is NULL for plain HTTP. */
static struct client
client_open(const struct pki *trusted)
{
    struct client client = {curl_multi_init(), curl_easy_init(), trusted ? "https" : "http"};
    curl_easy_setopt(client.easy, CURLOPT_PROXY, "");
    curl_easy_setopt(client.easy, CURLOPT_IPRESOLVE, CURL_IPRESOLVE_V4);
    curl_easy_setopt(client.easy, CURLOPT_TIMEOUT, 30L);
    curl_easy_setopt(client.easy, CURLOPT_WRITEFUNCTION, collect);
    if (trusted) {
        struct curl_blob ca = {trusted->ca_bundle, strlen(trusted->ca_bundle), CURL_BLOB_COPY};
        curl_easy_setopt(client.easy, CURLOPT_CAINFO_BLOB, &ca);
    }
    return client;
}

static void
client_close(struct client *client)
{
    curl_easy_cleanup(client->easy);
    curl_multi_cleanup(client->multi);
    buf_destroy(&client->reply);
}

/* Posts 'size' bytes, or gets if that is 0.  Returns the status, or 0 if none came. */
static long
call(struct client *client, const char *path, long size)
{
    static char body[2 * MAX_BODY_SIZE];
    char url[100];
    snprintf(url, sizeof url, "%s://localhost:%u%s", client->scheme, httpd_port(server), path);
    buf_truncate(&client->reply, 0);
    curl_easy_setopt(client->easy, CURLOPT_URL, url);
    curl_easy_setopt(client->easy, CURLOPT_WRITEDATA, &client->reply);
    curl_easy_setopt(client->easy, CURLOPT_POSTFIELDSIZE, size);
    curl_easy_setopt(client->easy, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(client->easy, size ? CURLOPT_POST : CURLOPT_HTTPGET, 1L);

    curl_multi_add_handle(client->multi, client->easy);
    for (int running = 1; running; turn()) {
        curl_multi_perform(client->multi, &running);
    }
    curl_multi_remove_handle(client->multi, client->easy);
    long status;
    curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static long
call_once(const struct pki *trusted, long tls_versions)
{
    struct client client = client_open(trusted);
    curl_easy_setopt(client.easy, CURLOPT_SSLVERSION, tls_versions);
    curl_easy_setopt(client.easy, CURLOPT_SSL_CIPHER_LIST, "DEFAULT:@SECLEVEL=0");
    long status = call(&client, "/exact", 0);
    client_close(&client);
    return status;
}

static struct pki
serve_new_certificate(void)
{
    struct pki pki = {0};
    usec_t due;
    pki_renew(&pki, "localhost", clock_wall(), &due);
    assert_null(httpd_set_certificate(server, pki.certificate, pki.key));
    return pki;
}

TEST(routes_match_by_method_and_path_without_the_query)
{
    start((struct httpd_options){0});
    struct client client = client_open(NULL);
    assert_int_equal(call(&client, "/exact?timeout=10s", 0), 200);
    assert_string_equal(client.reply.data, "exact /exact 0");
    assert_int_equal(call(&client, "/any/thing", 7), 200);
    assert_string_equal(client.reply.data, "any /any/thing 7");
    assert_int_equal(call(&client, "/exactly", 0), 404);
    assert_int_equal(call(&client, "/any/thing", 0), 405);
    client_close(&client);
}

TEST(a_body_past_the_limit_is_refused_whether_or_not_its_size_is_announced)
{
    start((struct httpd_options){0});
    struct client client = client_open(NULL);
    assert_int_equal(call(&client, "/any/", MAX_BODY_SIZE + 1), 413);
    struct curl_slist *chunked = curl_slist_append(NULL, "Transfer-Encoding: chunked");
    curl_easy_setopt(client.easy, CURLOPT_HTTPHEADER, chunked);
    for (int i = 0; i < 10; i++) { /* More than the shared budget, if any of it leaked. */
        assert_int_equal(call(&client, "/any/", MAX_BODY_SIZE + 1), 413);
        assert_int_equal(call(&client, "/any/", MAX_BODY_SIZE), 200);
    }
    client_close(&client);
    curl_slist_free_all(chunked);
}

static int
dial(const char *text)
{
    struct sockaddr_in address = {AF_INET, htons(httpd_port(server)), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *) &address, sizeof address), 0);
    assert_int_equal(send(fd, text, strlen(text), 0), strlen(text));
    return fd;
}

/* The status of a request that names 'n' groups of 200 bytes, as the API server would. */
static long
call_with_groups(int n)
{
    struct curl_slist *headers = NULL;
    for (int i = 0; i < n; i++) {
        char *header = xasprintf("X-Remote-Group: %0200d", i);
        headers = curl_slist_append(headers, header);
        free(header);
    }
    struct client client = client_open(NULL);
    curl_easy_setopt(client.easy, CURLOPT_HTTPHEADER, headers);
    long status = call(&client, "/exact", 0);
    client_close(&client);
    curl_slist_free_all(headers);
    return status;
}

TEST(large_headers_are_taken_up_to_their_limit)
{
    start((struct httpd_options){.large_headers = true});
    assert_int_equal(call_with_groups(1700), 200);
    assert_int_equal(call_with_groups(1900), 431);
}

TEST(only_a_few_connections_with_room_for_large_headers_are_kept)
{
    struct client clients[12];
    start((struct httpd_options){.large_headers = true, .max_connections = 64});
    for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
        clients[i] = client_open(NULL);
        assert_int_equal(call(&clients[i], "/exact", 0), 200);
    }
    long n_new = 0;
    for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
        long connected;
        assert_int_equal(call(&clients[i], "/exact", 0), 200);
        curl_easy_getinfo(clients[i].easy, CURLINFO_NUM_CONNECTS, &connected);
        n_new += connected;
    }
    assert_int_equal(n_new, 4);
    for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
        client_close(&clients[i]);
    }
}

TEST(a_request_that_trickles_is_cut_off_at_its_deadline)
{
    start((struct httpd_options){.request_time = 50 * USEC_MS});
    static const char *const beginnings[] = {
        "GET /exact HTTP/1.1\r\nEndless: ",
        "POST /any/ HTTP/1.1\r\nContent-Length: 99999\r\n\r\n",
    };
    for (size_t i = 0; i < ARRAY_SIZE(beginnings); i++) {
        int fd = dial(beginnings[i]);
        for (int sent = 0; send(fd, "x", 1, 0) == 1; sent++) {
            assert_true(sent < 5000);
            usleep(1000);
            turn();
        }
        close(fd);
    }
}

TEST(unused_connections_make_way_for_a_new_client_and_displace_no_used_one)
{
    start((struct httpd_options){0});
    struct client regular = client_open(NULL);
    assert_int_equal(call(&regular, "/exact", 0), 200);
    int idle[25 * MAX_CONNECTIONS];
    for (size_t i = 0; i < ARRAY_SIZE(idle); i++) {
        idle[i] = dial("");
    }
    assert_int_equal(call_once(NULL, 0), 200);
    assert_int_equal(call(&regular, "/exact", 0), 200);
    long n_connects;
    curl_easy_getinfo(regular.easy, CURLINFO_NUM_CONNECTS, &n_connects);
    assert_int_equal(n_connects, 0);
    client_close(&regular);

    size_t n_open = 0;
    for (size_t i = 0; i < ARRAY_SIZE(idle); i++) {
        n_open += recv(idle[i], &(char){0}, 1, MSG_DONTWAIT) != 0;
        close(idle[i]);
    }
    assert_in_range(n_open, 1, MAX_CONNECTIONS);
}

/* Too long for the buffers of a socket. */
static void
reply_at_length(void *n_calls, const struct httpd_request *request,
                struct httpd_response *response UNUSED)
{
    struct buf json = {0};
    buf_printf(&json, "%*d", 32 << 20, ++*(int *) n_calls);
    httpd_reply_json(request, &json);
}

TEST(long_replies_that_nobody_reads_take_bounded_memory)
{
    int n_calls = 0;
    start((struct httpd_options){.max_unsent_size = 48 << 20});
    httpd_route(server, "GET", "/long", reply_at_length, &n_calls);
    int stalled = dial("GET /long HTTP/1.1\r\nHost: h\r\n\r\n");
    while (!n_calls) {
        turn();
    }
    struct client client = client_open(NULL);
    assert_int_equal(call(&client, "/long", 0), 429);
    assert_int_equal(call(&client, "/exact", 0), 200);
    close(stalled);
    while (httpd_is_busy(server)) {
        turn();
    }
    assert_int_equal(call(&client, "/long", 0), 200);
    client_close(&client);
}

TEST(a_port_that_is_taken_is_named)
{
    start((struct httpd_options){0});
    char *error;
    struct httpd_options options = {.host = "127.0.0.1", .port = httpd_port(server)};
    assert_null(httpd_create(loop, &options, &error));
    assert_non_null(strstr(error, "cannot listen on 127.0.0.1:"));
    assert_non_null(strstr(error, "in use"));
    free(error);
}

TEST(a_new_certificate_reaches_new_connections_and_spares_open_ones)
{
    start((struct httpd_options){.tls = true});
    struct pki first = serve_new_certificate();
    struct client open = client_open(&first);
    assert_int_equal(call(&open, "/exact", 0), 200);

    struct pki second = serve_new_certificate();
    assert_int_equal(call_once(&first, 0), 0);
    assert_int_equal(call_once(&second, 0), 200);
    assert_int_equal(call(&open, "/exact", 0), 200);

    char *error = httpd_set_certificate(server, first.certificate, second.key);
    assert_non_null(error);
    assert_int_equal(call_once(&second, 0), 200);
    free(error);
    client_close(&open);
    pki_destroy(&first);
    pki_destroy(&second);
}

TEST(tls_needs_a_certificate_and_at_least_version_1_2)
{
    start((struct httpd_options){.tls = true});
    struct pki pki = {0};
    usec_t due;
    pki_renew(&pki, "localhost", clock_wall(), &due);
    assert_int_equal(call_once(&pki, 0), 0);
    assert_null(httpd_set_certificate(server, pki.certificate, pki.key));
    assert_int_equal(call_once(&pki, CURL_SSLVERSION_TLSv1_0 | CURL_SSLVERSION_MAX_TLSv1_1), 0);
    assert_int_equal(call_once(&pki, CURL_SSLVERSION_MAX_TLSv1_2), 200);
    pki_destroy(&pki);
}

TEST(tls_can_be_held_to_version_1_3)
{
    start((struct httpd_options){.tls = true, .tls13_only = true});
    struct pki pki = serve_new_certificate();
    assert_int_equal(call_once(&pki, CURL_SSLVERSION_MAX_TLSv1_2), 0);
    assert_int_equal(call_once(&pki, 0), 200);
    pki_destroy(&pki);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(routes_match_by_method_and_path_without_the_query, stop),
        cmocka_unit_test_teardown(
            a_body_past_the_limit_is_refused_whether_or_not_its_size_is_announced, stop),
        cmocka_unit_test_teardown(large_headers_are_taken_up_to_their_limit, stop),
        cmocka_unit_test_teardown(only_a_few_connections_with_room_for_large_headers_are_kept,
                                  stop),
        cmocka_unit_test_teardown(a_request_that_trickles_is_cut_off_at_its_deadline, stop),
        cmocka_unit_test_teardown(
            unused_connections_make_way_for_a_new_client_and_displace_no_used_one, stop),
        cmocka_unit_test_teardown(long_replies_that_nobody_reads_take_bounded_memory, stop),
        cmocka_unit_test_teardown(a_port_that_is_taken_is_named, stop),
        cmocka_unit_test_teardown(a_new_certificate_reaches_new_connections_and_spares_open_ones,
                                  stop),
        cmocka_unit_test_teardown(tls_needs_a_certificate_and_at_least_version_1_2, stop),
        cmocka_unit_test_teardown(tls_can_be_held_to_version_1_3, stop),
    };
    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
