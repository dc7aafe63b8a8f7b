#include "conversion.h"

#include "review.h"
#include "usher/model/convert.h"

/* Returns NULL, or what is wrong with the first object that cannot be converted. */
static char *
convert_all(cJSON *objects, const char *api_version)
{
    JSON_FOR_EACH (each, objects) {
        cJSON *object = (cJSON *) each;
        /* The API server restores managedFields itself, and they are often half of the object. */
        json_remove(json_edit(object, "metadata"), "managedFields");
        const char *error = convert_object(object, api_version);
        if (error) {
            return xasprintf("%s %s: %s", str_or(json_string(object, "kind"), "an object"),
                             str_or(json_string(object, "metadata.name"), "without a name"), error);
        }
    }
    return NULL;
}

static void
answer(cJSON *question, struct buf *out)
{
    cJSON *reply = json_new_object();
    json_add_string(reply, "apiVersion", "apiextensions.k8s.io/v1");
    json_add_string(reply, "kind", "ConversionReview");
    cJSON *response = json_add_object(reply, "response");
    json_add_string(response, "uid", json_string(question, "uid"));
    cJSON *objects = json_is_array(json_member(question, "objects"))
                         ? json_take(question, "objects")
                         : json_new_array();
    char *error = convert_all(json_add(response, "convertedObjects", objects),
                              json_string(question, "desiredAPIVersion"));
    if (error) {
        json_remove(response, "convertedObjects");
    }
    cJSON *result = json_add_object(response, "result");
    json_add_string(result, "status", error ? "Failure" : "Success");
    json_adopt_string(result, "message", error);
    json_print(reply, out);
    json_free(reply);
}

void
conversion_serve(void *aux UNUSED, const struct httpd_request *request,
                 struct httpd_response *response)
{
    cJSON *body = review_parse(request, response);
    if (body) {
        answer(json_edit(body, "request"), &response->body);
    }
    json_free(body);
}
