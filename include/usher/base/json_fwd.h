/* json_fwd.h: declares the JSON type for headers whose users, such as sched/, must not see
 * cJSON. */
#pragma once

typedef struct cJSON cJSON;
