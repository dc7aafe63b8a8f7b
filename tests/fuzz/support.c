#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "usher/base/log.h"
#include "usher/jobs/catalog.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    REQUIRE(log_set_level("error"));
    char *text = xmalloc(size + 1);
    memcpy(text, size ? (const char *) data : "", size);
    text[size] = '\0';
    fuzz_one(text, size);
    free(text);
    return 0;
}

void
fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

cJSON *
fuzz_documents(const char *text, size_t size)
{
    char *error = NULL;
    cJSON *documents =
        *text == '[' ? json_parse(text, size, NULL) : yaml_load_text("input", text, size, &error);
    free(error);
    return documents;
}

const char *
fuzz_file(const char *text, size_t size)
{
    static char path[32];
    static int fd;
    if (!*path) {
        fd = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    REQUIRE(!ftruncate(fd, 0) && pwrite(fd, text, size, 0) == (ssize_t) size);
    return path;
}

const struct config *
fuzz_config(void)
{
    static const struct config *config;
    if (!config) {
        struct buf text = {0};
        buf_add_string(&text, "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration,"
                              " usageHistory: {window: 24h}, integrations: {frameworks: [pod,");
        struct job_catalog *catalog = job_catalog_create(NULL);
        VEC_FOR_EACH (kind, &catalog->kinds) {
            buf_printf(&text, "%s,", kind->framework);
        }
        job_catalog_destroy(catalog);
        buf_add_string(&text, "]}}");
        char *error;
        config = config_load(fuzz_file(text.data, text.length), NULL, &error);
        if (!config) {
            fuzz_fail(__FILE__, __LINE__, error);
        }
        buf_destroy(&text);
    }
    return config;
}

/* Takes 'text'. */
static char *
reprint(char *text)
{
    cJSON *json = json_parse_string(text);
    REQUIRE(json);
    free(text);
    text = json_to_string(json);
    json_free(json);
    return text;
}

void
fuzz_require_printable(const cJSON *json)
{
    char *first = reprint(json_to_string(json)); /* Any invalid UTF-8 is mended by now. */
    char *second = reprint(xstrdup(first));
    REQUIRE(str_equal(first, second));
    free(second);
    free(first);
}
