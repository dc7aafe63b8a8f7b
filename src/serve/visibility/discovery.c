#include "discovery.h"

#include "usher/query/views.h"

#define GROUP_PATH "/apis/" VIEWS_GROUP
#define OLD_VERSION "v1beta1"

static void
add_resource(cJSON *array, const char *name, bool namespaced, const char *kind)
{
    cJSON *json = json_add_object(array, NULL);
    json_add_string(json, "name", name);
    json_add_string(json, "singularName", "");
    json_add_bool(json, "namespaced", namespaced);
    json_add_string(json, "kind", kind);
    json_add_string(json_add_array(json, "verbs"), NULL, "get");
}

/* The subresources' parents are not listed, so that kubectl finds "clusterqueues" in one group. */
static cJSON *
list_resources(const char *group_version, bool has_views)
{
    cJSON *json = json_new_object();
    json_add_string(json, "kind", "APIResourceList");
    json_add_string(json, "apiVersion", "v1");
    json_add_string(json, "groupVersion", group_version);
    cJSON *array = json_add_array(json, "resources");
    add_resource(array, "clusterqueues/pendingworkloads", false, "PendingWorkloadsSummary");
    add_resource(array, "localqueues/pendingworkloads", true, "PendingWorkloadsSummary");
    if (has_views) {
        add_resource(array, "views", true, "View");
    }
    return json;
}

/* An empty schema, because the aggregator logs an error at every try while there is none. */
static cJSON *
new_schema(bool is_swagger)
{
    cJSON *json = json_new_object();
    if (is_swagger) {
        json_add_string(json, "swagger", "2.0");
        cJSON *info = json_add_object(json, "info");
        json_add_string(info, "title", VIEWS_GROUP);
        json_add_string(info, "version", USHER_VERSION);
    }
    json_add_object(json, "paths");
    return json;
}

/* The API server itself answers for /apis and for the group. */
cJSON *
discovery_find(const char *path)
{
    if (str_equal(path, GROUP_PATH "/" VIEWS_VERSION)) {
        return list_resources(VIEWS_GROUP "/" VIEWS_VERSION, true);
    }
    if (str_equal(path, GROUP_PATH "/" OLD_VERSION)) {
        return list_resources(VIEWS_GROUP "/" OLD_VERSION, false);
    }
    if (str_equal(path, "/openapi/v2") || str_equal(path, "/openapi/v3")) {
        return new_schema(str_equal(path, "/openapi/v2"));
    }
    return NULL;
}
