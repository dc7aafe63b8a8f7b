/* progress.h: how far an attempt has come, from its request's conditions and its time limit. */
#pragma once

#include "attempt.h"

enum provisioning_state {
    PROVISIONING_NOT_REQUESTED, /* The Workload holds no quota, or its request is yet to be made. */
    PROVISIONING_NOT_NEEDED,    /* No pod set has a managed resource. */
    PROVISIONING_REQUESTED,     /* No provider has answered. */
    PROVISIONING_ACCEPTED,
    PROVISIONING_PROVISIONED, /* The nodes may still be on their way. */
    PROVISIONING_BOOKING_EXPIRED,
    PROVISIONING_CAPACITY_REVOKED,
    PROVISIONING_FAILED,
    PROVISIONING_TIMED_OUT,
};

/* The strings last until the cache next changes. */
struct provisioning_view {
    enum provisioning_state state;
    atom_t request;       /* The name of the check's request, or NULL while there is none. */
    atom_t class_name;    /* NULL if the check has no usable ProvisioningRequestConfig. */
    int64_t attempt;      /* The request's, or that of the next request.  The first is 1. */
    int64_t max_attempts; /* 0 without a config. */
    atom_t message;       /* The provider's text for this state, or NULL. */
    usec_t created;       /* When the request was made, or 0. */
    usec_t deadline;      /* When the time limit ends the attempt, or 0 if it will not. */
};

/* 'admission' is the Workload's, or the one that is about to be stored. */
void attempt_progress(const struct attempt *attempt, const struct workload_record *record,
                      const struct admission *admission, usec_t now,
                      struct provisioning_view *view);
