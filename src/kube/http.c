#include "http.h"

#include <string.h>
#include <sys/epoll.h>

#include "sockets.h"
#include "transport.h"
#include "usher/base/clock.h"
#include "usher/base/list.h"

#define MAX_REPLY_SIZE ((size_t) 32 << 20)
#define LARGE_HEADERS_SIZE 15000 /* Nearly what libcurl sends in one write. */
#define MAX_RETRY_AFTER_SECONDS 60
#define MAX_CONNECTIONS_KEPT 128L
#define MAX_SPARE_CALLS 8

struct http {
    struct loop *loop;
    struct credentials *credentials;
    struct transport transport;
    CURLM *multi;
    struct sockets sockets;
    struct timer timer;
    struct list deliveries;         /* Calls with bytes or a result for their owners. */
    VEC(struct http_call *) spares; /* Ended calls, kept for their handles. */
};

struct http_call {
    struct http *http;
    CURL *easy;
    unsigned generation; /* Of the credentials that 'easy' was set up with. */

    struct http_request request;
    struct curl_slist *headers;
    struct list link; /* In 'news'. */
    struct buf reply;
    bool is_read, sent, ended;
    CURLcode code;
    const char *refusal;     /* Why this module aborted the call, or NULL. */
    char *credentials_error; /* Why the call was not begun, or NULL. */
    char error[CURL_ERROR_SIZE];
};

static void
queue_delivery(struct http_call *call)
{
    if (!list_is_linked(&call->link)) {
        list_append(&call->http->deliveries, &call->link);
    }
}

static int
status_of(const struct http_call *call)
{
    long status = 0;
    if (call->sent) {
        curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
    }
    return (int) status;
}

static bool
is_streaming(const struct http_call *call)
{
    return call->request.received && status_of(call) == 200;
}

static size_t
on_bytes(char *bytes, size_t one UNUSED, size_t size, void *aux)
{
    struct http_call *call = aux;
    if (call->reply.length + size > MAX_REPLY_SIZE) {
        call->refusal = "the reply is larger than 32 MiB";
        return 0;
    }
    buf_add(&call->reply, bytes, size);
    if (is_streaming(call)) {
        queue_delivery(call);
    }
    return size;
}

/* libcurl calls this each time it has a connection and is about to send the request. */
static int
on_connected(void *aux, char *remote UNUSED, char *local UNUSED, int remote_port UNUSED,
             int local_port UNUSED)
{
    struct http_call *call = aux;
    if (call->sent && !call->is_read) {
        /* libcurl is about to resend a write whose connection closed without a reply.  If the first
         * attempt took effect, the second would fail and suggest that it had not. */
        call->refusal = "the connection closed before a reply came";
    } else if (call->request.send_by && clock_monotonic() >= *call->request.send_by) {
        call->refusal = "not sent, because this process no longer leads";
    } else {
        call->sent = true;
        return CURL_PREREQFUNC_OK;
    }
    return CURL_PREREQFUNC_ABORT;
}

static void
free_call(struct http_call *call)
{
    curl_easy_cleanup(call->easy);
    free(call);
}

static struct http_call *
obtain_call(struct http *http)
{
    while (http->spares.n) {
        struct http_call *call = http->spares.items[--http->spares.n];
        if (call->generation == http->credentials->generation) {
            *call = (struct http_call){http, call->easy, .generation = call->generation};
            return call;
        }
        free_call(call);
    }
    struct http_call *call = xmalloc(sizeof *call);
    CURL *easy = transport_new_handle(&http->transport, &http->credentials->access);
    *call = (struct http_call){http, easy, .generation = http->credentials->generation};
    sockets_serve_easy(&http->sockets, easy);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->error);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, call);
    return call;
}

void
http_cancel(struct http_call *call)
{
    struct http *http = call->http;
    curl_multi_remove_handle(http->multi, call->easy);
    list_remove(&call->link);
    curl_slist_free_all(call->headers);
    buf_destroy(&call->request.body);
    buf_destroy(&call->reply);
    free(call->credentials_error);
    if (http->spares.n < MAX_SPARE_CALLS) {
        VEC_PUSH(&http->spares, call);
    } else {
        free_call(call);
    }
}

static void
add_header(struct http_call *call, const char *start, const char *value)
{
    struct buf line = {0};
    buf_add_string(&line, start);
    buf_add_string(&line, value);
    call->headers = curl_slist_append(call->headers, line.data);
    buf_destroy(&line);
}

static void
add_headers(struct http_call *call)
{
    const struct access *access = &call->http->credentials->access;
    const char *token = access->materials[MATERIAL_TOKEN].text;
    if (token && call->http->transport.may_authenticate) {
        add_header(call, "Authorization: Bearer ", token);
    } else if (access->basic && call->http->transport.may_authenticate) {
        add_header(call, "Authorization: Basic ", access->basic);
    }
    if (call->http->transport.host) {
        add_header(call, "Host: ", call->http->transport.host);
    }
    VEC_FOR_EACH (header, &access->headers) {
        add_header(call, *header, "");
    }
    add_header(call, "Accept: ", str_or(call->request.accept, "application/json"));
    if (call->request.content_type) {
        add_header(call, "Content-Type: ", call->request.content_type);
        add_header(call, "Expect:", ""); /* Otherwise a large body waits a round trip. */
    }
}

static bool
has_large_headers(const struct http_call *call)
{
    size_t size = strlen(call->request.path);
    for (const struct curl_slist *header = call->headers; header; header = header->next) {
        size += strlen(header->data);
    }
    return size > LARGE_HEADERS_SIZE;
}

static size_t
read_nothing(char *bytes UNUSED, size_t one UNUSED, size_t size UNUSED, void *aux UNUSED)
{
    return 0;
}

/* If a request has no body, libcurl 7.88 stops sending its headers after two writes, which is too
 * soon for a token that lists many groups.  An upload of unknown size is sent to its end, and
 * without these headers an empty one looks the same to the server. */
static void
set_empty_upload(struct http_call *call)
{
    curl_easy_setopt(call->easy, CURLOPT_POSTFIELDS, NULL);
    curl_easy_setopt(call->easy, CURLOPT_POSTFIELDSIZE, -1L);
    curl_easy_setopt(call->easy, CURLOPT_READFUNCTION, read_nothing);
    for (const char *const *name = STRINGS("Content-Type", "Transfer-Encoding", "Expect"); *name;
         name++) {
        add_header(call, *name, ":");
    }
}

static void
set_request(struct http_call *call)
{
    const struct http_request *request = &call->request;
    struct buf url = {0};
    buf_add_string(&url, call->http->transport.url);
    buf_add_string(&url, request->path);
    curl_easy_setopt(call->easy, CURLOPT_URL, url.data);
    buf_destroy(&url);
    add_headers(call);

    if (request->content_type) {
        curl_easy_setopt(call->easy, CURLOPT_POSTFIELDSIZE, (long) request->body.length);
        curl_easy_setopt(call->easy, CURLOPT_POSTFIELDS, buf_string(&request->body));
    } else if (has_large_headers(call)) {
        set_empty_upload(call);
    } else {
        curl_easy_setopt(call->easy, CURLOPT_HTTPGET, 1L);
    }
    curl_easy_setopt(call->easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(call->easy, CURLOPT_TIMEOUT_MS, (long) MAX(request->timeout / USEC_MS, 1));
    curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->headers);
}

struct http_call *
http_start(struct http *http, const struct http_request *request)
{
    struct http_call *call = obtain_call(http);
    call->request = *request;
    call->is_read = str_equal(request->method, "GET");
    if (http->credentials->error) {
        call->credentials_error = xstrdup(http->credentials->error);
    } else {
        set_request(call);
        if (!curl_multi_add_handle(http->multi, call->easy)) {
            return call;
        }
    }
    call->code = CURLE_FAILED_INIT;
    call->ended = true;
    queue_delivery(call);
    return call;
}

static bool
is_tls_failure(CURLcode code)
{
    /* In TLS 1.3 a client learns that its certificate was refused only when it reads. */
    return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CONNECT_ERROR ||
           code == CURLE_SSL_CERTPROBLEM || code == CURLE_SSL_CACERT_BADFILE ||
           code == CURLE_RECV_ERROR;
}

static void
finish(struct http_call *call)
{
    char *error = NULL;
    struct buf body = call->reply;
    struct http_result result = {.status = status_of(call), .sent = call->sent, .body = &body};
    if (call->code) {
        const char *cause = *call->error ? call->error : curl_easy_strerror(call->code);
        error = xstrdup(str_or(call->credentials_error, str_or(call->refusal, cause)));
        result.error = error;
        result.lacks_credentials = call->credentials_error != NULL;
    }
    if (result.status >= 400) {
        curl_off_t seconds = 0;
        curl_easy_getinfo(call->easy, CURLINFO_RETRY_AFTER, &seconds);
        result.retry_after = MAX(0, MIN(seconds, MAX_RETRY_AFTER_SECONDS)) * USEC_SECOND;
    }
    if (result.status == 401 || is_tls_failure(call->code)) {
        credentials_refused(call->http->credentials, call->generation, result.status == 401);
    }

    struct http_request request = call->request;
    call->reply = (struct buf){0};
    http_cancel(call);
    request.done(request.aux, &result);
    buf_destroy(&body);
    free(error);
}

static void
deliver(struct http_call *call)
{
    if (!call->reply.length || !is_streaming(call)) {
        finish(call);
        return;
    }
    /* The owner may cancel the call, so it must not be touched afterwards. */
    struct buf piece = call->reply;
    call->reply = (struct buf){0};
    if (call->ended) {
        queue_delivery(call);
    }
    call->request.received(call->request.aux, piece.data, piece.length);
    buf_destroy(&piece);
}

static void
drive(struct http *http, curl_socket_t fd, int events)
{
    int count;
    curl_multi_socket_action(http->multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(http->multi, &count));) {
        char *aux;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &aux);
        struct http_call *call = (void *) aux;
        call->code = message->data.result;
        call->ended = true;
        queue_delivery(call);
    }
    for (struct list *link; (link = list_pop(&http->deliveries));) {
        deliver(CONTAINER_OF(link, struct http_call, link));
    }
}

void
http_flush(struct http *http)
{
    drive(http, CURL_SOCKET_TIMEOUT, 0);
}

static void
timer_fired(struct timer *timer)
{
    struct http *http = CONTAINER_OF(timer, struct http, timer);
    http_flush(http);

    /* libcurl does not call on_timeout() again for the same deadline, even if this fired early. */
    long ms = -1;
    if (!timer_is_armed(timer) && !curl_multi_timeout(http->multi, &ms) && ms >= 0) {
        timer_start(http->loop, timer, ms * USEC_MS);
    }
}

static void
socket_ready(void *aux, int fd, uint32_t events)
{
    drive(aux, fd,
          (events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
              (events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
              (events & EPOLLERR ? CURL_CSELECT_IN | CURL_CSELECT_OUT : 0));
}

static int
on_timeout(CURLM *multi UNUSED, long ms, void *aux)
{
    struct http *http = aux;
    timer_start(http->loop, &http->timer, ms < 0 ? USEC_NEVER : ms * USEC_MS);
    return 0;
}

struct http *
http_create(struct loop *loop, struct credentials *credentials, char **error)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT)) {
        *error = xstrdup("cannot initialise libcurl");
        return NULL;
    }
    struct http *http = xcalloc(1, sizeof *http);
    http->loop = loop;
    http->credentials = credentials;
    http->timer.fire = timer_fired;
    list_init(&http->deliveries);
    http->multi = curl_multi_init();
    http->sockets = (struct sockets){.loop = loop, .ready = socket_ready, .aux = http};
    sockets_serve_multi(&http->sockets, http->multi);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, on_timeout);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_PIPELINING, (long) CURLPIPE_NOTHING);
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, MAX_CONNECTIONS_KEPT);

    char *problem = transport_init(&http->transport, &credentials->access);
    if (problem) {
        *error = problem;
        http_destroy(http);
        return NULL;
    }
    return http;
}

void
http_destroy(struct http *http)
{
    if (http) {
        VEC_DESTROY_WITH(&http->spares, free_call);
        curl_multi_cleanup(http->multi);
        timer_cancel(http->loop, &http->timer);
        sockets_destroy(&http->sockets);
        transport_destroy(&http->transport);
        free(http);
        curl_global_cleanup();
    }
}
