/* list_reader.h: one GET of a list that may be too long to hold as a JSON tree. */
#pragma once

#include "usher/kube/client.h"

struct kube_list_request {
    const char *path;
    bool metadata_only; /* Asks the API server to leave out the rest of each object. */
    usec_t timeout;     /* 0 for 30 s. */

    /* Gets the JSON text of each object in "items", as it arrives. */
    void (*item)(void *aux, const char *text);

    /* Called once, last.  With KUBE_OK, the body is the list with no "items" in it. */
    void (*finish)(void *aux, const struct kube_reply *reply);
    void *aux;
};

/* The request cannot be cancelled, so 'client' must last until 'finish' is called. */
void kube_list_read(struct kube_client *client, const struct kube_list_request *request);
