/* http.h: HTTP exchanges with the API server or an OIDC issuer, on libcurl and the event loop.
 *
 * Every request starts at once, on a kept connection if one is free.  Callbacks come from the loop
 * or from http_flush(), never from inside libcurl, so they may start and cancel calls. */
#pragma once

#include "credentials.h"

struct http;
struct http_call;

struct http_result {
    const char *error;      /* NULL if a whole reply came. */
    int status;             /* 0 if no reply came. */
    bool sent;              /* Whether the server may have seen the request. */
    bool lacks_credentials; /* Whether 'error' is why no credentials could be fetched. */
    struct buf *body;       /* The callback may change it. */
    usec_t retry_after;
};

struct http_request {
    const char *method, *path;
    const char *accept;       /* NULL for JSON. */
    const char *content_type; /* NULL if there is no body. */
    struct buf body;          /* Taken. */
    usec_t timeout;
    const usec_t *send_by; /* If not NULL, the request is not sent after this time. */

    /* If not NULL, gets the body of a 200 reply piece by piece, and 'done' gets none of it. */
    void (*received)(void *aux, const char *bytes, size_t size);
    /* The http_call no longer exists when this is called. */
    void (*done)(void *aux, const struct http_result *result);
    void *aux;
};

/* 'credentials' outlives it.  On failure returns NULL and a message that the caller frees. */
struct http *http_create(struct loop *loop, struct credentials *credentials, char **error);
/* Every call must have ended or been cancelled. */
void http_destroy(struct http *http);

struct http_call *http_start(struct http *http, const struct http_request *request);
void http_cancel(struct http_call *call);

/* Has libcurl begin the calls that were started.  Call it after a run of http_start(). */
void http_flush(struct http *http);
