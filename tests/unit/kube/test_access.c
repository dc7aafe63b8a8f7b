/* Finding the API server and the credentials for it.  Nothing here connects to anything. */
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kube/credentials.h"
#include "kube/proxy_choice.h"
#include "kube/transport.h"
#include "unit/test.h"

#define PEM_IN_BASE64 "LS0tLS1CRUdJTiBYLS0tLS0="
#define CONTEXT "current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n"
#define CLUSTER(fields)                                                                            \
    "clusters: [{name: c, cluster: {server: 'https://api.invalid', " fields "}}]\n"
#define USER(fields) "users: [{name: u, user: {" fields "}}]\n"

static char directory[32];
static struct credentials credentials;
static struct access *const loaded = &credentials.access;

static int
setup(void **state UNUSED)
{
    snprintf(directory, sizeof directory, "/tmp/usher-access-XXXXXX");
    clearenv();
    return !mkdtemp(directory) || chdir(directory) || mkdir("sub", 0700);
}

static int
remove_entry(const char *path, const struct stat *info UNUSED, int type UNUSED,
             struct FTW *walk UNUSED)
{
    return remove(path);
}

static int
teardown(void **state UNUSED)
{
    credentials_destroy(&credentials);
    credentials = (struct credentials){0};
    return nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void
save(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
}

/* 'expected' is a part of the error, or NULL for none. */
static void
load(const char *kubeconfig, const char *context, const char *expected)
{
    access_destroy(loaded);
    char *error = access_load(
        loaded, &(struct kube_options){kubeconfig, context, .is_controller = true}, "sub");
    if (!error || !expected || !strstr(error, expected)) {
        assert_string_equal(str_or(error, "no error"), str_or(expected, "no error"));
    }
    free(error);
}

static const char *
text_of(enum material_kind kind)
{
    return str_or(loaded->materials[kind].text, "");
}

TEST(the_first_file_to_name_an_entry_supplies_it_with_paths_from_its_directory)
{
    save("empty", "");
    save("sub/first", "\xef\xbb\xbf" USER("tokenFile: token") "current-context: x\r\n");
    save("sub/token", "\xef\xbb\xbf"
                      "secret\r\n");
    save(
        "second",
        CLUSTER("certificate-authority-data: " PEM_IN_BASE64) USER(
            "as: shadowed") "current-context: other\ncontexts: [{name: x, context: {cluster: c, user: u, namespace: team}}]");
    setenv("KUBECONFIG", "missing::empty:sub/first:second", 1);
    load(NULL, NULL, NULL);
    assert_string_equal(loaded->server, "https://api.invalid");
    assert_string_equal(loaded->namespace, "team");
    assert_string_equal(text_of(MATERIAL_TOKEN), "secret");
    assert_string_equal(text_of(MATERIAL_CA), "-----BEGIN X-----");
    assert_int_equal(loaded->headers.n, 0);
    load(NULL, "typo", "there is no context \"typo\"");
}

TEST(what_is_wrong_or_unsupported_is_refused_by_name)
{
    static const char *const cases[][2] = {
        {CONTEXT CLUSTER("") USER("auth-provider: {name: gcp}"),
         "config:4: user \"u\": auth-provider.name must be oidc"},
        {CONTEXT CLUSTER("") USER("auth-provider: {name: oidc}"), "idp-issuer-url is missing"},
        {CONTEXT CLUSTER("") USER("username: me, token: t"),
         "username and a token cannot both be set"},
        {CONTEXT CLUSTER("") USER("as-user-extra: {a: b}"), "must be a map of lists of strings"},
        {CONTEXT CLUSTER("") USER("as-groups: [a]"), "as is needed to impersonate a group"},
        {CONTEXT CLUSTER("") USER("token: \"a\\r\\nX: y\""), "token must be one line"},
        {CONTEXT CLUSTER("") USER("as: \"a\\nX: y\""), "as must be one line"},
        {CONTEXT CLUSTER("") USER("token: [a]"), "token must be a string"},
        {CONTEXT CLUSTER("") USER("tokenFile: absent"), "absent: No such file"},
        {CONTEXT CLUSTER("") USER("client-certificate-data: " PEM_IN_BASE64),
         "must be set together"},
        {CONTEXT CLUSTER("") USER("exec: {command: a}"), "exec.apiVersion must be"},
        {CONTEXT CLUSTER(""), "there is no user \"u\""},
        {CONTEXT CLUSTER("certificate-authority-data: '%'") USER(""), "must be PEM text in base64"},
        {CONTEXT CLUSTER("certificate-authority: a, insecure-skip-tls-verify: true") USER(""),
         "cannot both be set"},
        {CONTEXT CLUSTER("proxy-url: 'ftp://a.invalid'") USER(""), "proxy-url must be"},
        {CONTEXT "clusters: [{name: c, cluster: {server: 'file:///a'}}]\n" USER(""),
         "server must be"},
        {CONTEXT "clusters: [{name: c}]\n" USER(""), "server is missing"},
        {"[1, 2]", "current-context is not set"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        save("config", cases[i][0]);
        load("config", NULL, cases[i][1]);
    }
    load("absent", NULL, "absent: No such file");
}

TEST(a_plugins_command_is_relative_to_its_file_only_if_it_has_a_slash)
{
#define EXEC(command)                                                                              \
    USER("exec: {apiVersion: client.authentication.k8s.io/v1, command: " command "}")
    save("sub/config", CONTEXT CLUSTER("") EXEC("bin/login"));
    load("sub/config", NULL, NULL);
    assert_string_equal(json_string(loaded->exec, "command"), "sub/bin/login");
    save("sub/config", CONTEXT CLUSTER("") EXEC("login"));
    load("sub/config", NULL, NULL);
    assert_string_equal(json_string(loaded->exec, "command"), "login");
}

static void
enter_pod(void)
{
    setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
    setenv("KUBERNETES_SERVICE_PORT", "443", 1);
    save("sub/token", "first");
    save("sub/ca.crt", "authority");
    save("sub/namespace", "system");
}

TEST(a_controllers_pod_account_comes_after_the_variable_and_before_the_home_directory)
{
    load(NULL, NULL, "no cluster to talk to");
    mkdir(".kube", 0700);
    save(".kube/config", CONTEXT CLUSTER("") USER("token: home"));
    setenv("HOME", directory, 1);
    load(NULL, NULL, NULL);
    assert_string_equal(text_of(MATERIAL_TOKEN), "home");

    enter_pod();
    load(NULL, NULL, NULL);
    assert_string_equal(loaded->server, "https://[::1]:443");
    assert_string_equal(loaded->namespace, "system");

    setenv("KUBECONFIG", "absent", 1);
    load(NULL, NULL, "KUBECONFIG names no file that exists");
}

TEST(no_proxy_takes_names_domains_addresses_networks_and_ports)
{
    static const struct {
        const char *list, *host;
        bool exempt;
    } cases[] = {
        {"", "a.invalid", false},
        {"*", "a.invalid", true},
        {"b.invalid, A.invalid", "a.invalid", true},
        {"a.invalid", "x.a.invalid", true},
        {"a.invalid", "xa.invalid", false},
        {".a.invalid", "a.invalid", false},
        {"*.a.invalid", "x.a.invalid", true},
        {"a.invalid:6443", "a.invalid", true},
        {"a.invalid:443", "a.invalid", false},
        {"192.0.2.0/25", "192.0.2.127", true},
        {"192.0.2.0/25", "192.0.2.128", false},
        {"192.0.2.0/33,2.1,:,/,[", "192.0.2.1", false},
        {"2001:db8::/32", "[2001:db8::1]", true},
        {"2001:db8::1", "[2001:db8:0::1]", true},
        {"[2001:db8::1]:6443", "[2001:db8::1]", true},
    };
    setenv("https_proxy", "p.invalid:3128", 1);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        setenv("no_proxy", cases[i].list, 1);
        char *proxy = proxy_choose(NULL, true, cases[i].host, "6443");
        assert_string_equal(proxy, cases[i].exempt ? "" : "http://p.invalid:3128");
        free(proxy);
    }
}

TEST(files_are_read_again_each_minute_and_after_a_refusal)
{
    enter_pod();
    load(NULL, NULL, NULL);
    assert_true(credentials_prepare(&credentials, USEC_HOUR));
    save("sub/token", "second");
    credentials_prepare(&credentials, USEC_HOUR + USEC_SECOND);
    assert_string_equal(text_of(MATERIAL_TOKEN), "first");
    credentials_prepare(&credentials, USEC_HOUR + USEC_MINUTE);
    assert_string_equal(text_of(MATERIAL_TOKEN), "second");

    unsigned generation = credentials.generation;
    save("sub/token", "");
    save("sub/ca.crt", "successor");
    credentials_refused(&credentials, generation, false);
    credentials_prepare(&credentials, USEC_HOUR + USEC_MINUTE + USEC_SECOND);
    assert_string_equal(text_of(MATERIAL_TOKEN), "second");
    assert_string_equal(text_of(MATERIAL_CA), "successor");
    assert_int_not_equal(credentials.generation, generation);
}

TEST(a_route_picks_its_proxy_and_keeps_tokens_off_open_networks)
{
    static const struct {
        struct access access;
        const char *url, *proxy;
        bool may_authenticate;
    } cases[] = {
        {{"https://a.invalid"}, "https://a.invalid", "http://env.invalid", true},
        {{"https://127.0.0.1:6443"}, "https://127.0.0.1:6443", "", true},
        {{"https://[::1]:1/k8s", "b.invalid", "socks5://p.invalid"},
         "https://b.invalid:1/k8s",
         "socks5h://p.invalid",
         true},
        {{"http://a.invalid"}, "http://a.invalid", "", false},
        {{"http://localhost:8001"}, "http://localhost:8001", "", true},
    };
    setenv("HTTPS_PROXY", "http://env.invalid", 1);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct transport transport;
        assert_null(transport_init(&transport, &cases[i].access));
        assert_string_equal(transport.url, cases[i].url);
        assert_string_equal(transport.proxy, cases[i].proxy);
        assert_int_equal(transport.may_authenticate, cases[i].may_authenticate);
        transport_destroy(&transport);
    }
}

#define ACCESS_TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        ACCESS_TEST(the_first_file_to_name_an_entry_supplies_it_with_paths_from_its_directory),
        ACCESS_TEST(what_is_wrong_or_unsupported_is_refused_by_name),
        ACCESS_TEST(a_plugins_command_is_relative_to_its_file_only_if_it_has_a_slash),
        ACCESS_TEST(
            a_controllers_pod_account_comes_after_the_variable_and_before_the_home_directory),
        ACCESS_TEST(no_proxy_takes_names_domains_addresses_networks_and_ports),
        ACCESS_TEST(files_are_read_again_each_minute_and_after_a_refusal),
        ACCESS_TEST(a_route_picks_its_proxy_and_keeps_tokens_off_open_networks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
