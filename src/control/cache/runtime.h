/* runtime.h: what every module of the controller needs, and the controller's mode.
 *
 * The mode has two independent parts: how current the cache is, and this replica's role.  A replica
 * writes only while it is the leader and its cache is current. */
#pragma once

#include "usher/base/loop.h"
#include "usher/kube/client.h"
#include "usher/kube/event_sink.h"
#include "usher/model/config.h"

enum cache_state {
    CACHE_LISTING,   /* A kind is being listed, so nothing is reconciled. */
    CACHE_REPLAYING, /* The lists have ended, and every record is being reconciled once. */
    CACHE_CURRENT, /* The scheduler knows every record, and changes are reconciled as they come. */
    CACHE_RELISTING, /* Like CACHE_LISTING, but the scheduler still knows every earlier record. */
};

enum replica_role {
    ROLE_STANDBY,     /* Keeps its scheduler informed, and answers queries. */
    ROLE_CATCHING_UP, /* Will decide once it has seen all that the last leader stored. */
    ROLE_LEADER,
    ROLE_SHADOW,  /* Decides only to compare with another manager: see shadow.h. */
    ROLE_STOPPED, /* Is about to exit. */
};

struct runtime {
    struct loop *loop;
    struct kube_client *client;
    const struct config *config;
    struct event_sink *events;
    enum cache_state cache_state;
    enum replica_role role;
    usec_t deciding_since; /* When this replica began to decide, or 0. */
    struct timer turn;     /* Runs the controller's turn: see control.c. */
};

/* Asks for a turn of the controller. */
static inline void
runtime_wake(struct runtime *runtime)
{
    if (!timer_is_armed(&runtime->turn)) {
        timer_start(runtime->loop, &runtime->turn, 0);
    }
}

static inline bool
runtime_is_listing(const struct runtime *runtime)
{
    return runtime->cache_state == CACHE_LISTING || runtime->cache_state == CACHE_RELISTING;
}

/* Whether the scheduler has been told of every record, so that its answers are complete. */
static inline bool
runtime_knows_all(const struct runtime *runtime)
{
    return runtime->cache_state == CACHE_CURRENT || runtime->cache_state == CACHE_RELISTING;
}

/* Whether this replica makes decisions, and does not only follow those that are stored. */
static inline bool
runtime_decides(const struct runtime *runtime)
{
    return runtime->role == ROLE_LEADER || runtime->role == ROLE_SHADOW;
}

/* Whether to plan writes.  cache_may_write() checks again before each is sent. */
static inline bool
runtime_writes(const struct runtime *runtime)
{
    return runtime->role == ROLE_LEADER && runtime->cache_state == CACHE_CURRENT;
}
