/* provisioning.h: ProvisioningRequestConfigs, ProvisioningRequests and their PodTemplates. */
#pragma once

#include "usher/model/labels.h"
#include "usher/model/names.h"

#define PROVISIONING_GROUP "autoscaling.x-k8s.io"

/* Set by admins, on ProvisioningRequestConfigs. */
#define ANNOTATION_PROVISIONING_TIMEOUT "usher/provisioning-timeout"

/* Set by users, on jobs.  The rest of the key names a parameter of the job's requests. */
#define ANNOTATION_PARAMETER_PREFIX "provreq." KUEUE_GROUP "/"

/* Set by Usher, on requests and PodTemplates: which quota reservation they were made for. */
#define ANNOTATION_MADE_FOR "usher/made-for"

/* Set by Usher, on pods. */
#define ANNOTATION_CONSUME_REQUEST PROVISIONING_GROUP "/consume-provisioning-request"
#define ANNOTATION_PROVISIONING_CLASS PROVISIONING_GROUP "/provisioning-class-name"

/* The name of each PodTemplate of a request begins with this. */
#define POD_TEMPLATE_PREFIX "ppt-"

enum merge_policy {
    MERGE_NEVER,
    MERGE_SAME_TEMPLATE,
    MERGE_SAME_REQUIREMENTS,
    N_MERGE_POLICIES,
};

/* A node selector whose value is an entry of a request's provisioningClassDetails. */
struct detail_selector {
    atom_t key, detail;
};

struct provisioning_config {
    struct meta meta;
    atom_t class_name;
    label_span parameters;
    atom_span managed_resources; /* Empty means that every pod set is included. */
    int32_t max_retries, backoff_base_seconds, backoff_max_seconds;
    SPAN(struct detail_selector) selectors;
    enum merge_policy merge_policy;
    usec_t timeout; /* 0 if unset. */
};

/* What a request and a PodTemplate have in common.  It is all that is kept of a PodTemplate. */
struct provisioning_object {
    struct meta meta;
    struct owner_ref owner;
    atom_t made_for; /* NULL if Kueue made the object. */
};

struct requested_pods {
    atom_t template_name;
    int32_t count;
};

struct provisioning_request {
    struct provisioning_object object;
    atom_t class_name;
    label_span parameters;
    SPAN(struct requested_pods) pod_sets;

    /* status */
    condition_span conditions;
    label_span details;
};

const struct provisioning_config *provisioning_config_decode(const cJSON *object);
const struct provisioning_request *provisioning_request_decode(const cJSON *object);

/* Returns NULL for a PodTemplate whose name no request's would have. */
const struct provisioning_object *provisioning_template_decode(const cJSON *object);
