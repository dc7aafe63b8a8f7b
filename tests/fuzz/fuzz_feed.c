/* Replies of the API server: a list, on the first line, and then a watch.  However the bytes are
 * cut up, the same must come of them. */
#include "fuzz.h"
#include "kube/feed.h"
#include "kube/reply.h"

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
    struct feed feed = {.kind = "Thing", .ops = &ops, .aux = trace};
    size_t list_size = strcspn(text, "\n");
    feed_begin_list(&feed);
    for (size_t at = 0; at < list_size; at += piece) {
        feed_list_bytes(&feed, text + at, MIN(piece, list_size - at));
    }
    bool whole = feed_end_page(&feed);
    feed_end_reply(&feed);
    if (whole) {
        feed_end_list(&feed);
        cJSON *status =
            json_parse_string("{\"metadata\":{\"name\":\"a\",\"resourceVersion\":\"7\"}}");
        feed_offer(&feed, status);
        json_free(status);
        status = NULL;
        for (size_t at = list_size + 1; at < size && !status; at += piece) {
            status = feed_watch_bytes(&feed, text + at, MIN(piece, size - at));
        }
        json_free(status);
        feed_end_reply(&feed);
    }
    feed_skim_bytes(&feed, text, list_size);
    feed_skimmed_version(&feed);
    feed_destroy(&feed);
}

void
fuzz_one(char *text, size_t size)
{
    struct buf at_once = {0}, in_pieces = {0}, body = {0};
    play(text, size, size + 1, &at_once);
    play(text, size, 1 + size % 7, &in_pieces);
    REQUIRE(str_equal(at_once.data, in_pieces.data));

    buf_add(&body, text, size);
    struct reply reply;
    struct http_result result = {.status = size % 2 ? 200 : 409, .sent = true, .body = &body};
    reply_init(&reply, &result, false);
    reply_destroy(&reply);
    buf_destroy(&body);
    buf_destroy(&in_pieces);
    buf_destroy(&at_once);
}
