/* document.h: -o json and -o yaml. */
#pragma once

#include "usher/base/json.h"

/* Writes 'json' to standard output if 'format' is "json" or "yaml", and returns whether it is. */
bool print_document(const cJSON *json, const char *format);
