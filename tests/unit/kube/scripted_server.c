#include "scripted_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "unit/test.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define PATIENCE (30 * USEC_SECOND)
#define QUIET_TURNS 20

static usec_t give_up_at;

char *
requote(const char *text)
{
    char *copy = xstrdup(text);
    for (char *quote = copy; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    return copy;
}

static int
listen_on_loopback(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    assert_int_equal(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), 0);
    assert_int_equal(bind(fd, (struct sockaddr *) &address, size), 0);
    assert_int_equal(listen(fd, 128), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *) &address, &size), 0);
    *port = ntohs(address.sin_port);
    return fd;
}

struct server *
server_create(const char *user)
{
    assert_true(log_set_level("error"));
    give_up_at = clock_monotonic() + PATIENCE;
    struct server *server = xcalloc(1, sizeof *server);
    int port;
    server->listener = listen_on_loopback(&port);
    server->loop = loop_create();

    char path[] = "/tmp/usher-kubeconfig-XXXXXX", *error;
    int fd = mkstemp(path);
    dprintf(fd,
            "current-context: x\ncontexts: [{name: x, context: {cluster: x, user: x}}]\n"
            "clusters: [{name: x, cluster: {server: 'http://127.0.0.1:%d'}}]\n"
            "users: [{name: x, user: %s}]\n",
            port, user);
    close(fd);
    struct kube_options options = {.kubeconfig = path, .qps = -1};
    server->client = kube_client_create(server->loop, &options, &error);
    unlink(path);
    assert_string_equal(str_or(error, ""), "");
    return server;
}

void
server_destroy(struct server *server)
{
    kube_client_destroy(server->client);
    loop_destroy(server->loop);
    close(server->listener);
    VEC_FOR_EACH (each, &server->connections) {
        exchange_close(*each);
        buf_destroy(&(*each)->input);
        free((*each)->head);
        json_free((*each)->body);
        free(*each);
    }
    VEC_DESTROY(&server->connections);
    free(server);
}

int
server_setup(void **state)
{
    *state = server_create("{token: secret}");
    return 0;
}

int
server_teardown(void **state)
{
    server_destroy(*state);
    return 0;
}

static void
ignore(struct timer *timer UNUSED)
{
}

void
server_turn(struct server *server)
{
    assert_true(clock_monotonic() < give_up_at);
    struct timer timer = {.fire = ignore};
    timer_start(server->loop, &timer, USEC_MS / 2);
    loop_turn(server->loop);
    timer_cancel(server->loop, &timer);
}

static bool
read_request(struct exchange *exchange)
{
    char block[4096];
    for (ssize_t n;
         exchange->fd >= 0 && (n = recv(exchange->fd, block, sizeof block, MSG_DONTWAIT)) > 0;) {
        buf_add(&exchange->input, block, (size_t) n);
    }
    const char *text = buf_string(&exchange->input), *end = strstr(text, "\r\n\r\n");
    const char *length = strstr(text, "Content-Length: ");
    size_t size = length ? strtoul(strchr(length, ' '), NULL, 10) : 0;
    if (!end || strlen(end + 4) < size) {
        return false;
    }
    free(exchange->head);
    json_free(exchange->body);
    exchange->head = xstrndup(text, (size_t) (end - text) + 2);
    exchange->body = json_parse(end + 4, size, NULL);
    exchange->streaming = false;
    buf_truncate(&exchange->input, 0);
    return true;
}

struct exchange *
server_poll(struct server *server)
{
    for (int fd; (fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        struct exchange *exchange = xcalloc(1, sizeof *exchange);
        exchange->fd = fd;
        VEC_PUSH(&server->connections, exchange);
    }
    VEC_FOR_EACH (each, &server->connections) {
        if (read_request(*each)) {
            return *each;
        }
    }
    server_turn(server);
    return NULL;
}

struct exchange *
server_expect(struct server *server, const char *expected)
{
    struct exchange *exchange = NULL;
    while (!exchange) {
        exchange = server_poll(server);
    }
    if (!strstr(exchange->head, expected)) {
        fail_msg("expected %s in:\n%s", expected, exchange->head);
    }
    return exchange;
}

void
server_expect_nothing(struct server *server)
{
    for (int i = 0; i < QUIET_TURNS; i++) {
        struct exchange *exchange = server_poll(server);
        assert_string_equal(exchange ? exchange->head : "", "");
    }
}

/* Takes 'text'. */
static void
transmit(struct exchange *exchange, char *text)
{
    char *requoted = requote(text);
    assert_int_equal(send(exchange->fd, requoted, strlen(text), MSG_NOSIGNAL), strlen(text));
    free(requoted);
    free(text);
}

void
exchange_reply_with(struct exchange *exchange, int status, const char *headers, const char *text)
{
    transmit(exchange, xasprintf("HTTP/1.1 %d X\r\n%sContent-Length: %zu\r\n\r\n%s", status,
                                 headers, strlen(text), text));
}

void
exchange_reply(struct exchange *exchange, int status, const char *text)
{
    exchange_reply_with(exchange, status, "", text);
}

void
exchange_stream(struct exchange *exchange, const char *text)
{
    const char *head =
        exchange->streaming ? "" : "HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n";
    exchange->streaming = true;
    transmit(exchange, xasprintf("%s%zx\r\n%s\r\n", head, strlen(text), text));
}

void
exchange_close(struct exchange *exchange)
{
    if (exchange->fd >= 0) {
        close(exchange->fd);
        exchange->fd = -1;
    }
}
