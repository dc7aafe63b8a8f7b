#include "view.h"

#include <string.h>

#include "usher/base/clock.h"

/* With so few workloads, queues and nodes, any view takes a few milliseconds at most. */
#define FEW_OBJECTS 500

static const struct view_type types[] = {
    {"tree", render_tree, 0, 0, VIEW_QUICK},
    {"pending", render_pending, 100, 1000, VIEW_QUICK},
    {"running", render_running, 100, 1000, VIEW_QUICK},
    {"workload", render_workload, 0, 0, VIEW_QUICK},
    {"explain", render_explain, 0, 0, VIEW_SEARCH},
    {"history", render_history, 100, 200, VIEW_SLOW},
    {"usage", render_usage, 0, 0, VIEW_SLOW},
    {"timeline", render_timeline, 100, 1000, VIEW_QUICK},
    {"topology", render_topology, 100, 1000, VIEW_QUICK},
};

const struct view_type view_pending_workloads = {NULL, render_pending_workloads, 1000, 100000,
                                                 VIEW_QUICK};

const struct view_type *
views_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
        if (str_equal(types[i].name, name)) {
            return &types[i];
        }
    }
    return NULL;
}

enum view_cost
views_cost(const struct control *control, const struct view_type *type)
{
    size_t size = table_count(&control->records.by_name) +
                  table_count(&control->cache.cluster_queues->objects) +
                  table_count(&control->cache.local_queues->objects) +
                  table_count(&control->cache.cohorts->objects) +
                  table_count(&control->cache.nodes->objects);
    return type->least_cost == VIEW_QUICK && size > FEW_OBJECTS ? VIEW_SLOW : type->least_cost;
}

void
view_fail(struct view *view, unsigned status, const char *format, ...)
{
    if (view->status == 200) {
        va_list args;
        va_start(args, format);
        buf_vprintf(view->out, format, args);
        va_end(args);
        view->status = status;
    }
}

const char *
view_parameter(const struct view *view, const char *key)
{
    const char *value = json_member_string(view->parameters, key);
    return value && *value ? value : NULL;
}

static size_t
read_number(struct view *view, const char *key, size_t fallback)
{
    const char *text = view_parameter(view, key);
    int64_t value = (int64_t) fallback;
    if (text && (!str_to_int64(text, &value) || value < 0)) {
        view_fail(view, 400, "%s must be a whole number, 0 or more", key);
    }
    return (size_t) value;
}

static void
read_parameters(struct view *view, const struct view_type *type)
{
    view->offset = read_number(view, "offset", 0);
    size_t limit = read_number(view, "limit", 0);
    view->limit = limit ? MIN(limit, type->max_limit) : type->default_limit;
    view->cluster_queue = rc_atom(view->owner, view_parameter(view, "clusterQueue"));
    view->namespace = rc_atom(view->owner, view_parameter(view, "namespace"));
    view->local_queue = rc_atom(view->owner, view_parameter(view, "localQueue"));
    if (view->namespace && !view_may_show(view, view->namespace)) {
        view_fail(view, 403, "namespace \"%s\" is not in the scope of this request",
                  view->namespace);
    }
    if (view->cluster_queue &&
        !store_get(view->control->cache.cluster_queues, NULL, view->cluster_queue)) {
        view_fail(view, 404, "ClusterQueue \"%s\" not found", view->cluster_queue);
    }
}

unsigned
views_render(struct control *control, const struct view_type *type, const cJSON *parameters,
             const cJSON *scope, struct buf *out)
{
    struct view view = {
        .control = control,
        .parameters = parameters,
        .now = clock_wall(),
        .owner = rc_new(0),
        .json = json_new_object(),
        .out = out,
        .status = 200,
    };
    JSON_FOR_EACH (namespace, scope) {
        VEC_PUSH(&view.scope, rc_atom(view.owner, json_string(namespace, "")));
    }
    json_add_string(view.json, "kind", "View");
    json_add_string(view.json, "apiVersion", VIEWS_GROUP "/" VIEWS_VERSION);
    json_add_time(view.json, "now", view.now);

    if (!runtime_knows_all(&control->runtime)) {
        view_fail(&view, 503, "Usher has not read all workloads yet");
    }
    read_parameters(&view, type);
    if (view.status == 200) {
        type->render(&view);
    }
    if (view.status == 200 && view.json) {
        json_print(view.json, out);
    }
    json_free(view.json);
    VEC_DESTROY(&view.scope);
    rc_unref(view.owner);
    return view.status;
}

bool
view_may_show(const struct view *view, atom_t namespace)
{
    VEC_FOR_EACH (own, &view->scope) {
        if (*own == namespace) {
            return true;
        }
    }
    return !view->scope.n;
}

bool
view_wants(const struct view *view, atom_t namespace, atom_t local_queue)
{
    return view_may_show(view, namespace) && (!view->namespace || namespace == view->namespace) &&
           (!view->local_queue || local_queue == view->local_queue);
}

bool
view_page_has(const struct view *view, size_t index)
{
    return index >= view->offset && index - view->offset < view->limit;
}

cJSON *
view_add_page(struct view *view)
{
    json_add_int(view->json, "offset", (int64_t) view->offset);
    return json_add_array(view->json, "items");
}

/* Prints what comes before the items, unless that is done.  Returns whether it did. */
static bool
begin_items(struct view *view)
{
    if (!view->json) {
        return false;
    }
    json_add_array(view->json, "items");
    json_print(view->json, view->out);
    buf_truncate(view->out, view->out->length - strlen("]}"));
    json_free(view->json);
    view->json = NULL;
    return true;
}

void
view_print_item(struct view *view, cJSON *item)
{
    if (view->status == 200) {
        buf_add_string(view->out, begin_items(view) ? "" : ",");
        json_print(item, view->out);
    }
    json_free(item);
}

void
view_end_items(struct view *view)
{
    if (view->status == 200) {
        begin_items(view);
        buf_add_string(view->out, "]}");
    }
}

/* Whether a word of a message is "NAMESPACE/NAME" with a namespace that is out of scope.  One that
 * has since been deleted counts too, so only what is known to be something else does not. */
static bool
is_foreign_name(const struct view *view, const char *word, size_t length)
{
    size_t prefix = strcspn(word, "/");
    if (!prefix || prefix + 1 >= length || memchr(word, '.', prefix)) {
        return false;
    }
    char *text = xstrndup(word, prefix);
    atom_t namespace = atom_find(text);
    bool foreign = !view_may_show(view, namespace) &&
                   (store_get(view->control->cache.namespaces, NULL, namespace) ||
                    (!str_equal(text, "usher") && text[strspn(text, "0123456789")]));
    free(text);
    return foreign;
}

void
view_add_message(const struct view *view, cJSON *parent, const char *key, const char *message)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789-._/";
    if (!message || !view->scope.n) {
        json_add_string(parent, key, message);
        return;
    }
    struct buf text = {0};
    while (*message) {
        size_t length = strspn(message, letters);
        length -= length > 1 && message[length - 1] == '.'; /* A full stop. */
        if (is_foreign_name(view, message, length)) {
            buf_add_string(&text, "another team's workload");
        } else {
            buf_add(&text, message, MAX(length, 1));
        }
        message += MAX(length, 1);
    }
    json_add_string(parent, key, buf_string(&text));
    buf_destroy(&text);
}

void
view_add_amount(cJSON *parent, const char *key, const char *resource, int64_t amount)
{
    int64_t one = quantity_to_amount(resource, QUANTITY_ONE);
    if (amount % one) {
        json_add_double(parent, key, (double) amount / (double) one);
    } else {
        json_add_int(parent, key, amount / one);
    }
}

cJSON *
view_add_pair(cJSON *array, atom_t flavor, atom_t resource)
{
    cJSON *json = json_add_object(array, NULL);
    json_add_string(json, "flavor", flavor);
    json_add_string(json, "resource", resource);
    return json;
}

static int
compare_objects(const void *a_, const void *b_)
{
    const struct meta *a = *(const struct meta *const *) a_, *b = *(const struct meta *const *) b_;
    return a->namespace != b->namespace ? strcmp(a->namespace, b->namespace)
                                        : strcmp(a->name, b->name);
}

void
view_list(const struct store *store, meta_vec *objects)
{
    TABLE_FOR_EACH (const struct meta, object, &store->objects) {
        VEC_PUSH(objects, object);
    }
    VEC_SORT(objects, compare_objects);
}

void
views_namespaces(const struct control *control, atom_vec *namespaces)
{
    meta_vec queues = {0};
    view_list(control->cache.local_queues, &queues);
    for (size_t i = 0; i < queues.n; i++) {
        if (!i || queues.items[i]->namespace != queues.items[i - 1]->namespace) {
            VEC_PUSH(namespaces, queues.items[i]->namespace);
        }
    }
    VEC_DESTROY(&queues);
}
