/* convert.h: objects of Usher's API group, between v1beta1 and v1beta2.
 *
 * What the two versions share passes through untouched, known or not.  Where v1beta1 has two ways
 * to say what v1beta2 says in one, the annotation usher/v1beta1 keeps the way that was chosen, so
 * that an object reads back as it was written. */
#pragma once

#include "usher/base/json_fwd.h"
#include "usher/model/names.h"

#define KUEUE_OLD_API_VERSION KUEUE_GROUP "/v1beta1"

/* Converts 'object', which may be partial or invalid, to 'api_version'.  Returns NULL, or an error
 * message, and then leaves 'object' half converted.  Converting to v1beta1 never fails. */
const char *convert_object(cJSON *object, const char *api_version);
