/* discovery.h: what the API server asks of an aggregated API about itself. */
#pragma once

#include "usher/base/json.h"

/* The document at 'path', which the caller frees; or NULL. */
cJSON *discovery_find(const char *path);
