#include "renderer.h"

#include <string.h>

#include "status.h"
#include "usher/base/log.h"
#include "usher/base/offload.h"

#define TIME_LIMIT (VIEW_SEARCH_TIME + 10 * USEC_SECOND)

struct lane {
    struct list orders; /* Those that run come first. */
    size_t n_orders, n_running;
    size_t max_orders, max_running;
};

struct renderer {
    struct loop *loop;
    struct control *control;
    struct lane pages, searches;
};

struct order {
    struct list link;
    struct renderer *renderer;
    struct lane *lane;
    const struct httpd_request *request;
    char *user;
    const struct view_type *type;
    cJSON *parameters, *scope;
    struct offload *offload; /* NULL while it waits. */
};

void
renderer_reply(const struct httpd_request *request, struct buf *body)
{
    struct httpd_response response = {
        .status = 200, .content_type = "application/json", .body = *body};
    *body = (struct buf){0};
    httpd_add_header(&response, "Cache-Control", "no-store");
    httpd_reply(request, &response);
}

static void
reply(const struct httpd_request *request, unsigned status, struct buf *text)
{
    if (status == 200) {
        renderer_reply(request, text);
    } else {
        status_reply(request, status, "%s", buf_string(text));
        buf_destroy(text);
    }
}

static void
order_destroy(struct order *order)
{
    order->lane->n_orders--;
    list_remove(&order->link);
    json_free(order->parameters);
    json_free(order->scope);
    free(order->user);
    free(order);
}

/* The status follows the text. */
static void
work(void *order_, struct buf *output)
{
    const struct order *order = order_;
    unsigned status = views_render(order->renderer->control, order->type, order->parameters,
                                   order->scope, output);
    buf_add(output, &status, sizeof status);
}

static void advance(struct lane *lane);

static void
finish(void *order_, struct buf *output, const char *problem)
{
    struct order *order = order_;
    struct lane *lane = order->lane;
    if (problem) {
        LOG_WARN("cannot render a view", "path", order->request->path, "error", problem);
        status_reply(order->request, 500, "the view could not be rendered: %s", problem);
    } else {
        unsigned status;
        memcpy(&status, output->data + output->length - sizeof status, sizeof status);
        buf_truncate(output, output->length - sizeof status);
        reply(order->request, status, output);
    }
    lane->n_running--;
    order_destroy(order);
    advance(lane);
}

static void
advance(struct lane *lane)
{
    LIST_FOR_EACH (link, &lane->orders) {
        struct order *order = CONTAINER_OF(link, struct order, link);
        if (!order->offload && lane->n_running < lane->max_running) {
            lane->n_running++;
            order->offload = offload_start(order->renderer->loop, TIME_LIMIT, work, finish, order);
        }
    }
}

static bool
has_room(const struct lane *lane, const char *user)
{
    size_t n_own = 0;
    LIST_FOR_EACH (link, &lane->orders) {
        n_own += str_equal(CONTAINER_OF(link, struct order, link)->user, user);
    }
    return lane->n_orders < lane->max_orders && n_own < lane->max_orders / 2;
}

void
renderer_answer(struct renderer *renderer, const struct httpd_request *request, const char *user,
                const struct view_type *type, const cJSON *parameters, const cJSON *scope)
{
    enum view_cost cost = views_cost(renderer->control, type);
    if (cost == VIEW_QUICK) {
        struct buf text = {0};
        reply(request, views_render(renderer->control, type, parameters, scope, &text), &text);
        return;
    }
    struct lane *lane = cost == VIEW_SEARCH ? &renderer->searches : &renderer->pages;
    if (!has_room(lane, user)) {
        status_reply(request, 429, "too many costly requests are open; try again in a moment");
        return;
    }
    struct order *order = xmalloc(sizeof *order);
    *order = (struct order){
        .renderer = renderer,
        .lane = lane,
        .request = request,
        .user = xstrdup(user),
        .type = type,
        .parameters = json_copy(parameters),
        .scope = json_copy(scope),
    };
    list_append(&lane->orders, &order->link);
    lane->n_orders++;
    advance(lane);
}

struct renderer *
renderer_create(struct loop *loop, struct control *control)
{
    struct renderer *renderer = xmalloc(sizeof *renderer);
    *renderer = (struct renderer){
        .loop = loop,
        .control = control,
        .pages = {.max_orders = 64, .max_running = 2},
        .searches = {.max_orders = 6, .max_running = 1},
    };
    list_init(&renderer->pages.orders);
    list_init(&renderer->searches.orders);
    return renderer;
}

static void
close_lane(struct lane *lane)
{
    LIST_FOR_EACH (link, &lane->orders) {
        struct order *order = CONTAINER_OF(link, struct order, link);
        offload_cancel(order->offload);
        status_reply(order->request, 503, "Usher is stopping");
        order_destroy(order);
    }
}

void
renderer_destroy(struct renderer *renderer)
{
    if (renderer) {
        close_lane(&renderer->pages);
        close_lane(&renderer->searches);
        free(renderer);
    }
}
