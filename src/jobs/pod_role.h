/* pod_role.h: a pod's role.  The pods of a group that have one role make up one pod set. */
#pragma once

#include "usher/base/json.h"

/* Returns the pod's role-hash annotation, or else a hash of its spec.  The caller frees it. */
char *pod_role_name(const cJSON *object);
