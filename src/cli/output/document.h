/* document.h: the output of -o json and -o yaml. */
#pragma once

#include "usher/base/json.h"

/* If 'format' is "json" or "yaml", writes 'json' to standard output and returns true. */
bool print_document(const cJSON *json, const char *format);

/* Writes 'list' with the 'n' JSON texts in 'items' as its member "items".  It parses one at a time,
 * as a tree of them all would take too much memory.  'format' is "json" or "yaml". */
void print_document_list(cJSON *list, char *const *items, size_t n, const char *format);
