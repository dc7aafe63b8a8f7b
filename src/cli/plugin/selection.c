#include "selection.h"

#include "cli/output/term.h"
#include "row_object.h"
#include "usher/base/rc.h"
#include "usher/jobs/queued_pod.h"

/* The list of one kind, while it is read. */
struct label_query {
    struct selection *selection;
    atom_t kind;
};

static void
add_match(struct selection *selection, atom_t kind, const cJSON *object, const char *name)
{
    atom_t key =
        rc_printf(selection->owner, "%s/%s", views_text(object, "metadata.namespace"), name);
    table_put(&selection->matches, kind, key, key);
}

static void
note_match(void *query_, const char *text)
{
    const struct label_query *query = query_;
    cJSON *object = json_parse_string(text);
    add_match(query->selection, query->kind, object, views_text(object, "metadata.name"));
    if (str_equal(query->kind, pod_kind.plural) && pod_group_name(object)) {
        add_match(query->selection, pod_group_kind.kind, object, pod_group_name(object));
    }
    json_free(object);
}

static bool
list_matches(struct label_query *query, const struct kube_resource *resource, const char *namespace)
{
    struct remote *remote = query->selection->remote;
    struct buf path = {0};
    kube_path(resource, namespace, NULL, NULL, &path);
    kube_query(&path, "labelSelector", query->selection->selector);
    json_free(remote_stream(remote, path.data, true, note_match, query));
    buf_destroy(&path);
    if (remote->status == 400) {
        remote_set_error(remote, "--selector \"%s\" is not valid: %s", query->selection->selector,
                         remote->error);
    }
    return !remote->error;
}

enum list_outcome {
    LIST_READ = 1,
    LIST_REFUSED,
};

/* Lists a kind in 'namespace', or everywhere if that is NULL, unless this was tried before. */
static enum list_outcome
list_once(struct label_query *query, const struct kube_resource *resource, const char *namespace)
{
    struct selection *selection = query->selection;
    const void *before =
        table_find(&selection->listed, query->kind, atom_find(str_or(namespace, "")));
    if (before) {
        return before == table_number(LIST_READ) ? LIST_READ : LIST_REFUSED;
    }
    enum list_outcome outcome = list_matches(query, resource, namespace) ? LIST_READ : LIST_REFUSED;
    int status = selection->remote->status;
    selection->failed = outcome != LIST_READ && status != 403 && status != 404;
    table_put(&selection->listed, query->kind, rc_atom(selection->owner, str_or(namespace, "")),
              table_number(outcome));
    return outcome;
}

/* Makes sure that the objects like 'object' are listed.  Returns the key of their kind. */
static atom_t
list_kind_of(struct selection *selection, const struct row_object *object)
{
    const struct kube_resource *resource = &object->resource;
    struct label_query query = {selection, rc_printf(selection->owner, "%s%s%s", resource->plural,
                                                     *resource->group ? "." : "", resource->group)};
    bool read = selection->all && list_once(&query, resource, NULL) == LIST_READ;
    read =
        read || (!selection->failed && list_once(&query, resource, object->namespace) == LIST_READ);
    if (!read && !selection->failed && !table_find(&selection->refused, NULL, query.kind)) {
        table_put(&selection->refused, NULL, query.kind, atom_ref(query.kind));
        term_line(stderr, "Warning: -l leaves out the %s that you cannot list: %s", query.kind,
                  str_or(selection->remote->error, "forbidden"));
    }
    return query.kind;
}

bool
selection_matches(struct selection *selection, const cJSON *row)
{
    if (!selection->selector || selection->failed) {
        return !selection->failed;
    }
    struct row_object object;
    bool is_group = json_string(row, "job.pod");
    if (is_group) {
        row_object_init_pod(&object, row, views_text(row, "job.name"));
    } else {
        row_object_init(&object, row);
    }
    atom_t kind = list_kind_of(selection, &object);
    char *key = xasprintf("%s/%s", str_or(object.namespace, ""), object.name);
    bool found =
        table_find(&selection->matches, is_group ? pod_group_kind.kind : kind, atom_find(key));
    free(key);
    return found;
}

static void
forget_lists(struct selection *selection)
{
    table_destroy(&selection->listed);
    table_destroy(&selection->matches);
    rc_unref(selection->owner);
    selection->owner = rc_new(0);
    selection->failed = false;
}

bool
selection_filter(struct selection *selection, row_texts *rows)
{
    if (!selection->selector) {
        return true;
    }
    forget_lists(selection);
    size_t n = 0;
    VEC_FOR_EACH (text, rows) {
        cJSON *row = json_parse_string(*text);
        if (selection_matches(selection, row)) {
            rows->items[n++] = *text;
        } else {
            free(*text);
        }
        json_free(row);
    }
    rows->n = n;
    return !selection->failed;
}

int
selection_init(struct selection *selection, struct remote *remote, const char *selector, bool all)
{
    static const struct kube_resource local_queues = {KUEUE_GROUP, KUEUE_VERSION, "localqueues",
                                                      "LocalQueue"};
    *selection = (struct selection){remote, str_nonempty(selector), all, .owner = rc_new(0)};

    /* A short list has the API server parse the selector, even if there will be no row to match. */
    if (selection->selector &&
        !list_matches(&(struct label_query){selection, NULL}, &local_queues, remote->namespace) &&
        (remote->status == 400 || !remote->status)) {
        remote_fail(remote);
        return remote->status ? EXIT_USAGE : EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

void
selection_destroy(struct selection *selection)
{
    table_destroy(&selection->listed);
    table_destroy(&selection->matches);
    TABLE_DESTROY_WITH(&selection->refused, atom_unref);
    rc_unref(selection->owner);
}
