#include "view.h"

#include <string.h>

#include "control/workload/record_queries.h"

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
    return str_nonempty(json_member_string(view->parameters, key));
}

bool
view_may_show(const struct view *view, atom_t namespace)
{
    return !view->scope.n || ATOMS_CONTAIN(&view->scope, namespace);
}

bool
view_wants(const struct view *view, atom_t namespace, atom_t local_queue)
{
    return view_may_show(view, namespace) && (!view->namespace || namespace == view->namespace) &&
           (!view->local_queue || local_queue == view->local_queue);
}

bool
view_wants_user(const struct view *view, const char *user)
{
    return !view->user || str_equal(view->user, str_or(user, UNKNOWN_USER));
}

bool
view_wants_record(const struct view *view, const struct workload_record *record)
{
    const struct job_rules *rules = view->sweep ? record_rules(record) : NULL;
    return view_wants(view, record->namespace, record_queue_name(record)) &&
           view_wants_user(view, record_user(record)) &&
           (!view->sweep || (rules && rules->sweep == view->sweep));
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

void
view_print_item(struct view *view, cJSON *item)
{
    if (view->status == 200) {
        bool first = view->json;
        if (first) {
            json_print(view->json, view->out);
            json_free(view->json);
            view->json = NULL;
        }
        buf_truncate(view->out, view->out->length - strlen("]}"));
        buf_add_string(view->out, first ? "" : ",");
        json_print(item, view->out);
        buf_add_string(view->out, "]}");
    }
    json_free(item);
}

/* Whether a word of a message is "NAMESPACE/NAME" with a namespace that is out of scope.  The
 * namespace may have been deleted, so an unknown prefix counts too, unless it is a number, a DNS
 * domain or "usher". */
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
    /* What an admission check said ends the message, and is about the workload itself. */
    const char *quote =
        str_or(strstr(message, " in state Retry: "), strstr(message, " in state Rejected: "));
    struct buf text = {0};
    while (*message && message != quote) {
        size_t length = strspn(message, letters);
        length -= length > 1 && message[length - 1] == '.'; /* A full stop. */
        if (is_foreign_name(view, message, length)) {
            buf_add_string(&text, "another team's workload");
        } else {
            buf_add(&text, message, MAX(length, 1));
        }
        message += MAX(length, 1);
    }
    buf_add_string(&text, message);
    json_adopt_string(parent, key, buf_steal(&text));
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

void
view_add_amounts(cJSON *parent, const char *key, const amount_span *amounts)
{
    cJSON *json = json_add_object(parent, key);
    VEC_FOR_EACH (amount, amounts) {
        view_add_amount(json, amount->resource, amount->resource, amount->value);
    }
}

void
view_add_day(cJSON *parent, const char *key, usec_t time)
{
    struct usec_text day = usec_format(time);
    day.text[strlen("2026-03-02")] = '\0';
    json_add_string(parent, key, day.text);
}

void
view_add_strings(cJSON *parent, const char *key, const atom_t *strings, size_t n)
{
    cJSON *array = json_add_array(parent, key);
    for (size_t i = 0; i < n; i++) {
        json_add_string(array, NULL, strings[i]);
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
    const struct meta *a = *(const void *const *) a_, *b = *(const void *const *) b_;
    return a->namespace != b->namespace ? strcmp(a->namespace, b->namespace)
                                        : strcmp(a->name, b->name);
}

const void **
view_sorted_objects(void *owner, const struct store *store)
{
    const void **objects = rc_array(owner, table_count(&store->objects) + 1, sizeof *objects);
    size_t n = 0;
    TABLE_FOR_EACH (const struct meta, object, &store->objects) {
        objects[n++] = object;
    }
    objects[n] = NULL;
    qsort(objects, n, sizeof *objects, compare_objects);
    return objects;
}
