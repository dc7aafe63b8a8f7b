/* Replies of the API server: a list, on the first line, and then a watch.  However the bytes are
 * cut up, the callbacks must be the same. */
#include "fuzz.h"
#include "kube/reply.h"
#include "kube/stream.h"

const bool fuzz_takes_documents = false;

static void
note_list(void *trace)
{
    buf_add_char(trace, '|');
}

static void
note_object(void *trace, const cJSON *object)
{
    json_print(object, trace);
}

static void
play(const char *text, size_t size, size_t piece, struct buf *trace)
{
    static const struct informer_ops ops = {note_list, note_list, note_object, note_object};
    struct stream stream = {.kind = "Thing", .ops = &ops, .aux = trace};
    size_t list_size = strcspn(text, "\n");
    stream_begin_list(&stream);
    for (size_t at = 0; at < list_size; at += piece) {
        stream_list_bytes(&stream, text + at, MIN(piece, list_size - at));
    }
    bool whole = stream_end_page(&stream);
    stream_end_reply(&stream);
    if (whole) {
        stream_end_list(&stream);
        cJSON *status =
            json_parse_string("{\"metadata\":{\"name\":\"a\",\"resourceVersion\":\"7\"}}");
        stream_offer(&stream, status);
        json_free(status);
        status = NULL;
        for (size_t at = list_size + 1; at < size && !status; at += piece) {
            status = stream_watch_bytes(&stream, text + at, MIN(piece, size - at));
        }
        json_free(status);
        stream_end_reply(&stream);
    }
    stream_envelope_bytes(&stream, text, list_size);
    stream_envelope_version(&stream);
    stream_destroy(&stream);
}

void
fuzz_one(char *text, size_t size)
{
    struct buf at_once = {0}, in_pieces = {0}, body = {0};
    play(text, size, size + 1, &at_once);
    play(text, size, 1 + size % 7, &in_pieces);
    REQUIRE(str_equal(at_once.data, in_pieces.data));

    buf_add(&body, text, size);
    struct decoded_reply reply;
    struct http_result result = {.status = size % 2 ? 200 : 409, .sent = true, .body = &body};
    reply_init(&reply, &result, false);
    reply_destroy(&reply);
    buf_destroy(&body);
    buf_destroy(&in_pieces);
    buf_destroy(&at_once);
}
