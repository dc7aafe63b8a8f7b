/* Files of queues, as `usher check` and `usher simulate` read them. */
#include "cli/check/audit.h"
#include "cli/simulate/simulated_cluster.h"
#include "fuzz.h"

const bool fuzz_takes_documents = true;

static void
check(const char *path)
{
    static struct schemas *schemas;
    schemas = schemas ? schemas : schemas_create();
    struct audit *audit = audit_create(schemas, false);
    audit_add_file(audit, path);
    audit_finish(audit);
    audit_destroy(audit);
}

void
fuzz_one(char *text, size_t size)
{
    const struct config *config = fuzz_config();
    cJSON *documents = fuzz_documents(text, size);
    struct buf file = {0};
    JSON_FOR_EACH (document, documents) {
        buf_add_string(&file, "\n---\n");
        json_print(document, &file);
    }
    const char *path = fuzz_file(buf_string(&file), file.length);
    check(path);

    char *error = NULL;
    struct simulated_cluster *cluster = simulated_cluster_load(path, config, &error);
    REQUIRE(!cluster != !error);
    simulated_cluster_destroy(cluster);
    free(error);
    buf_destroy(&file);
    json_free(documents);
}
