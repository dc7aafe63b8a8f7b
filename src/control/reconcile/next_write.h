/* next_write.h: which write a record needs next.  It changes nothing. */
#pragma once

#include "steps.h"

struct next_write {
    const struct step *step; /* NULL if there is nothing to do. */
    enum kube_class class;
    cJSON *patch;    /* For a step that patches the Workload.  The caller frees it. */
    usec_t deadline; /* When to plan again even if nothing changes. */
};

struct next_write next_write_plan(const struct workload_record *record, usec_t now);
