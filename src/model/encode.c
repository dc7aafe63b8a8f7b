#include "usher/model/encode.h"

#include "decode.h"

cJSON *
requirements_encode(const requirement_span *requirements)
{
    cJSON *array = json_new_array();
    VEC_FOR_EACH (requirement, requirements) {
        cJSON *json = json_add_object(array, NULL);
        json_add_string(json, "key", requirement->key);
        json_add_string(json, "operator", match_operator_names[requirement->op]);
        cJSON *values = requirement->values.n ? json_add_array(json, "values") : NULL;
        VEC_FOR_EACH (value, &requirement->values) {
            json_add_string(values, NULL, *value);
        }
    }
    return array;
}
