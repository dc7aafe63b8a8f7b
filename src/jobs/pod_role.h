/* pod_role.h: which pods of a group are alike. */
#ifndef USHER_JOBS_POD_ROLE_H
#define USHER_JOBS_POD_ROLE_H

#include "usher/base/json.h"

/* The pod's role-hash annotation, or else the hash of its shape.  The caller frees it. */
char *pod_role_name(const cJSON *object);

#endif
