/* yaml.h: YAML, and so JSON too, as JSON trees that remember their lines.
 *
 * Unquoted values get the types that kubectl gives them: "yes" and "off" are booleans, "010" is
 * eight, "~" is null.  Keys are strings, as written.  Aliases become copies and "<<" merges maps.
 * A key that appears twice in a map is an error.  The text is UTF-8, or UTF-16 with a BOM. */
#pragma once

#include "usher/base/json.h"

#define YAML_MAX_MIB 32       /* The size of the text. */
#define YAML_MAX_DEPTH 100    /* Levels of maps and lists, with aliases expanded. */
#define YAML_MAX_COPY_MIB 128 /* The memory that anchors, aliases and merges may add. */

/* Return an array of the documents that are not empty, for json_free().  On failure they return
 * NULL and a message like "NAME:LINE: cause", which the caller frees. */
cJSON *yaml_load_file(const char *path, char **error);
cJSON *yaml_load_text(const char *name, const char *text, size_t size, char **error);

/* Like yaml_load_file(), but a key that appears twice keeps its last value. */
cJSON *yaml_load_file_leniently(const char *path, char **error);

/* The line, from 1, of a value that was loaded, or of a copy of one.  For a member of a map it is
 * the line of the key.  0 for NULL. */
int yaml_line(const cJSON *value);

/* Appends one document, which reads back as 'json'. */
void yaml_print(const cJSON *json, struct buf *out);
