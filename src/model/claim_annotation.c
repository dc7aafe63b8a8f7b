/* A claim as the text of the annotation usher/claim:
 * {"v":1,"expires":<time>,"victims":[<name>...],"admission":<admission>}. */
#include <string.h>

#include "decode.h"
#include "usher/model/admission.h"

#define CLAIM_VERSION 1

/* Half of the 256 KiB that all of an object's annotations may take. */
#define MAX_CLAIM_SIZE ((size_t) 128 * 1024)
#define MAX_VICTIMS_SIZE (MAX_CLAIM_SIZE / 2)

const struct claim *
claim_decode(const char *text)
{
    cJSON *json = text && strlen(text) <= MAX_CLAIM_SIZE ? json_parse_string(text) : NULL;
    if (json_int(json, "v", 0) != CLAIM_VERSION) {
        json_free(json);
        return NULL;
    }
    struct claim *claim = rc_new(sizeof *claim);
    claim->admission = rc_adopt(claim, admission_decode(json_member(json, "admission")));
    claim->expires = json_time(json, "expires");
    decode_atoms(claim, json_member(json, "victims"), "", &claim->victims);
    json_free(json);
    if (!claim->admission || claim->admission->error || !claim->expires) {
        rc_unref(claim);
        return NULL;
    }
    return claim;
}

static void
encode_victims(const atom_span *victims, cJSON *array)
{
    size_t size = 0;
    VEC_FOR_EACH (victim, victims) {
        size += strlen(*victim) + strlen("\"\",");
        if (size > MAX_VICTIMS_SIZE) {
            return;
        }
        json_add_string(array, NULL, *victim);
    }
}

/* Returns the text of 'json', or NULL if it is too long. */
static char *
print_bounded(const cJSON *json)
{
    char *text = json_to_string(json);
    if (strlen(text) > MAX_CLAIM_SIZE) {
        free(text);
        return NULL;
    }
    return text;
}

/* A claim that is too long loses victims, then its placements, then its admission.  Only a later
 * leader reads the text, and that leader then keeps less for the preemptor. */
char *
claim_encode(const struct claim *claim)
{
    cJSON *json = json_new_object();
    json_add_int(json, "v", CLAIM_VERSION);
    json_add_string(json, "expires", usec_format_micro(claim->expires).text);
    encode_victims(&claim->victims, json_add_array(json, "victims"));
    json_add(json, "admission", admission_encode(claim->admission));

    char *text = print_bounded(json);
    if (!text) {
        JSON_FOR_EACH (assignment, json_get(json, "admission.podSetAssignments")) {
            json_remove((cJSON *) assignment, "topologyAssignment");
        }
        text = print_bounded(json);
    }
    if (!text) {
        json_remove(json, "admission");
        text = json_to_string(json);
    }
    json_free(json);
    return text;
}
