#include "usher/jobs/user.h"

#include "usher/model/meta.h"

bool
user_is_guarded(const cJSON *object)
{
    return meta_has_label(object, LABEL_QUEUE_NAME) || meta_has_label(object, LABEL_USER_CHECKED);
}

const char *
user_of_object(const cJSON *object)
{
    return user_is_guarded(object) ? meta_annotation(object, ANNOTATION_USER) : NULL;
}

void
user_set(cJSON *object, const char *user)
{
    json_set_string(json_ensure(object, "metadata.annotations"), ANNOTATION_USER, user);
    if (!user_is_guarded(object)) {
        json_set_string(json_ensure(object, "metadata.labels"), LABEL_USER_CHECKED, "true");
    }
}
