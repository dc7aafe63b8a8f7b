#include "usher/kube/list_reader.h"

#include <stdlib.h>

#include "client_private.h"
#include "json_scan.h"

#define DEFAULT_TIMEOUT (30 * USEC_SECOND)
#define METADATA_ONLY                                                                              \
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

struct list_reader {
    struct kube_reader reader;
    struct kube_list_request request;
    struct list_splitter splitter;
};

static void
received(struct kube_reader *reader, const char *bytes, size_t size)
{
    struct list_reader *list = CONTAINER_OF(reader, struct list_reader, reader);
    for (const char *end = bytes + size; list_splitter_next(&list->splitter, &bytes, end);) {
        list->request.item(list->request.aux, buf_string(&list->splitter.item));
    }
}

static void
finish(struct kube_reader *reader, const struct kube_reply *streamed)
{
    struct list_reader *list = CONTAINER_OF(reader, struct list_reader, reader);
    struct kube_reply reply = *streamed;
    cJSON *envelope = json_parse_string(list->splitter.envelope.data);
    if (reply.outcome == KUBE_OK && json_is_object(envelope)) {
        reply.body = envelope;
    } else if (reply.outcome == KUBE_OK) {
        reply.outcome = KUBE_UNKNOWN;
        reply.message = "the reply is not a whole JSON object";
    }
    list->request.finish(list->request.aux, &reply);
    json_free(envelope);
    list_splitter_reset(&list->splitter);
    buf_destroy(&reader->path);
    free(list);
}

void
kube_list_read(struct kube_client *client, const struct kube_list_request *request)
{
    struct list_reader *list = xmalloc(sizeof *list);
    *list = (struct list_reader){
        .reader.received = received,
        .reader.finish = finish,
        .reader.accept = request->metadata_only ? METADATA_ONLY : NULL,
        .reader.timeout = request->timeout ? request->timeout : DEFAULT_TIMEOUT,
        .request = *request,
    };
    buf_add_string(&list->reader.path, request->path);
    kube_reader_start(client, &list->reader);
}
