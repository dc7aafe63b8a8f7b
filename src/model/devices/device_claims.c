#include "usher/model/device_claims.h"

#include "model/decode.h"
#include "model/intern_keys.h"

/* Returns false if a selector is not CEL.  To skip it would be to match more devices than it does.
 */
static bool
decode_selectors(void *owner, const cJSON *parent, atom_span *expressions)
{
    const cJSON *array = json_member(parent, "selectors");
    decode_atoms(owner, array, "cel.expression", expressions);
    return expressions->n == json_count(array);
}

const struct device_class *
device_class_decode(const cJSON *object)
{
    struct device_class *class = decode_object(object, sizeof *class);
    atom_span expressions;
    if (!decode_selectors(class, json_member(object, "spec"), &expressions)) {
        error_set_once(class, &class->meta.error, "spec.selectors: each must have cel.expression");
    }
    class->filter = rc_adopt(class, device_filter_create(NULL, &expressions, NULL));
    class->extended_resource = decode_atom(class, object, "spec.extendedResourceName");
    return class;
}

/* Returns NULL, or "<field>: <cause>" as an atom of 'spec'. */
static atom_t
decode_device_choice(struct claim_spec *spec, const cJSON *json, struct device_choice *choice)
{
    const char *mode = str_or(decode_text(json, "allocationMode"), "ExactCount");
    bool all = str_equal(mode, "All");
    choice->name = decode_atom(spec, json, "name");
    choice->class_name = decode_atom(spec, json, "deviceClassName");
    choice->count = all ? ALL_DEVICES : json_get(json, "count") ? json_int(json, "count", 0) : 1;
    tolerations_decode(spec, decode_array(json, "tolerations"), &choice->tolerations);
    if (!choice->class_name) {
        return rc_atom(spec, "deviceClassName: must be a name");
    }
    if (!all && !str_equal(mode, "ExactCount")) {
        return rc_atom(spec, "allocationMode: must be one of ExactCount, All");
    }
    if (!all && choice->count < 1) {
        return rc_atom(spec, "count: must be at least 1");
    }
    if (!decode_selectors(spec, json, &choice->selectors)) {
        return rc_atom(spec, "selectors: each must have cel.expression");
    }
    atom_t error =
        quantities_decode_nonnegative(spec, json_get(json, "capacity.requests"), &choice->capacity);
    return error ? rc_printf(spec, "capacity.requests: %s", error) : NULL;
}

static void
decode_request(struct claim_spec *spec, const cJSON *json, struct device_request *request)
{
    const cJSON *exactly = json_get(json, "exactly"), *list = decode_array(json, "firstAvailable");
    size_t index = spec->requests.n, n = exactly ? 1 : json_count(list);
    struct device_choice *choices = rc_array(spec, n, sizeof *choices);
    request->name = decode_atom(spec, json, "name");
    request->choices.items = choices;
    request->first_available = !exactly;
    request->admin_access = json_bool(exactly, "adminAccess", false);
    if (!exactly == !json_first(list)) {
        error_set_once(spec, &spec->error,
                       "devices.requests[%zu]: must have either exactly or firstAvailable", index);
    } else if (exactly) {
        atom_t error = decode_device_choice(spec, exactly, &choices[request->choices.n++]);
        if (error) {
            error_set_once(spec, &spec->error, "devices.requests[%zu].exactly.%s", index, error);
        }
    } else {
        JSON_FOR_EACH (choice, list) {
            size_t i = request->choices.n++;
            atom_t error = decode_device_choice(spec, choice, &choices[i]);
            if (error) {
                error_set_once(spec, &spec->error, "devices.requests[%zu].firstAvailable[%zu].%s",
                               index, i, error);
            }
        }
    }
}

static void
key_request(struct buf *key, const struct device_request *request)
{
    intern_key_pointer(key, request->name);
    intern_key_number(key, request->first_available);
    intern_key_number(key, request->admin_access);
    intern_key_number(key, request->choices.n);
    VEC_FOR_EACH (choice, &request->choices) {
        intern_key_pointer(key, choice->name);
        intern_key_pointer(key, choice->class_name);
        intern_key_atoms(key, &choice->selectors);
        intern_key_number(key, (uint64_t) choice->count);
        intern_key_quantities(key, &choice->capacity);
        intern_key_tolerations(key, &choice->tolerations);
    }
}

const struct claim_spec *
claim_spec_decode(const cJSON *json)
{
    struct claim_spec *spec = rc_new(sizeof *spec);
    const cJSON *array = decode_array(json, "devices.requests");
    struct device_request *requests = rc_array(spec, json_count(array), sizeof *requests);
    spec->requests.items = requests;
    JSON_FOR_EACH (request, array) {
        decode_request(spec, request, &requests[spec->requests.n]);
        spec->requests.n++;
    }
    decode_atoms(spec, json_get(json, "devices.constraints"), "matchAttribute",
                 &spec->match_attributes);

    struct buf key = intern_key("claim_spec");
    intern_key_pointer(&key, spec->error);
    intern_key_atoms(&key, &spec->match_attributes);
    VEC_FOR_EACH (request, &spec->requests) {
        key_request(&key, request);
    }
    return intern_object(spec, &key);
}

const struct claim_template *
claim_template_decode(const cJSON *object)
{
    struct claim_template *template = decode_object(object, sizeof *template);
    template->spec = rc_adopt(template, claim_spec_decode(json_get(object, "spec.spec")));
    if (template->spec->error) {
        error_set_once(template, &template->meta.error, "spec.spec.%s", template->spec->error);
    }
    return template;
}
