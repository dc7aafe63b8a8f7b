/* proxy_choice.h: which proxy a server is reached through, by kubectl's rules.
 *
 * libcurl's own rules differ: it reads other variables, and knows no ports or "*." in NO_PROXY.
 * A 'host' is as in a URL, so an IPv6 address has brackets. */
#pragma once

#include "usher/base/util.h"

/* Returns a URL for libcurl, or "" for no proxy, which the caller frees.  'configured' is a
 * kubeconfig's proxy-url.  If that is NULL, HTTPS_PROXY or HTTP_PROXY and NO_PROXY decide. */
char *proxy_choose(const char *configured, bool tls, const char *host, const char *port);

bool proxy_is_loopback(const char *host);
