/* device_claims.h: DeviceClasses, and what claims and their templates ask of them. */
#pragma once

#include "usher/model/resource_slice.h"

struct device_class {
    struct meta meta;
    const struct device_filter *filter;
    atom_t extended_resource; /* Or NULL. */
};

/* The count of a request with allocationMode: All. */
#define ALL_DEVICES (-1)

/* A request's 'exactly', or one of its 'firstAvailable'. */
struct device_choice {
    atom_t name; /* NULL for 'exactly'. */
    atom_t class_name;
    atom_span selectors;
    int64_t count;
    quantity_span capacity; /* capacity.requests. */
    toleration_span tolerations;
};

/* What a claim's constraints ask of the requests that they tie together, directly or not. */
struct device_constraint {
    atom_span attributes; /* Each matchAttribute. */
    size_t first_request;
    bool partial; /* Some attribute need not match across all of these requests. */
    bool unknown; /* There is a constraint of another sort. */
};

struct device_request {
    atom_t name;
    SPAN(struct device_choice) choices;
    const struct device_constraint *constraint; /* Or NULL. */
    bool first_available;                       /* Otherwise 'exactly' is the one choice. */
    bool admin_access;
};

/* The spec of a ResourceClaim, or of a template's claims.  Interned. */
struct claim_spec {
    SPAN(struct device_request) requests;
    atom_t error; /* "<path below the spec>: <cause>". */
};

struct claim_template {
    struct meta meta;
    const struct claim_spec *spec;
};

const struct device_class *device_class_decode(const cJSON *object);
const struct claim_spec *claim_spec_decode(const cJSON *json);
const struct claim_template *claim_template_decode(const cJSON *object);

/* One way to serve a request, with its class looked up. */
struct device_option {
    const struct device_filter *filter; /* The class's selectors and the request's. */
    atom_t class_name;
    int64_t count; /* Or ALL_DEVICES. */
    toleration_span tolerations;
    quantity_span capacity;
};

/* kube-scheduler serves a need by the first of its options that the node can. */
struct device_need {
    SPAN(struct device_option) options; /* Without those whose class does not exist. */
    atom_t extended_resource; /* Or NULL.  A node that lists it as allocatable needs no device. */
    atom_t charged_as;        /* The resource that 'extended_resource' is charged under. */
    atom_t class_name;        /* Of its first choice, for messages. */

    /* Or NULL.  A pod's needs are tied if both of these are the same. */
    const struct device_constraint *constraint;
    size_t tie; /* The index of the first need that is tied to this one. */
};

static inline bool
device_needs_are_tied(const struct device_need *a, const struct device_need *b)
{
    return a->constraint && a->constraint == b->constraint && a->tie == b->tie;
}

/* The devices that one pod takes of its node, and their charge.  Interned. */
struct pod_devices {
    SPAN(struct device_need) needs;
    amount_span claimed; /* The part of the pod's quota that is for its resourceClaims. */
    atom_t note; /* Why the charge is the most that the pod could get, for users; or NULL. */

    /* Why the pod must wait, or NULL.  The members above then have what could be worked out. */
    atom_t error;
    bool escapes_charge; /* Such a pod could get devices that are not in 'claimed'. */
};

struct demand;

/* The first 'error' of the devices of its pod sets, or NULL. */
atom_t demand_device_error(const struct demand *demand);

/* Returns a new reference to 'demand', but each pod set that has devices in 'admitted' keeps them
 * and its requests: running pods hold those whatever has become of their templates. */
const struct demand *demand_keep_devices(const struct demand *demand,
                                         const struct demand *admitted);

/* Returns a new reference to 'demand', with each pod of the pod set at index i charged for more
 * devices by 'charges[i]'. */
const struct demand *demand_add_devices(const struct demand *demand, const amount_span *charges);

/* Returns a new reference to 'demand' as if every node had the devices for any number of its pods.
 * Its quota is the same. */
const struct demand *demand_assume_devices(const struct demand *demand);
