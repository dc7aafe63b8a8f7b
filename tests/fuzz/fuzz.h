/* fuzz.h: what the fuzz targets share.  Each fuzz_*.c is a program, with libFuzzer or replay.c as
 * its main(). */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "usher/base/yaml.h"
#include "usher/model/config.h"

/* A target defines these two.  'text' has a NUL after its 'size' bytes, and may be overwritten. */
void fuzz_one(char *text, size_t size);
/* Whether inputs are lists of documents, which are then mostly mutated value by value. */
extern const bool fuzz_takes_documents;

#define REQUIRE(condition) ((condition) ? (void) 0 : fuzz_fail(__FILE__, __LINE__, #condition))
void fuzz_fail(const char *file, int line, const char *condition) __attribute__((noreturn));

/* An array of the documents in a YAML text or a JSON array, for json_free(); or NULL. */
cJSON *fuzz_documents(const char *text, size_t size);

/* The path of a file that holds 'text' until the next call. */
const char *fuzz_file(const char *text, size_t size);

/* The defaults, with history and every kind of job switched on. */
const struct config *fuzz_config(void);

/* Requires that 'json' is printed as JSON that reads back the same. */
void fuzz_require_printable(const cJSON *json);

/* libFuzzer's interface. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
