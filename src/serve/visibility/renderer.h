/* renderer.h: answers requests for views at a bounded cost to the loop.
 *
 * A quick view is rendered at once.  Others wait their turn for a copy of the process, of which
 * there are only a few at a time.  Searches have a line of their own, so that no page waits for
 * one, and no user may take more than half of a line. */
#pragma once

#include "serve/http/httpd.h"
#include "usher/query/views.h"

struct renderer;

struct renderer *renderer_create(struct loop *loop, struct control *control);

/* Replies to what is still open. */
void renderer_destroy(struct renderer *renderer);

/* Replies to 'request', which is deferred, now or later.  Copies what it keeps of the rest, for
 * which see views_render(). */
void renderer_answer(struct renderer *renderer, const struct httpd_request *request,
                     const char *user, const struct view_type *type, const cJSON *parameters,
                     const cJSON *scope);
