/* encode.h: turns the model's structs back into the JSON that they are decoded from. */
#pragma once

#include "usher/model/labels.h"

/* An array like matchExpressions, which the caller frees. */
cJSON *requirements_encode(const requirement_span *requirements);
