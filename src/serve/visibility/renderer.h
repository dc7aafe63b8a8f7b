/* renderer.h: answers requests for views at a bounded cost to the loop.
 *
 * A quick view is rendered at once.  Others are rendered in child processes, a few at a time.
 * Searches have their own queue, and so have views that wait for a database, so that they delay no
 * other view.  No user may fill more than half of a queue. */
#pragma once

#include "serve/http/httpd.h"
#include "usher/query/views.h"

struct renderer;

struct renderer *renderer_create(struct loop *loop, struct control *control);

/* Replies 503 to the requests that are still open. */
void renderer_destroy(struct renderer *renderer);

/* Replies to 'request', which is deferred, now or later.  Copies 'user', 'parameters' and 'scope'.
 * views_render() describes the last three arguments. */
void renderer_answer(struct renderer *renderer, const struct httpd_request *request,
                     const char *user, const struct view_type *type, const cJSON *parameters,
                     const cJSON *scope);
