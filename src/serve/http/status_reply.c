#include "status_reply.h"

#include "usher/base/json.h"

static const char *
reason_of(unsigned code)
{
    switch (code) {
    case 400:
        return "BadRequest";
    case 401:
        return "Unauthorized";
    case 403:
        return "Forbidden";
    case 404:
        return "NotFound";
    case 429:
        return "TooManyRequests";
    case 503:
        return "ServiceUnavailable";
    default:
        return "InternalError";
    }
}

void
status_print(unsigned code, const char *message, struct buf *out)
{
    cJSON *status = json_new_object();
    json_add_string(status, "kind", "Status");
    json_add_string(status, "apiVersion", "v1");
    json_add_object(status, "metadata");
    json_add_string(status, "status", "Failure");
    json_add_string(status, "message", message);
    json_add_string(status, "reason", reason_of(code));
    json_add_int(status, "code", code);
    json_print(status, out);
    json_free(status);
}

void
status_reply(const struct httpd_request *request, unsigned code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = xvasprintf(format, args);
    va_end(args);

    struct httpd_response response = {.status = code, .content_type = "application/json"};
    status_print(code, message, &response.body);
    free(message);
    if (code == 401) {
        httpd_add_header(&response, "WWW-Authenticate", "Bearer");
    } else if (code == 429) {
        httpd_add_header(&response, "Retry-After", "1");
    }
    httpd_defer(request);
    httpd_reply(request, &response);
}
