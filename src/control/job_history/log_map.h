/* log_map.h: what the two kinds of ConfigMap of the job log have in common.
 *
 * Each has a number in its name, and gzipped text in one key.  The text's first line has the kind,
 * the version of the format and the number again, so that a copy under another name is not counted
 * twice. */
#pragma once

#include "usher/kube/client.h"
#include "usher/model/meta.h"
#include "words.h"

enum log_map_kind {
    LOG_SEGMENT,
    LOG_SUMS,
    N_LOG_MAP_KINDS,
};

struct log_map {
    enum log_map_kind kind;
    uint64_t number;
    const struct meta *meta; /* Counted.  Its UID tells it from an earlier one of this number. */
    char *packed;            /* The gzipped text. */
    size_t size;
    bool immutable;
    bool left_alone; /* This version has been deleted, or a write to it has been refused. */
};

static inline bool
log_map_may_delete(const struct log_map *map)
{
    return !map->left_alone && !map->meta->deleting;
}

static inline bool
log_map_may_change(const struct log_map *map)
{
    return log_map_may_delete(map) && !map->immutable;
}

/* Whether this is the name of such a ConfigMap. */
bool log_map_parse_name(const char *name, enum log_map_kind *kind, uint64_t *number);
char *log_map_name(enum log_map_kind kind, uint64_t number); /* The caller frees it. */

/* Takes the contents of the ConfigMap 'object' into 'map', whose kind and number are set.  Returns
 * NULL, or why they are unusable, as static text.  Destroy 'map' either way. */
const char *log_map_decode(struct log_map *map, const struct meta *meta, const cJSON *object,
                           struct buf *text);
void log_map_destroy(struct log_map *map);

/* Appends the text of a map that was decoded without a problem. */
void log_map_unpack(const struct log_map *map, struct buf *text);

/* Splits the first line off such a text.  Returns a reader of its words after the number. */
struct word_reader log_map_read_header(char **text);

/* Appends the words with which the first line begins. */
void log_map_begin_text(enum log_map_kind kind, uint64_t number, struct buf *text);

/* Makes 'request' store 'packed': in 'stored', on condition that it has not changed, or in a new
 * ConfigMap if that is NULL. */
void log_map_compose(enum log_map_kind kind, uint64_t number, const struct meta *stored,
                     const struct buf *packed, const char *namespace, struct kube_request *request);

/* Makes 'request' delete the ConfigMap. */
void log_map_compose_deletion(const struct log_map *map, struct kube_request *request);
