/* yaml_scalar.h: the types of YAML's scalars.  libyaml gives only their text. */
#pragma once

#include "usher/base/json.h"

/* The value of a scalar that has no quotes and no tag, or NULL for an infinity or a NaN, which
 * JSON cannot hold. */
cJSON *yaml_scalar_plain(const char *text);

/* The value of a scalar with a tag, or NULL if the tag is unknown or the text does not suit it. */
cJSON *yaml_scalar_tagged(const char *tag, const char *text);
