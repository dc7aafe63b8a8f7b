/* informer_refresh.h: brings an informer up to date on some of its objects.
 *
 * A watch cannot show that it has delivered every change so far.  So a refresh lists the objects, a
 * page at a time, and passes each to informer_offer().  Only the watch reports deletions. */
#pragma once

#include "usher/kube/informer.h"

struct informer_refresh;

/* 'options' select among the objects of 'informer'.  The refresh retries until it succeeds,
 * destroys itself, and then calls 'done'. */
struct informer_refresh *informer_refresh_start(struct kube_client *client,
                                                struct informer *informer,
                                                const struct informer_options *options,
                                                void (*done)(void *aux), void *aux);

/* Accepts NULL. */
void informer_refresh_cancel(struct informer_refresh *refresh);
