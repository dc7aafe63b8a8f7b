#include "usher/model/place.h"

#include "decode.h"
#include "usher/model/names.h"

#define PLACE_VERSION 1

usec_t
top_request_read(const cJSON *object)
{
    const char *text = meta_annotation(object, ANNOTATION_TOP);
    const char *space = text ? strchr(text, ' ') : NULL;
    if (!space || !str_equal(space + 1, json_string(object, "metadata.uid"))) {
        return 0;
    }
    char *time_text = xstrndup(text, (size_t) (space - text));
    usec_t time = usec_parse(time_text);
    free(time_text);
    /* A request that usher/place cannot repeat could never count as answered. */
    return time > 0 && usec_parse(usec_format_micro(time).text) == time ? time : 0;
}

char *
top_request_encode(usec_t time, const char *uid)
{
    return xasprintf("%s %s", usec_format_micro(time).text, uid);
}

const struct place *
place_decode(void *owner, const cJSON *workload)
{
    cJSON *json = json_parse_string(meta_annotation(workload, ANNOTATION_PLACE));
    const char *uid = json_string(json, "uid");
    struct place *place = NULL;
    if (json_int(json, "v", 0) == PLACE_VERSION && uid &&
        str_equal(uid, json_string(workload, "metadata.uid"))) {
        place = rc_array(owner, 1, sizeof *place);
        *place = (struct place){
            .time = json_time(json, "time"),
            .queued_at = json_time(json, "queuedAt"),
            .pinned_queue = decode_atom(owner, json, "pinned.queue"),
            .pinned_priority = json_int32(json, "pinned.priority", 0),
            .job_request = json_time(json, "jobRequest"),
            .admin_request = json_time(json, "adminRequest"),
            .moved_for = json_time(json, "movedFor"),
            .moved_from = json_time(json, "movedFrom"),
        };
    }
    json_free(json);
    return place;
}

static void
add_time(cJSON *json, const char *key, usec_t time)
{
    if (time) {
        json_add_string(json, key, usec_format_micro(time).text);
    }
}

char *
place_encode(const struct place *place, const char *uid)
{
    cJSON *json = json_new_object();
    json_add_int(json, "v", PLACE_VERSION);
    json_add_string(json, "uid", uid);
    add_time(json, "time", place->time);
    add_time(json, "queuedAt", place->queued_at);
    if (place->pinned_queue) {
        cJSON *pinned = json_add_object(json, "pinned");
        json_add_string(pinned, "queue", place->pinned_queue);
        json_add_int(pinned, "priority", place->pinned_priority);
    }
    add_time(json, "jobRequest", place->job_request);
    add_time(json, "adminRequest", place->admin_request);
    add_time(json, "movedFor", place->moved_for);
    add_time(json, "movedFrom", place->moved_from);
    char *text = json_to_string(json);
    json_free(json);
    return text;
}
