/* Which request an informer makes next, whatever the server answers. */
#include <string.h>

#include "scripted_server.h"
#include "unit/test.h"
#include "usher/kube/informer.h"

#define OBJECT(name, version) "{'metadata':{'name':'" name "','resourceVersion':'" #version "'}}"
#define LIST(version, items) "{'metadata':{'resourceVersion':'" #version "'},'items':[" items "]}"
#define EVENT(type, object) "{'type':'" type "','object':" object "}\n"
#define LISTS "/apis/example.com/v1/things?limit=1000 "
#define CHECKS "&limit=1 "
#define WATCHES(version) "allowWatchBookmarks=true&resourceVersion=" #version " "
#define AWAITS_CRD "customresourcedefinitions?fieldSelector=metadata.name%3Dthings.example.com"

static struct server *server;
static struct informer *informer;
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
    const char *name = json_string(object, "metadata.name");
    buf_printf(&trace, "+%s", name);
    if (str_equal(name, "relist")) {
        informer_relist(informer);
    }
}

static void
deleted(void *aux UNUSED, const cJSON *object)
{
    buf_printf(&trace, "-%s", json_string(object, "metadata.name"));
}

static void
follow(bool optional)
{
    static const struct kube_resource things = {"example.com", "v1", "things", "Thing"};
    static const struct informer_ops ops = {listing, listed, changed, deleted};
    struct informer_options options = {.resource = &things, .optional = optional};
    server = server_create("{}");
    informer = informer_create(server->client, &options, &ops, NULL);
}

static int
teardown(void **state UNUSED)
{
    informer_destroy(informer);
    server_destroy(server);
    buf_destroy(&trace);
    return 0;
}

/* Asserts what the owner has been told since the last call. */
static void
expect_trace(const char *expected)
{
    TURN_UNTIL(server, trace.length >= strlen(expected));
    assert_string_equal(buf_string(&trace), expected);
    buf_truncate(&trace, 0);
}

static void
answer(const char *request, int status, const char *text)
{
    exchange_reply(server_expect(server, request), status, text);
}

/* Returns the watch that follows a list at version 10. */
static struct exchange *
follow_until_watching(bool optional)
{
    follow(optional);
    answer(LISTS, 200, LIST(10, OBJECT("a", 9)));
    expect_trace("[+a]");
    return server_expect(server, WATCHES(10));
}

TEST(a_list_goes_on_through_empty_and_failed_pages)
{
    follow(false);
    answer(LISTS, 200,
           "{'items':[" OBJECT("a", 1) "],'metadata':{'resourceVersion':'5','continue':'x=='}}");
    answer("continue=x%3D%3D ", 500, "");
    answer("continue=x%3D%3D ", 200,
           "{'metadata':{'resourceVersion':'5','continue':'y'},'items':[]}");
    assert_false(informer_is_synced(informer));
    answer("continue=y ", 200, LIST(5, OBJECT("b", 2)));
    expect_trace("[+a+b]");
    assert_true(informer_is_synced(informer));
    server_expect(server, WATCHES(5));
}

TEST(a_list_begins_again_if_its_token_expires_or_it_is_cut_short)
{
    follow(false);
    answer(LISTS, 200, "{'metadata':{'resourceVersion':'5','continue':'x'},'items':[]}");
    answer("continue=x ", 410, "{'metadata':{'continue':'inconsistent'}}");
    answer(LISTS, 200, "{'metadata':{'resourceVersion':'6'},'items':[" OBJECT("a", 1) ",{'meta");
    answer(LISTS, 200, LIST(7, OBJECT("b", 2)));
    expect_trace("[[+a[+b]");
}

TEST(a_watch_resumes_from_its_last_whole_event_or_bookmark)
{
    struct exchange *watch = follow_until_watching(false);
    exchange_stream(watch, EVENT("ADDED", OBJECT("b", 11)) EVENT("BOOKMARK", OBJECT("", 20)));
    exchange_stream(watch, "");
    watch = server_expect(server, WATCHES(20));
    exchange_stream(watch, EVENT("DELETED", OBJECT("a", 21)) "{'type':'ADDED','obj");
    exchange_close(watch);
    answer(CHECKS, 200, LIST(30, OBJECT("ignored", 1)));
    exchange_stream(server_expect(server, WATCHES(21)), EVENT("ADDED", OBJECT("c", 22)));
    expect_trace("+b-a+c");
}

TEST(a_watch_that_cannot_resume_leads_to_a_list)
{
    static const char *const endings[] = {
        EVENT("ERROR", "{'code':410}"),
        EVENT("ERROR", "{'code':504,'details':{'causes':[{'reason':'ResourceVersionTooLarge'}]}}"),
        EVENT("MODIFIED", OBJECT("a", 3)),
        "<html>\n",
    };
    struct exchange *watch = follow_until_watching(false);
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        exchange_stream(watch, endings[i]);
        answer(LISTS, 200, LIST(10, ""));
        expect_trace("[]");
        watch = server_expect(server, WATCHES(10));
    }
}

TEST(a_server_that_comes_back_with_older_versions_is_listed_again)
{
    struct exchange *watch = follow_until_watching(false);
    exchange_stream(watch, " ");
    exchange_close(watch);
    answer(CHECKS, 200, LIST(4, ""));
    answer(LISTS, 200, LIST(4, OBJECT("a", 2)));
    exchange_stream(server_expect(server, WATCHES(4)), EVENT("ADDED", OBJECT("b", 5)));
    expect_trace("[+a]+b");
}

TEST(a_callback_may_ask_for_a_new_list)
{
    exchange_stream(follow_until_watching(false),
                    EVENT("ADDED", OBJECT("relist", 11)) EVENT("ADDED", OBJECT("b", 12)));
    answer(LISTS, 200, LIST(12, OBJECT("relist", 11) "," OBJECT("b", 12)));
    answer(LISTS, 200, LIST(13, OBJECT("b", 12)));
    expect_trace("+relist[+relist[+b]");
}

TEST(a_required_kind_that_is_missing_never_lists_as_empty)
{
    follow(false);
    answer(LISTS, 404, "");
    answer(LISTS, 200, LIST(1, ""));
    expect_trace("[[]");
}

TEST(an_optional_kind_is_empty_until_its_crd_is_served)
{
    follow(true);
    answer(LISTS, 404, "");
    expect_trace("[]");
    struct exchange *watch = server_expect(server, AWAITS_CRD);
    assert_non_null(strstr(watch->head, "as=PartialObjectMetadata"));
    exchange_stream(watch, EVENT("ADDED", OBJECT("things.example.com", 2)));
    answer(CHECKS, 404, "");
    exchange_stream(server_expect(server, AWAITS_CRD),
                    EVENT("ADDED", OBJECT("things.example.com", 3)));
    assert_true(informer_is_synced(informer));
    answer(CHECKS, 200, LIST(4, ""));
    answer(LISTS, 200, LIST(4, OBJECT("a", 4)));
    expect_trace("[+a]");
}

TEST(a_kind_without_a_crd_is_asked_for_when_the_server_restarts_or_on_request)
{
    follow(true);
    answer(LISTS, 404, "");
    answer(AWAITS_CRD, 200, "");
    answer(CHECKS, 404, "");
    server_expect(server, AWAITS_CRD);
    informer_probe(informer);
    answer(CHECKS, 200, LIST(4, ""));
    answer(LISTS, 200, LIST(4, OBJECT("a", 4)));
    expect_trace("[][+a]");
}

TEST(a_kind_that_was_served_is_dropped_only_when_404s_persist)
{
    exchange_reply(follow_until_watching(true), 404, "");
    answer(LISTS, 404, "");
    answer(LISTS, 200, LIST(10, OBJECT("a", 9)));
    expect_trace("[[+a]");

    answer(WATCHES(10), 404, "");
    for (int i = 0; i < 3; i++) {
        answer(LISTS, 404, "");
    }
    expect_trace("[[[]");
    server_expect(server, AWAITS_CRD);
}

#define INFORMER_TEST(name) cmocka_unit_test_teardown(name, teardown)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        INFORMER_TEST(a_list_goes_on_through_empty_and_failed_pages),
        INFORMER_TEST(a_list_begins_again_if_its_token_expires_or_it_is_cut_short),
        INFORMER_TEST(a_watch_resumes_from_its_last_whole_event_or_bookmark),
        INFORMER_TEST(a_watch_that_cannot_resume_leads_to_a_list),
        INFORMER_TEST(a_server_that_comes_back_with_older_versions_is_listed_again),
        INFORMER_TEST(a_callback_may_ask_for_a_new_list),
        INFORMER_TEST(a_required_kind_that_is_missing_never_lists_as_empty),
        INFORMER_TEST(an_optional_kind_is_empty_until_its_crd_is_served),
        INFORMER_TEST(a_kind_without_a_crd_is_asked_for_when_the_server_restarts_or_on_request),
        INFORMER_TEST(a_kind_that_was_served_is_dropped_only_when_404s_persist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
