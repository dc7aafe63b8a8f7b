/* json_scan.h: searches JSON text without building a tree, which costs many times as much.
 *
 * The scanner follows strings and brackets and checks nothing else.  On malformed text it stays in
 * bounds, and leaves it to the parser to report the error. */
#pragma once

#include "usher/base/json.h"

/* Empty if 'start' is NULL. */
struct slice {
    char *start, *end;
};

/* From the value of 'key' in the object that 'object' starts with, to the end of 'object'. */
struct slice scan_find(struct slice object, const char *key);

/* Whether 'value' starts with the string 'plain', written without escapes. */
bool scan_is(struct slice value, const char *plain);

/* Parses the value that 'value' starts with.  Returns NULL if it cannot. */
cJSON *scan_parse(struct slice value);

struct scanned_meta {
    struct slice whole;
    struct slice namespace, name; /* With their quotes. */
    uint64_t version;             /* 0 if absent. */
};

/* Reads an object's metadata.  Overwrites managedFields, often half of the text, with null. */
struct scanned_meta scan_metadata(struct slice object);

/* Cuts a list into its items as it arrives.  A zeroed one is ready. */
struct list_splitter {
    struct buf envelope; /* The list so far, less its items. */
    struct buf item;
    size_t depth;
    bool in_string, escaped, in_array, in_item;
    bool overflowed; /* The item or the envelope has passed SCAN_MAX_SIZE, and is cut short. */
};

/* etcd stores 1.5 MiB an object, and JSON can spend six bytes on one. */
#define SCAN_MAX_SIZE ((size_t) 16 << 20)

/* Consumes from '*bytes' up to 'end', or until it has an item.  Then it returns true, and the item
 * is valid until the next call. */
bool list_splitter_next(struct list_splitter *splitter, const char **bytes, const char *end);
void list_splitter_reset(struct list_splitter *splitter);
