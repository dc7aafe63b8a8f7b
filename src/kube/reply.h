/* reply.h: what an HTTP result means to the owner of a request. */
#pragma once

#include "http.h"
#include "usher/kube/client.h"

struct decoded_reply {
    struct kube_reply public;
    cJSON *body;
    char *message;
};

/* A 'streamed' success has no body. */
void reply_init(struct decoded_reply *reply, const struct http_result *result, bool streamed);
void reply_destroy(struct decoded_reply *reply);
