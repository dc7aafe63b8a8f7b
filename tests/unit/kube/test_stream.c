/* From the bytes of lists and watches, and from early replies, to callbacks in order. */
#include <inttypes.h>
#include <string.h>

#include "kube/stream.h"
#include "scripted_server.h"
#include "unit/test.h"

#define OBJECT(name, version) "{'metadata':{'name':'" name "','resourceVersion':'" #version "'}}"
#define EVENT(type, object) "{'type':'" type "','object':" object "}\n"

static struct buf trace;

static void
listing(void *aux UNUSED)
{
    buf_add_char(&trace, '[');
}

static void
listed(void *aux UNUSED)
{
    buf_add_char(&trace, ']');
}

static void
changed(void *aux UNUSED, const cJSON *object)
{
    assert_null(json_get(object, "metadata.managedFields"));
    buf_printf(&trace, "+%s%" PRIu64 "%s", json_string(object, "metadata.name"),
               kube_version(object),
               str_or(json_string(object, "spec.metadata.managedFields"), ""));
}

static void
deleted(void *aux UNUSED, const cJSON *object)
{
    buf_printf(&trace, "-%s%" PRIu64, json_string(object, "metadata.name"), kube_version(object));
}

static const struct informer_ops ops = {listing, listed, changed, deleted};
static struct stream stream;

static int
reset(void **state UNUSED)
{
    stream_destroy(&stream);
    buf_destroy(&trace);
    stream = (struct stream){.kind = "Thing", .ops = &ops};
    return 0;
}

static void
list_bytes(const char *text)
{
    char *json = requote(text);
    stream_list_bytes(&stream, json, strlen(json));
    free(json);
}

static void
end_list(void)
{
    assert_true(stream_end_page(&stream));
    stream_end_list(&stream);
    stream_end_reply(&stream);
}

static void
sync_at_ten(void)
{
    stream_begin_list(&stream);
    list_bytes("{'metadata':{'resourceVersion':'10'},'items':null}");
    end_list();
    buf_truncate(&trace, 0);
}

static void
watch(const char *text)
{
    char *json = requote(text);
    assert_null(stream_watch_bytes(&stream, json, strlen(json)));
    free(json);
}

static void
offer(const char *text)
{
    char *json = requote(text);
    cJSON *object = json_parse_string(json);
    stream_offer(&stream, object);
    json_free(object);
    free(json);
}

/* An object that could mislead a scanner: it has brackets, escapes and keys in odd places. */
#define TRICKY(version)                                                                                 \
    "{'spec':{'metadata':{'name':'x','managedFields':'!'},'s':'}]\\'{\\\\'},'n':-1.5e3 , 'metadata' : " \
    "{'annotations':{'resourceVersion':'1','a':'\\'name\\':'},'managedFields':[{'f:]':{}}],"            \
    "'name':'a','resourceVersion':'" #version "'}}"

TEST(it_does_not_matter_where_the_bytes_are_split)
{
    char *list = requote("{'kind':'[{', 'items': [" TRICKY(4) " ,\n" OBJECT(
        "b", 5) "],'metadata':{'resourceVersion':'10'}}");
    char *events = requote(
        EVENT("MODIFIED", TRICKY(11)) "\r\n{'object':" OBJECT("b", 12) ",'type':'DELETED'}\r\n");
    for (size_t step = 1; step < strlen(list); step++) {
        stream_begin_list(&stream);
        for (size_t i = 0; i < strlen(list); i += step) {
            stream_list_bytes(&stream, list + i, MIN(step, strlen(list) - i));
        }
        end_list();
        for (size_t i = 0; i < strlen(events); i += step) {
            assert_null(stream_watch_bytes(&stream, events + i, MIN(step, strlen(events) - i)));
        }
        assert_string_equal(trace.data, "[+a4!+b5]+a11!-b12");
        reset(NULL);
    }
    free(list);
    free(events);
}

TEST(an_early_reply_supersedes_watch_events_up_to_its_version)
{
    sync_at_ten();
    offer(OBJECT("a", 9));
    offer(OBJECT("a", 13));
    offer(OBJECT("a", 12));
    watch(EVENT("DELETED", OBJECT("a", 11)) EVENT("ADDED", OBJECT("a", 12))
              EVENT("MODIFIED", OBJECT("a", 13)) EVENT("DELETED", OBJECT("a", 14)));
    offer(OBJECT("a", 13));
    assert_string_equal(trace.data, "+a13-a14");
    assert_int_equal(table_count(&stream.early_replies.by_name), 0);
}

TEST(an_early_reply_hides_neither_a_deletion_at_its_version_nor_a_namesake)
{
    sync_at_ten();
    offer(OBJECT("a", 12));
    watch(EVENT("ADDED", "{'metadata':{'namespace':'other','name':'a','resourceVersion':'11'}}")
              EVENT("DELETED", OBJECT("a", 12)));
    assert_string_equal(trace.data, "+a12+a11-a12");
}

TEST(during_a_list_an_early_reply_waits_and_counts_only_if_newer)
{
    stream_begin_list(&stream);
    offer(OBJECT("a", 12));
    offer(OBJECT("gone", 8));
    list_bytes("{'metadata':{'resourceVersion':'10'},'items':[" OBJECT("a", 7) "]}");
    end_list();
    watch(EVENT("MODIFIED", OBJECT("a", 11)) EVENT("MODIFIED", OBJECT("a", 12)));
    assert_string_equal(trace.data, "[+a7+a12]");
}

TEST(an_object_nested_too_deeply_affects_itself_only)
{
    struct buf deep = {0};
    buf_add_string(&deep, "{'metadata':{'name':'deep','resourceVersion':'11'},'spec':");
    for (int i = 0; i < 4000; i++) {
        buf_add_char(&deep, i < 2000 ? '[' : ']');
    }
    char *list = xasprintf("{'metadata':{'resourceVersion':'10'},'items':[%s}," OBJECT("a", 1) "]}",
                           deep.data);
    char *events =
        xasprintf(EVENT("MODIFIED", "%s}") EVENT("DELETED", "%s}") EVENT("ADDED", OBJECT("b", 12)),
                  deep.data, deep.data);
    stream_begin_list(&stream);
    list_bytes(list);
    end_list();
    watch(events);
    assert_string_equal(trace.data, "[+a1]-deep11+b12");
    free(list);
    free(events);
    buf_destroy(&deep);
}

TEST(an_endless_item_or_event_is_cut_off)
{
    static char block[1 << 20];
    memset(block, 'x', sizeof block);
    stream_begin_list(&stream);
    list_bytes("{'metadata':{'resourceVersion':'10'},'items':[{'spec':'");
    for (size_t size = 0; size <= SCAN_MAX_SIZE; size += sizeof block) {
        stream_list_bytes(&stream, block, sizeof block);
    }
    assert_true(stream.splitter.item.length <= SCAN_MAX_SIZE);
    list_bytes("'}," OBJECT("a", 1) "]}");
    end_list();
    assert_string_equal(trace.data, "[+a1]");

    cJSON *status = NULL;
    for (size_t size = 0; size <= SCAN_MAX_SIZE; size += sizeof block) {
        status = stream_watch_bytes(&stream, block, sizeof block);
    }
    assert_int_equal(json_int(status, "code", 0), 410);
    json_free(status);
}

/* The sanitizers check the bounds.  Whatever still parses must keep its version. */
TEST(the_scanner_agrees_with_the_parser_on_damaged_text)
{
    unsigned seed = 1;
    char *whole = requote(TRICKY(42));
    int parsed = 0;
    for (int round = 0; round < 20000; round++) {
        size_t size = round % 4 ? strlen(whole) : 1 + (size_t) rand_r(&seed) % strlen(whole);
        char *text = memcpy(xmalloc(size), whole, size);
        text[(size_t) rand_r(&seed) % size] = "{}[]\",:\\ x"[rand_r(&seed) % 10];
        cJSON *before = json_parse(text, size, NULL);
        struct scanned_meta meta = scan_metadata((struct slice){text, text + size});
        if (kube_version(before) == 42) {
            parsed++;
            assert_int_equal(meta.version, 42);
        }
        json_free(before);
        free(text);
    }
    assert_true(parsed > 1000);
    free(whole);
}

#define STREAM_TEST(name) cmocka_unit_test_setup_teardown(name, reset, reset)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(it_does_not_matter_where_the_bytes_are_split),
        STREAM_TEST(an_early_reply_supersedes_watch_events_up_to_its_version),
        STREAM_TEST(an_early_reply_hides_neither_a_deletion_at_its_version_nor_a_namesake),
        STREAM_TEST(during_a_list_an_early_reply_waits_and_counts_only_if_newer),
        STREAM_TEST(an_object_nested_too_deeply_affects_itself_only),
        STREAM_TEST(an_endless_item_or_event_is_cut_off),
        STREAM_TEST(the_scanner_agrees_with_the_parser_on_damaged_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
