/* The cache of the API server's answers about callers. */
#include "serve/http/auth.h"
#include "unit/kube/scripted_server.h"
#include "unit/test.h"

#define PADDING_SIZE 8000

static void
count_allowed(void *n_allowed, enum auth_verdict verdict)
{
    *(int *) n_allowed += verdict == AUTH_ALLOWED;
}

/* Checks a user who is in the group with this number.  Returns whether the server was asked, in
 * which case it gave a reason of PADDING_SIZE bytes. */
static bool
check_group(struct server *server, struct auth *auth, int number)
{
    cJSON *user = json_new_object();
    json_add_string(user, "username", "alice");
    json_adopt_string(json_add_array(user, "groups"), NULL, xasprintf("group-%d", number));
    int n_allowed = 0;
    auth_check(auth, user, &(struct auth_target){.path = "/"}, count_allowed, &n_allowed);
    bool asked = !n_allowed;
    if (asked) {
        struct exchange *exchange = server_expect(server, "/subjectaccessreviews");
        assert_true(json_equal(json_get(exchange->body, "spec.groups"), json_get(user, "groups")));
        char *reply = xasprintf("{'status': {'allowed': true, 'reason': '%0*d'}}", PADDING_SIZE, 0);
        exchange_reply(exchange, 201, reply);
        free(reply);
        TURN_UNTIL(server, n_allowed);
    }
    json_free(user);
    return asked;
}

TEST(an_answer_is_reused_only_for_the_same_groups)
{
    struct server *server = *state;
    struct auth *auth = auth_create(server->client);
    assert_true(check_group(server, auth, 1));
    assert_true(check_group(server, auth, 2));
    assert_false(check_group(server, auth, 1));
    auth_destroy(auth);
}

TEST(the_oldest_answers_make_way_beyond_8_mib)
{
    struct server *server = *state;
    struct auth *auth = auth_create(server->client);
    int last = (8 << 20) / PADDING_SIZE;
    for (int i = 0; i <= last; i++) {
        assert_true(check_group(server, auth, i));
    }
    assert_false(check_group(server, auth, last - 1));
    assert_true(check_group(server, auth, 0));
    auth_destroy(auth);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SERVER_TEST(an_answer_is_reused_only_for_the_same_groups),
        SERVER_TEST(the_oldest_answers_make_way_beyond_8_mib),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
