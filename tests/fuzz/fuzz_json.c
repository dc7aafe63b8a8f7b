/* JSON text. */
#include "fuzz.h"

const bool fuzz_takes_documents = false;

void
fuzz_one(char *text, size_t size)
{
    char *error = NULL;
    cJSON *json = json_parse(text, size, &error);
    REQUIRE(!json != !error);
    if (json) {
        fuzz_require_printable(json);
        json_int(json, "", 0);
        json_int32(json, "", 0);
        json_time(json, "a.b");
    }
    json_free(json);
    free(error);
}
