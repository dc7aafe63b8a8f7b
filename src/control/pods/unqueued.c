#include "unqueued.h"

void
pods_observe_unqueued(struct control *control UNUSED, const cJSON *pod UNUSED)
{
}
