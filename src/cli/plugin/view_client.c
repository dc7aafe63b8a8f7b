#include "view_client.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/output/term.h"

#define PAGE_SIZE 1000
#define MAX_ALSO 32

/* The namespaces that a request covers.  'also' lists further namespaces, separated by commas. */
struct view_scope {
    const char *namespace; /* NULL for the cluster. */
    struct buf also;
};

static void
add_advice(struct remote *remote, const struct view_scope *scope)
{
    if (remote->status == 403 && scope->namespace) {
        remote_set_error(remote,
                         "%s\nName a namespace in which you have kueue-batch-user-role, with -n.",
                         remote->error);
    } else if (remote->status == 503) {
        remote_set_error(remote, "%s\nUsher does not answer: it may be starting, or down.",
                         remote->error);
    } else if (remote->status == 404 && (strstr(remote->error, "page not found") ||
                                         strstr(remote->error, "could not find the requested"))) {
        remote_set_error(remote, "%s\nUsher's visibility API is not installed in this cluster.",
                         remote->error);
    }
}

/* 'offset' and 'limit' are left out if they are 0. */
static cJSON *
fetch(struct remote *remote, const struct view_scope *scope, const char *view,
      const char *const *query, int64_t offset, int64_t limit)
{
    static const struct kube_resource views = {"visibility.kueue.x-k8s.io", "v1beta2", "views", ""};
    struct buf path = {0};
    kube_path(&views, scope->namespace, NULL, NULL, &path);
    buf_printf(&path, "/%s", view);
    if (offset || limit) {
        buf_printf(&path, "?offset=%" PRId64, offset);
    }
    if (limit) {
        buf_printf(&path, "&limit=%" PRId64, limit);
    }
    kube_query(&path, "also", scope->also.data);
    for (; query && *query; query += 2) {
        kube_query(&path, query[0], query[1]);
    }
    cJSON *answer = remote_call(remote, KUBE_GET, path.data, NULL);
    buf_destroy(&path);
    if (!answer) {
        add_advice(remote, scope);
    }
    return answer;
}

/* Sets 'scope' to the namespaces that the user may see. */
static bool
gather_namespaces(struct remote *remote, struct view_scope *scope)
{
    const struct view_scope current = {.namespace = remote->namespace};
    scope->namespace = remote->namespace;
    size_t n = 0;
    for (int64_t next = 0; next >= 0;) {
        cJSON *access = fetch(remote, &current, "access", NULL, next, 0);
        if (!access) {
            return false;
        }
        JSON_FOR_EACH (namespace, json_get(access, "namespaces")) {
            if (!str_equal(json_string(namespace, ""), current.namespace) && n++ < MAX_ALSO) {
                buf_separate(&scope->also, ",");
                buf_add_string(&scope->also, views_text(namespace, ""));
            }
        }
        next = json_int(access, "next", -1);
        json_free(access);
    }
    if (n > MAX_ALSO) {
        term_line(stderr, "Warning: this covers %d of your %zu namespaces; use -n for the others.",
                  MAX_ALSO + 1, n + 1);
    }
    return true;
}

/* Fetches the first page, and fills in the zeroed 'scope' for later pages.  If 'all' is refused for
 * the whole cluster, falls back to the user's own namespaces. */
static cJSON *
fetch_first(struct remote *remote, bool all, const char *view, const char *const *query,
            int64_t limit, struct view_scope *scope)
{
    scope->namespace = all ? NULL : remote->namespace;
    cJSON *answer = fetch(remote, scope, view, query, 0, limit);
    return all && remote->status == 403 && gather_namespaces(remote, scope)
               ? fetch(remote, scope, view, query, 0, limit)
               : answer;
}

cJSON *
views_get(struct remote *remote, bool all, const char *view, const char *const *query)
{
    struct view_scope scope = {0};
    cJSON *answer = fetch_first(remote, all, view, query, 0, &scope);
    buf_destroy(&scope.also);
    return answer;
}

cJSON *
views_get_pages(struct remote *remote, bool all, const char *view, const char *const *query,
                int64_t limit)
{
    struct view_scope scope = {0};
    cJSON *answer = fetch_first(remote, all, view, query, MIN(limit, PAGE_SIZE), &scope);
    limit = MIN(limit, json_int(answer, "total", 0));
    for (int64_t offset = PAGE_SIZE; answer && offset < limit; offset += PAGE_SIZE) {
        cJSON *page = fetch(remote, &scope, view, query, offset, MIN(limit - offset, PAGE_SIZE));
        JSON_FOR_EACH (item, json_get(page, "items")) {
            json_add(json_edit(answer, "items"), NULL, json_copy(item));
        }
        if (!page) {
            json_free(answer);
            answer = NULL;
        }
        json_free(page);
    }
    buf_destroy(&scope.also);
    return answer;
}

struct view_amount
views_amount(const char *resource, double amount)
{
    static const char *const suffixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    bool is_bytes = str_equal(resource, "memory") || str_equal(resource, "ephemeral-storage") ||
                    str_has_prefix(resource, "hugepages-");
    size_t power = 0;
    for (; is_bytes && amount >= 1024 && power + 1 < ARRAY_SIZE(suffixes); power++) {
        amount /= 1024;
    }
    double steps = power ? 10 : 1000;
    struct view_amount words;
    snprintf(words.text, sizeof words.text, "%.15g%s", round(amount * steps) / steps,
             suffixes[power]);
    return words;
}

void
views_add_amount(struct grid *grid, const cJSON *pair, const char *key)
{
    struct view_amount words =
        views_amount(views_text(pair, "resource"), json_double(pair, key, 0));
    grid_add(grid, "%s", json_get(pair, key) ? words.text : "");
}

char *
views_job_name(const cJSON *item)
{
    const char *kind = str_or(json_string(item, "job.kind"), "Workload");
    const char *name = str_or(json_string(item, "job.name"), views_text(item, "name"));
    return str_to_lower(str_equal(kind, "Job") ? xstrdup(name) : xasprintf("%s/%s", kind, name));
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
