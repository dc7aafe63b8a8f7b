/* YAML to JSON, and back. */
#include "fuzz.h"

const bool fuzz_takes_documents = false;

static void
require_round_trip(const cJSON *document)
{
    struct buf text = {0};
    yaml_print(document, &text);
    char *error = NULL;
    cJSON *again = yaml_load_text("printed", text.data, text.length, &error);
    if (!again) {
        fuzz_fail(__FILE__, __LINE__, error);
    }
    REQUIRE(json_equal(json_first(again), document));
    json_free(again);
    buf_destroy(&text);
}

void
fuzz_one(char *text, size_t size)
{
    char *error = NULL;
    cJSON *documents = yaml_load_text("input", text, size, &error);
    REQUIRE(!documents != !error);
    JSON_FOR_EACH (document, documents) {
        REQUIRE(yaml_line(document) > 0);
        fuzz_require_printable(document);
        require_round_trip(document);
    }
    json_free(documents);
    free(error);
}
