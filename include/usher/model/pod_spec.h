/* pod_spec.h: the fields of a pod that decide where it can run and what it costs. */
#pragma once

#include "usher/model/labels.h"
#include "usher/model/resources.h"

struct container_resources {
    quantity_span requests, limits;
    bool sidecar; /* An init container with restartPolicy: Always. */
};

/* One of the alternatives of a required node affinity.  An empty term matches nothing. */
struct node_term {
    requirement_span labels;
    requirement_span fields; /* The only key is "metadata.name". */
};

/* An entry of spec.resourceClaims.  It has either a template or a claim. */
struct pod_claim {
    atom_t name, template_name, claim_name;
};

/* Interned: specs that agree in all of this are one object, however many jobs use it. */
struct pod_spec {
    SPAN(struct container_resources) containers, init_containers;
    const struct container_resources *pod_level; /* spec.resources, or NULL. */
    quantity_span overhead;
    atom_t runtime_class, priority_class;

    label_span node_selector;
    toleration_span tolerations;
    bool has_affinity;
    SPAN(struct node_term) affinity;

    SPAN(struct pod_claim) claims;
    atom_t error; /* "<path below the pod's spec>: <cause>". */
};

const struct pod_spec *pod_spec_decode(const cJSON *json);

/* Returns 'spec' with more node selectors and tolerations.  Where both select by one key, the value
 * in 'spec' stays. */
const struct pod_spec *pod_spec_constrain(const struct pod_spec *spec, const label_span *selector,
                                          const toleration_span *tolerations);

/* Whether the required node affinity, if there is one, accepts a node. */
bool pod_spec_affinity_matches(const struct pod_spec *spec, const char *node_name,
                               const label_span *node_labels);
