#include "transport.h"

#include <string.h>

#include "proxy_choice.h"
#include "system_roots.h"

#define CONNECT_TIMEOUT_SECONDS 10L
/* libcurl's minimum.  Each request has such a buffer, and the default is four times as large. */
#define UPLOAD_BUFFER_SIZE 16384L
#define KEEPALIVE_IDLE_SECONDS 15L
#define KEEPALIVE_INTERVAL_SECONDS 3L
/* Below the API server's 90 s, so that it never closes a connection just as a write is sent. */
#define MAX_IDLE_SECONDS 50L

/* libcurl verifies the name in the URL, so put 'name' there and connect to 'host' regardless. */
static char *
rename_server(struct transport *transport, CURLU *url, const char *host, const char *name)
{
    char *renamed = NULL;
    if (curl_url_set(url, CURLUPART_HOST, name, 0) ||
        curl_url_get(url, CURLUPART_URL, &renamed, 0)) {
        return xasprintf("tls-server-name \"%s\" is not a host name", name);
    }
    size_t length = strlen(renamed);
    free(transport->url);
    transport->url = xstrndup(renamed, length - (renamed[length - 1] == '/'));
    curl_free(renamed);

    char *rule = xasprintf("::%s:", host);
    transport->connect_to = curl_slist_append(NULL, rule);
    free(rule);

    char *port = NULL;
    curl_url_get(url, CURLUPART_PORT, &port, 0);
    transport->host = xasprintf("%s%s%s", host, port ? ":" : "", str_or(port, ""));
    curl_free(port);
    return NULL;
}

char *
transport_init(struct transport *transport, const struct access *access)
{
    *transport = (struct transport){.url = xstrdup(access->server)};
    char *error = NULL, *host = NULL, *port = NULL;
    CURLU *url = curl_url();
    CURLUcode code = curl_url_set(url, CURLUPART_URL, access->server, 0);
    code = code ? code : curl_url_get(url, CURLUPART_HOST, &host, 0);
    code = code ? code : curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
    if (code) {
        error =
            xasprintf("server \"%s\" is not a URL: %s", access->server, curl_url_strerror(code));
    } else {
        bool tls = str_has_prefix(access->server, "https:");
        transport->proxy = proxy_choose(access->proxy, tls, host, port);
        transport->may_authenticate = tls || (proxy_is_loopback(host) && !*transport->proxy);
        if ((tls || str_has_prefix(transport->proxy, "https:")) && !access->insecure &&
            !access->materials[MATERIAL_CA].text) {
            transport->roots = system_roots_read();
        }
        if (tls && access->server_name) {
            error = rename_server(transport, url, host, access->server_name);
        }
    }
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(url);
    return error;
}

void
transport_destroy(struct transport *transport)
{
    free(transport->url);
    free(transport->proxy);
    free(transport->host);
    free(transport->roots);
    curl_slist_free_all(transport->connect_to);
}

/* libcurl compares blobs to choose a connection, and parses them only to make a new one. */
static void
set_blob(CURL *easy, CURLoption option, char *text)
{
    if (text) {
        struct curl_blob blob = {text, strlen(text), CURL_BLOB_COPY};
        curl_easy_setopt(easy, option, &blob);
    }
}

static char *
authorities(const struct transport *transport, const struct access *access)
{
    return transport->roots ? transport->roots : access->materials[MATERIAL_CA].text;
}

static void
set_tls(CURL *easy, const struct transport *transport, const struct access *access)
{
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long) CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, access->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, access->insecure ? 0L : 2L);
    /* The defaults would add libcurl's roots to those chosen. */
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    set_blob(easy, CURLOPT_CAINFO_BLOB, authorities(transport, access));
    set_blob(easy, CURLOPT_SSLCERT_BLOB, access->materials[MATERIAL_CERTIFICATE].text);
    set_blob(easy, CURLOPT_SSLKEY_BLOB, access->materials[MATERIAL_KEY].text);
}

/* kubectl uses the cluster's TLS settings for a proxy too.  libcurl's roots in CURLOPT_PROXY_CAPATH
 * stay trusted beside them, since a cluster's own CA seldom signs for a proxy. */
static void
set_proxy_tls(CURL *easy, const struct transport *transport, const struct access *access)
{
    curl_easy_setopt(easy, CURLOPT_PROXY_SSL_VERIFYPEER, access->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_PROXY_SSL_VERIFYHOST, access->insecure ? 0L : 2L);
    set_blob(easy, CURLOPT_PROXY_CAINFO_BLOB, authorities(transport, access));
    set_blob(easy, CURLOPT_PROXY_SSLCERT_BLOB, access->materials[MATERIAL_CERTIFICATE].text);
    set_blob(easy, CURLOPT_PROXY_SSLKEY_BLOB, access->materials[MATERIAL_KEY].text);
}

CURL *
transport_new_handle(const struct transport *transport, const struct access *access)
{
    CURL *easy = curl_easy_init();
    if (!easy) {
        abort(); /* Out of memory. */
    }
    /* On HTTP/2, libcurl keeps using a connection that has frozen. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "usher/" USHER_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, UPLOAD_BUFFER_SIZE);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, MAX_IDLE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, transport->connect_to);
    curl_easy_setopt(easy, CURLOPT_PROXY, transport->proxy);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, ""); /* proxy_choose() has applied NO_PROXY. */
    set_tls(easy, transport, access);
    if (str_has_prefix(transport->proxy, "https:")) {
        set_proxy_tls(easy, transport, access);
    } else if (str_has_prefix(transport->proxy, "http:")) {
        curl_easy_setopt(easy, CURLOPT_PROXYPORT, 80L); /* If the URL has none. */
    }
    return easy;
}
