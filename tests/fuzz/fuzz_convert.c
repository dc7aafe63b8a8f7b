/* Conversion between v1beta1 and v1beta2, from the review down. */
#include "fuzz.h"
#include "serve/webhook/conversion.h"
#include "usher/model/convert.h"

const bool fuzz_takes_documents = true;

static void
ask(const cJSON *object, const char *version)
{
    cJSON *review = json_new_object(), *request = json_ensure(review, "request");
    json_add_string(request, "uid", "u");
    json_add_string(request, "desiredAPIVersion", version);
    json_add(json_add_array(request, "objects"), NULL, json_copy(object));
    char *body = json_to_string(review);
    struct httpd_response response = {.status = 200};
    conversion_serve(NULL, &(struct httpd_request){"/", body, strlen(body)}, &response);
    cJSON *reply = json_parse_string(response.body.data);
    REQUIRE(response.status != 200 || json_string(reply, "response.result.status"));
    json_free(reply);
    buf_destroy(&response.body);
    free(body);
    json_free(review);
}

void
fuzz_one(char *text, size_t size)
{
    cJSON *documents = fuzz_documents(text, size);
    JSON_FOR_EACH (document, documents) {
        ask(document, KUEUE_OLD_API_VERSION);
        cJSON *object = json_copy(document);
        if (!convert_object(object, KUEUE_API_VERSION)) {
            /* Whatever can be stored can be read by an old client. */
            REQUIRE(!convert_object(object, KUEUE_OLD_API_VERSION));
            convert_object(object, KUEUE_API_VERSION);
        }
        json_free(object);
    }
    json_free(documents);
}
