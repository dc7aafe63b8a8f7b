#include "visibility.h"

#include <string.h>

#include "discovery.h"
#include "front_proxy.h"
#include "renderer.h"
#include "serve/certs/certificates.h"
#include "serve/http/status_reply.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define MAX_CONNECTIONS 256
#define MAX_BODY_SIZE (8 << 20)
#define MAX_SEGMENTS 6
#define MAX_MORE_NAMESPACES 32
#define NAMESPACES_PER_PAGE 100

struct visibility {
    struct control *control;
    struct auth *auth;
    struct renderer *renderer;
    struct httpd *server; /* NULL if the API is not served. */
    struct front_proxy *proxy;
};

/* A request, until it is authorised. */
struct visibility_call {
    struct visibility *visibility;
    const struct httpd_request *request;
    cJSON *user, *parameters;
    char *path;                   /* Split in place; 'target' points into it. */
    struct auth_target target;    /* Checked in each namespace of 'checks'. */
    const struct view_type *type; /* NULL for the view "access". */

    /* The first 'n_required' checks must pass.  The view "access" reports the results of the
     * rest. */
    VEC(struct access_check) checks;
    size_t n_required, n_open;
    size_t next; /* The offset of the next page of "access", or 0. */
};

struct access_check {
    struct visibility_call *call;
    atom_t namespace; /* NULL for the whole cluster. */
    enum auth_verdict verdict;
};

static void
call_destroy(struct visibility_call *call)
{
    VEC_FOR_EACH (check, &call->checks) {
        atom_unref(check->namespace);
    }
    VEC_DESTROY(&call->checks);
    json_free(call->user);
    json_free(call->parameters);
    free(call->path);
    free(call);
}

static void
reply_json(const struct httpd_request *request, cJSON *json)
{
    struct buf text = {0};
    json_print(json, &text);
    json_free(json);
    httpd_reply_json(request, &text);
}

static void
answer_access(const struct visibility_call *call)
{
    cJSON *json = json_new_object();
    json_add_string(json, "kind", "View");
    json_add_string(json, "apiVersion", VIEWS_GROUP "/" VIEWS_VERSION);
    json_add_time(json, "now", clock_wall());
    json_add_string(json, "user", json_string(call->user, "username"));
    json_add_bool(json, "all", !call->target.namespace);
    cJSON *namespaces = json_add_array(json, "namespaces");
    for (size_t i = call->n_required; i < call->checks.n; i++) {
        if (call->checks.items[i].verdict == AUTH_ALLOWED) {
            json_add_string(namespaces, NULL, call->checks.items[i].namespace);
        }
    }
    if (call->next) {
        json_add_int(json, "next", (int64_t) call->next);
    }
    reply_json(call->request, json);
}

static void
answer_view(const struct visibility_call *call)
{
    cJSON *scope = call->target.namespace ? json_new_array() : NULL;
    for (size_t i = 0; scope && i < call->n_required; i++) {
        json_add_string(scope, NULL, call->checks.items[i].namespace);
    }
    renderer_answer(call->visibility->renderer, call->request, json_string(call->user, "username"),
                    call->type, call->parameters, scope);
    json_free(scope);
}

/* Replies with an error and returns true if a required check was denied or any check failed. */
static bool
refuse(const struct visibility_call *call)
{
    for (size_t i = 0; i < call->checks.n; i++) {
        const struct access_check *check = &call->checks.items[i];
        const char *subresource = call->target.subresource;
        if (check->verdict == AUTH_FAILED) {
            status_reply(call->request, 503, "the caller's rights cannot be checked just now");
            return true;
        }
        if (check->verdict == AUTH_DENIED && i < call->n_required) {
            status_reply(call->request, 403,
                         "User \"%s\" cannot get resource \"%s%s%s\" in API group \"%s\" %s%s",
                         json_string(call->user, "username"), call->target.resource,
                         subresource ? "/" : "", str_or(subresource, ""), VIEWS_GROUP,
                         check->namespace ? "in the namespace " : "at the cluster scope",
                         str_or(check->namespace, ""));
            return true;
        }
    }
    return false;
}

static void finish_check(struct visibility_call *call);

static void
on_verdict(void *check_, enum auth_verdict verdict)
{
    struct access_check *check = check_;
    check->verdict = verdict;
    finish_check(check->call);
}

static void
add_check(struct visibility_call *call, const char *namespace)
{
    VEC_PUSH(&call->checks, (struct access_check){call, atom_new(namespace), AUTH_ALLOWED});
}

/* May destroy 'call'. */
static void
start_checks(struct visibility_call *call, size_t first)
{
    call->n_open = call->checks.n - first + 1;
    for (size_t i = first; i < call->checks.n; i++) {
        struct auth_target target = call->target;
        target.namespace = call->checks.items[i].namespace;
        auth_check(call->visibility->auth, call->user, &target, on_verdict, &call->checks.items[i]);
    }
    finish_check(call);
}

/* Adds a check for each namespace on this page of "access".  Returns whether they need to run. */
static bool
add_access_checks(struct visibility_call *call)
{
    int64_t offset = 0;
    if (!str_to_int64(json_member_string(call->parameters, "offset"), &offset) || offset < 0) {
        offset = 0;
    }
    atom_vec namespaces = {0};
    views_namespaces(call->visibility->control, &namespaces);
    size_t end = MIN((size_t) offset + NAMESPACES_PER_PAGE, namespaces.n);
    for (size_t i = (size_t) offset; i < end; i++) {
        add_check(call, namespaces.items[i]);
    }
    call->next = end < namespaces.n ? end : 0;
    VEC_DESTROY(&namespaces);
    return call->target.namespace && call->checks.n > call->n_required;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most twice, as "access" adds its checks only once. */
static void
finish_check(struct visibility_call *call)
{
    if (--call->n_open) {
        return;
    }
    if (refuse(call)) {
        /* refuse() has replied. */
    } else if (call->type) {
        answer_view(call);
    } else if (call->checks.n == call->n_required && add_access_checks(call)) {
        start_checks(call, call->n_required);
        return;
    } else {
        answer_access(call);
    }
    call_destroy(call);
}

bool
visibility_parse_path(char *path, struct auth_target *target)
{
    const char *parts[MAX_SEGMENTS + 2] = {0};
    size_t n = 0;
    while (path && n < MAX_SEGMENTS) {
        parts[n] = strsep(&path, "/");
        if (!*parts[n++]) {
            return false;
        }
    }
    size_t at = str_equal(parts[1], "namespaces") ? 3 : 1;
    *target = (struct auth_target){
        .group = VIEWS_GROUP,
        .version = parts[0],
        .namespace = at == 3 ? parts[2] : NULL,
        .resource = parts[at],
        .name = parts[at + 1],
        .subresource = parts[at + 2],
    };
    return !path && target->name && n <= at + 3;
}

static void
set_parameter(struct visibility_call *call, const char *key, const char *value)
{
    json_remove(call->parameters, key);
    json_add_string(call->parameters, key, value);
}

/* The queue comes from the path and never from the query, because only the path is authorised. */
static bool
route_pending_workloads(struct visibility_call *call)
{
    const struct auth_target *target = &call->target;
    char *version = xasprintf(VIEWS_GROUP "/%s", target->version);
    set_parameter(call, "apiVersion", version);
    set_parameter(call, "namespace", target->namespace);
    set_parameter(call, "localQueue", target->namespace ? target->name : NULL);
    set_parameter(call, "clusterQueue", target->namespace ? NULL : target->name);
    set_parameter(call, "also", NULL);
    set_parameter(call, "user", NULL); /* The right to this list is no right to users' names. */
    free(version);
    call->type = &view_pending_workloads;
    return str_equal(target->resource, target->namespace ? "localqueues" : "clusterqueues") &&
           (str_equal(target->version, VIEWS_VERSION) || str_equal(target->version, "v1beta1"));
}

static bool
route(struct visibility_call *call, const char *path)
{
    static const char prefix[] = "/apis/" VIEWS_GROUP "/";
    const struct auth_target *target = &call->target;
    if (!str_has_prefix(path, prefix)) {
        return false;
    }
    call->path = xstrdup(path + strlen(prefix));
    if (!visibility_parse_path(call->path, &call->target)) {
        return false;
    }
    if (target->subresource) {
        return str_equal(target->subresource, "pendingworkloads") && route_pending_workloads(call);
    }
    call->type = views_find(target->name);
    return str_equal(target->version, VIEWS_VERSION) && str_equal(target->resource, "views") &&
           (call->type || str_equal(target->name, "access"));
}

/* Returns false if the parameter "also" names too many namespaces. */
static bool
add_required_checks(struct visibility_call *call)
{
    const char *more = call->target.namespace ? json_member_string(call->parameters, "also") : NULL;
    char *list = xstrdup(str_or(more, "")), *rest = list;
    add_check(call, call->target.namespace);
    while (rest && call->checks.n <= MAX_MORE_NAMESPACES) {
        const char *namespace = strsep(&rest, ",");
        if (*namespace) {
            add_check(call, namespace);
        }
    }
    call->n_required = call->checks.n;
    bool complete = !rest;
    free(list);
    return complete;
}

/* Turns "mine=true" into the caller's name as "user".  Returns NULL, or what is wrong. */
static const char *
resolve_mine(struct visibility_call *call)
{
    const char *mine = str_or(str_nonempty(json_member_string(call->parameters, "mine")), "false");
    if (!str_equal(mine, "true")) {
        return str_equal(mine, "false") ? NULL : "mine must be true or false";
    }
    if (str_nonempty(json_member_string(call->parameters, "user"))) {
        return "mine does not go with user";
    }
    set_parameter(call, "user", json_string(call->user, "username"));
    return NULL;
}

static void
add_parameter(void *parameters, const char *key, const char *value)
{
    if (!json_member(parameters, key)) {
        json_add_string(parameters, key, value);
    }
}

void
visibility_serve(struct visibility *visibility, const struct httpd_request *request,
                 const cJSON *user, const char *path)
{
    httpd_defer(request);
    cJSON *document = discovery_find(path);
    if (document) {
        reply_json(request, document);
        return;
    }
    struct visibility_call *call = xmalloc(sizeof *call);
    *call = (struct visibility_call){
        .visibility = visibility,
        .request = request,
        .user = json_copy(user),
        .parameters = json_new_object(),
    };
    httpd_visit_query(request, add_parameter, call->parameters);
    set_parameter(call, VIEWS_BODY, request->body_size ? request->body : NULL);
    set_parameter(call, VIEWS_CALLER, json_string(user, "username"));
    const char *mistake = resolve_mine(call);
    if (!route(call, path)) {
        status_reply(request, 404, "the server could not find the requested resource");
    } else if (mistake) {
        status_reply(request, 400, "%s", mistake);
    } else if (!add_required_checks(call)) {
        status_reply(request, 400, "also may name at most %d namespaces", MAX_MORE_NAMESPACES);
    } else {
        start_checks(call, 0);
        return;
    }
    call_destroy(call);
}

static void
on_request(void *visibility_, const struct httpd_request *request,
           struct httpd_response *response UNUSED)
{
    struct visibility *visibility = visibility_;
    const char *cause;
    cJSON *user = front_proxy_identify(visibility->proxy, request, &cause);
    if (user) {
        visibility_serve(visibility, request, user, request->path);
        json_free(user);
    } else {
        status_reply(request, 401, "%s", cause);
    }
}

/* A self-signed certificate is enough: the APIServices, like Kueue's, do not verify it. */
static char *
start_server(struct visibility *visibility, struct loop *loop, const struct config *config)
{
    struct httpd_options options = {
        .host = config->visibility.host,
        .port = (uint16_t) config->visibility.port,
        .tls = true,
        .tls13_only = config->tls13_only,
        .asks_for_certificates = true,
        .max_body_size = MAX_BODY_SIZE,
        .large_headers = true,
        .max_connections = MAX_CONNECTIONS,
    };
    char *error = NULL;
    visibility->server = httpd_create(loop, &options, &error);
    if (visibility->server) {
        error = certificates_self_sign(visibility->server, "kueue-visibility-server", config);
        httpd_route(visibility->server, "GET", "/*", on_request, visibility);
        httpd_route(visibility->server, "POST", "/*", on_request, visibility);
    }
    return error;
}

struct visibility *
visibility_create(struct kube_client *client, const struct config *config, struct control *control,
                  struct auth *auth)
{
    struct loop *loop = kube_client_loop(client);
    struct visibility *visibility = xcalloc(1, sizeof *visibility);
    visibility->control = control;
    visibility->auth = auth;
    visibility->renderer = renderer_create(loop, control);
    char *error = config->visibility.port ? start_server(visibility, loop, config) : NULL;
    if (error) {
        LOG_WARN("the visibility API is not served", "key", "visibilityServer", "error", error);
        free(error);
    }
    if (visibility->server) {
        visibility->proxy = front_proxy_create(client);
    }
    return visibility;
}

void
visibility_destroy(struct visibility *visibility)
{
    if (visibility) {
        renderer_destroy(visibility->renderer);
        httpd_destroy(visibility->server);
        front_proxy_destroy(visibility->proxy);
        free(visibility);
    }
}
