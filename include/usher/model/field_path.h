/* field_path.h: the path to a value, spelled as the API server spells it in errors.
 *
 * Steps are joined by dots.  An index, or a key that has dots itself, goes in brackets:
 * "spec.workers[0].template" or "metadata.labels[example.com/size]".  The step "*" stands for every
 * element of a list or value of a map. "" is the value itself, and JSON null reads as absent. */
#pragma once

#include "usher/base/json.h"

/* Whether 'path' is well formed.  The empty path is not. */
bool field_path_is_valid(const char *path, bool allow_stars);

/* The value at 'path', which has no "*".  NULL if there is none, or if 'path' is NULL. */
const cJSON *field_path_get(const cJSON *json, const char *path);

/* Whether 'test' holds for any value at 'path'. */
typedef bool field_path_test(const cJSON *value, const void *aux);
bool field_path_any(const cJSON *json, const char *path, field_path_test *test, const void *aux);

/* To and from JSON Pointers.  Each appends to its last argument. */
void field_path_to_pointer(const char *path, struct buf *pointer);
void field_path_from_pointer(const char *pointer, struct buf *path);
