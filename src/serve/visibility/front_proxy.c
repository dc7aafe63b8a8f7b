#include "front_proxy.h"

#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <microhttpd.h>
#include <string.h>
#include <strings.h>

#include "serve/certs/object_watch.h"
#include "usher/base/clock.h"

#define MAX_CHAIN 8

/* How long an accepted certificate is cached.  The API server probes twice a minute, on many new
 * connections at once, and verifying each would take a sixth of Usher's idle CPU time. */
#define ACCEPTED_TTL USEC_SECOND

struct front_proxy {
    struct object_watch *config_map;
    gnutls_x509_trust_list_t authorities; /* NULL while there are none. */
    cJSON *settings;                      /* The ConfigMap's lists, parsed, by short names. */
    struct buf accepted;                  /* The last accepted certificate, in DER. */
    usec_t accepted_until;                /* Monotonic. */
};

static void
forget(struct front_proxy *proxy)
{
    if (proxy->authorities) {
        gnutls_x509_trust_list_deinit(proxy->authorities, 1);
        proxy->authorities = NULL;
    }
    json_free(proxy->settings);
    proxy->settings = NULL;
    proxy->accepted_until = 0;
}

static void
load(void *proxy_)
{
    static const char *const lists[][2] = {
        {"names", "requestheader-allowed-names"},
        {"username", "requestheader-username-headers"},
        {"uid", "requestheader-uid-headers"},
        {"groups", "requestheader-group-headers"},
        {"extra", "requestheader-extra-headers-prefix"},
    };
    struct front_proxy *proxy = proxy_;
    const cJSON *data = json_get(object_watch_get(proxy->config_map), "data");
    const char *pem = json_member_string(data, "requestheader-client-ca-file");
    forget(proxy);
    proxy->settings = json_new_object();
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        const char *text = str_or(json_member_string(data, lists[i][1]), "");
        cJSON *list = json_parse_string(*text ? text : "null");
        if (!json_is_array(list) && !json_is_null(list)) {
            pem = NULL; /* Trust nobody, since an empty list of names would allow all. */
        }
        json_add(proxy->settings, lists[i][0], list);
    }
    if (pem && !gnutls_x509_trust_list_init(&proxy->authorities, 0)) {
        gnutls_datum_t datum = {(unsigned char *) pem, (unsigned) strlen(pem)};
        gnutls_x509_trust_list_add_trust_mem(proxy->authorities, &datum, NULL, GNUTLS_X509_FMT_PEM,
                                             0, 0);
    }
}

struct front_proxy *
front_proxy_create(struct kube_client *client)
{
    static const struct kube_resource config_maps = {"", "v1", "configmaps", "ConfigMap"};
    static const struct object_watch_ops ops = {.changed = load};
    struct front_proxy *proxy = xcalloc(1, sizeof *proxy);
    proxy->config_map = object_watch_create(client, &config_maps, "kube-system",
                                            "extension-apiserver-authentication", &ops, proxy);
    return proxy;
}

void
front_proxy_destroy(struct front_proxy *proxy)
{
    if (proxy) {
        object_watch_destroy(proxy->config_map);
        forget(proxy);
        buf_destroy(&proxy->accepted);
        free(proxy);
    }
}

static bool
has_allowed_name(const struct front_proxy *proxy, gnutls_x509_crt_t certificate)
{
    const cJSON *names = json_member(proxy->settings, "names");
    char name[256];
    size_t size = sizeof name;
    bool named = !gnutls_x509_crt_get_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, 0,
                                                name, &size) &&
                 strlen(name) == size;
    return !json_first(names) || (named && json_find(names, "", name));
}

static bool
is_trusted(const struct front_proxy *proxy, gnutls_x509_crt_t *chain, unsigned length)
{
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID,
                                     (unsigned char *) GNUTLS_KP_TLS_WWW_CLIENT, 0};
    unsigned faults = GNUTLS_CERT_INVALID;
    return !gnutls_x509_trust_list_verify_crt2(proxy->authorities, chain, length, &purpose, 1, 0,
                                               &faults, NULL) &&
           !faults && has_allowed_name(proxy, chain[0]);
}

static bool
verify(const struct front_proxy *proxy, const gnutls_datum_t *peers, unsigned length)
{
    gnutls_x509_crt_t chain[MAX_CHAIN];
    unsigned n = 0;
    bool readable = length <= MAX_CHAIN;
    while (readable && n < length && !gnutls_x509_crt_init(&chain[n])) {
        readable = !gnutls_x509_crt_import(chain[n], &peers[n], GNUTLS_X509_FMT_DER);
        n++;
    }
    bool trusted = readable && n == length && is_trusted(proxy, chain, length);
    while (n) {
        gnutls_x509_crt_deinit(chain[--n]);
    }
    return trusted;
}

static bool
was_just_accepted(const struct front_proxy *proxy, const gnutls_datum_t *certificate)
{
    return clock_monotonic() < proxy->accepted_until &&
           certificate->size == proxy->accepted.length &&
           !memcmp(certificate->data, buf_string(&proxy->accepted), certificate->size);
}

/* Verifies the client's chain.  The handshake proves only that the client holds the leaf's key. */
static bool
is_from_proxy(struct front_proxy *proxy, const struct httpd_request *request)
{
    unsigned length = 0;
    const gnutls_datum_t *peers = gnutls_certificate_get_peers(httpd_tls_session(request), &length);
    if (!peers || !length) {
        return false;
    }
    if (was_just_accepted(proxy, peers)) {
        return true;
    }
    if (!verify(proxy, peers, length)) {
        return false;
    }
    buf_truncate(&proxy->accepted, 0);
    buf_add(&proxy->accepted, peers->data, peers->size);
    proxy->accepted_until = clock_monotonic() + ACCEPTED_TTL;
    return true;
}

struct header_reader {
    const cJSON *settings;
    cJSON *user;
};

static void
append(cJSON *object, const char *key, const char *value)
{
    cJSON *array = (cJSON *) json_member(object, key);
    json_add_string(array ? array : json_add_array(object, key), NULL, value);
}

static void
read_header(void *reader_, const char *name, const char *value)
{
    const struct header_reader *reader = reader_;
    JSON_FOR_EACH (header, json_member(reader->settings, "groups")) {
        if (!strcasecmp(name, str_or(json_string(header, ""), ""))) {
            append(reader->user, "groups", value);
        }
    }
    JSON_FOR_EACH (header, json_member(reader->settings, "extra")) {
        const char *prefix = json_string(header, "");
        if (prefix && !strncasecmp(name, prefix, strlen(prefix))) {
            char *key = str_to_lower(xstrdup(name + strlen(prefix)));
            MHD_http_unescape(key);
            append(json_ensure(reader->user, "extra"), key, value);
            free(key);
        }
    }
}

static void
read_first(const struct header_reader *reader, const struct httpd_request *request,
           const char *field)
{
    JSON_FOR_EACH (header, json_member(reader->settings, field)) {
        const char *value = httpd_header(request, str_or(json_string(header, ""), ""));
        if (value && *value) {
            json_add_string(reader->user, field, value);
            return;
        }
    }
}

cJSON *
front_proxy_identify(struct front_proxy *proxy, const struct httpd_request *request,
                     const char **cause)
{
    if (!proxy->authorities) {
        *cause = "no front proxy's CA is known from kube-system/extension-apiserver-authentication";
        return NULL;
    }
    if (!is_from_proxy(proxy, request)) {
        *cause = "this API is served only through the Kubernetes API server";
        return NULL;
    }
    struct header_reader reader = {proxy->settings, json_new_object()};
    read_first(&reader, request, "username");
    read_first(&reader, request, "uid");
    httpd_visit_headers(request, read_header, &reader);
    if (!json_member(reader.user, "username")) {
        *cause = "the request names no user";
        json_free(reader.user);
        return NULL;
    }
    return reader.user;
}
