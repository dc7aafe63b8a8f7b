#include "reply.h"

#include <string.h>

#include "json_scan.h"
#include "usher/base/clock.h"

#define MAX_QUOTED_SIZE 200

/* The API server passes on the refusal of etcd, or of its own etcd client, as an internal error. */
static bool
is_too_large(const cJSON *body)
{
    const char *message = str_or(json_string(body, "message"), "");
    return strstr(message, "etcdserver: request is too large") ||
           strstr(message, "trying to send message larger than max");
}

static enum kube_outcome
classify(const struct http_result *result, const cJSON *body, bool has_body)
{
    int status = result->status;
    if (!result->sent || status == 401 || status == 429) {
        return KUBE_RETRY;
    }
    if (result->error || status >= 500) {
        return is_too_large(body) ? KUBE_REFUSED : KUBE_UNKNOWN;
    }
    if (status < 300) {
        return has_body ? KUBE_OK : KUBE_UNKNOWN;
    }
    return status == 404   ? KUBE_NOT_FOUND
           : status == 409 ? KUBE_CONFLICT
           : status == 422 ? KUBE_INVALID
                           : KUBE_REFUSED;
}

static char *
explain(const struct http_result *result, const cJSON *body)
{
    const char *message = str_or(result->error, json_string(body, "message"));
    if (message && *message) {
        return xstrdup(message);
    }
    if (result->status < 300) {
        return xstrdup("the reply is not a JSON object");
    }
    /* Priority and fairness, and proxies, answer in plain text. */
    const char *text = buf_string(result->body);
    size_t length = MIN(utf8_prefix_length(text, MAX_QUOTED_SIZE), strcspn(text, "\r\n"));
    return xasprintf("HTTP status %d%s%.*s", result->status, length ? ": " : "", (int) length,
                     text);
}

void
reply_init(struct decoded_reply *reply, const struct http_result *result, bool streamed)
{
    *reply = (struct decoded_reply){0};
    struct buf *text = result->body;
    if (text->length && !result->error) {
        scan_metadata((struct slice){text->data, text->data + text->length});
        reply->body = json_parse(text->data, text->length, NULL);
    }
    enum kube_outcome outcome =
        classify(result, reply->body, streamed || json_is_object(reply->body));
    reply->message = outcome == KUBE_OK ? NULL : explain(result, reply->body);
    reply->public = (struct kube_reply){
        .outcome = outcome,
        .status = result->status,
        .unauthenticated = result->status == 401 || result->lacks_credentials,
        .body = reply->body,
        .message = reply->message,
        .retry_after = result->retry_after,
    };
}

void
reply_destroy(struct decoded_reply *reply)
{
    json_free(reply->body);
    free(reply->message);
}

bool
kube_reply_has_cause(const struct kube_reply *reply, const char *reason)
{
    return json_find(json_get(reply->body, "details.causes"), "reason", reason) != NULL;
}

const struct retry_policy kube_retry_policy = {50 * USEC_MS, 30 * USEC_SECOND, .factor = 2,
                                               .jitter_percent = 25};

usec_t
kube_retry_later(struct retry *retry, const struct kube_reply *reply)
{
    return retry_fail(retry, &kube_retry_policy, clock_monotonic(), reply ? reply->retry_after : 0);
}
