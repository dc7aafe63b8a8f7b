/* manifest_files.h: the files that -f and -R name, as in kubectl. */
#pragma once

#include "usher/base/vec.h"

/* clang-format off */
#define FILENAME_FLAG {"filename", "FILE", "A file or a directory; - is standard input", true}
#define RECURSIVE_FLAG {"recursive", NULL, "Read directories inside directories too", false}
/* clang-format on */

typedef VEC(char *) path_vec;

/* Appends each of the comma-separated 'names', or for a directory the YAML and JSON files in it.
 * Returns NULL, or a message if there is no file at all.  The caller frees both. */
char *manifest_files_list(const char *names, bool recursive, path_vec *paths) MUST_USE;
