/* status_reply.h: refusals in the form that Kubernetes clients understand. */
#pragma once

#include "httpd.h"

/* Replies with a Status object for the HTTP status 'code', deferring 'request' if need be. */
void status_reply(const struct httpd_request *request, unsigned code, const char *format, ...)
    PRINTF_LIKE(3, 4);
