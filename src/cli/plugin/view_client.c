#include "view_client.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/output/term.h"
#include "usher/base/spell.h"

#define MAX_ALSO 32
#define BAR_WIDTH 10

struct view_request {
    const char *view;
    const char *const *query;
    const char *namespace; /* NULL for the cluster. */
    struct buf also;       /* Further namespaces, separated by commas. */
    int64_t offset, limit; /* Left out if 0. */
    row_texts *rows;       /* Gets the items, unless it is NULL. */
    const cJSON *body;     /* For a POST, or NULL. */
};

static void
add_row(void *rows_, const char *text)
{
    row_texts *rows = rows_;
    VEC_PUSH(rows, xstrdup(text));
}

static cJSON *
fetch(struct remote *remote, const struct view_request *request)
{
    static const struct kube_resource views = {"visibility.kueue.x-k8s.io", "v1beta2", "views", ""};
    struct buf path = {0};
    kube_path(&views, request->namespace, NULL, NULL, &path);
    buf_printf(&path, "/%s", request->view);
    if (request->offset || request->limit) {
        buf_printf(&path, "?offset=%" PRId64, request->offset);
    }
    if (request->limit) {
        buf_printf(&path, "&limit=%" PRId64, request->limit);
    }
    kube_query(&path, "also", request->also.data);
    for (const char *const *query = request->query; query && *query; query += 2) {
        kube_query(&path, query[0], query[1]);
    }
    cJSON *answer = request->rows ? remote_stream(remote, path.data, false, add_row, request->rows)
                                  : remote_call(remote, request->body ? KUBE_POST : KUBE_GET,
                                                path.data, request->body);
    buf_destroy(&path);
    return answer;
}

/* Reads the view "access" in the namespace 'home', or cluster-wide if that is NULL.  Returns an
 * array that the caller frees, or NULL. */
static cJSON *
fetch_namespaces(struct remote *remote, const char *home)
{
    cJSON *namespaces = json_new_array();
    for (struct view_request request = {"access", .namespace = home}; request.offset >= 0;) {
        cJSON *access = fetch(remote, &request);
        if (!access) {
            json_free(namespaces);
            return NULL;
        }
        JSON_FOR_EACH (namespace, json_get(access, "namespaces")) {
            json_add(namespaces, NULL, json_copy(namespace));
        }
        request.offset = json_int(access, "next", -1);
        json_free(access);
    }
    return namespaces;
}

cJSON *
views_list_namespaces(const struct remote *remote)
{
    struct remote own = {.client = remote->client, .timeout = remote->timeout};
    const char *homes[] = {NULL, str_or(kube_client_namespace(remote->client), "default"),
                           remote->namespace};
    cJSON *namespaces = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(homes) && (!i || own.status == 403); i++) {
        namespaces = fetch_namespaces(&own, homes[i]);
    }
    free(own.error);
    return namespaces ? namespaces : json_new_array();
}

bool
views_suggest_namespace(const struct remote *remote, struct buf *out)
{
    cJSON *namespaces = views_list_namespaces(remote);
    struct spelling spelling = {.typed = remote->namespace};
    JSON_FOR_EACH (namespace, namespaces) {
        if (!str_equal(json_string(namespace, ""), remote->namespace)) {
            spell_consider(&spelling, views_text(namespace, ""));
        }
    }
    spell_suggest(&spelling, out);
    json_free(namespaces);
    return spelling.best;
}

/* Usher answers within the scope of one request, so only the client can find the namespace that was
 * meant among all that the user may see. */
static void
add_advice(struct remote *remote, const struct view_request *request)
{
    struct buf advice = {0};
    if (remote->status == 403 && request->namespace) {
        buf_add_string(&advice,
                       "\nName a namespace in which you have kueue-batch-user-role, with -n");
        if (!views_suggest_namespace(remote, &advice)) {
            buf_add_char(&advice, '.');
        }
    } else if (remote->status == 503) {
        buf_add_string(&advice, "\nUsher does not answer: it may be starting, or down.");
    } else if (remote->status == 404 && (strstr(remote->error, "page not found") ||
                                         strstr(remote->error, "could not find the requested"))) {
        buf_add_string(&advice, "\nUsher's visibility API is not installed in this cluster.");
    } else if (remote->status == 404 && str_has_prefix(remote->error, "namespace \"") &&
               strstr(remote->error, "\" not found")) {
        views_suggest_namespace(remote, &advice);
    }
    remote_set_error(remote, "%s%s", remote->error, buf_string(&advice));
    buf_destroy(&advice);
}

/* Confines 'request' to the namespaces that the user may see. */
static bool
confine(struct remote *remote, struct view_request *request)
{
    static bool has_warned; /* A watch comes here again and again. */
    request->namespace = remote->namespace;
    cJSON *namespaces = fetch_namespaces(remote, remote->namespace);
    size_t n = 0;
    JSON_FOR_EACH (namespace, namespaces) {
        if (!str_equal(json_string(namespace, ""), remote->namespace) && n++ < MAX_ALSO) {
            buf_separate(&request->also, ",");
            buf_add_string(&request->also, views_text(namespace, ""));
        }
    }
    if (n > MAX_ALSO && !has_warned) {
        term_line(stderr, "Warning: this covers %d of your %zu namespaces; use -n for the others.",
                  MAX_ALSO + 1, n + 1);
        has_warned = true;
    }
    json_free(namespaces);
    return !remote->error;
}

/* A request without a namespace covers all that the user may see. */
static cJSON *
fetch_in_scope(struct remote *remote, struct view_request request)
{
    cJSON *answer = fetch(remote, &request);
    if (!request.namespace && remote->status == 403 && confine(remote, &request)) {
        answer = fetch(remote, &request);
    }
    if (!answer) {
        add_advice(remote, &request);
    }
    buf_destroy(&request.also);
    return answer;
}

cJSON *
views_get_rows(struct remote *remote, bool all, const char *view, const char *const *query,
               int64_t limit, row_texts *rows)
{
    return fetch_in_scope(remote, (struct view_request){view, query, all ? NULL : remote->namespace,
                                                        .limit = limit, .rows = rows});
}

cJSON *
views_post(struct remote *remote, const char *view, const cJSON *body)
{
    return fetch_in_scope(remote, (struct view_request){view, .body = body});
}

cJSON *
views_get(struct remote *remote, bool all, const char *view, const char *const *query)
{
    return views_get_rows(remote, all, view, query, 0, NULL);
}

int
views_check_user_flags(const struct command *command, const char *user, const char *mine)
{
    if (user && !*user) {
        return command_misused(command, "--user is a user's name, not", user, NULL);
    }
    return user && mine ? command_misused(command, "--mine does not go with", "--user", NULL)
                        : EXIT_SUCCESS;
}

bool
views_is_device(const char *resource)
{
    return strchr(resource, '/');
}

struct figure
views_amount(const char *resource, double amount)
{
    return figure_amount(resource, amount, NULL, 0);
}

void
views_add_amount(struct grid *grid, const cJSON *pair, const char *key)
{
    VEC(double) amounts = {0};
    JSON_FOR_EACH (member, pair) {
        if (json_is_number(member)) {
            VEC_PUSH(&amounts, json_double(member, "", 0));
        }
    }
    struct figure figure = figure_amount(views_text(pair, "resource"), json_double(pair, key, 0),
                                         amounts.items, amounts.n);
    grid_add(grid, "%s", json_get(pair, key) ? figure.text : "");
    VEC_DESTROY(&amounts);
}

void
views_add_bar(struct grid *grid, double used, double quota)
{
    struct buf bar = {0};
    if (quota > 0) {
        double filled =
            used < quota ? MIN(ceil(used / quota * BAR_WIDTH), BAR_WIDTH - 1) : BAR_WIDTH;
        for (int i = 0; i < BAR_WIDTH; i++) {
            buf_add_string(&bar, i < filled ? "█" : "░");
        }
        buf_printf(&bar, " %4s", figure_percent(used, quota, 0).text);
    }
    grid_add(grid, "%s", buf_string(&bar));
    buf_destroy(&bar);
}

char *
views_job_name(const cJSON *item)
{
    /* A record of job history has the job's kind and name at its top. */
    const char *kind =
        str_or(json_string(item, "job.kind"), str_or(json_string(item, "kind"), "Workload"));
    const char *name = str_or(json_string(item, "job.name"), views_text(item, "name"));
    char *prefix = str_to_lower(xstrdup(kind));
    char *text = str_equal(kind, "Job") ? xstrdup(name) : xasprintf("%s/%s", prefix, name);
    free(prefix);
    return text;
}

char *
views_requests(const cJSON *item)
{
    struct buf text = {0};
    JSON_FOR_EACH (request, json_get(item, "requests")) {
        buf_separate(&text, ",");
        buf_printf(&text, "%s=%s", request->string,
                   views_amount(request->string, json_double(request, "", 0)).text);
    }
    buf_add_string(&text, text.length ? "" : "<none>");
    return buf_steal(&text);
}

char *
views_size(const cJSON *item)
{
    const cJSON *requests = json_get(item, "requests");
    cJSON *size = json_new_object(), *shown = json_add_object(size, "requests");
    JSON_FOR_EACH (request, requests) {
        if (views_is_device(request->string) && json_double(request, "", 0) > 0) {
            json_copy_member(shown, request->string, requests);
        }
    }
    if (!json_first(shown)) {
        json_copy_member(shown, "cpu", requests);
    }
    char *text = views_requests(json_first(shown) ? size : item);
    json_free(size);
    return text;
}

static void
print_priority_change(const cJSON *item)
{
    const cJSON *change = json_get(item, "priorityChange");
    if (!change) {
        return;
    }
    struct buf text = {0};
    int64_t capped = json_int(change, "capped", 0);
    buf_printf(&text, "%" PRId64 " as submitted", json_int(change, "requested", 0));
    if (json_get(change, "cappedBy")) {
        buf_printf(&text, ", capped at %" PRId64 " by QueuePolicy %s", capped,
                   views_text(change, "cappedBy"));
    }
    if (json_get(change, "agedBy")) {
        buf_printf(&text, ", aged to %" PRId64 " by QueuePolicy %s; it preempts as %" PRId64,
                   json_int(item, "priority", 0), views_text(change, "agedBy"), capped);
    }
    term_field("Priority:", "%s", text.data);
    buf_destroy(&text);
}

void
views_print_request(const cJSON *item)
{
    char *name = views_job_name(item), *requests = views_requests(item);
    int64_t pods = json_int(item, "pods", 0);
    term_field("Job:", "%s, in namespace %s", name, views_text(item, "namespace"));
    term_field("User:", "%s", str_or(json_string(item, "user"), UNKNOWN_USER));
    term_field("Queue:", "%s, of ClusterQueue %s, at priority %" PRId64,
               str_or(json_string(item, "localQueue"), "<none>"),
               str_or(json_string(item, "clusterQueue"), "<none>"), json_int(item, "priority", 0));
    print_priority_change(item);
    term_field("Asks for:", "%s in %" PRId64 " pod%s", requests, pods, term_plural(pods));
    free(requests);
    free(name);
}

double
views_seconds_since(const cJSON *view, const cJSON *item, const char *path)
{
    return (double) (json_time(view, "now") - json_time(item, path)) / USEC_SECOND;
}

const char *
views_text(const cJSON *json, const char *path)
{
    return str_or(json_string(json, path), "");
}
