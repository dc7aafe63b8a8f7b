#include "log_map.h"

#include <inttypes.h>

#include "control/api/patch.h"
#include "usher/base/base64.h"
#include "usher/base/gzip.h"

#define VERSION 1
#define LABEL_JOB_HISTORY "usher/job-history"
#define DATA_KEY "text.gz"

/* Far above what Usher writes, and low enough that a stray object cannot exhaust the memory. */
#define MAX_TEXT_SIZE ((size_t) 64 << 20)
#define MAX_NUMBER INT64_C(999999999999)

static const struct kube_resource config_maps = {"", "v1", "configmaps", "ConfigMap"};
static const char *const prefixes[N_LOG_MAP_KINDS] = {"usher-jobs", "usher-sums"};
static const char *const labels[N_LOG_MAP_KINDS] = {"jobs", "sums"};

char *
log_map_name(enum log_map_kind kind, uint64_t number)
{
    return xasprintf("%s-%08" PRIu64, prefixes[kind], number);
}

bool
log_map_parse_name(const char *name, enum log_map_kind *kind, uint64_t *number)
{
    const char *dash = strrchr(name, '-');
    int64_t value;
    if (!dash || !str_to_int64(dash + 1, &value) || value < 1) {
        return false;
    }
    *number = (uint64_t) value;
    *kind = str_has_prefix(name, prefixes[LOG_SUMS]) ? LOG_SUMS : LOG_SEGMENT;
    char *expected = log_map_name(*kind, *number);
    bool matches = !strcmp(name, expected);
    free(expected);
    return matches;
}

static const char *
check_header(const struct log_map *map, const char *text)
{
    char *line = xstrndup(text, strcspn(text, "\n"));
    struct word_reader reader = {.rest = line};
    bool is_ours = str_equal(words_next(&reader), prefixes[map->kind]);
    int64_t version = words_next_int(&reader, 1, INT32_MAX);
    int64_t number = words_next_int(&reader, 1, MAX_NUMBER);
    free(line);
    if (!is_ours || !version) {
        return "it does not begin with the name and version of the format";
    }
    if (version > VERSION) {
        return "it was written by a newer version of Usher";
    }
    return (uint64_t) number == map->number ? NULL : "it is a copy of one with another number";
}

const char *
log_map_decode(struct log_map *map, const struct meta *meta, const cJSON *object, struct buf *text)
{
    map->meta = rc_ref(meta);
    map->immutable = json_bool(object, "immutable", false);
    const char *encoded = json_member_string(json_member(object, "binaryData"), DATA_KEY);
    map->packed = encoded ? base64_decode(encoded, &map->size) : NULL;
    if (!map->packed) {
        return "it has no key " DATA_KEY " under binaryData";
    }
    if (!gzip_unpack(map->packed, map->size, MAX_TEXT_SIZE, text)) {
        return "its data is damaged";
    }
    return check_header(map, buf_string(text));
}

void
log_map_destroy(struct log_map *map)
{
    rc_unref(map->meta);
    free(map->packed);
}

void
log_map_unpack(const struct log_map *map, struct buf *text)
{
    if (!gzip_unpack(map->packed, map->size, MAX_TEXT_SIZE, text)) {
        abort(); /* log_map_decode() has unpacked the same bytes. */
    }
}

struct word_reader
log_map_read_header(char **text)
{
    struct word_reader reader = {.rest = words_next_line(text)};
    for (int i = 0; i < 3; i++) {
        words_next(&reader);
    }
    return reader;
}

void
log_map_begin_text(enum log_map_kind kind, uint64_t number, struct buf *text)
{
    words_add(text, prefixes[kind]);
    words_add_int(text, VERSION);
    words_add_int(text, (int64_t) number);
}

void
log_map_compose(enum log_map_kind kind, uint64_t number, const struct meta *stored,
                const struct buf *packed, const char *namespace, struct kube_request *request)
{
    cJSON *body = NULL;
    patch_set(&body, "binaryData", DATA_KEY,
              json_adopt_string(NULL, NULL, base64_encode(packed->data, packed->length)));
    patch_set_string(&body, "metadata.labels", LABEL_JOB_HISTORY, labels[kind]);
    if (stored) {
        patch_send(body, &config_maps, stored, NULL, request);
        return;
    }
    patch_set(&body, "metadata", "name", json_adopt_string(NULL, NULL, log_map_name(kind, number)));
    request->verb = KUBE_POST;
    request->body = body;
    kube_path(&config_maps, namespace, NULL, NULL, &request->path);
}

void
log_map_compose_deletion(const struct log_map *map, struct kube_request *request)
{
    request_delete(&config_maps, map->meta, request);
}
