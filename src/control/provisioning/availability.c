#include "availability.h"

#include "control/api/status_diff.h"
#include "owned_objects.h"
#include "usher/base/clock.h"

#define ACTIVE "Active"
#define BAD_PARAMETERS "BadParametersRef"
#define UNAVAILABLE "ProvisioningUnavailable"

static const struct store *
find_unlistable(const struct provisioning *provisioning)
{
    const struct store *stores[] = {provisioning->configs, provisioning->requests,
                                    provisioning->templates};
    for (size_t i = 0; i < ARRAY_SIZE(stores); i++) {
        if (stores[i]->informer && cache_list_error(stores[i])) {
            return stores[i];
        }
    }
    return NULL;
}

static bool
requests_are_served(const struct provisioning *provisioning)
{
    return provisioning->requests->informer && informer_is_served(provisioning->requests->informer);
}

bool
provisioning_is_available(const struct provisioning *provisioning)
{
    return requests_are_served(provisioning) && !find_unlistable(provisioning);
}

bool
provisioning_check_is_active(const struct provisioning *provisioning,
                             const struct admission_check *check)
{
    const struct meta *config = store_get(provisioning->configs, NULL, check->config);
    return config && !config->error && provisioning_is_available(provisioning);
}

static void
set_active(struct conditions *conditions, const struct provisioning *provisioning,
           const struct admission_check *check)
{
    const struct store *unlistable = find_unlistable(provisioning);
    const struct meta *config = store_get(provisioning->configs, NULL, check->config);
    if (!check->config) {
        conditions_set(conditions, ACTIVE, false, BAD_PARAMETERS,
                       "spec.parameters: must name a ProvisioningRequestConfig, with the "
                       "apiGroup " KUEUE_GROUP);
    } else if (unlistable) {
        conditions_set(conditions, ACTIVE, false, UNAVAILABLE, "Cannot list the kind %s: %s",
                       unlistable->type->resource.kind, cache_list_error(unlistable));
    } else if (!config) {
        conditions_set(conditions, ACTIVE, false, BAD_PARAMETERS,
                       "ProvisioningRequestConfig \"%s\" not found", check->config);
    } else if (config->error) {
        conditions_set(conditions, ACTIVE, false, BAD_PARAMETERS,
                       "ProvisioningRequestConfig \"%s\" is invalid: %s", check->config,
                       config->error);
    } else if (!requests_are_served(provisioning)) {
        conditions_set(conditions, ACTIVE, false, UNAVAILABLE,
                       "The cluster does not serve " PROVISIONING_GROUP
                       "/v1 ProvisioningRequest. Install its CRD, which comes with the autoscaler");
    } else {
        conditions_set(conditions, ACTIVE, true, ACTIVE, "The admission check is active");
    }
}

cJSON *
provisioning_plan_check_status(const struct provisioning *provisioning,
                               const struct admission_check *check, const char *stored)
{
    if (!check->provisions) {
        return NULL;
    }
    struct status_diff diff;
    status_diff_init(&diff, &check->meta, stored, clock_wall());
    set_active(&diff.conditions, provisioning, check);
    status_diff_want_conditions(&diff);
    return status_diff_finish(&diff);
}
