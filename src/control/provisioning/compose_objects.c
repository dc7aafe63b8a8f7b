#include "compose_objects.h"

#include "control/api/patch.h"
#include "made_for.h"
#include "usher/jobs/queued_pod.h"

#define REQUEST_API_VERSION PROVISIONING_GROUP "/v1"

/* The owner references of an object of the attempt.  Where those are enforced, the API server
 * refuses to block the deletion of a kind that was installed in the last 30 s, as requests may be.
 */
static cJSON *
encode_owners(const struct attempt *attempt)
{
    const struct provisioning_request *request = attempt->request;
    const struct meta *meta = request ? &request->object.meta : &attempt->workload->meta;
    cJSON *owners = json_new_array(), *owner = json_add_object(owners, NULL);
    json_add_string(owner, "apiVersion", request ? REQUEST_API_VERSION : KUEUE_API_VERSION);
    json_add_string(owner, "kind", request ? "ProvisioningRequest" : "Workload");
    json_add_string(owner, "name", meta->name);
    json_add_string(owner, "uid", meta->uid);
    json_add_bool(owner, "controller", true);
    json_add_bool(owner, "blockOwnerDeletion", !request);
    return owners;
}

/* Takes 'name'. */
static cJSON *
new_object(const struct attempt *attempt, const char *api_version, const char *kind, char *name)
{
    cJSON *object = json_new_object();
    json_add_string(object, "apiVersion", api_version);
    json_add_string(object, "kind", kind);
    cJSON *metadata = json_add_object(object, "metadata");
    json_adopt_string(metadata, "name", name);
    json_add_string(metadata, "namespace", attempt->workload->meta.namespace);
    json_add_string(json_add_object(metadata, "labels"), LABEL_MANAGED, "true");
    json_add_string(json_add_object(metadata, "annotations"), ANNOTATION_MADE_FOR,
                    made_for_format(attempt->workload).text);
    json_add(metadata, "ownerReferences", encode_owners(attempt));
    return object;
}

static void
set_entries(cJSON *object, const char *path, const label_span *entries)
{
    VEC_FOR_EACH (entry, entries) {
        json_set_string(json_ensure(object, path), entry->key, entry->value);
    }
}

cJSON *
compose_request(const struct attempt *attempt)
{
    cJSON *request = new_object(attempt, REQUEST_API_VERSION, "ProvisioningRequest",
                                attempt_request_name(attempt));
    cJSON *spec = json_add_object(request, "spec");
    json_add_string(spec, "provisioningClassName", attempt->config->class_name);
    set_entries(spec, "parameters", &attempt->config->parameters);
    set_entries(spec, "parameters", &attempt->source->parameters);
    cJSON *sets = json_add_array(spec, "podSets");
    for (size_t i = 0; i < attempt->n_sets; i++) {
        cJSON *set = json_add_object(sets, NULL);
        json_adopt_string(json_add_object(set, "podTemplateRef"), "name",
                          attempt_template_name(attempt, &attempt->sets[i]));
        json_add_int(set, "count", attempt->sets[i].count);
    }
    return request;
}

static void
add_flavor(cJSON *spec, const struct flavor *flavor)
{
    set_entries(spec, "nodeSelector", &flavor->node_labels);
    VEC_FOR_EACH (toleration, &flavor->tolerations) {
        cJSON *list = json_edit(spec, "tolerations"), *json = toleration_encode(toleration);
        if (json_contains(list, json)) {
            json_free(json);
        } else {
            json_add(json_is_array(list) ? list : json_set(spec, "tolerations", json_new_array()),
                     NULL, json);
        }
    }
}

cJSON *
compose_template(const struct attempt *attempt, const struct merged_set *set,
                 const struct store *flavors)
{
    const struct workload *workload = attempt->workload;
    cJSON *object = new_object(attempt, "v1", "PodTemplate", attempt_template_name(attempt, set));
    cJSON *template =
        json_add(object, "template", json_parse_string(attempt->source->sets[set->first].template));
    const struct assignment *assignment =
        admission_find(workload->admission, workload->pod_sets->items[set->first].name);
    VEC_FOR_EACH (grant, &assignment->grants) {
        add_flavor(json_ensure(template, "spec"), store_get(flavors, NULL, grant->flavor));
    }
    return object;
}

cJSON *
compose_adoption(const struct attempt *attempt)
{
    cJSON *patch = NULL;
    patch_set(&patch, "metadata", "ownerReferences", encode_owners(attempt));
    return patch;
}
