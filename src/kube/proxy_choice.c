#include "proxy_choice.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct ip_address {
    int n_bits; /* 32, 128, or 0 if the text was no address. */
    unsigned char bytes[16];
};

static struct ip_address
parse_address(const char *text)
{
    struct ip_address address = {0};
    text += *text == '[';
    char *bare = xstrndup(text, strcspn(text, "]"));
    address.n_bits = inet_pton(AF_INET, bare, address.bytes) == 1    ? 32
                     : inet_pton(AF_INET6, bare, address.bytes) == 1 ? 128
                                                                     : 0;
    free(bare);
    return address;
}

/* 'length' is that of the network's prefix in bits, or NULL for a single address. */
static bool
is_in_network(const char *host, const char *network, const char *length)
{
    struct ip_address a = parse_address(host), b = parse_address(network);
    int n_bits = length ? str_to_count(length) : b.n_bits;
    bool matches = a.n_bits && a.n_bits == b.n_bits && n_bits >= 0 && n_bits <= a.n_bits;
    for (int i = 0; matches && i < n_bits; i++) {
        matches = !((a.bytes[i / 8] ^ b.bytes[i / 8]) & (0x80 >> i % 8));
    }
    return matches;
}

bool
proxy_is_loopback(const char *host)
{
    return str_equal(host, "localhost") || is_in_network(host, "127.0.0.0", "8") ||
           is_in_network(host, "::1", NULL);
}

/* "example.com" matches that name and those under it.  After "." or "*." only the latter match. */
static bool
is_in_domain(const char *host, const char *domain)
{
    domain += str_has_prefix(domain, "*.");
    size_t n_host = strlen(host), n_domain = strlen(domain);
    if (!n_domain || n_domain > n_host || strcasecmp(host + n_host - n_domain, domain) != 0) {
        return false;
    }
    return *domain == '.' || n_host == n_domain || host[n_host - n_domain - 1] == '.';
}

/* Splits 'entry', which is one of NO_PROXY's, in place. */
static bool
entry_matches(char *entry, const char *host, const char *port)
{
    char *length = entry;
    strsep(&length, "/");
    char *colon = strrchr(entry, ':');
    bool has_port = colon && (*entry == '[' ? colon[-1] == ']' : colon == strchr(entry, ':'));
    if (has_port) {
        *colon = '\0';
    }
    if (has_port && !str_equal(colon + 1, port)) {
        return false;
    }
    return str_equal(entry, "*") || (parse_address(host).n_bits ? is_in_network(host, entry, length)
                                                                : is_in_domain(host, entry));
}

static const char *
either_variable(const char *upper, const char *lower)
{
    return str_or(str_nonempty(getenv(upper)), str_nonempty(getenv(lower)));
}

static bool
is_exempt(const char *host, const char *port)
{
    char *list = xstrdup(str_or(either_variable("NO_PROXY", "no_proxy"), ""));
    bool exempt = proxy_is_loopback(host);
    for (char *rest = list; rest && !exempt;) {
        exempt = entry_matches(strsep(&rest, ", \t"), host, port);
    }
    free(list);
    return exempt;
}

char *
proxy_choose(const char *configured, bool tls, const char *host, const char *port)
{
    const char *proxy = configured;
    if (!proxy && !is_exempt(host, port)) {
        proxy = tls ? either_variable("HTTPS_PROXY", "https_proxy")
                    : either_variable("HTTP_PROXY", "http_proxy");
    }
    if (!proxy) {
        return xstrdup("");
    }
    /* In kubectl, "socks5" leaves names to the proxy to resolve. */
    return str_has_prefix(proxy, "socks5:")
               ? xasprintf("socks5h%s", proxy + strlen("socks5"))
               : xasprintf("%s%s", strstr(proxy, "://") ? "" : "http://", proxy);
}
