/* event_sink.h: writes Kubernetes events, at the lowest priority, and drops some under load. */
#pragma once

#include "usher/kube/client.h"

struct event_sink;

enum event_level {
    /* A normal step that the object's status shows too.  Dropped beyond a steady rate. */
    EVENT_ROUTINE,
    /* The same, but of type Warning. */
    EVENT_ROUTINE_WARNING,
    /* What someone may look for later.  Dropped only when the bounded queue is full. */
    EVENT_NOTABLE,
    EVENT_WARNING,
};

struct event_subject {
    const struct kube_resource *resource;
    const char *namespace, *name, *uid;
};

struct event_sink *event_sink_create(struct kube_client *client);
void event_sink_destroy(struct event_sink *sink);

/* The note is cut at 1 KiB.  An identical event within a minute is not written again. */
void event_emit(struct event_sink *sink, const struct event_subject *subject,
                enum event_level level, const char *reason, const char *format, ...)
    PRINTF_LIKE(5, 6);

/* How many routine events, or how many others, have been dropped under load. */
uint64_t event_sink_n_shed(const struct event_sink *sink, bool routine);
