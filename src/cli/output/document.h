/* document.h: the output of -o json and -o yaml. */
#pragma once

#include "usher/base/json.h"

/* If 'format' is "json" or "yaml", writes 'json' to standard output and returns true. */
bool print_document(const cJSON *json, const char *format);
