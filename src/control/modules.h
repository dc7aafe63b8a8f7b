/* modules.h: the modules of one controller, in the order of their folders.
 *
 * Only the files of this folder and of query/ see struct control.  Every other module is given what
 * it needs when it is created. */
#pragma once

#include "control/policy/budget_counter.h"
#include "control/policy/use_loader.h"
#include "control/queues/history_store.h"
#include "control/queues/queue_reconciler.h"
#include "control/reconcile/reconciler.h"
#include "control/workload/pod_defaults.h"
#include "control/workload/priority.h"
#include "leader_handover.h"
#include "maintenance.h"
#include "never_fits.h"
#include "pending_limit.h"
#include "usher/control/control.h"

struct control {
    struct runtime runtime;
    struct cache cache;
    struct sched *sched;
    struct records records;
    struct counters counters;
    struct estimates *estimates;
    struct postgres *postgres; /* See postgres/postgres.h.  NULL without a database. */
    struct pod_index pod_index;
    struct pod_groups groups;
    struct failed_nodes *failed_nodes;
    struct reconciler reconciler;
    struct queue_reconciler *queues;
    struct history_store *history; /* NULL without usage history. */
    struct policy_watches policies;
    struct budget_counter *budget_counter;
    struct use_loader *use_loader;
    struct policy_reconciler *policy_reconciler; /* See policy/policy_reconciler.h. */

    struct leader_handover handover;
    struct never_fits *never_fits;
    struct pending_limit *pending_limit;
    struct shadow *shadow; /* NULL unless control_shadow() was called. */
    struct maintenance maintenance;
    bool has_listed;       /* Every kind has been listed at least once. */
    struct timer deadline; /* Asks for a turn when time alone may have changed something. */
};
