/* status_reply.h: refusals in the form that Kubernetes clients understand. */
#pragma once

#include "httpd.h"

/* Appends a Status object for the HTTP status 'code'. */
void status_print(unsigned code, const char *message, struct buf *out);

/* Replies with one, deferring 'request' if that has not been done. */
void status_reply(const struct httpd_request *request, unsigned code, const char *format, ...)
    PRINTF_LIKE(3, 4);
