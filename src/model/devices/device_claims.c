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

/* Whether a constraint applies to 'request', or with 'whole' false to one of its subrequests. */
static bool
applies_to(const cJSON *constraint, const struct device_request *request, bool whole)
{
    const cJSON *names = decode_array(constraint, "requests");
    size_t length = strlen(str_or(request->name, ""));
    JSON_FOR_EACH (item, names) {
        const char *name = str_or(json_string(item, ""), "");
        if (!strncmp(name, str_or(request->name, ""), length) &&
            (!name[length] || (!whole && name[length] == '/'))) {
            return true;
        }
    }
    return !json_first(names);
}

/* Gives each request the lowest index among the requests that constraints tie it to, or 'n'. */
static void
find_ties(const cJSON *constraints, const struct device_request *requests, size_t n, size_t *ties)
{
    for (size_t i = 0; i < n; i++) {
        ties[i] = n;
    }
    JSON_FOR_EACH (constraint, constraints) {
        size_t joined = n;
        for (size_t i = 0; i < n; i++) {
            if (applies_to(constraint, &requests[i], false)) {
                size_t own = ties[i] = MIN(ties[i], i), other = joined == n ? own : joined;
                joined = MIN(own, other);
                for (size_t j = 0; j < n; j++) {
                    ties[j] = ties[j] == own || ties[j] == other ? joined : ties[j];
                }
            }
        }
    }
}

static const struct device_constraint *
decode_constraint(struct claim_spec *spec, const cJSON *constraints, const size_t *ties,
                  size_t first)
{
    struct device_constraint *result = rc_array(spec, 1, sizeof *result);
    atom_t *attributes = rc_array(spec, json_count(constraints), sizeof *attributes);
    *result = (struct device_constraint){{attributes, 0}, .first_request = first};
    JSON_FOR_EACH (constraint, constraints) {
        bool some = false, all = true;
        for (size_t i = first; i < spec->requests.n; i++) {
            if (ties[i] == first) {
                some = some || applies_to(constraint, &spec->requests.items[i], false);
                all = all && applies_to(constraint, &spec->requests.items[i], true);
            }
        }
        atom_t attribute = decode_atom(spec, constraint, "matchAttribute");
        if (some && attribute) {
            attributes[result->attributes.n++] = attribute;
        }
        result->partial = result->partial || (some && !all);
        result->unknown = result->unknown || (some && !attribute);
    }
    return result;
}

static void
decode_constraints(struct claim_spec *spec, const cJSON *constraints,
                   struct device_request *requests)
{
    size_t n = spec->requests.n, *ties = xcalloc(n + 1, sizeof *ties);
    find_ties(constraints, requests, n, ties);
    for (size_t i = 0; i < n; i++) {
        if (ties[i] < n) {
            requests[i].constraint = ties[i] == i ? decode_constraint(spec, constraints, ties, i)
                                                  : requests[ties[i]].constraint;
        }
    }
    free(ties);
}

static void
key_request(struct buf *key, const struct device_request *request)
{
    intern_key_pointer(key, request->name);
    intern_key_number(key, request->first_available);
    intern_key_number(key, request->admin_access);
    const struct device_constraint *constraint = request->constraint;
    intern_key_number(key, constraint ? constraint->first_request + 1 : 0);
    if (constraint) {
        intern_key_atoms(key, &constraint->attributes);
        intern_key_number(key, constraint->partial);
        intern_key_number(key, constraint->unknown);
    }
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
    decode_constraints(spec, decode_array(json, "devices.constraints"), requests);

    struct buf key = intern_key("claim_spec");
    intern_key_pointer(&key, spec->error);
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
