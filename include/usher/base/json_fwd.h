/* json_fwd.h: names the JSON type for headers whose users must not see cJSON, as sched/. */
#ifndef USHER_BASE_JSON_FWD_H
#define USHER_BASE_JSON_FWD_H

typedef struct cJSON cJSON;

#endif
