/* The configuration file, --feature-gates, and kubeconfig files.  Nothing that one of those names
 * is opened, run or called. */
#include "fuzz.h"
#include "kube/kubeconfig.h"
#include "kube/transport.h"

const bool fuzz_takes_documents = true;

static void
read_config(const char *path, const char *gates)
{
    char *error = NULL;
    const struct config *config = config_load(path, gates, &error);
    REQUIRE(!config != !error);
    rc_unref(config);
    free(error);
}

static void
read_kubeconfig(const char *path)
{
    struct access access = {0};
    struct kubeconfig_sources sources = {0};
    VEC_PUSH(&sources.paths, xstrdup(path));
    char *error = kubeconfig_load(&sources, &access);
    VEC_DESTROY_WITH(&sources.paths, free);
    if (!error) {
        VEC_FOR_EACH (header, &access.headers) {
            REQUIRE(access_fits_header(*header));
        }
        struct transport transport;
        error = transport_init(&transport, &access);
        transport_destroy(&transport);
    }
    access_destroy(&access);
    free(error);
}

void
fuzz_one(char *text, size_t size)
{
    cJSON *documents = fuzz_documents(text, size);
    JSON_FOR_EACH (document, documents) {
        char *printed = json_to_string(document);
        const char *path = fuzz_file(printed, strlen(printed));
        if (json_is_string(document)) {
            read_config(NULL, json_string(document, ""));
        } else if (json_get(document, "clusters")) {
            read_kubeconfig(path);
        } else {
            read_config(path, NULL);
        }
        free(printed);
    }
    json_free(documents);
}
