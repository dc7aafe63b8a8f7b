/* pod_role.h: which pods of a group are alike. */
#pragma once

#include "usher/base/json.h"

/* The pod's role-hash annotation, or else the hash of its shape.  The caller frees it. */
char *pod_role_name(const cJSON *object);
