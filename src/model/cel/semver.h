/* semver.h: versions as Semantic Versioning 2.0.0 defines them, like "1.2.3-rc.1+build". */
#pragma once

#include "usher/base/util.h"

bool semver_is_valid(const char *text);

/* These need valid versions.  'part' is 0 for the major number, 1 for the minor, 2 for the
 * patch. */
int semver_compare(const char *a, const char *b);
uint64_t semver_part(const char *version, int part);
