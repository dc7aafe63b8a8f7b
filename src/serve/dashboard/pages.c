#include "pages.h"

#include <string.h>

#include "serve/http/status_reply.h"

#define API "/apis/visibility.kueue.x-k8s.io/v1beta2"

/* With Trusted Types and no policy, a browser refuses to parse any string as HTML. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'; trusted-types 'none'"

/* These return what follows the match, or NULL if there is none or 'text' is NULL. */
static const char *
skip_word(const char *text, const char *word)
{
    return text && str_has_prefix(text, word) ? text + strlen(word) : NULL;
}

static const char *
skip_name(const char *text)
{
    size_t length = text ? strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-") : 0;
    return length ? text + length : NULL;
}

bool
pages_view_path(const char *address, struct buf *path)
{
    const char *start = skip_word(address, "api");
    const char *scoped = skip_name(skip_word(start, "/namespaces/"));
    const char *end = skip_name(skip_word(scoped ? scoped : start, "/views/"));
    if (!end || *end) {
        return false;
    }
    buf_printf(path, API "%s", start);
    return true;
}

static const char *
content_type_of(const char *name)
{
    const char *extension = strrchr(name, '.');
    return str_equal(extension, ".html")  ? "text/html; charset=utf-8"
           : str_equal(extension, ".js")  ? "text/javascript; charset=utf-8"
           : str_equal(extension, ".css") ? "text/css; charset=utf-8"
           : str_equal(extension, ".svg") ? "image/svg+xml"
                                          : NULL;
}

void
pages_reply(const struct httpd_request *request, const char *address)
{
    const struct page *page = pages;
    while (page->name && !str_equal(page->name, *address ? address : "index.html")) {
        page++;
    }
    if (!page->name) {
        status_reply(request, 404, "the dashboard has no such file");
        return;
    }
    struct httpd_response response = {.status = 200, .content_type = content_type_of(page->name)};
    buf_add_string(&response.body, page->text);
    httpd_add_header(&response, "Content-Security-Policy", POLICY);
    httpd_add_header(&response, "Cross-Origin-Resource-Policy", "same-origin");
    httpd_add_header(&response, "Referrer-Policy", "no-referrer");
    httpd_add_header(&response, "Cache-Control", "no-store");
    httpd_defer(request);
    httpd_reply(request, &response);
}
