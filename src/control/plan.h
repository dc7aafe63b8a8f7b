/* plan.h: which write a unit needs next.  It changes nothing. */
#pragma once

#include "steps.h"

struct plan {
    const struct step *step; /* NULL if there is nothing to do. */
    enum kube_class class;
    cJSON *patch;    /* For a step that patches the Workload.  The caller frees it. */
    usec_t deadline; /* When to plan again even if nothing changes. */
};

struct plan plan_next(const struct unit *unit, usec_t now);
