/* pages.h: the dashboard's files, and the addresses that they ask for.
 *
 * Addresses here are relative, since the dashboard may be served below any path. */
#pragma once

#include "serve/http/httpd.h"

struct page {
    const char *name, *text;
};

/* The Makefile makes this from src/serve/dashboard/pages/.  A NULL name ends it. */
extern const struct page pages[];

/* If 'address' is that of a view, appends the view's path in the API server.  Nothing else in the
 * API server can be reached this way. */
bool pages_view_path(const char *address, struct buf *path);

/* Replies with the file at 'address', or with 404. */
void pages_reply(const struct httpd_request *request, const char *address);
