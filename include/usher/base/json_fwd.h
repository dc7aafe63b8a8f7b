/* json_fwd.h: names the JSON type for headers whose users must not see cJSON, as sched/. */
#pragma once

typedef struct cJSON cJSON;
