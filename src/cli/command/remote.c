#include "remote.h"

#include <string.h>

#include "cli/output/term.h"
#include "usher/base/spell.h"
#include "usher/kube/list_reader.h"

#define MAX_TRIES 5
#define LONGEST_TIMEOUT USEC_HOUR /* For --request-timeout=0, which in kubectl means none. */
#define PAGE_SIZE "100"

struct remote_request {
    struct kube_writer writer;
    struct remote *remote;
    enum kube_verb verb;
    const char *path;
    const cJSON *body;
    remote_item_fn *item; /* For remote_stream(), with 'aux'. */
    void *aux;

    bool done;
    cJSON *reply;
};

struct sleep_timer {
    struct timer timer;
    bool over;
};

/* As in kubectl, a bare number is seconds. */
static bool
parse_timeout(const char *text, usec_t *timeout)
{
    int32_t seconds = str_to_count(text);
    if (seconds >= 0) {
        *timeout = seconds * USEC_SECOND;
        return true;
    }
    return !text || (usec_parse_duration(text, timeout) && *timeout >= 0);
}

/* The flags in 'values' as the overrides of struct kube_options. */
static cJSON *
read_overrides(const char *const *values)
{
    static const struct flag flags[] = {REMOTE_FLAGS};
    _Static_assert(ARRAY_SIZE(flags) == N_REMOTE_FLAGS, "each flag has an index");
    cJSON *overrides = json_new_object();
    for (size_t i = FLAG_FIRST_FIELD; i < FLAG_FIRST_IGNORED; i++) {
        json_add_string(overrides, flags[i].name, str_nonempty(values[i]));
    }
    if (values[FLAG_INSECURE]) {
        json_add_bool(overrides, flags[FLAG_INSECURE].name, true);
    }
    char *lines = str_copy_nonempty(values[FLAG_IMPERSONATED_GROUPS]);
    cJSON *groups = lines ? json_add_array(overrides, "as-groups") : NULL;
    for (char *rest = lines; rest;) {
        json_add_string(groups, NULL, strsep(&rest, "\n"));
    }
    free(lines);
    return overrides;
}

bool
remote_open(struct remote *remote, const char *const *values)
{
    cJSON *overrides = read_overrides(values);
    struct kube_options options = {
        .kubeconfig = str_nonempty(values[FLAG_KUBECONFIG]),
        .context = str_nonempty(values[FLAG_CONTEXT]),
        .overrides = overrides,
        .qps = -1,
    };
    struct loop *loop = loop_create();
    *remote = (struct remote){0};
    remote->client = kube_client_create(loop, &options, &remote->error);
    json_free(overrides);
    if (!remote->client) {
        loop_destroy(loop);
        return false;
    }
    remote->namespace = str_or(str_nonempty(values[FLAG_NAMESPACE]),
                               str_or(kube_client_namespace(remote->client), "default"));
    return true;
}

void
remote_close(struct remote *remote)
{
    if (remote->client) {
        struct loop *loop = kube_client_loop(remote->client);
        kube_client_destroy(remote->client);
        loop_destroy(loop);
    }
    free(remote->error);
}

int
remote_run(const struct command *command, const char *const *values)
{
    usec_t timeout = 0;
    if (!parse_timeout(values[FLAG_REQUEST_TIMEOUT], &timeout)) {
        return command_misused(command, "--request-timeout is a duration like 10s, not",
                               values[FLAG_REQUEST_TIMEOUT], NULL);
    }
    if (values[FLAG_REQUEST_TIMEOUT] && !timeout) {
        timeout = LONGEST_TIMEOUT;
    }
    struct remote remote;
    bool opened = remote_open(&remote, values);
    remote.command = command;
    remote.timeout = timeout;
    int status = opened ? command->run_remote(&remote, values) : remote_fail(&remote);
    remote_close(&remote);
    return status;
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    const struct remote_request *call = CONTAINER_OF(writer, struct remote_request, writer);
    request->verb = call->verb;
    buf_add_string(&request->path, call->path);
    request->body = json_copy(call->body);
    request->timeout = call->remote->timeout;
    return true;
}

static void
take_reply(void *call_, const struct kube_reply *reply)
{
    struct remote_request *call = call_;
    struct remote *remote = call->remote;
    call->done = true;
    remote->status = reply->status;
    free(remote->error);
    remote->error = NULL;
    if (reply->outcome == KUBE_OK) {
        call->reply = json_copy(reply->body);
        return;
    }
    struct buf error = {0};
    buf_add_string(&error, reply->unauthenticated ? "you must be logged in to the cluster: "
                           : !reply->status       ? "no answer from the cluster: "
                                                  : "");
    term_add(&error, reply->message);
    remote->error = buf_steal(&error);
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    take_reply(CONTAINER_OF(writer, struct remote_request, writer), reply);
}

/* Waits for the reply to the try with this number, from 1.  Returns whether to try again. */
static bool
await_reply(const struct remote_request *call, unsigned tries)
{
    while (!call->done) {
        loop_turn(kube_client_loop(call->remote->client));
    }
    if (call->remote->status != 429 || tries == MAX_TRIES) {
        return false;
    }
    remote_sleep(call->remote, USEC_SECOND);
    return true;
}

cJSON *
remote_call(struct remote *remote, enum kube_verb verb, const char *path, const cJSON *body)
{
    static const struct kube_writer_ops ops = {compose, finish};
    for (unsigned tries = 1;; tries++) {
        struct remote_request call = {{.ops = &ops}, remote, verb, path, .body = body};
        kube_writer_queue(remote->client, &call.writer, KUBE_URGENT);
        if (!await_reply(&call, tries)) {
            return call.reply;
        }
    }
}

static void
take_item(void *call_, const char *text)
{
    const struct remote_request *call = call_;
    call->item(call->aux, text);
}

cJSON *
remote_stream(struct remote *remote, const char *path, bool metadata_only, remote_item_fn *item,
              void *aux)
{
    for (unsigned tries = 1;; tries++) {
        struct remote_request call = {.remote = remote, .item = item, .aux = aux};
        kube_list_read(remote->client,
                       &(struct kube_list_request){path, metadata_only, remote->timeout, take_item,
                                                   take_reply, &call});
        if (!await_reply(&call, tries)) {
            return call.reply;
        }
    }
}

bool
remote_list(struct remote *remote, const struct kube_resource *resource, const char *namespace,
            remote_visit_fn *visit, void *aux)
{
    cJSON *page = NULL;
    const char *next = NULL;
    do {
        struct buf path = {0};
        kube_path(resource, namespace, NULL, NULL, &path);
        kube_query(&path, "limit", PAGE_SIZE);
        kube_query(&path, "continue", next);
        json_free(page);
        page = remote_call(remote, KUBE_GET, path.data, NULL);
        buf_destroy(&path);
        JSON_FOR_EACH (object, json_get(page, "items")) {
            visit(aux, object);
        }
        next = str_nonempty(json_string(page, "metadata.continue"));
    } while (next);
    bool whole = page != NULL;
    json_free(page);
    return whole;
}

static void
add_name(void *names, const cJSON *object)
{
    json_add_string(names, NULL, json_string(object, "metadata.name"));
}

bool
remote_check_namespace(struct remote *remote)
{
    static const struct kube_resource namespaces = {"", "v1", "namespaces", "Namespace"};
    struct buf text = {0};
    kube_path(&namespaces, NULL, remote->namespace, NULL, &text);
    json_free(remote_call(remote, KUBE_GET, text.data, NULL));
    buf_destroy(&text);
    if (remote->status != 404) {
        return true;
    }
    cJSON *names = json_new_array();
    remote_list(remote, &namespaces, NULL, add_name, names);
    struct spelling spelling = {.typed = remote->namespace};
    JSON_FOR_EACH (name, names) {
        spell_consider(&spelling, json_string(name, ""));
    }
    spell_suggest(&spelling, &text);
    remote_set_error(remote, "namespace \"%s\" not found%s", remote->namespace, buf_string(&text));
    buf_destroy(&text);
    json_free(names);
    return false;
}

void
remote_set_error(struct remote *remote, const char *format, ...)
{
    char *error = FORMAT_VARARGS(format);
    free(remote->error);
    remote->error = error;
}

int
remote_fail(const struct remote *remote)
{
    return command_fail(xstrdup(remote->error));
}

static void
wake(struct timer *timer)
{
    CONTAINER_OF(timer, struct sleep_timer, timer)->over = true;
}

void
remote_sleep(struct remote *remote, usec_t duration)
{
    struct loop *loop = kube_client_loop(remote->client);
    struct sleep_timer sleeping = {.timer.fire = wake};
    timer_start(loop, &sleeping.timer, duration);
    while (!sleeping.over) {
        loop_turn(loop);
    }
}
