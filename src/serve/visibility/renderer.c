#include "renderer.h"

#include <string.h>

#include "serve/http/status_reply.h"
#include "usher/base/log.h"
#include "usher/base/offload.h"

#define TIME_LIMIT (VIEW_SEARCH_TIME + 10 * USEC_SECOND)

struct render_queue {
    struct list tasks; /* Running tasks come first. */
    size_t n_tasks, n_running;
    size_t max_tasks, max_running;
};

struct renderer {
    struct loop *loop;
    struct control *control;
    struct render_queue views, searches, remote;
};

struct render_task {
    struct list link;
    struct renderer *renderer;
    struct render_queue *queue;
    const struct httpd_request *request;
    char *user;
    const struct view_type *type;
    cJSON *parameters, *scope;
    struct offload *offload; /* NULL while the task waits. */
};

static void
reply(const struct httpd_request *request, unsigned status, struct buf *text)
{
    if (status == 200) {
        httpd_reply_json(request, text);
    } else {
        status_reply(request, status, "%s", buf_string(text));
        buf_destroy(text);
    }
}

static void
task_destroy(struct render_task *task)
{
    task->queue->n_tasks--;
    list_remove(&task->link);
    json_free(task->parameters);
    json_free(task->scope);
    free(task->user);
    free(task);
}

/* Runs in the child.  The output is the view's text, followed by the HTTP status in binary. */
static void
work(void *task_, struct buf *output)
{
    const struct render_task *task = task_;
    unsigned status =
        views_render(task->renderer->control, task->type, task->parameters, task->scope, output);
    buf_add(output, &status, sizeof status);
}

static void advance(struct render_queue *queue);

static void
finish(void *task_, struct buf *output, const char *problem)
{
    struct render_task *task = task_;
    struct render_queue *queue = task->queue;
    if (problem) {
        LOG_WARN("cannot render a view", "path", task->request->path, "error", problem);
        status_reply(task->request, 500, "the view could not be rendered: %s", problem);
    } else {
        unsigned status;
        memcpy(&status, output->data + output->length - sizeof status, sizeof status);
        buf_truncate(output, output->length - sizeof status);
        reply(task->request, status, output);
    }
    queue->n_running--;
    task_destroy(task);
    advance(queue);
}

static void
advance(struct render_queue *queue)
{
    LIST_FOR_EACH (link, &queue->tasks) {
        struct render_task *task = CONTAINER_OF(link, struct render_task, link);
        if (!task->offload && queue->n_running < queue->max_running) {
            queue->n_running++;
            task->offload = offload_start(task->renderer->loop, TIME_LIMIT, work, finish, task);
        }
    }
}

static bool
has_room(const struct render_queue *queue, const char *user)
{
    size_t n_own = 0;
    LIST_FOR_EACH (link, &queue->tasks) {
        n_own += str_equal(CONTAINER_OF(link, struct render_task, link)->user, user);
    }
    return queue->n_tasks < queue->max_tasks && n_own < queue->max_tasks / 2;
}

void
renderer_answer(struct renderer *renderer, const struct httpd_request *request, const char *user,
                const struct view_type *type, const cJSON *parameters, const cJSON *scope)
{
    enum view_cost cost = views_cost(renderer->control, type, parameters);
    if (cost == VIEW_QUICK) {
        struct buf text = {0};
        reply(request, views_render(renderer->control, type, parameters, scope, &text), &text);
        return;
    }
    struct render_queue *queue = cost == VIEW_SEARCH   ? &renderer->searches
                                 : cost == VIEW_REMOTE ? &renderer->remote
                                                       : &renderer->views;
    if (!has_room(queue, user)) {
        status_reply(request, 429, "too many costly requests are open; try again in a moment");
        return;
    }
    struct render_task *task = xmalloc(sizeof *task);
    *task = (struct render_task){
        .renderer = renderer,
        .queue = queue,
        .request = request,
        .user = xstrdup(user),
        .type = type,
        .parameters = json_copy(parameters),
        .scope = json_copy(scope),
    };
    list_append(&queue->tasks, &task->link);
    queue->n_tasks++;
    advance(queue);
}

struct renderer *
renderer_create(struct loop *loop, struct control *control)
{
    struct renderer *renderer = xmalloc(sizeof *renderer);
    *renderer = (struct renderer){
        .loop = loop,
        .control = control,
        .views = {.max_tasks = 64, .max_running = 2},
        .searches = {.max_tasks = 6, .max_running = 1},
        .remote = {.max_tasks = 16, .max_running = 4},
    };
    list_init(&renderer->views.tasks);
    list_init(&renderer->searches.tasks);
    list_init(&renderer->remote.tasks);
    return renderer;
}

static void
close_queue(struct render_queue *queue)
{
    LIST_FOR_EACH (link, &queue->tasks) {
        struct render_task *task = CONTAINER_OF(link, struct render_task, link);
        offload_cancel(task->offload);
        status_reply(task->request, 503, "Usher is stopping");
        task_destroy(task);
    }
}

void
renderer_destroy(struct renderer *renderer)
{
    if (renderer) {
        close_queue(&renderer->views);
        close_queue(&renderer->searches);
        close_queue(&renderer->remote);
        free(renderer);
    }
}
