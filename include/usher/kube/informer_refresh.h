/* informer_refresh.h: makes sure that an informer has seen some of its objects as they are now.
 *
 * A watch cannot show that it has nothing more to tell.  So this lists those objects, a page at a
 * time, and offers each to the informer.  A deletion is still only told by the watch. */
#pragma once

#include "usher/kube/informer.h"

struct informer_refresh;

/* 'options' select among the objects of 'informer'.  It tries until it has succeeded, destroys
 * itself, and then calls 'done'. */
struct informer_refresh *informer_refresh_start(struct kube_client *client,
                                                struct informer *informer,
                                                const struct informer_options *options,
                                                void (*done)(void *aux), void *aux);

/* Accepts NULL. */
void informer_refresh_cancel(struct informer_refresh *refresh);
