#include "status_reply.h"

#include "usher/base/json.h"

static const char *
reason_of(unsigned code)
{
    return code == 400   ? "BadRequest"
           : code == 401 ? "Unauthorized"
           : code == 403 ? "Forbidden"
           : code == 404 ? "NotFound"
           : code == 429 ? "TooManyRequests"
           : code == 503 ? "ServiceUnavailable"
                         : "InternalError";
}

void
status_reply(const struct httpd_request *request, unsigned code, const char *format, ...)
{

    cJSON *status = json_new_object();
    json_add_string(status, "kind", "Status");
    json_add_string(status, "apiVersion", "v1");
    json_add_object(status, "metadata");
    json_add_string(status, "status", "Failure");
    json_adopt_string(status, "message", FORMAT_VARARGS(format));
    json_add_string(status, "reason", reason_of(code));
    json_add_int(status, "code", code);

    struct httpd_response response = {.status = code, .content_type = "application/json"};
    json_print(status, &response.body);
    json_free(status);
    if (code == 401) {
        httpd_add_header(&response, "WWW-Authenticate", "Bearer");
    } else if (code == 429) {
        httpd_add_header(&response, "Retry-After", "1");
    }
    httpd_defer(request);
    httpd_reply(request, &response);
}
