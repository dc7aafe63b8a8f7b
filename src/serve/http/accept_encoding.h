/* accept_encoding.h: which content codings a client takes. */
#pragma once

#include "usher/base/util.h"

/* Whether this Accept-Encoding header, which may be NULL, asks for gzip by name. */
bool gzip_is_accepted(const char *header);
