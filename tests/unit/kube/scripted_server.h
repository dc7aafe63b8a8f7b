/* scripted_server.h: a client, and an HTTP server on its loop that answers as a test tells it to.
 *
 * It gives the replies that a real API server cannot be made to give on demand. */
#pragma once

#include "usher/base/vec.h"
#include "usher/kube/client.h"

/* A connection, and the last request on it. */
struct exchange {
    int fd; /* -1 once closed. */
    struct buf input;
    char *head; /* The request line and the headers. */
    cJSON *body;
    bool streaming;
};

struct server {
    struct loop *loop;
    struct kube_client *client;
    int listener;
    VEC(struct exchange *) connections;
};

/* 'user' is the kubeconfig's entry, in YAML's flow style. */
struct server *server_create(const char *user);
void server_destroy(struct server *server);

/* cmocka fixtures, for a user with a token. */
int server_setup(void **state);
int server_teardown(void **state);
#define SERVER_TEST(name) cmocka_unit_test_setup_teardown(name, server_setup, server_teardown)

/* Turns the loop once, briefly.  Fails the test once it has taken far too long. */
void server_turn(struct server *server);
#define TURN_UNTIL(server, condition)                                                              \
    while (!(condition)) {                                                                         \
        server_turn(server);                                                                       \
    }

/* Returns a request that has come, or turns the loop and returns NULL. */
struct exchange *server_poll(struct server *server);
/* Waits for the next request, and asserts that its head contains 'expected'. */
struct exchange *server_expect(struct server *server, const char *expected);
/* Asserts that no request comes for a few turns. */
void server_expect_nothing(struct server *server);

/* In 'text', single quotes stand for double ones.  'headers' may be "". */
void exchange_reply(struct exchange *exchange, int status, const char *text);
void exchange_reply_with(struct exchange *exchange, int status, const char *headers,
                         const char *text);
/* Sends the next piece of a 200 reply.  An empty one ends it. */
void exchange_stream(struct exchange *exchange, const char *text);
void exchange_close(struct exchange *exchange);

/* A copy of 'text' with double quotes for single ones. */
char *requote(const char *text);
