/* print.h: -o json and -o yaml. */
#ifndef USHER_CLI_PRINT_H
#define USHER_CLI_PRINT_H

#include "usher/base/json.h"

/* Writes 'json' to standard output if 'format' is "json" or "yaml", and returns whether it is. */
bool print_document(const cJSON *json, const char *format);

#endif
