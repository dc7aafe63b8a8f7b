/* json.h: the one wrapper around cJSON.  No other file calls cJSON's functions.
 *
 * It closes cJSON's traps: keys are case-sensitive, integers beyond 2^53 and "\u0000" survive a
 * round trip, trailing junk is an error, and what is printed is always valid UTF-8.
 *
 * Readers accept NULL and values of the wrong type, and then return NULL or the fallback.  A
 * 'path' is keys joined by dots, like "spec.template"; "" is the value itself.  JSON null reads as
 * absent.  For a key that may contain dots, use json_member(). */
#pragma once

#include <cjson/cJSON.h>

#include "usher/base/buf.h"
#include "usher/base/usec.h"

/* On failure returns NULL and, unless 'error' is NULL, a message that the caller frees.  Nesting
 * is limited to 1000 levels. */
cJSON *json_parse(const char *text, size_t size, char **error);
cJSON *json_parse_string(const char *text); /* Returns NULL if 'text' is NULL or malformed. */
cJSON *json_copy(const cJSON *json);
void json_free(cJSON *json);

/* Trees come from a small pool unless that is paused.  Pause it to build a tree that is never
 * freed, which would otherwise count as a leak under ASan.  Returns the previous setting. */
bool json_pool_pause(bool pause);

void json_print(const cJSON *json, struct buf *out);
void json_print_string(const char *string, struct buf *out); /* Quoted and escaped. */
char *json_to_string(const cJSON *json);                     /* The caller frees it. */

/* Like json_print_string(), with "..." in place of what follows the first 'limit' bytes. */
void json_print_shortened(const char *string, size_t limit, struct buf *out);

const cJSON *json_member(const cJSON *object, const char *key);
const cJSON *json_get(const cJSON *json, const char *path);
const char *json_string(const cJSON *json, const char *path);
const char *json_member_string(const cJSON *object, const char *key);
int64_t json_int(const cJSON *json, const char *path, int64_t fallback);   /* Saturates. */
int32_t json_int32(const cJSON *json, const char *path, int32_t fallback); /* Saturates. */
double json_double(const cJSON *json, const char *path, double fallback);
bool json_bool(const cJSON *json, const char *path, bool fallback);
usec_t json_time(const cJSON *json, const char *path); /* 0 if absent. */
size_t json_count(const cJSON *container);             /* Takes linear time. */

bool json_is_object(const cJSON *json);
bool json_is_array(const cJSON *json);
bool json_is_string(const cJSON *json);
bool json_is_number(const cJSON *json); /* json_print() gives its text. */
bool json_is_bool(const cJSON *json);
bool json_is_null(const cJSON *json);

/* The order of an object's keys does not matter.  NULL equals only NULL. */
bool json_equal(const cJSON *a, const cJSON *b);
bool json_contains(const cJSON *list, const cJSON *value);

/* The first element of 'list' whose string at 'path' is 'value', or NULL. */
const cJSON *json_find(const cJSON *list, const char *path, const char *value);

/* Declares 'item' and points it at each element or member; a member's key is 'item->string'. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declared names cannot be bracketed. */
#define JSON_FOR_EACH(item, container)                                                             \
    for (const cJSON *item = json_first(container); item; item = item->next)
/* NOLINTEND(bugprone-macro-parentheses) */
const cJSON *json_first(const cJSON *container);

/* Building.  Each json_add*() appends a value to 'parent', under 'key' in an object or with a NULL
 * key in an array, and returns it.  It does not look for an existing key: json_set() does.  With a
 * NULL 'parent' the value stands alone and the caller owns it. */
cJSON *json_new_object(void);
cJSON *json_new_array(void);
cJSON *json_add(cJSON *parent, const char *key, cJSON *value); /* Takes 'value'; skips NULL. */
cJSON *json_add_object(cJSON *parent, const char *key);
cJSON *json_add_array(cJSON *parent, const char *key);
cJSON *json_add_string(cJSON *parent, const char *key, const char *value); /* Skips NULL. */
cJSON *json_add_int(cJSON *parent, const char *key, int64_t value);
cJSON *json_add_double(cJSON *parent, const char *key, double value);
cJSON *json_add_bool(cJSON *parent, const char *key, bool value);
cJSON *json_add_null(cJSON *parent, const char *key);
cJSON *json_add_time(cJSON *parent, const char *key, usec_t time); /* To the second. */

/* Like json_add_string(), and frees 'value'. */
cJSON *json_adopt_string(cJSON *parent, const char *key, char *value);

/* Adds a copy of the member 'key' of 'source', if it has one. */
cJSON *json_copy_member(cJSON *parent, const char *key, const cJSON *source);

/* Editing.  json_set() and json_ensure() take a real object; json_remove() also NULL. */
cJSON *json_set(cJSON *object, const char *key, cJSON *value);
cJSON *json_set_string(cJSON *object, const char *key, const char *value);

/* Adds 1 to the number at 'key', which counts as 0 if it is absent. */
void json_increment(cJSON *object, const char *key);
void json_remove(cJSON *object, const char *key);
cJSON *json_take(cJSON *object, const char *key);    /* Removes a member for the caller to own. */
cJSON *json_edit(cJSON *json, const char *path);     /* Like json_get(), but not const. */
cJSON *json_ensure(cJSON *object, const char *path); /* Makes missing objects along 'path'. */

/* Appends to a JSON Pointer a slash and the 'length' bytes at 'key', escaped. */
void json_pointer_add(struct buf *pointer, const char *key, size_t length);

/* JSON Patch.  Appends {op, path, value} to the array 'patch' and takes 'value', which may be
 * NULL.  The path is 'pointer', followed by 'key', escaped, unless that is NULL. */
void json_patch_add(cJSON *patch, const char *op, const char *pointer, const char *key,
                    cJSON *value);
void json_patch_test(cJSON *patch, const char *pointer, const char *key, const char *expected);
